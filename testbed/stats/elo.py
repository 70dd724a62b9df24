"""From results to Elo with a 95% interval. The unit of evidence is all the games from one opening."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from statistics import NormalDist
from typing import Literal

Scale = Literal["logistic", "ordo"]

# Rating points for one unit of log-odds. Ordo makes a score of 76% worth 202.
POINTS_PER_LOGIT: dict[Scale, float] = {"logistic": 400 / math.log(10), "ordo": 202 / math.log(0.76 / 0.24)}
NELO_PER_SIGMA = 800 / math.log(10)
Z95 = NormalDist().inv_cdf(0.975)

# Below this many openings the observed variance says too little.
FEW_OPENINGS = 10

# How many openings gave (half points, games).
Tally = Mapping[tuple[int, int], int]


@dataclass(frozen=True)
class Rating:
    """A rating from the challenger's view. None stands for a value that the games leave unbounded."""

    score: float | None = None
    score_low: float | None = None
    score_high: float | None = None
    elo: float | None = None
    elo_low: float | None = None
    elo_high: float | None = None
    los: float | None = None
    nelo: float | None = None
    nelo_error: float | None = None

    @property
    def elo_error(self) -> float | None:
        return None if self.elo_low is None or self.elo_high is None else (self.elo_high - self.elo_low) / 2


def elo_of(score: float, scale: Scale = "logistic") -> float | None:
    return POINTS_PER_LOGIT[scale] * math.log(score / (1 - score)) if 1e-12 < score < 1 - 1e-12 else None


def elo_slope(score: float, scale: Scale) -> float:
    """Returns how fast the Elo grows with the score."""
    return POINTS_PER_LOGIT[scale] / (score * (1 - score))


def unseen_share(openings: int) -> float:
    """Returns the largest share that a kind of result can have and still be missed one time in forty."""
    return float(1 - 0.025 ** (1 / openings))


def _wilson(score: float, openings: int) -> tuple[float, float]:
    """Assumes the largest variance that the score allows."""
    pull = Z95**2 / openings
    half_width = math.sqrt(pull * score * (1 - score) + pull**2 / 4)
    return (score + pull / 2 - half_width) / (1 + pull), (score + pull / 2 + half_width) / (1 + pull)


def superiority(lead: float, half_width: float) -> float:
    """Returns the likelihood of superiority, from a lead and the half-width of its 95% interval towards no lead.

    It therefore passes 97.5% exactly when that interval leaves zero behind.
    """
    return NormalDist().cdf(Z95 * lead / half_width)


def rate(tally: Tally, scale: Scale = "logistic") -> Rating:
    """Returns fastchess's interval, widened only where that one would be empty, endless or too sure."""
    openings = sum(tally.values())
    if not openings:
        return Rating()
    games = sum(size * count for (_, size), count in tally.items())
    half_points = sum(earned * count for (earned, _), count in tally.items())
    score = half_points / (2 * games)
    # In whole numbers, so that results without spread give exactly zero.
    spread = sum(count * (earned * games - half_points * size) ** 2 for (earned, size), count in tally.items())
    error = math.sqrt(spread) / (2 * games**2)

    low, high = score - Z95 * error, score + Z95 * error
    is_doubtful = openings < FEW_OPENINGS or low <= 0 or high >= 1
    if is_doubtful:
        low, high = _wilson(score, openings)
    unseen = unseen_share(openings)
    low, high = max(min(low, score * (1 - unseen)), 0), min(max(high, score + (1 - score) * unseen), 1)
    has_spread = error > 0 and not is_doubtful
    margin_towards_level = score - low if score > 0.5 else high - score
    return Rating(
        score=score,
        score_low=low,
        score_high=high,
        elo=elo_of(score, scale),
        elo_low=elo_of(low, scale),
        elo_high=elo_of(high, scale),
        los=superiority(score - 0.5, margin_towards_level),
        nelo=NELO_PER_SIGMA * (score - 0.5) / (error * math.sqrt(games)) if has_spread else None,
        nelo_error=NELO_PER_SIGMA * Z95 / math.sqrt(games) if has_spread else None,
    )


def difference(
    half_points: Iterable[tuple[int, int]], games_per_opening: int, scale: Scale = "logistic"
) -> tuple[float, float] | None:
    """Returns the Elo of one challenger minus another's, and its 95% half-width, from the openings they share.

    None if the games leave it unbounded.
    """
    joint = Counter(half_points)
    openings, most = joint.total(), 2 * games_per_opening
    if openings < FEW_OPENINGS:
        return None
    first, second = (sum(earned[side] * n for earned, n in joint.items()) / (most * openings) for side in (0, 1))
    first_elo, second_elo = elo_of(first, scale), elo_of(second, scale)
    if first_elo is None or second_elo is None:
        return None
    slopes = [elo_slope(score, scale) for score in (first, second)]
    spread = sum(
        count * (slopes[0] * (a / most - first) - slopes[1] * (b / most - second)) ** 2
        for (a, b), count in joint.items()
    )
    return first_elo - second_elo, max(Z95 * math.sqrt(spread) / openings, unseen_share(openings) * max(slopes) / 2)
