"""Lets neighbouring king squares share one set of weights while a net trains.

The engine has a set for each of 32 king squares. Minutes of training cannot fill them all, and eight sets train faster.
The finished net has all 32, as copies, so the engine needs no change.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from testbed.nnue.architecture import FEATURES, FEATURES_PER_KING, KING_BUCKETS, Net

# The group of each king bucket, from h8 to e1. Most kings stay at home, so the groups are smallest there.
_GROUP_OF_BUCKET = (
    *(7, 7, 7, 7) * 4,
    *(6, 6, 6, 6) * 2,
    *(5, 5, 4, 4),
    *(3, 2, 1, 0),
)
KING_GROUPS = max(_GROUP_OF_BUCKET) + 1

KING_PLANE = 640

# Both kings are inputs of one plane, and only the bucket tells which is the side's own. A group cannot tell, so there
# the own king moves to the inputs of enemy pawns on the first and last ranks, which no position uses.
OWN_KING_INPUTS = (*range(64, 72), *range(120, 128))


def _grouped_features() -> NDArray[np.int16]:
    grouped = np.empty((KING_BUCKETS, FEATURES_PER_KING), np.int16)
    for bucket, group in enumerate(_GROUP_OF_BUCKET):
        own_square = 8 * (7 - bucket // 4) + 7 - bucket % 4
        place_in_group = _GROUP_OF_BUCKET[:bucket].count(group)
        grouped[bucket] = np.arange(FEATURES_PER_KING)
        grouped[bucket, KING_PLANE + own_square] = OWN_KING_INPUTS[place_in_group]
        grouped[bucket] += group * FEATURES_PER_KING
    grouped[0, 0] = 0  # fills a view's spare places
    return grouped.reshape(FEATURES)


# For each of the engine's features, the one that is trained in its place.
GROUPED_FEATURE = _grouped_features()


def ungrouped(net: Net) -> Net:
    """Returns the engine's form of a net that was trained on grouped features."""
    return replace(net, rows=net.rows[GROUPED_FEATURE], psqt=net.psqt[GROUPED_FEATURE])
