"""Means over openings, their paired differences, and intervals that allow for the luck of training."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, variance

import numpy as np
from numpy.typing import NDArray

from testbed.stats.elo import Z95
from testbed.stats.importance import Estimate, over_seeds

# How many degrees of freedom a known training noise counts for, against the spread of a run's own seeds.
WEIGHT_OF_KNOWN_NOISE = 10


@dataclass(frozen=True)
class SampleMean:
    """A mean, or a smooth function of means, with what each opening adds to its error."""

    value: float
    deviations: NDArray[np.float64]
    step: float  # the size of a small deviation

    @staticmethod
    def of(values: NDArray[np.float64], step: float) -> "SampleMean":
        mean = float(values.mean())
        return SampleMean(mean, values - mean, step)

    def __sub__(self, other: "SampleMean") -> "SampleMean":
        """The paired difference. Both must be over the same openings."""
        return SampleMean(self.value - other.value, self.deviations - other.deviations, self.step)

    @property
    def variance_of_one(self) -> float:
        """The variance of a single opening. One step is added, so that openings that agree promise no certainty."""
        return (float(self.deviations @ self.deviations) + self.step**2) / (len(self.deviations) - 1)

    @property
    def error(self) -> float:
        """The standard error, widened so that 1.96 of them give Student's interval."""
        from scipy.special import stdtrit

        openings = len(self.deviations)
        return math.sqrt(self.variance_of_one / openings) * float(stdtrit(openings - 1, 0.975)) / Z95


def pooled(by_seed: Sequence[SampleMean], training_noise: float | None = None) -> Estimate:
    """The mean over the seeds, with its 95% interval.

    `training_noise` is the variance that training is known to add to one seed's value, as a share of the variance of
    one opening. Without it, several seeds measure their own spread, and one seed's interval covers the games alone.
    """
    values = [seed.value for seed in by_seed]
    if training_noise is None:
        return over_seeds([values], [[seed.error for seed in by_seed]], correlation=0)[0]

    expected = fmean(seed.error**2 + training_noise * seed.variance_of_one for seed in by_seed)
    freedom = len(values) - 1
    observed = variance(values) if freedom else 0.0
    blended = (WEIGHT_OF_KNOWN_NOISE * expected + freedom * observed) / (WEIGHT_OF_KNOWN_NOISE + freedom)
    error = math.sqrt(max(expected, blended) / len(values))
    return Estimate.normal(fmean(values), error)
