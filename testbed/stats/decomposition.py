"""Splits a player's Elo into the part that it won or lost in some stretches of its games, and the rest."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from testbed.stats.elo import Scale, elo_of, elo_slope
from testbed.stats.sample_mean import Floats, SampleMean

# In pawns. A fit outside these has found no relation between values and results, or a perfect one.
SMALLEST_SCALE, LARGEST_SCALE = 0.05, 50.0

# One of an opening's two games ends in a draw instead of a win.
SMALLEST_STEP = 0.25


def expected_score(pawns: ArrayLike, scale: float) -> Floats:
    """Returns the logistic curve on which a lead of `scale` pawns scores 73%."""
    return np.asarray(0.5 + 0.5 * np.tanh(np.asarray(pawns, float) / (2 * scale)))


def fit_scale(pawns: Floats, results: Floats) -> float | None:
    """Returns the scale under which these results are likeliest, after positions of these values.

    None if there is none.
    """
    from scipy.optimize import brentq

    def slope_of_likelihood(scale: float) -> float:
        return float(pawns @ (results - expected_score(pawns, scale)))

    if not slope_of_likelihood(SMALLEST_SCALE) < 0 < slope_of_likelihood(LARGEST_SCALE):
        return None
    return float(brentq(slope_of_likelihood, SMALLEST_SCALE, LARGEST_SCALE))


def score_per_scale(pawns: Floats, scale: float) -> Floats:
    """Returns how each expected score changes with the scale."""
    expected = expected_score(pawns, scale)
    return -expected * (1 - expected) * pawns / scale**2


def influence_on_scale(pawns: Floats, results: Floats, scale: float) -> Floats:
    """Returns what each result adds to the error of the fitted scale."""
    return pawns * (results - expected_score(pawns, scale)) / float(pawns @ score_per_scale(pawns, scale))


@dataclass(frozen=True)
class Split:
    """An Elo figure in two parts. The one at stake and the one elsewhere sum to the total."""

    total: SampleMean
    at_stake: SampleMean

    @property
    def elsewhere(self) -> SampleMean:
        return self.total - self.at_stake

    def beyond_share(self, moves_at_stake: Floats, moves: Floats) -> SampleMean:
        """Returns the part at stake, minus what so many moves would get if the total fell on all moves alike.

        Both arrays have a count for each opening.
        """
        share = float(moves_at_stake.sum() / moves.sum())
        of_share = (moves_at_stake - share * moves) / moves.mean()
        deviations = share * self.total.deviations + self.total.value * of_share
        return self.at_stake - SampleMean(share * self.total.value, deviations, self.total.step)


def mean_elo(scores: Floats, scale: Scale) -> SampleMean | None:
    """Returns the Elo of these mean scores, one for each opening. None if the games leave it or its error unbounded."""
    score = float(scores.mean()) if len(scores) > 1 else 0.0
    elo = elo_of(score, scale)
    if elo is None:
        return None
    slope = elo_slope(score, scale)
    return SampleMean(elo, slope * (scores - score), SMALLEST_STEP * slope)


def split_elo(scores: Floats, gains: Floats, through_curve: Floats, scale: Scale) -> Split | None:
    """Splits the Elo by each opening's mean score and mean gain in the stretches. Returns None if it is unbounded.

    `through_curve` is how far each opening moves the mean gain by its influence on the fitted curve.
    """
    total = mean_elo(scores, scale)
    if total is None:
        return None
    score, gain = float(scores.mean()), float(gains.mean())
    slope = elo_slope(score, scale)
    lead = score - 0.5
    is_level = abs(lead) < 1e-6

    # Both parts get the total's rate of exchange, which itself moves with the score.
    elo_per_point = slope if is_level else total.value / lead
    rate_of_change = 0.0 if is_level else (slope - elo_per_point) / lead
    of_gain = gains - gain + len(gains) * through_curve
    deviations = elo_per_point * of_gain + gain * rate_of_change * (scores - score)
    return Split(total, SampleMean(elo_per_point * gain, deviations, total.step))
