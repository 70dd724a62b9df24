"""Elo over several training seeds, with intervals that cover the luck of training and of the games."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from testbed.stats.elo import Z95


def _special() -> Any:
    """scipy.special, imported late: a plain match uses this module's types, and must not wait for SciPy."""
    from scipy import special

    return special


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

    @staticmethod
    def normal(mean: float, error: float) -> "Estimate":
        """For a standard error that is known."""
        return Estimate(mean, mean - Z95 * error, mean + Z95 * error, 2 * NormalDist().cdf(-abs(mean) / error))


def _freedom(arms: int, seeds: int, correlation: float) -> float:
    """Arms that are correlated add less to a pooled variance than independent ones."""
    return arms * (seeds - 1) / (1 + (arms - 1) * correlation**2)


def _stand_out(variances: NDArray[np.float64], seeds: int, level: float) -> NDArray[np.bool_]:
    """By an F test of each arm's variance against the mean of the others'."""
    others = len(variances) - 1
    if not others or seeds == 1:
        return np.zeros(len(variances), bool)
    limit = _special().fdtri(seeds - 1, others * (seeds - 1), 1 - level)
    return np.asarray(variances * others > (variances.sum() - variances) * limit)


def over_seeds(values: ArrayLike, game_errors: ArrayLike, correlation: float = SHARED_REGULAR) -> list[Estimate]:
    """One estimate for each arm, from [arm, seed] values and the standard errors of their games.

    The variance between seeds is pooled over the arms. An arm that is noisier than the rest keeps its own.
    Only one that is so beyond doubt leaves the pool, because dropping the largest by chance would shrink it.
    """
    values = np.asarray(values, float)
    arms, runs = values.shape
    of_games = np.mean(np.square(game_errors), axis=1)
    of_arms = values.var(axis=1, ddof=1) if runs > 1 else np.zeros(arms)
    pool = of_arms[~_stand_out(of_arms, runs, 0.05 / arms)]
    pooled, is_noisier = float(pool.mean()), _stand_out(of_arms, runs, 0.05)
    share = 1 - float(of_games.mean()) / max(pooled, float(of_games.mean())) if runs > 1 else None
    estimates = []
    for mean, game_variance, own, apart in zip(
        values.mean(axis=1).tolist(), of_games, of_arms, is_noisier, strict=True
    ):
        error = math.sqrt(game_variance / runs)
        reach, p = Z95 * error, 2 * _special().ndtr(-abs(mean) / error)
        variance, freedom = (own, runs - 1) if apart else (pooled, _freedom(len(pool), runs, correlation))
        if variance:
            # Seeds that agree by luck must not promise more than the games can.
            error = math.sqrt(variance / runs)
            reach = max(reach, _special().stdtrit(freedom, 0.975) * error)
            p = max(p, 2 * _special().stdtr(freedom, -abs(mean) / error))
        estimates.append(Estimate(mean, mean - float(reach), mean + float(reach), float(p), share))
    return estimates


@dataclass(frozen=True)
class SeedNoise:
    """Standard deviations of one seed's Elo."""

    between_seeds: float
    of_games: float
    of_training: float  # what the games leave unexplained
    of_training_at_most: float  # with 95% confidence


def seed_noise(values: ArrayLike, game_errors: ArrayLike) -> SeedNoise:
    """From the same [arm, seed] arrays as `over_seeds`, with two seeds or more."""
    values = np.asarray(values, float)
    pooled, of_games = float(values.var(axis=1, ddof=1).mean()), float(np.mean(np.square(game_errors)))
    freedom = _freedom(len(values), values.shape[1], SHARED_REGULAR)
    highest = pooled * freedom / _special().chdtri(freedom, 0.95)
    return SeedNoise(*(math.sqrt(max(each, 0)) for each in (pooled, of_games, pooled - of_games, highest - of_games)))


def narrowing(training_share: float, arms: int, seeds: int) -> tuple[float, float]:
    """The part of an interval's width that is left after doubling the seeds, and after doubling the games."""
    now, then = (float(_special().stdtrit(_freedom(arms, n, SHARED_REGULAR), 0.975)) for n in (seeds, 2 * seeds))
    # Without training noise the games set the width, and no t is involved.
    return math.sqrt(0.5) * (then / now if training_share else 1), math.sqrt((1 + training_share) / 2)


def differ(values: Sequence[float], errors: Sequence[float]) -> bool:
    """Cochran's Q at the 5% level: whether the values are further apart than their standard errors explain."""
    weights = np.power(errors, -2.0)
    spread = np.sum(weights * (np.array(values) - np.average(values, weights=weights)) ** 2)
    return bool(_special().chdtrc(len(values) - 1, spread) < 0.05)


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted so that the chance of any false finding in the family is at most the level."""
    adjusted, highest = [0.0] * len(p_values), 0.0
    for rank, index in enumerate(np.argsort(p_values).tolist()):
        adjusted[index] = highest = max(highest, min(1.0, (len(p_values) - rank) * p_values[index]))
    return adjusted
