"""What an experiment measures, and what it was made from. results.py adds what is derived from the games."""

from typing import Literal

from pydantic import Field, JsonValue

from testbed.base.records import Record
from testbed.engine.install import EngineBuild
from testbed.experiment.arms import Arm
from testbed.experiment.profile import StudySettings
from testbed.experiment.quality import NetQuality, Occurrence
from testbed.explaining.records import TrainingNoise
from testbed.generation.data import DataSpec
from testbed.generation.sampling import SampleSize
from testbed.probing.records import AutoencoderRun, ProbeScore
from testbed.probing.settings import AutoencoderSettings, Baseline
from testbed.worth.records import NetWorth, Worth

# What was probed: one of the experiment's nets, or a baseline in its place.
NetRole = Literal["regular", "restricted", "control", "untrained"]
Role = NetRole | Baseline


class NamedFile(Record):
    """An input file, by name alone, so that a published run does not show the folders of its machine."""

    name: str
    sha256: str


class DataFile(Record):
    name: str | None  # None if it was generated, as `spec` says
    sha256: str
    spec: DataSpec | None = None


class Sample(SampleSize):
    """The positions that were probed on."""

    name: str | None  # of their file; None if they were generated
    sha256: str


class Provenance(Record):
    kind: Literal["gauntlet", "study"]
    settings: StudySettings
    seeds: list[int]
    engine: EngineBuild
    nets: list[dict[str, str]]  # for each seed, each net's SHA-256
    data: list[DataFile]
    book: NamedFile | None
    net: str | None = None  # the name of the user's net that the others were made from
    positions: Sample
    matches: list[str]  # their folders, within the run's


class AutoencoderProvenance(Record):
    kind: Literal["autoencoder"]
    settings: AutoencoderSettings
    positions: Sample
    matches: tuple[()]


class PublishedStudy(Record):
    """What the study that made the shipped nets found."""

    seeds: int
    limit: str
    noise: TrainingNoise
    drops: dict[str, tuple[float, float, float]]  # each with the ends of its interval
    control_drop: float | None  # the mean of its random controls
    removed_shares: dict[str, float]  # of the training data, by concept
    shams: tuple[str, ...] = ()  # those of its concepts that mean nothing in chess


class NetScore(ProbeScore):
    """With several seeds the accuracy is their mean, and `folds` has the folds of all."""

    net: Role
    by_seed: list[float] | None = None


class ConceptSurvey(Occurrence):
    name: str
    definition: str
    meaning: str


class NamedQuality(NetQuality):
    net: str
    seed: int


class KnownNet(Record):
    """One of a run's nets, and how it was made."""

    name: str
    seed: int
    sha256: str  # of its .nnue file
    removed_share: float | None = None  # of the training data
    making: JsonValue = None  # its method's own record


class Measurements(Record):
    """All results that do not follow from the games."""

    profile: str
    baseline: str
    arms: list[Arm]
    nets: list[KnownNet]
    probes: list[NetScore]
    concepts: list[ConceptSurvey]
    appraisals: list[NamedQuality]  # the quality of each net; the key's name is part of the JSON output
    worths: list[NetWorth] = Field(default_factory=list)
    unplayed: list[Worth] = Field(default_factory=list)  # the concepts that had too little of it to take away
    autoencoder: AutoencoderRun | None
    provenance: Provenance
    verdicts: dict[str, list[int]]  # by concept, how many games each verdict so far has rested on
    published_study: PublishedStudy | None = None  # as it was then, because the report shows it
    has_its_recipe: bool = False  # and its data

    @property
    def published_noise(self) -> TrainingNoise | None:
        return self.published_study.noise if self.published_study and self.has_its_recipe else None
