"""A lossless rearrangement that lets a net compress to a third: its rows differ little between king buckets."""

import numpy as np

from testbed.files.archives import Arrays
from testbed.nnue.architecture import FEATURES, FEATURES_PER_KING, KING_BUCKETS

BY_KING = ("rows", "psqt")


def pack_by_king(arrays: Arrays) -> Arrays:
    """Returns the arrays, with those of BY_KING replaced by their median over the kings and the differences from it.

    The differences are zigzag-encoded and stored one byte plane after another.
    """
    packed = dict(arrays)
    for name in BY_KING:
        by_king = packed.pop(name).reshape(KING_BUCKETS, FEATURES_PER_KING, -1)
        median = np.sort(by_king, axis=0)[KING_BUCKETS // 2]
        gaps = by_king - median  # may wrap, as the sum will
        zigzag = (gaps << 1) ^ (gaps >> 8 * gaps.itemsize - 1)
        packed[f"{name}_median"] = median
        packed[f"{name}_gaps"] = np.ascontiguousarray(zigzag.reshape(-1, 1).view(np.uint8).T)
    return packed


def unpack_by_king(arrays: Arrays) -> Arrays:
    """Returns the inverse of `pack_by_king`. Arrays that were not packed pass through."""
    plain = dict(arrays)
    for name in sorted(set(BY_KING) - arrays.keys()):
        if not {f"{name}_median", f"{name}_gaps"} <= plain.keys():
            raise ValueError(f"its {name} are missing")
        median, planes = plain.pop(f"{name}_median"), plain.pop(f"{name}_gaps")
        is_median = median.ndim == 2 and len(median) == FEATURES_PER_KING and median.dtype in (np.int16, np.int32)
        if not is_median or planes.dtype != np.uint8 or planes.shape != (median.itemsize, KING_BUCKETS * median.size):
            raise ValueError(f"its {name} are not packed as they should be")
        zigzag = np.ascontiguousarray(planes.T).view(f"<u{median.itemsize}").reshape(KING_BUCKETS, *median.shape)
        gaps = (zigzag >> 1) ^ np.negative(zigzag & 1)
        plain[name] = (gaps.view(median.dtype) + median).reshape(FEATURES, -1)
    return plain
