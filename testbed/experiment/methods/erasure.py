"""Erasure: the concept is taken out of the official net's first dense layer, without training."""

from collections.abc import Mapping, Sequence

from testbed.base.records import Record
from testbed.concepts.catalogue import Concept
from testbed.engine.nets import OFFICIAL
from testbed.erasure.jobs import CONTROL_FILE, ERASED_FILE, EraseConcept, KeepUnseenPositions
from testbed.erasure.records import ErasureFindings
from testbed.experiment import costs
from testbed.experiment.method import InputHashes, Inputs, MadeNet, Method, NetSpec, PlannedNets
from testbed.experiment.profile import Profile, StudySettings
from testbed.experiment.records import KnownNet, Measurements
from testbed.generation.sampling import SampleSize
from testbed.nnue.architecture import FULL_WIDTH
from testbed.runtime.cache import Finished


class SampleChoice(Record):
    sample: int
    seed: int


class ErasureSettings(Record):
    probing: SampleChoice
    positions: str | None


class Erasure(Method[ErasureFindings]):
    """The control is a random change of the same size."""

    name = "erase"
    baseline = OFFICIAL
    arm_prefix = "erased"
    settings = ErasureSettings
    making = ErasureFindings
    treatment = "erasing"
    control = "changing the net as much at random"

    def net_settings(self, settings: StudySettings, inputs: InputHashes) -> ErasureSettings:
        sample = SampleChoice(sample=settings.probing.sample, seed=settings.probing.seed)
        return ErasureSettings(probing=sample, positions=inputs.positions)

    def why_unlike(self, nets: Sequence[KnownNet]) -> str | None:
        return "unfair controls" if len({each.has_fair_control for each in self.records(nets)}) > 1 else None

    def make_nets(self, inputs: Inputs, wanted: Sequence[NetSpec]) -> list[MadeNet]:
        """One job makes both a concept's erased net and its control."""
        arms = {net: net.arm for net in wanted if net.arm}
        jobs = [_job(inputs, arm.concept, net.seed) for net, arm in arms.items()]
        made = {}
        for net, done in zip(arms, inputs.runtime.run(jobs, "Erasing from the official net"), strict=True):
            control, erased = MadeNet(done.folder / CONTROL_FILE), MadeNet(done.folder / ERASED_FILE, done.output)
            made[net] = control if arms[net].is_control else erased
        return [made[net] if net.arm else MadeNet(inputs.official) for net in wanted]

    def planned_nets(self, profile: Profile, concepts: Mapping[str, Concept], wanted: Sequence[NetSpec]) -> PlannedNets:
        """The cache is not asked, because that would need the official net and the sample."""
        seconds = 20 + 0.0002 * profile.probing.sample
        arms = [profile.label(net.name, net.seed) for net in wanted if net.arm]
        return PlannedNets({}, [costs.step(name, seconds, costs.net_mb(FULL_WIDTH), 1500) for name in arms])

    def unseen_positions(self, inputs: Inputs) -> Finished[SampleSize]:
        return inputs.runtime.run_one(KeepUnseenPositions(positions=inputs.positions))

    def description(self, measured: Measurements) -> str:
        return "Each concept was erased from the first dense layer of Stockfish 15.1's official net with LEACE."

    def caveats(self, measured: Measurements) -> list[str]:
        notes = [
            "The intervals leave out the luck of the positions that the erasure was fitted on. "
            "Erasure measures something other than the paper's retraining."
        ]
        if not all(each.has_fair_control for each in self.records(measured.nets)):
            notes.append("These controls mostly shift the evaluation more than the erasures, so they are unfair.")
        return notes


def _job(inputs: Inputs, concept: str, seed: int) -> EraseConcept:
    return EraseConcept(
        label=inputs.profile.label(f"erased_{concept}", seed),
        net=inputs.official,
        positions=inputs.positions,
        concept=inputs.concepts[concept].text,
        seed=seed,
    )


METHOD = Erasure()
