"""What a way of restricting nets must offer. Each one is a file in methods/."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Generic, TypeVar

from testbed.base.records import Record
from testbed.concepts.catalogue import Concept
from testbed.experiment.arms import Arm
from testbed.experiment.costs import Step
from testbed.experiment.profile import Profile, StudySettings
from testbed.experiment.records import DataFile, KnownNet, Measurements, Sample
from testbed.files.archives import content_sha256
from testbed.files.hashes import quick_identity, remembered_sha256
from testbed.generation.sampling import SampleSize
from testbed.nnue.architecture import FULL_WIDTH
from testbed.probing.taps import Untrained
from testbed.runtime.cache import Finished
from testbed.runtime.local import Runtime
from testbed.worth.records import Worth

Making = TypeVar("Making", bound=Record)


@dataclass(frozen=True)
class InputHashes:
    """The identity of each of the user's input files. None stands for a generated input."""

    data: str | None
    book: str | None
    positions: str | None
    nets: str | None = None  # of the first regular one
    net: str | None = None

    @staticmethod
    def of(profile: Profile) -> "InputHashes":
        return InputHashes(
            data=" ".join(sorted(set(map(remembered_sha256, profile.data_files)))) or None,
            book=remembered_sha256(profile.book_file) if profile.book_file else None,
            positions=quick_identity(profile.positions_file) if profile.positions_file else None,
            nets=remembered_sha256(profile.net_files["regular"][0]) if profile.nets else None,
            net=content_sha256(profile.net_file) if profile.net_file else None,
        )


@dataclass(frozen=True)
class Inputs:
    """What a method can make its nets from."""

    profile: Profile
    concepts: Mapping[str, Concept]
    runtime: Runtime
    official: Path
    positions: Path  # the sample that is probed on
    sample: Sample  # what the results record of it
    data: Mapping[str, Path]  # the user's training files, by their hash


@dataclass(frozen=True)
class NetSpec:
    name: str
    seed: int
    arm: Arm | None  # None for the baseline


@dataclass(frozen=True)
class MadeNet:
    file: Path
    making: Record | None = None  # what the run is to remember of it
    removed_share: float | None = None  # of the training data


@dataclass(frozen=True)
class PlannedNets:
    """The files of the nets that exist already, and the steps that make or have made the nets."""

    files: Mapping[NetSpec, Path]
    steps: Sequence[Step]


class Method(ABC, Generic[Making]):
    name: ClassVar[str]  # what follows --method
    baseline: ClassVar[str]  # the name of the net that the others play
    arm_prefix: ClassVar[str]  # as in without_queen
    settings: type[Record]  # what `net_settings` returns
    making: type[Making]  # its record of a net

    # A verdict reads "TREATMENT CONCEPT costs 10 Elo more than CONTROL".
    treatment: ClassVar[str] = "training without"
    control: ClassVar[str] = "its control"

    has_baseline_for_each_seed: ClassVar[bool] = False  # so that the baselines can play each other
    can_remove_a_share: ClassVar[bool] = False
    is_the_papers: ClassVar[bool] = False  # so that the paper's figures belong beside its results
    nets_are_given: ClassVar[bool] = False  # by the user, so that a run must check them each time
    takes_a_net: ClassVar[bool] = False  # to start from
    input_files: ClassVar[tuple[str, ...]] = ("book", "positions")

    @abstractmethod
    def net_settings(self, settings: StudySettings, inputs: InputHashes) -> Record:
        """Returns what decides its nets, apart from the seed. A run refuses a change of these."""

    @abstractmethod
    def make_nets(self, inputs: Inputs, wanted: Sequence[NetSpec]) -> list[MadeNet]:
        """Returns one for each of `wanted`, in order. Nets that the run already has are not asked for."""

    @abstractmethod
    def planned_nets(self, profile: Profile, concepts: Mapping[str, Concept], wanted: Sequence[NetSpec]) -> PlannedNets:
        """Returns what `make_nets` would do, for a dry run."""

    @abstractmethod
    def description(self, measured: Measurements) -> str:
        """Returns how the nets were made, for the report."""

    def records(self, nets: Sequence[KnownNet]) -> list[Making]:
        """Returns its records of those of its own nets that have one."""
        return [self.making.model_validate(net.making) for net in nets if net.making]

    def records_in(self, measured: Measurements) -> list[Making]:
        """Returns nothing for a run of another method."""
        return self.records(measured.nets) if measured.provenance.settings.method == self.name else []

    def check(self, profile: Profile, wanted: Sequence[NetSpec]) -> None:
        """Refuses what it cannot make, before any job starts."""

    def worths(self, profile: Profile, concepts: Sequence[Concept], runtime: Runtime) -> list[Worth]:
        """Returns the worths that it is to take away, if that is what it does."""
        return []

    def fell_short(self, measured: Measurements) -> bool:
        """Says whether some net is known to have kept much of what it was to lose."""
        return False

    def why_unlike(self, nets: Sequence[KnownNet]) -> str | None:
        """Says why a run's earlier nets and its new ones cannot be compared, if so."""
        return None

    def has_ready(self, profile: Profile, concepts: Mapping[str, Concept], wanted: Sequence[NetSpec]) -> bool:
        """Says whether all these nets come with the testbed."""
        return False

    def has_published_recipe(self, inputs: Inputs) -> bool:
        """Says whether the luck of training that the published study measured holds for these nets."""
        return False

    def data_files(self, inputs: Inputs, nets: Sequence[KnownNet]) -> list[DataFile]:
        """Returns the training data that the nets came from."""
        return []

    def unseen_positions(self, inputs: Inputs) -> Finished[SampleSize] | None:
        """Returns the part of the sample to probe on, for a method that fits its nets to the rest."""
        return None

    def untrained_net(self, profile: Profile) -> Untrained:
        """Returns the net that is probed to show what can be read without any training."""
        return Untrained(FULL_WIDTH, profile.seed)

    def caveats(self, measured: Measurements) -> list[str]:
        """Warnings for the report's conclusion."""
        return []
