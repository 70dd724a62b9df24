"""Folds by game, and classes of equal size."""

import numpy as np
from numpy.typing import NDArray

from testbed.base import seeds
from testbed.board.positions import Positions, buckets, net_view_keys

FOLDS = 5
FITTING_TENTHS = 7

Indices = NDArray[np.int64]


def folds_of(positions: Positions, seed: int, folds: int = FOLDS) -> Indices:
    """Returns each position's fold.

    It comes from the game's own hash, so other games and the order of files do not move it.
    """
    return (seeds.lottery(positions["game"], seed, "folds") * folds).astype(np.int64)


def balanced(
    positions: Positions, labels: Indices, groups: Indices, seed: int, most: int, by_bucket: bool = False
) -> Indices:
    """Returns the indices of a sample with classes of equal size in each group, so that chance is the same in all.

    A class keeps at most `most` rows.
    """
    strata = groups * 8 + buckets(positions) if by_bucket else groups
    classes = int(labels.max(initial=1)) + 1
    cells = strata * classes + labels
    sizes = np.bincount(cells, minlength=(int(strata.max(initial=0)) + 1) * classes)
    quotas = sizes.reshape(-1, classes).min(axis=1)
    if quotas.sum() > most:
        quotas = quotas * most // quotas.sum()
    order = np.lexsort((seeds.lottery(net_view_keys(positions), seed, "balance"), cells))
    place_in_cell = np.arange(len(order)) - (sizes.cumsum() - sizes)[cells[order]]
    return np.sort(order[place_in_cell < quotas[strata[order]]])


def erasure_tenths(positions: Positions) -> Indices:
    """Returns the tenth of the games, from 0 to 9, that each position belongs to.

    An erasure is fitted on the first FITTING_TENTHS. The split depends on no seed, so no erasure sees the others.
    """
    return folds_of(positions, seeds.derive(0, "erasure"), 10)
