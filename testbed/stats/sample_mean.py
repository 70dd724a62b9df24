"""A figure of one match: a mean over its openings, with the error that the luck of the games gives it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from testbed.stats.elo import Z95

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class SampleMean:
    """A mean, or a smooth function of means, with what each opening adds to its error."""

    value: float
    deviations: Floats
    step: float  # the size of a small deviation

    @staticmethod
    def of(values: Floats, step: float) -> "SampleMean":
        mean = float(values.mean())
        return SampleMean(mean, values - mean, step)

    @property
    def openings(self) -> int:
        return len(self.deviations)

    @property
    def error(self) -> float:
        """The standard error, widened so that 1.96 of them give Student's interval."""
        from scipy.special import stdtrit

        # One step is added, so that openings that all agree promise no certainty.
        variance_of_one = (float(self.deviations @ self.deviations) + self.step**2) / (self.openings - 1)
        return math.sqrt(variance_of_one / self.openings) * float(stdtrit(self.openings - 1, 0.975)) / Z95

    def __sub__(self, other: "SampleMean") -> "SampleMean":
        return _sum_by_opening([self, other], [1, -1])


@dataclass(frozen=True)
class MeanWithError:
    """What is left of a SampleMean once its games are gone."""

    value: float
    error: float
    openings: int


MatchFigure = SampleMean | MeanWithError


def weighted_sum(figures: Sequence[MatchFigure], weights: Sequence[float]) -> MatchFigure:
    """Returns the sum. It is taken opening by opening, unless only a summary is left of some figure."""
    samples = [figure for figure in figures if isinstance(figure, SampleMean)]
    if len(samples) == len(figures):
        return _sum_by_opening(samples, weights)
    value = float(np.dot(weights, [figure.value for figure in figures]))
    error = float(np.linalg.norm(np.multiply(weights, [figure.error for figure in figures])))
    return MeanWithError(value, error, figures[0].openings)


def _sum_by_opening(means: Sequence[SampleMean], weights: Sequence[float]) -> SampleMean:
    """All must be from one book, but some may stop earlier in it."""
    openings = max(mean.openings for mean in means)
    deviations = np.zeros(openings)
    for mean, weight in zip(means, weights, strict=True):
        deviations[: mean.openings] += weight * mean.deviations * (openings / mean.openings)
    value = float(np.dot(weights, [mean.value for mean in means]))
    return SampleMean(value, deviations, means[0].step)


def means_by_group(values: Floats, groups: NDArray[np.int64]) -> Floats:
    """Returns a figure for each group, such as an opening's games, whose plain mean is that of all the values.

    For groups of one size these are their means. A larger group lies further out, so its luck counts for more.
    """
    mean, sizes = values.mean(), np.bincount(groups)
    return np.asarray(mean + (np.bincount(groups, values) - sizes * mean) / sizes.mean())
