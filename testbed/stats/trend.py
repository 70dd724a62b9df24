"""Means and slopes of independent figures whose standard errors are known."""

import numpy as np
from numpy.typing import ArrayLike

from testbed.stats.estimate import Estimate


def sum_of(values: ArrayLike, errors: ArrayLike, weights: ArrayLike) -> Estimate:
    total = float(np.dot(weights, values))
    error = float(np.linalg.norm(np.multiply(weights, errors)))
    return Estimate.of(total, error)


def weighted_slope(x: ArrayLike, values: ArrayLike, errors: ArrayLike) -> Estimate:
    """Returns the slope of the least-squares line in which each figure counts by its precision."""
    precisions = np.power(errors, -2.0)
    places = np.asarray(x, float)
    centred = places - np.average(places, weights=precisions)
    return sum_of(values, errors, precisions * centred / (precisions @ centred**2))
