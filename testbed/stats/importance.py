"""Elo over several training seeds, with intervals that cover the luck of training and of the games."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from testbed.stats.elo import Z95

# Arms of one seed share their regular net, which is half of their training noise.
SHARED_REGULAR = 0.5


@dataclass(frozen=True)
class Estimate:
    """With one seed the interval and p cover the games alone, and `training_share` is None."""

    mean: float
    low: float
    high: float
    p: float
    training_share: float | None = None  # of the variance; the games have the rest


def over_seeds(values: ArrayLike, game_errors: ArrayLike, correlation: float = SHARED_REGULAR) -> list[Estimate]:
    """One estimate for each arm, from [arm, seed] values and the standard errors of their games.

    The variance between seeds is pooled over the arms. Arms that are correlated add less to it than
    independent ones, so they count for fewer degrees of freedom.
    """
    values = np.asarray(values, float)
    arms, runs = values.shape
    of_games = np.mean(np.square(game_errors), axis=1)
    pooled = float(values.var(axis=1, ddof=1).mean()) if runs > 1 else 0.0
    freedom = arms * (runs - 1) / (1 + (arms - 1) * correlation**2)
    estimates = []
    for mean, game_variance in zip(values.mean(axis=1).tolist(), of_games.tolist(), strict=True):
        error = math.sqrt(game_variance / runs)
        reach, p = Z95 * error, 2 * special.ndtr(-abs(mean) / error)
        # Seeds that agree by luck must not promise more than the games can.
        if pooled:
            error = math.sqrt(pooled / runs)
            reach = max(reach, special.stdtrit(freedom, 0.975) * error)
            p = max(p, 2 * special.stdtr(freedom, -abs(mean) / error))
        share = 1 - float(of_games.mean()) / max(pooled, float(of_games.mean())) if runs > 1 else None
        estimates.append(Estimate(mean, mean - float(reach), mean + float(reach), float(p), share))
    return estimates


def narrowing(training_share: float) -> tuple[float, float]:
    """The part of an interval's width that is left after doubling the seeds, and after doubling the games."""
    return math.sqrt(0.5), math.sqrt((1 + training_share) / 2)


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted so that the chance of any false finding in the family is at most the level."""
    adjusted, highest = [0.0] * len(p_values), 0.0
    for rank, index in enumerate(np.argsort(p_values).tolist()):
        adjusted[index] = highest = max(highest, min(1.0, (len(p_values) - rank) * p_values[index]))
    return adjusted
