"""What a planned study keeps of each part. Every figure is from the challenger's view, so a loss is negative."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Annotated

import numpy as np
from pydantic import Field

from testbed.base.records import Record
from testbed.concepts.starving import LeanestInput
from testbed.diagnosing.jobs import FirstFinding
from testbed.engine.install import EngineBuild
from testbed.explaining.records import Measure, TrainingNoise
from testbed.files.versioned import StoredRecord
from testbed.probing.settings import Probe
from testbed.runtime.cache import MadeWith
from testbed.stats.elo import FEW_OPENINGS
from testbed.stats.sample_mean import Floats, MatchFigure


class Reading(Record):
    """A figure of one match, with the standard error that its games give it."""

    value: float
    error: float = Field(gt=0)

    @staticmethod
    def of(mean: MatchFigure) -> "Reading":
        return Reading(value=mean.value, error=mean.error)


# What one match says about one concept. The Elo is not among these measures, because the half points give it.
Judged = dict[Measure, Reading]
KEPT_MEASURES: tuple[Measure, ...] = ("at_stake", "beyond_share", "first_held")


class Played(Record):
    """One seed's match."""

    seed: int
    baseline: str  # the SHA-256 of its .nnue file
    challenger: str
    games_sha256: str  # of all moves with their scores
    half_points: Annotated[str, Field(pattern=r"^[0-4]*$", min_length=FEW_OPENINGS)]  # a digit for each opening
    judged: dict[str, Judged]  # by concept; without those that its games cannot explain

    @property
    def scores(self) -> Floats:
        return np.array([int(digit) / 4 for digit in self.half_points])


def difference_of_means(first: Sequence[float | None], second: Sequence[float | None]) -> float | None:
    """Returns None if any value is missing."""
    if None in (*first, *second):
        return None
    return fmean(each for each in first if each is not None) - fmean(each for each in second if each is not None)


class ProbeAccuracies(Record):
    """One probe's accuracy for each seed. None stands for too few positions."""

    probe: Probe
    regular: list[float | None]
    restricted: list[float | None]
    per_class: int | None = None  # positions

    @property
    def lost(self) -> float | None:
        """How much less accurate the probe is in the restricted nets."""
        return difference_of_means(self.regular, self.restricted)


class Predictors(Record):
    """What can be measured of a concept without playing its restricted net. Lists have an entry for each seed."""

    papers_probes: list[ProbeAccuracies]
    profiles_probes: list[ProbeAccuracies]

    # The training loss against the official net's values, on unseen positions that have the concept.
    regular_error: list[float | None]
    restricted_error: list[float | None]

    erasure: list[Played]  # the regular net with the concept erased, against that erasure's control

    larger_probes: list[ProbeAccuracies] = Field(default_factory=list)
    diagnoses: list[FirstFinding] = Field(default_factory=list)  # of the restricted net against the regular one
    net_ignored: float | None = None  # the share of the concept's positions that get the hand-written evaluation
    leanest_input: LeanestInput | None = None


class PartResult(StoredRecord):
    """The content of parts/NAME.json."""

    FORMAT = "part"

    name: str
    design: str  # its key
    engine: EngineBuild
    software: dict[str, str]  # that of the process which put the part together
    made_with: dict[str, list[MadeWith]] | None = None  # by kind of job, if they ran in containers or on a cluster
    removed_shares: list[Annotated[float, Field(ge=0, lt=1)]]  # of the training data, for each seed
    published_noise: TrainingNoise | None = None  # if the nets have the published study's recipe
    matches: list[Played]
    predictors: Predictors | None = None

    @property
    def baselines(self) -> list[str]:
        return [match.baseline for match in self.matches]

    @property
    def all_matches(self) -> list[Played]:
        return [*self.matches, *(self.predictors.erasure if self.predictors else ())]


Parts = Mapping[str, PartResult]  # the finished ones, by name
