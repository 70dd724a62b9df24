"""What a concept costs beyond the loss of as much data: its excess over a line through random controls."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from testbed.stats.decomposition import Floats
from testbed.stats.importance import SHARED_REGULAR, Estimate, over_seeds


@dataclass(frozen=True)
class BySeed:
    """One figure for each seed, with the standard error that its games give it."""

    values: Floats
    errors: Floats
    shared: float = 0.0  # the part of their variance that comes from controls, which other figures have too

    @staticmethod
    def weighted_sum(figures: Sequence["BySeed"], weights: Floats) -> "BySeed":
        """For figures from different games."""
        values = weights @ np.array([figure.values for figure in figures])
        return BySeed(values, np.sqrt(weights**2 @ np.array([figure.errors**2 for figure in figures])))

    @property
    def game_variance(self) -> float:
        return float(np.mean(self.errors**2))


def halvings(removed_share: ArrayLike) -> Floats:
    """How often the data was halved. Each halving is taken to cost the same."""
    return np.asarray(-np.log2(1 - np.asarray(removed_share, float)))


def cost_of_dose(removed_share: ArrayLike, at_no_dose: float, per_halving: float) -> Floats:
    """What a fitted line through the controls gives."""
    return at_no_dose + per_halving * halvings(removed_share)


def on_the_line(controls: Sequence[BySeed], doses: ArrayLike, dose: float) -> BySeed:
    """What each seed's least-squares line through its controls gives at this dose.

    The line need not pass through zero. Its height takes up the luck of the regular net that all of them play.
    """
    x = halvings(doses)
    centred = x - x.mean()
    return BySeed.weighted_sum(controls, 1 / len(x) + centred * (halvings(dose) - x.mean()) / (centred @ centred))


def slope_of_the_line(controls: Sequence[BySeed], doses: ArrayLike) -> BySeed:
    """For each halving."""
    centred = halvings(doses) - halvings(doses).mean()
    return BySeed.weighted_sum(controls, centred / (centred @ centred))


def excess_over(figure: BySeed, expected: BySeed) -> BySeed:
    difference = BySeed.weighted_sum([figure, expected], np.array([1.0, -1.0]))
    return BySeed(difference.values, difference.errors, expected.game_variance / difference.game_variance)


def pooled_over_concepts(figures: Sequence[BySeed]) -> list[Estimate]:
    """Each figure's mean over the seeds, with a 95% interval for games and training.

    Three seeds say little about one figure's spread, so the spread is pooled. Training noise is taken to grow with
    the noise of the games, which is small where a concept is seldom at stake.
    """
    if not figures:
        return []
    units = np.sqrt([figure.game_variance for figure in figures])
    values = np.array([figure.values for figure in figures]) / units[:, None]
    errors = np.array([figure.errors for figure in figures]) / units[:, None]

    # Figures move together through their controls, or else through the regular net.
    of_regular = SHARED_REGULAR * (over_seeds(values, errors)[0].training_share or 0.0)
    correlation = float(np.mean([figure.shared for figure in figures])) or of_regular
    return [
        Estimate(each.mean * unit, each.low * unit, each.high * unit, each.p, each.training_share)
        for each, unit in zip(over_seeds(values, errors, correlation), units.tolist(), strict=True)
    ]
