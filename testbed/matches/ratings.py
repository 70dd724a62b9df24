"""What games say about a player. `Performance.of` is the one way from games to Elo."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Literal

from testbed.base.records import Record
from testbed.files.versioned import StoredRecord
from testbed.matches.settings import MatchSettings, Sprt
from testbed.stats.elo import Scale, rate
from testbed.stats.sprt import Model, log_likelihood_ratio, stopping_bounds

# How many openings gave each run of results. A run has the player's half points in every game from one opening.
OpeningResults = Mapping[tuple[int, ...], int]


def pair_counts(openings: OpeningResults) -> list[int]:
    """Returns the pentanomial counts: how many pairs of games scored 0, 0.5, 1, 1.5 and 2 points."""
    return [sum(count for run, count in openings.items() if (len(run), sum(run)) == (2, half)) for half in range(5)]


class Performance(Record):
    """A player's results and rating, from its own view. None stands for a value that the games leave unbounded."""

    games: int
    wins: int
    draws: int
    losses: int
    draw_rate: float | None
    score: float | None
    score_low: float | None = None
    score_high: float | None = None
    elo: float | None
    elo_low: float | None
    elo_high: float | None
    los: float | None = None  # the likelihood of superiority
    nelo: float | None = None  # normalised Elo
    nelo_error: float | None = None

    @staticmethod
    def of(openings: OpeningResults, scale: Scale) -> "Performance":
        tally, outcomes = Counter[tuple[int, int]](), Counter[int]()
        for half_points, count in openings.items():
            tally[sum(half_points), len(half_points)] += count
            for earned in half_points:
                outcomes[earned] += count
        games = outcomes.total()
        return Performance(
            games=games,
            wins=outcomes[2],
            draws=outcomes[1],
            losses=outcomes[0],
            draw_rate=outcomes[1] / games if games else None,
            **asdict(rate(tally, scale)),
        )

    @property
    def drop(self) -> float | None:
        """How much weaker the player is than its opponent."""
        return _negative(self.elo)

    @property
    def drop_low(self) -> float | None:
        return _negative(self.elo_high)

    @property
    def drop_high(self) -> float | None:
        return _negative(self.elo_low)


def _negative(value: float | None) -> float | None:
    return None if value is None else -value


class Limit(Record):
    """How far the engines search: to a depth, or for a number of nodes."""

    limit: str
    depth: int | None = None
    nodes: int | None = None


class LimitRow(Performance, Limit):
    """The games at one limit."""

    pairs: list[int] | None = None  # how many pairs scored 0, 0.5, 1, 1.5 and 2 points
    training_share: float | None = None  # of the variance, where a study pools several seeds


class SprtState(Record):
    elo0: float
    elo1: float
    model: Model
    alpha: float
    beta: float
    llr: float
    bounds: tuple[float, float]
    accepted: Literal["H0", "H1"] | None

    @staticmethod
    def of(test: Sprt, counts: Sequence[int]) -> "SprtState":
        """`counts` are those of `pair_counts`, or the losses, draws and wins of unpaired games."""
        llr = log_likelihood_ratio(counts, test.elo0, test.elo1, test.model)
        lower, upper = bounds = stopping_bounds(test.alpha, test.beta)
        return SprtState(
            **test.plain(), llr=llr, bounds=bounds, accepted="H0" if llr <= lower else "H1" if llr >= upper else None
        )


class ChallengerRow(Performance):
    """A challenger's games at all limits together."""

    name: str
    by_limit: list[LimitRow]
    sprt: SprtState | None = None
    precision_reached: bool | None = None


class Comparison(Record):
    """The first challenger's Elo minus the second's, from the openings that both have played."""

    first: str
    second: str
    elo: float | None
    elo_low: float | None
    elo_high: float | None


class Ratings(StoredRecord):
    """The content of ratings.json, which is all that follows from a match's games."""

    FORMAT = "ratings"

    baseline: str
    settings: MatchSettings
    complete: bool
    rows: list[ChallengerRow]
    comparisons: list[Comparison]


class MatchResult(Ratings):
    """The ratings, and what this command did to get them."""

    games_reused: int
    faults: int
    seconds: float
    folder: str


class PgnRow(Performance):
    name: str
    openings: int
    pairs: list[int] | None = None  # as in a match; of the openings that have just two games
    sprt: SprtState | None = None


class Pairings(Record):
    """How many of the rated games were put with the others of their opening in each way."""

    by_book_moves: int = 0
    by_start_position: int = 0
    by_round: int = 0
    by_first_moves: int = 0
    unpaired: int = 0


class AbnormalEnding(Record):
    """The rated games that ended in one way other than by play or adjudication."""

    ending: str
    games: int
    won_by: dict[str, int]  # the rest were drawn


class PgnRatings(Record):
    """The ratings of another runner's games."""

    baseline: str
    scale: Scale
    rows: list[PgnRow]
    warnings: dict[str, int]  # how many games each is about, unless it names players or files
    joint: bool = False
    pairing: Pairings = Pairings()
    abnormal_endings: tuple[AbnormalEnding, ...] = ()
