"""A value with its 95% interval, and the tests that are made on such values."""

import math
from collections.abc import Sequence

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


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusts the p-values so that the chance of any false finding among them is at most the level."""
    adjusted = [0.0] * len(p_values)
    highest = 0.0
    for rank, index in enumerate(np.argsort(p_values).tolist()):
        highest = max(highest, min(1.0, (len(p_values) - rank) * p_values[index]))
        adjusted[index] = highest
    return adjusted
