"""What losing data at random costs, from controls that each lost another share of it: their dose."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from testbed.stats.sample_mean import Floats


def halvings(removed_share: ArrayLike) -> Floats:
    """Returns how often the data was halved. Each halving is taken to cost the same."""
    return np.asarray(-np.log2(1 - np.asarray(removed_share, float)))


def slope_weights(doses: Sequence[float]) -> list[float]:
    """Returns the weights of the controls in the slope of their least-squares line, for each halving."""
    centred = halvings(doses) - halvings(doses).mean()
    return [float(weight) for weight in centred / (centred @ centred)]


def line_weights(doses: Sequence[float], dose: float) -> list[float]:
    """Returns the weights of the controls in the height of that line at this dose.

    The line need not pass through zero. Its height takes up the luck of the regular net that all of them play.
    """
    from_the_middle = float(halvings(dose) - halvings(doses).mean())
    return [1 / len(doses) + weight * from_the_middle for weight in slope_weights(doses)]
