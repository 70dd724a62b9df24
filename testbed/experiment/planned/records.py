"""What a planned study keeps of each part. Every figure is from the challenger's view, so a loss is negative."""

import hashlib
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Annotated

import numpy as np
from pydantic import Field

from testbed.base.records import Record
from testbed.concepts.starving import LeanestInput
from testbed.diagnosing.jobs import FirstFinding
from testbed.engine.install import EngineBuild
from testbed.experiment.match_summary import MatchSummary, summaries_of
from testbed.explaining.records import Measure, TrainingNoise
from testbed.files.versioned import StoredRecord
from testbed.matches.folder import MatchFolder
from testbed.matches.journal import Journal
from testbed.matches.settings import MatchSettings
from testbed.probing.settings import Probe
from testbed.runtime.cache import MadeWith
from testbed.stats.elo import FEW_OPENINGS
from testbed.worth.records import Edit, Worth


class StoredMean(Record):
    """A figure of one match, with the standard error that its games give it."""

    value: float
    error: float = Field(gt=0)


# What one match says about one concept. The Elo is not among these measures, because the half points give it.
Judged = dict[Measure, StoredMean]
KEPT_MEASURES: tuple[Measure, ...] = ("at_stake", "beyond_share", "first_held")


class StoredSummary(Record):
    """One challenger's games in one seed's match."""

    seed: int
    baseline: str  # the SHA-256 of its .nnue file
    challenger: str
    games_sha256: str  # of all moves with their scores
    half_points: Annotated[str, Field(pattern=r"^[0-4]*$", min_length=FEW_OPENINGS)]  # a digit for each opening
    judged: dict[str, Judged]  # by concept; without those that its games cannot explain

    def summary(self, match: MatchSettings, book: int) -> MatchSummary:
        scores = np.array([int(digit) / 4 for digit in self.half_points])
        return MatchSummary(self.challenger, self.baseline, str(book), match.scale, {match.limits[0]: scores})


def stored_summaries(match: MatchFolder, seed: int) -> list[StoredSummary]:
    """Returns one for each challenger, without what the referee says of its games."""
    with Journal(match.journal_file) as journal:
        pairs = {pairing: pair for _, pairing, pair in journal.scan()}
    stored = []
    for summary in summaries_of(match, ""):
        assert summary.row
        digest, (scores,) = hashlib.sha256(), summary.scores.values()
        for pairing in sorted(pairing for pairing in pairs if pairing.challenger == summary.row.name):
            digest.update("".join(f"{game.movetext}\n" for game in pairs[pairing]).encode())
        stored.append(
            StoredSummary(
                seed=seed,
                baseline=summary.opponent,
                challenger=summary.challenger,
                games_sha256=digest.hexdigest(),
                half_points="".join(str(round(4 * score)) for score in scores),
                judged={},
            )
        )
    return stored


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
    profiles_probes: list[ProbeAccuracies] = Field(default_factory=list)  # which some stored parts have

    # The training loss against the official net's values, on unseen positions that have the concept.
    regular_error: list[float | None]
    restricted_error: list[float | None]

    erasure: list[StoredSummary]  # the regular net with the concept erased, against that erasure's control

    larger_probes: list[ProbeAccuracies] = Field(default_factory=list)
    diagnoses: list[FirstFinding] = Field(default_factory=list)  # of the restricted net against the regular one
    net_ignored: float | None = None  # the share of the concept's positions that get the hand-written evaluation
    leanest_input: LeanestInput | None = None
    changed_by: float | None = None  # the share of a game's moves that change who has it


class PartResult(StoredRecord):
    """The content of parts/NAME.json."""

    FORMAT = "part"

    name: str
    design: str  # its key
    engine: EngineBuild | None = None  # None without games
    software: dict[str, str]  # that of the process which put the part together
    made_with: dict[str, list[MadeWith]] | None = None  # by kind of job, if they ran in containers or on a cluster
    removed_shares: Sequence[Annotated[float, Field(ge=0, lt=1)]] = ()  # of the training data, by arm and then by seed
    published_noise: TrainingNoise | None = None  # if the nets have the published study's recipe
    matches: Sequence[StoredSummary] = ()  # in the order of the design's matches and their challengers
    predictors: Predictors | None = None
    worth: Worth | None = None  # in the net that was edited; without games, it was too small to take away
    edits: Sequence[Edit] = ()  # by seed and then by arm

    @property
    def baselines(self) -> list[str]:
        """The SHA-256 of each seed's, whose matches come first."""
        return list({match.seed: match.baseline for match in reversed(self.matches)}.values())[::-1]

    @property
    def all_matches(self) -> list[StoredSummary]:
        return [*self.matches, *(self.predictors.erasure if self.predictors else ())]


Parts = Mapping[str, PartResult]  # the finished ones, by name
