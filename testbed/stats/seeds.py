"""The noise model behind every interval over seeds. docs/statistics.md explains it in words.

A figure varies from seed to seed by the luck of its games, which they measure themselves, and by the luck of training.
A few seeds say little about the second, so it is measured once, on a table of many nets.
"""

import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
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
    degrees_of_freedom: int


class Spread(Record):
    """The standard deviations of one seed's figure."""

    between_seeds: float
    of_games: float
    of_training: float
    of_training_at_most: float  # with 95% confidence


@dataclass(frozen=True)
class SeedFigure:
    """A figure of one seed's nets, from one match or from several."""

    mean: MatchFigure
    pairs: float  # of games; for several matches, those of a single one that would be as precise
    book: str = ""  # figures with the same name here are from the same openings, in the same order
    nets: float = 2  # whose luck of training it has, each counted by its squared weight

    @staticmethod
    def sum(figures: Sequence["SeedFigure"], weights: Sequence[float], nets: float) -> "SeedFigure":
        pairs = 1 / sum(weight**2 / figure.pairs for figure, weight in zip(figures, weights, strict=True))
        return SeedFigure(weighted_sum([figure.mean for figure in figures], weights), pairs, figures[0].book, nets)

    def expected_ratio(self, noise: Noise | None) -> float:
        """Returns how many times as much as its games explain such a figure varies."""
        return 1 + self.nets * noise.per_pair * self.pairs if noise else 1

    def covariance(self, other: "SeedFigure") -> float:
        """The seeds of one run have openings of their own, but every run begins with the same ones."""
        one, two = self.mean, other.mean
        if not (self.book and self.book == other.book and isinstance(one, SampleMean) and isinstance(two, SampleMean)):
            return 0
        shared = min(one.openings, two.openings)
        return float(one.deviations[:shared] @ two.deviations[:shared]) / (one.openings * two.openings)


@dataclass(frozen=True)
class BySeed:
    """One figure for each seed: of a net against its baseline, or of a difference between nets."""

    seeds: Sequence[SeedFigure]

    @staticmethod
    def of(means: Iterable[MatchFigure], limits: int = 1) -> "BySeed":
        """Takes one match for each seed, in which every opening was played at so many search limits."""
        return BySeed([SeedFigure(mean, limits * mean.openings) for mean in means])

    @staticmethod
    def contrast(figures: Sequence["BySeed"], weights: Sequence[float], nets: float | None = None) -> "BySeed":
        """Returns each seed's weighted sum. By default each is of another net, and the weights add up to zero."""
        nets = float(np.dot(weights, weights)) if nets is None else nets
        by_seed = zip(*(figure.seeds for figure in figures), strict=True)
        return BySeed([SeedFigure.sum(of_seed, weights, nets) for of_seed in by_seed])

    @property
    def values(self) -> Floats:
        return np.array([seed.mean.value for seed in self.seeds])

    @property
    def pairs(self) -> float:
        return sum(seed.pairs for seed in self.seeds)

    @property
    def game_variances(self) -> Floats:
        return np.array([seed.mean.error**2 for seed in self.seeds])

    def weights(self, noise: Noise | None) -> Floats:
        """Returns how much each seed counts. That goes by its number of games, and never by their results."""
        precisions = np.array([seed.pairs / seed.expected_ratio(noise) for seed in self.seeds])
        return np.asarray(precisions / precisions.sum())

    def error_of_games(self, noise: Noise | None) -> float:
        """Returns the standard error that the games alone give the mean over the seeds."""
        weights = self.weights(noise)
        covariance = sum(
            weights[first] * weights[second] * self.seeds[first].covariance(self.seeds[second])
            for first, second in itertools.combinations(range(len(self.seeds)), 2)
        )
        return math.sqrt(weights**2 @ self.game_variances + 2 * max(covariance, 0))

    def estimate(self, noise: Noise | None, tests: int = 1) -> Estimate:
        """Returns the mean over the seeds. Without `noise` only they show it, and one seed shows none."""
        weights, (ratio, degrees_of_freedom) = self.weights(noise), self._variance_ratio(noise)
        of_training = (ratio - 1) * weights**2 @ self.game_variances
        error = math.sqrt(self.error_of_games(noise) ** 2 + of_training)
        return Estimate.of(float(weights @ self.values), error, degrees_of_freedom, tests)

    def training_share(self, noise: Noise | None) -> float:
        """Returns the share of the estimate's variance that comes from training."""
        return 1 - 1 / self._variance_ratio(noise)[0]

    def spread(self, noise: Noise | None) -> Spread:
        """Returns what the model makes of one seed's figure."""
        from scipy.special import chdtri

        ratio, degrees_of_freedom = self._variance_ratio(noise)
        is_measured = math.isfinite(degrees_of_freedom)
        widening = degrees_of_freedom / float(chdtri(degrees_of_freedom, 1 - LEVEL)) if is_measured else 1
        of_games = math.sqrt(self.game_variances.mean())
        return Spread(
            between_seeds=of_games * math.sqrt(ratio),
            of_games=of_games,
            of_training=of_games * math.sqrt(ratio - 1),
            of_training_at_most=of_games * math.sqrt(ratio * widening - 1),
        )

    def _variance_ratio(self, noise: Noise | None) -> tuple[float, float]:
        """Returns how many times as much as its games explain the figure varies, and the degrees of freedom of that."""
        weights, variances, own_degrees = self.weights(noise), self.game_variances, len(self.seeds) - 1
        scatter = float(weights @ (self.values - weights @ self.values) ** 2)
        own_ratio = scatter / float(weights * (1 - weights) @ variances) if own_degrees else 1.0
        if noise is None:
            return max(own_ratio, 1), own_degrees or math.inf
        ratios = [seed.expected_ratio(noise) for seed in self.seeds]
        expected = float(np.average(ratios, weights=weights**2 * variances))
        shrunk = (WEIGHT_OF_THE_TABLE * expected + own_degrees * own_ratio) / (WEIGHT_OF_THE_TABLE + own_degrees)
        return max(shrunk, expected), noise.degrees_of_freedom


def measured_noise(nets: Sequence[BySeed], in_each: int = 1) -> Noise | None:
    """Returns the noise in these nets' figures. It takes two nets and two seeds.

    A figure has the luck of one net if all share their seed's opponent, and of two if each has its own.
    """
    if len(nets) < 2 or len(nets[0].seeds) < 2:
        return None
    table = np.array([net.values / math.sqrt(net.game_variances.mean()) for net in nets])
    residuals = table - table.mean(axis=1, keepdims=True)
    residuals -= residuals.mean(axis=0)  # the luck of each seed's baseline
    degrees_of_freedom = (table.shape[0] - 1) * (table.shape[1] - 1)
    ratio = float(np.sum(residuals**2)) / degrees_of_freedom
    pairs = 1 / fmean(1 / seed.pairs for net in nets for seed in net.seeds)
    return Noise(per_pair=max(ratio - 1, 0) / pairs / in_each, degrees_of_freedom=degrees_of_freedom)
