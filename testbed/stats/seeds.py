"""The noise model behind every interval over seeds. docs/statistics.md explains it in words.

A figure varies from seed to seed by the luck of its games, which they measure themselves, and by the luck of training.
A few seeds say little about the second, so it is measured once, on a table of many nets.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np

from testbed.base.records import Record
from testbed.stats.estimate import LEVEL, Estimate
from testbed.stats.sample_mean import Floats, MatchFigure, SampleMean, weighted_sum

# How many degrees of freedom the table's noise counts for, against the spread of one figure's own seeds.
WEIGHT_OF_THE_TABLE = 10


class Noise(Record):
    """The luck of training, as a table of nets by seeds shows it."""

    per_pair: float  # the variance that it gives one net, as a share of the variance of one pair of games
    freedom: int


class Spread(Record):
    """The standard deviations of one seed's figure."""

    between_seeds: float
    of_games: float
    of_training: float
    of_training_at_most: float  # with 95% confidence


@dataclass(frozen=True)
class SharedOpenings:
    """Two seeds that played some of the same openings, as those of separate runs do."""

    seeds: tuple[int, int]  # their places among the seeds
    openings: tuple[Sequence[int], Sequence[int]]  # the places of those openings in each one's book


@dataclass(frozen=True)
class BySeed:
    """One figure of a net against its baseline, or its difference from controls, from one match for each seed."""

    figures: Sequence[MatchFigure]
    shared: Sequence[SharedOpenings] = ()
    limits: int = 1  # at how many search limits each opening was played
    is_difference: bool = False

    @property
    def values(self) -> Floats:
        return np.array([figure.value for figure in self.figures])

    @property
    def pairs(self) -> float:
        """The pairs of games of one seed."""
        return self.limits * fmean(figure.openings for figure in self.figures)

    @property
    def game_variance(self) -> float:
        """The variance of one seed's figure that its games explain."""
        return fmean(figure.error**2 for figure in self.figures)

    @property
    def error_of_games(self) -> float:
        """The standard error that the games alone give the mean over the seeds."""
        seeds = len(self.figures)
        covariance = sum(map(self._covariance, self.shared))
        return math.sqrt(seeds * self.game_variance + 2 * max(covariance, 0)) / seeds

    def _covariance(self, shared: SharedOpenings) -> float:
        first, second = (self.figures[seed] for seed in shared.seeds)
        assert isinstance(first, SampleMean) and isinstance(second, SampleMean)
        products = [
            first.deviations[here] * second.deviations[there]
            for here, there in zip(*shared.openings, strict=True)
            if here < first.openings and there < second.openings
        ]
        return float(sum(products)) / (first.openings * second.openings)

    @staticmethod
    def contrast(nets: Sequence["BySeed"], weights: Sequence[float]) -> "BySeed":
        """Returns each seed's weighted sum. The weights add up to zero, so the baseline's luck cancels out."""
        by_seed = zip(*(net.figures for net in nets), strict=True)
        return replace(nets[0], figures=[weighted_sum(figures, weights) for figures in by_seed], is_difference=True)

    def minus(self, controls: Sequence["BySeed"], weights: Sequence[float] | None = None) -> "BySeed":
        """Returns each seed's figure minus the mean of that seed's controls, or minus their weighted mean."""
        weights = weights or [1 / len(controls)] * len(controls)
        return BySeed.contrast([self, *controls], [1, *(-weight for weight in weights)])

    def estimate(self, noise: Noise | None) -> Estimate:
        """Returns the mean over the seeds. Without `noise` only they show it, and one seed shows none."""
        ratio, freedom = self._ratio_and_freedom(noise)
        of_training = (ratio - 1) * self.game_variance / len(self.figures)
        return Estimate.of(float(self.values.mean()), math.sqrt(self.error_of_games**2 + of_training), freedom)

    def training_share(self, noise: Noise | None) -> float:
        """Returns the share of the estimate's variance that comes from training."""
        ratio, _ = self._ratio_and_freedom(noise)
        return 1 - 1 / ratio

    def spread(self, noise: Noise | None) -> Spread:
        """Returns what the model makes of one seed's figure. It needs `noise`, or else several seeds."""
        from scipy.special import chdtri

        ratio, freedom = self._ratio_and_freedom(noise)
        highest_ratio = ratio * freedom / float(chdtri(freedom, 1 - LEVEL))
        of_games = math.sqrt(self.game_variance)
        return Spread(
            between_seeds=of_games * math.sqrt(ratio),
            of_games=of_games,
            of_training=of_games * math.sqrt(ratio - 1),
            of_training_at_most=of_games * math.sqrt(highest_ratio - 1),
        )

    def _expected_ratio(self, noise: Noise) -> float:
        """Returns how many times as much as its games explain such a figure varies."""
        # A match has the luck of two nets. So has a difference from a control, but with the games of two matches.
        nets_to_a_match = 1 if self.is_difference else 2
        return 1 + nets_to_a_match * noise.per_pair * self.pairs

    def _ratio_and_freedom(self, noise: Noise | None) -> tuple[float, float]:
        own_freedom = len(self.figures) - 1
        own_ratio = float(self.values.var(ddof=1)) / self.game_variance if own_freedom else 1.0
        if noise is None:
            return max(own_ratio, 1), own_freedom or math.inf
        expected = self._expected_ratio(noise)
        shrunk = (WEIGHT_OF_THE_TABLE * expected + own_freedom * own_ratio) / (WEIGHT_OF_THE_TABLE + own_freedom)
        return max(shrunk, expected), noise.freedom


def measured_noise(nets: Sequence[BySeed]) -> Noise | None:
    """Returns the noise in these nets' figures against their baselines. It takes two nets and two seeds."""
    if len(nets) < 2 or len(nets[0].figures) < 2:
        return None
    table = np.array([net.values / math.sqrt(net.game_variance) for net in nets])
    residuals = table - table.mean(axis=1, keepdims=True)
    residuals -= residuals.mean(axis=0)  # the luck of each seed's baseline
    freedom = (table.shape[0] - 1) * (table.shape[1] - 1)
    ratio = float(np.sum(residuals**2)) / freedom
    return Noise(per_pair=max(ratio - 1, 0) / fmean(net.pairs for net in nets), freedom=freedom)
