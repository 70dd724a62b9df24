"""Whether one predictor adds to another, and how well noisy outcomes can be predicted at all."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from testbed.stats.elo import Z95
from testbed.stats.sample_mean import Floats

FEWEST_POINTS = 5  # Fisher's interval needs that many, once one predictor is held fixed


@dataclass(frozen=True)
class Addition:
    """A partial correlation with its 95% interval and two-sided p, and mean absolute errors for a left-out point."""

    r: float
    r_low: float
    r_high: float
    p: float
    error_of_both: float
    error_of_known: float


def _residuals(outcome: Floats, *predictors: Floats) -> tuple[Floats, Floats]:
    """Returns the residuals of a least-squares fit: to all points, and to all but the point itself."""
    design = np.column_stack([np.ones(len(outcome)), *((x - x.mean()) / x.std() for x in predictors)])
    hat = design @ np.linalg.pinv(design)
    residuals = outcome - hat @ outcome
    return residuals, residuals / np.maximum(1 - np.diag(hat), 1e-12)


def addition(candidate: ArrayLike, known: ArrayLike, outcome: ArrayLike) -> Addition | None:
    """Returns what `candidate` says about the outcome beyond `known`.

    None for too few points, or nothing left to vary.
    """
    from scipy.special import stdtr

    x, z, y = (np.asarray(each, float) for each in (candidate, known, outcome))
    if len(y) < FEWEST_POINTS or min(np.ptp(x), np.ptp(z), np.ptp(y)) < 1e-12:
        return None
    new_in_x, _ = _residuals(x, z)
    left_of_y, missed_by_known = _residuals(y, z)
    if new_in_x.std() < 1e-9 * x.std() or left_of_y.std() < 1e-9 * y.std():
        return None
    r = float(np.clip(np.corrcoef(new_in_x, left_of_y)[0, 1], -1 + 1e-12, 1 - 1e-12))
    freedom = len(y) - 3
    reach = Z95 / math.sqrt(freedom - 1)
    return Addition(
        r,
        math.tanh(math.atanh(r) - reach),
        math.tanh(math.atanh(r) + reach),
        float(2 * stdtr(freedom, -abs(r) * math.sqrt(freedom / (1 - r**2)))),
        float(np.abs(_residuals(y, z, x)[1]).mean()),
        float(np.abs(missed_by_known).mean()),
    )


@dataclass(frozen=True)
class Ceiling:
    """The r that a perfect predictor would reach, with its 95% interval."""

    r: float
    r_low: float
    r_high: float


def ceiling(by_concept_and_seed: ArrayLike) -> Ceiling | None:
    """Returns the root of the reliability of the means over seeds, which Shrout and Fleiss call ICC(3,k).

    What a seed adds to all concepts alike changes no correlation, so it does not count as noise.
    """
    from scipy.special import fdtri

    values = np.asarray(by_concept_and_seed, float)
    if len(values) < 2:
        return None
    concepts, seeds = values.shape
    means = values.mean(axis=1)
    residuals = values - means[:, None] - values.mean(axis=0) + values.mean()
    freedom = (concepts - 1, (concepts - 1) * (seeds - 1))
    between = seeds * float(means.var(ddof=1))
    if not between:
        return None
    noise_share = float(np.sum(residuals**2)) / freedom[1] / between
    shares = (noise_share, noise_share * fdtri(*freedom, 0.975), noise_share * fdtri(*freedom, 0.025))
    return Ceiling(*(math.sqrt(max(0.0, 1 - share)) for share in shares))
