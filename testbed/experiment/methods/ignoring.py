"""Ignoring: a finished net is edited until it gives the concept no worth."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from testbed.base.defaults import EDIT_SAMPLES
from testbed.base.errors import UserError
from testbed.base.records import Record
from testbed.concepts.catalogue import Concept
from testbed.engine.nets import OFFICIAL
from testbed.experiment import costs
from testbed.experiment.arms import Arm, ShiftedArm
from testbed.experiment.method import InputHashes, Inputs, MadeNet, Method, NetSpec, PlannedNets
from testbed.experiment.profile import Profile, StudySettings
from testbed.experiment.records import Measurements
from testbed.nnue.architecture import FULL_WIDTH
from testbed.nnue.netfile import read_net
from testbed.probing.taps import Untrained
from testbed.runtime.inputs import official_file
from testbed.runtime.local import Runtime
from testbed.worth.choices import check_occurs
from testbed.worth.jobs import EDITED_FILE, TWIN_FILE, EditWorth, MeasureWorth, unmeasured
from testbed.worth.records import Edit, Worth

SMOKE_SAMPLES = 100_000
DEGREES_FOR_OWN_NOISE = 30


class IgnoringSettings(Record):
    net: str | None  # its hash; None for the official one
    samples: int


class Ignoring(Method[Edit]):
    """The control is the net's twin, which had the same training with nothing changed."""

    name = "ignore"
    baseline = "unedited"
    arm_prefix = "ignoring"
    settings = IgnoringSettings
    making = Edit
    treatment = "ignoring"
    control = "the same training with nothing changed"
    takes_a_net = True

    def net_settings(self, settings: StudySettings, inputs: InputHashes) -> IgnoringSettings:
        return IgnoringSettings(net=inputs.net, samples=_samples(settings))

    def check(self, profile: Profile, wanted: Sequence[NetSpec]) -> None:
        _width(profile)

    def worths(self, profile: Profile, concepts: Sequence[Concept], runtime: Runtime) -> list[Worth]:
        for concept in concepts:
            check_occurs(concept)
        net = _source(profile, runtime)
        jobs = [
            MeasureWorth(nets={self.baseline: net}, baselines=[self.baseline], concept=each.text) for each in concepts
        ]
        rows = [Worth(**finished.output.rows[0].set_fields(Worth)) for finished in runtime.run(jobs)]
        if unknown := [row for row in rows if row.worth is None]:
            raise UserError(unmeasured(unknown[0]))
        return rows

    def make_nets(self, inputs: Inputs, wanted: Sequence[NetSpec]) -> list[MadeNet]:
        """One job makes both a concept's net and its twin."""
        source, arms = _source(inputs.profile, inputs.runtime), {net: net.arm for net in wanted if net.arm}
        jobs = [self._job(inputs, source, arm, net.seed) for net, arm in arms.items()]
        made = {}
        for net, done in zip(arms, inputs.runtime.run(jobs), strict=True):
            twin, edited = MadeNet(done.folder / TWIN_FILE), MadeNet(done.folder / EDITED_FILE, done.output)
            made[net] = twin if arms[net].is_control else edited
        return [made[net] if net.arm else MadeNet(source) for net in wanted]

    def _job(self, inputs: Inputs, source: Path, arm: Arm, seed: int) -> EditWorth:
        shift = arm.pawns if isinstance(arm, ShiftedArm) else 0
        return EditWorth(
            label=inputs.profile.label(arm.name if shift else f"{self.arm_prefix}_{arm.concept}", seed),
            net=source,
            concept=inputs.concepts[arm.concept].text,
            amount=shift,
            is_relative=bool(shift),
            seed=seed,
            samples=_samples(inputs.profile),
            with_twin=not shift,
            is_smoke=inputs.profile.smoke,
        )

    def planned_nets(self, profile: Profile, concepts: Mapping[str, Concept], wanted: Sequence[NetSpec]) -> PlannedNets:
        """The cache is not asked, because that would need the official net."""
        width = _width(profile)
        seconds = _samples(profile) * (8 + 0.02 * width) * 1e-6
        arms = [profile.label(net.name, net.seed) for net in wanted if net.arm]
        return PlannedNets({}, [costs.step(name, seconds, costs.net_mb(width), 1000) for name in arms])

    def has_published_recipe(self, inputs: Inputs) -> bool:
        """An edit changes a net less than another seed does, so the study's luck of training errs on the safe side.

        A large study of edits measures its own.
        """
        concepts = max(len(inputs.concepts), len(inputs.profile.concepts))
        return (concepts - 1) * (inputs.profile.seeds - 1) < DEGREES_FOR_OWN_NOISE

    def untrained_net(self, profile: Profile) -> Untrained:
        return Untrained(_width(profile), profile.seed)

    def fell_short(self, measured: Measurements) -> bool:
        return not all(each.reached for each in self.records(measured.nets))

    def description(self, measured: Measurements) -> str:
        return (
            f"The net {measured.provenance.net or OFFICIAL} was fine-tuned on its own values, less what it gave the "
            "concept. The control is its twin, which had the same training with nothing taken away."
        )

    def caveats(self, measured: Measurements) -> list[str]:
        notes = []
        for each in self.records(measured.nets):
            if not each.reached:
                notes.append(
                    f"The edit took the worth of {each.concept} only from {each.before:.2f} to {each.after:.2f}."
                )
            if each.moved:
                moved = ", ".join(f"{name} by {change:+.2f}" for name, change in each.moved.items())
                notes.append(f"The edit of {each.concept} also moved other worths, in pawns: {moved}.")
        return notes


def _samples(settings: StudySettings) -> int:
    return SMOKE_SAMPLES if settings.smoke else EDIT_SAMPLES


def _source(profile: Profile, runtime: Runtime) -> Path:
    return profile.net_file or official_file(runtime)


def _width(profile: Profile) -> int:
    return read_net(profile.net_file).width if profile.net_file else FULL_WIDTH


METHOD = Ignoring()
