"""Erasure: the concept is taken out of the official net's first dense layer, without training."""

from collections.abc import Mapping, Sequence

from testbed.base.errors import UserError
from testbed.concepts.catalogue import Concept
from testbed.engine.nets import OFFICIAL
from testbed.erasure.jobs import CONTROL_FILE, ERASED_FILE, EraseConcept, KeepUnseenPositions
from testbed.experiment import costs
from testbed.experiment.method import (
    InputHashes,
    Inputs,
    MadeNet,
    Method,
    NetSettings,
    NetSpec,
    PlannedNets,
    SampleChoice,
)
from testbed.experiment.profile import Profile, StudySettings
from testbed.experiment.records import Measurements, Origins
from testbed.generation.sampling import SampleSize
from testbed.nnue.architecture import FULL_WIDTH
from testbed.runtime.cache import Finished


class Erasure(Method):
    """The control is a random change of the same size."""

    name = "erase"
    baseline = OFFICIAL
    arm_prefix = "erased"
    restriction = "had it erased"
    control = "were changed as much at random"

    def net_settings(self, settings: StudySettings, inputs: InputHashes) -> NetSettings:
        sample = SampleChoice(sample=settings.probing.sample, seed=settings.probing.seed)
        return NetSettings(probing=sample, positions=inputs.positions, erasure_control=settings.erasure_control)

    def make_nets(self, inputs: Inputs, wanted: Sequence[NetSpec]) -> list[MadeNet]:
        """One job makes both a concept's erased net and its control."""
        refuse_unfair_control(inputs.profile)
        jobs = {(net.seed, net.arm.concept): _job(inputs, net.arm.concept, net.seed) for net in wanted if net.arm}
        done = dict(zip(jobs, inputs.runtime.run(list(jobs.values()), "Erasing from the official net"), strict=True))

        def made(net: NetSpec) -> MadeNet:
            if net.arm is None:
                return MadeNet(inputs.official)
            finished = done[net.seed, net.arm.concept]
            if net.arm.is_control:
                return MadeNet(finished.folder / CONTROL_FILE)
            return MadeNet(finished.folder / ERASED_FILE, erasure=finished.output)

        return [made(net) for net in wanted]

    def planned_nets(self, profile: Profile, concepts: Mapping[str, Concept], wanted: Sequence[NetSpec]) -> PlannedNets:
        """The cache is not asked, because that would need the official net and the sample."""
        seconds = 20 + 0.0002 * profile.probing.sample
        arms = [profile.label(net.name, net.seed) for net in wanted if net.arm]
        return PlannedNets({}, [costs.step(name, seconds, costs.net_mb(FULL_WIDTH), 1500) for name in arms])

    def origins(self, inputs: Inputs, nets: Sequence[MadeNet]) -> Origins:
        return Origins(erasure=[net.erasure for net in nets if net.erasure])

    def unseen_positions(self, inputs: Inputs) -> Finished[SampleSize]:
        return inputs.runtime.run_one(KeepUnseenPositions(positions=inputs.positions))

    def description(self, measured: Measurements) -> str:
        return "Each concept was erased from the first dense layer of Stockfish 15.1's official net with LEACE."

    def caveats(self, measured: Measurements) -> list[str]:
        notes = [
            "The intervals cover the luck of the games, but not of the positions that the erasure was fitted on. "
            "Erasure measures something other than the paper's retraining."
        ]
        if measured.provenance.settings.erasure_control == "disturbance":
            notes.append("These controls mostly shift the evaluation more than the erasures, so they are unfair.")
        return notes


def refuse_unfair_control(settings: StudySettings) -> None:
    if settings.erasure_control != "output":
        raise UserError(
            f"no more nets are made with erasure_control = {settings.erasure_control}, which shifts the evaluation "
            "more than the erasure does. Start a new run without that setting"
        )


def _job(inputs: Inputs, concept: str, seed: int) -> EraseConcept:
    return EraseConcept(
        label=inputs.profile.label(f"erased_{concept}", seed),
        net=inputs.official,
        positions=inputs.positions,
        concept=inputs.concepts[concept].text,
        seed=seed,
    )


METHOD = Erasure()
