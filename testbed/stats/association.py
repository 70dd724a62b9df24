"""How well one number predicts another over a handful of concepts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from testbed.base import seeds
from testbed.stats.estimate import Estimate

FEWEST_POINTS = 4  # Fisher's interval needs that many
PERMUTATIONS = 50_000  # all of them, up to eight points


@dataclass(frozen=True)
class Association:
    """How well one number predicts another. Its figures are None with too few points, or if a number does not vary."""

    points: int
    r: float | None = None
    r_low: float | None = None
    r_high: float | None = None
    p: float | None = None
    leave_one_out_error: float | None = None
    error_of_mean: float | None = None


def _left_out_errors(x: NDArray[np.float64], y: NDArray[np.float64]) -> tuple[float, float]:
    """Returns mean absolute errors of a straight line and of the plain mean, each fitted without the point."""
    of_line, of_mean = [], []
    for left_out in range(len(x)):
        xs, ys = np.delete(x, left_out), np.delete(y, left_out)
        slope = np.cov(xs, ys)[0, 1] / xs.var(ddof=1) if np.ptp(xs) else 0
        of_line.append(abs(ys.mean() + slope * (x[left_out] - xs.mean()) - y[left_out]))
        of_mean.append(abs(ys.mean() - y[left_out]))
    return float(np.mean(of_line)), float(np.mean(of_mean))


def associate(predictor: Sequence[float], outcome: Sequence[float]) -> Association:
    """Returns Pearson's r with its 95% interval and a two-sided permutation test, and leave-one-out errors."""
    x, y = np.array(predictor, float), np.array(outcome, float)
    if len(x) < FEWEST_POINTS or min(np.ptp(x), np.ptp(y)) < 1e-12:
        return Association(len(x))
    from scipy import stats  # late, because a plain match must not wait for it

    fit = stats.pearsonr(x, y)
    low, high = fit.confidence_interval(0.95)

    def strength(shuffled: NDArray[np.float64], axis: int) -> NDArray[np.float64]:
        return np.asarray(abs(np.sum((shuffled - x.mean()) * (y - y.mean()), axis)))

    test = stats.permutation_test(
        (x,),
        strength,
        permutation_type="pairings",
        n_resamples=PERMUTATIONS,
        alternative="greater",
        vectorized=True,
        random_state=seeds.stream(0, "permutations"),
    )
    low, high = (float(fit.statistic if math.isnan(end) else end) for end in (low, high))
    return Association(len(x), float(fit.statistic), low, high, float(test.pvalue), *_left_out_errors(x, y))


def ranked(values: Sequence[float]) -> list[float]:
    from scipy import stats

    return list(stats.rankdata(values))


def lead_in_correlation(outcome: Sequence[float], first: Sequence[float], second: Sequence[float]) -> Estimate | None:
    """Returns how much better the first goes with the outcome than the second does, by Williams's test."""
    if (count := len(outcome)) < FEWEST_POINTS or not all(map(np.ptp, (outcome, first, second))):
        return None
    matrix = np.corrcoef([outcome, first, second])
    one, other, between = matrix[0, 1], matrix[0, 2], matrix[1, 2]
    spread = 2 * (count - 1) / (count - 3) * np.linalg.det(matrix) + ((one + other) / 2) ** 2 * (1 - between) ** 3
    if min(spread, 1 + between) < 1e-12:  # the two are one measure
        return None
    lead = Estimate.of(float(one - other), math.sqrt(spread / (count - 1) / (1 + between)), count - 3)
    return lead.model_copy(update={"low": max(lead.low, -2.0), "high": min(lead.high, 2.0)})  # no two r differ by more
