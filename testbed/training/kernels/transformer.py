"""The sparse first layer, one king bucket at a time, so that its rows stay in the processor's cache.

A view is one side's features of one sample: view 2i is the mover's of sample i, and 2i + 1 the other's.
`sums` and `material` have a row for each of `views`, which all belong to the bucket.
"""

from typing import Any

import numpy as np

from testbed.nnue.architecture import FEATURES_PER_KING, STACKS
from testbed.training.kernels.simd import add_to, at, kernel, load, store
from testbed.training.model import LANES

# The rows before the kings' plane have their virtual rows in one run.
PLAIN_ROWS = FEATURES_PER_KING - 64


@kernel
def merge_rows(rows: Any, first_row: int, virtual_row: Any, merged: Any) -> None:
    """Adds the virtual rows once a step, which spares every sample half of its rows."""
    width = rows.shape[1]
    for i in range(0, PLAIN_ROWS * width, LANES):
        store(merged, i, load(rows, first_row * width + i) + load(rows, virtual_row[first_row] * width + i))
    for row in range(PLAIN_ROWS, FEATURES_PER_KING):
        real, virtual, both = rows[first_row + row], rows[virtual_row[first_row + row]], merged[row]
        for j in range(width):
            both[j] = real[j] + virtual[j]


@kernel
def share_gradient(of_bucket: Any, first_row: int, virtual_row: Any, rows: Any) -> None:
    width = rows.shape[1]
    start = virtual_row[first_row] * width
    for i in range(0, PLAIN_ROWS * width, LANES):
        add_to(rows, start + i, load(of_bucket, i))
    for row in range(PLAIN_ROWS, FEATURES_PER_KING):
        real, virtual = of_bucket[row], rows[virtual_row[first_row + row]]
        for j in range(width):
            virtual[j] += real[j]


@kernel
def gather(
    rows: Any, psqt: Any, first_row: int, features: Any, piece_counts: Any, views: Any, sums: Any, material: Any
) -> None:
    width = rows.shape[1]
    for slot in range(views.size):
        first, pieces = 32 * views[slot], 0 + at(piece_counts, views[slot] >> 1)  # signed, as an index must be
        for j in range(0, width, 2 * LANES):
            start = j - first_row * width
            row = at(features, first) * width + start
            low, high = load(rows, row), load(rows, row + LANES)
            for k in range(first + 1, first + pieces):
                row = at(features, k) * width + start
                low, high = low + load(rows, row), high + load(rows, row + LANES)
            store(sums, slot * width + j, low)
            store(sums, slot * width + j + LANES, high)
        start, worth = ((pieces - 1) >> 2) - first_row * STACKS, np.float32(0)
        for k in range(first, first + pieces):
            worth += at(psqt, at(features, k) * STACKS + start)
        material[slot] = worth


@kernel
def scatter(
    rows: Any, psqt: Any, first_row: int, features: Any, piece_counts: Any, views: Any, sums: Any, material: Any
) -> None:
    """The reverse of `gather`, for gradients."""
    width = rows.shape[1]
    for slot in range(views.size):
        first, pieces = 32 * views[slot], 0 + at(piece_counts, views[slot] >> 1)
        for j in range(0, width, 2 * LANES):
            start = j - first_row * width
            low, high = load(sums, slot * width + j), load(sums, slot * width + j + LANES)
            for k in range(first, first + pieces):
                row = at(features, k) * width + start
                add_to(rows, row, low)
                add_to(rows, row + LANES, high)
        stack, worth = np.uint8((pieces - 1) >> 2), material[slot]
        for k in range(first, first + pieces):
            psqt[np.uint16(at(features, k) - first_row), stack] += worth
