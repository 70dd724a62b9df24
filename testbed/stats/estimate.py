"""A value with its 95% interval, and the tests that are made on such values."""

import math
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from testbed.base.records import Record

LEVEL = 0.05  # of every test


class Estimate(Record):
    """A value with its 95% interval, and the two-sided p of its being zero."""

    value: float
    low: float
    high: float
    p: float

    @staticmethod
    def of(value: float, error: float, degrees_of_freedom: float = math.inf, tests: int = 1) -> "Estimate":
        """Returns Student's interval around a value. Both it and p get Bonferroni's correction for so many tests."""
        from scipy.special import stdtr, stdtrit  # late, because a plain match must not wait for SciPy

        half_width = float(stdtrit(degrees_of_freedom, 1 - LEVEL / tests / 2)) * error
        p = 2 * float(stdtr(degrees_of_freedom, -abs(value) / error))
        return Estimate(value=value, low=value - half_width, high=value + half_width, p=min(tests * p, 1))

    @property
    def half_width(self) -> float:
        return (self.high - self.low) / 2

    def __neg__(self) -> "Estimate":
        """Turns the challenger's gain into its drop."""
        return self.times(-1)

    @property
    def error(self) -> float:
        """The standard error with which a normal interval would be as wide."""
        return self.half_width / NormalDist().inv_cdf(1 - LEVEL / 2)

    def minus(self, independent: "Estimate") -> "Estimate":
        return Estimate.of(self.value - independent.value, math.hypot(self.error, independent.error))

    def times(self, factor: float) -> "Estimate":
        low, high = sorted([factor * self.low, factor * self.high])
        return Estimate(value=factor * self.value, low=low, high=high, p=self.p)


def is_significant(p: float | None) -> bool:
    return p is not None and p < LEVEL


def differ(values: Sequence[float], errors: Sequence[float]) -> bool:
    """Says by Cochran's Q whether the values are further apart than their standard errors explain."""
    from scipy.special import chdtrc

    weights = np.power(errors, -2.0)
    spread = np.sum(weights * (np.array(values) - np.average(values, weights=weights)) ** 2)
    return is_significant(float(chdtrc(len(values) - 1, spread)))


def equivalence(differences: Sequence[Estimate], margin: float) -> Estimate:
    """Returns the root mean square of the differences. The ends are for the true one, and p is of its being `margin`.

    Each difference counts by its precision, so their squares add up to a noncentral chi-square.
    """
    from scipy.special import chndtr, chndtrinc

    weights = np.array([each.error**-2 for each in differences])
    squares, count, total = float(weights @ [each.value**2 for each in differences]), len(weights), weights.sum()
    low, high = (
        math.sqrt(chndtrinc(squares, count, tail) / total) if chndtr(squares, count, 0) > tail else 0
        for tail in (1 - LEVEL / 2, LEVEL / 2)
    )
    p = float(chndtr(squares, count, margin**2 * total))
    return Estimate(value=math.sqrt(squares / total), low=low, high=high, p=p)


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusts the p-values so that the chance of any false finding among them is at most the level."""
    adjusted = [0.0] * len(p_values)
    highest = 0.0
    for rank, index in enumerate(np.argsort(p_values).tolist()):
        highest = max(highest, min(1.0, (len(p_values) - rank) * p_values[index]))
        adjusted[index] = highest
    return adjusted
