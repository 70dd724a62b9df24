"""The sparse first layer, one king bucket and one strip of columns at a time, so that its rows stay in the cache.

A view is one side's features of one sample: view 2i is the mover's of sample i, and 2i + 1 the other's.
`sums` and `material` have a row for each of `views`, which all belong to the bucket.
`strip` has the bucket's rows, cut down to the columns from `first_column` on.
"""

from typing import Any

import numpy as np

from testbed.nnue.architecture import FEATURES_PER_KING, STACKS
from testbed.training.kernels.simd import add_to, at, kernel, load, prefetch, store, store_four
from testbed.training.model import LANES


@kernel
def merge_rows(table: Any, first_row: int, first_column: int, virtual_row: Any, strip: Any) -> None:
    """Adds the virtual rows once a step, which spares every sample half of its rows."""
    width, columns = table.shape[1], strip.shape[1]
    for row in range(FEATURES_PER_KING):
        real = (first_row + row) * width + first_column
        virtual = virtual_row[first_row + row] * width + first_column
        if columns < LANES:
            for j in range(columns):
                strip[row, j] = at(table, real + j) + at(table, virtual + j)
        else:
            for j in range(0, columns, LANES):
                prefetch(table, real + 2 * width + j)
                store(strip, row * columns + j, load(table, real + j) + load(table, virtual + j))


@kernel
def share_gradient(strip: Any, first_row: int, first_column: int, virtual_row: Any, table: Any) -> None:
    """Adds the bucket's gradient to that of the virtual rows."""
    width, columns = table.shape[1], strip.shape[1]
    for row in range(FEATURES_PER_KING):
        virtual = virtual_row[first_row + row]
        if columns < LANES:
            for j in range(columns):
                table[virtual, j] += strip[row, j]
        else:
            for j in range(0, columns, LANES):
                add_to(table, virtual * width + first_column + j, load(strip, row * columns + j))


@kernel
def _gather_four(strip: Any, start: int, features: Any, first: int, pieces: int, sums: Any, place: int) -> None:
    """Adds up four vectors of each of a view's rows."""
    columns = strip.shape[1]
    row = at(features, first) * columns + start
    a, b = load(strip, row), load(strip, row + LANES)
    c, d = load(strip, row + 2 * LANES), load(strip, row + 3 * LANES)
    for k in range(first + 1, first + pieces):
        row = at(features, k) * columns + start
        a, b = a + load(strip, row), b + load(strip, row + LANES)
        c, d = c + load(strip, row + 2 * LANES), d + load(strip, row + 3 * LANES)
    store_four(sums, place, LANES, (a, b, c, d))


@kernel
def _gather_two(strip: Any, start: int, features: Any, first: int, pieces: int, sums: Any, place: int) -> None:
    columns = strip.shape[1]
    row = at(features, first) * columns + start
    a, b = load(strip, row), load(strip, row + LANES)
    for k in range(first + 1, first + pieces):
        row = at(features, k) * columns + start
        a, b = a + load(strip, row), b + load(strip, row + LANES)
    store(sums, place, a)
    store(sums, place + LANES, b)


@kernel
def gather(
    strip: Any, first_row: int, first_column: int, features: Any, piece_counts: Any, views: Any, sums: Any
) -> None:
    width, columns = sums.shape[1], strip.shape[1]
    in_fours = columns - columns % (4 * LANES)
    for slot in range(views.size):
        first, pieces = 32 * views[slot], 0 + at(piece_counts, views[slot] >> 1)  # signed, as an index must be
        start, place = -first_row * columns, slot * width + first_column
        _prefetch_view(features, views, slot)
        for j in range(0, in_fours, 4 * LANES):
            for lane in range(0, 4 * LANES, LANES):
                prefetch(sums, place + 2 * width + j + lane)
            _gather_four(strip, start + j, features, first, pieces, sums, place + j)
        if in_fours < columns:
            _gather_two(strip, start + in_fours, features, first, pieces, sums, place + in_fours)


@kernel
def _prefetch_view(features: Any, views: Any, slot: int) -> None:
    prefetch(features, 32 * at(views, min(slot + 6, views.size - 1)))


@kernel
def scatter(
    strip: Any, first_row: int, first_column: int, features: Any, piece_counts: Any, views: Any, sums: Any
) -> None:
    """Reverses `gather`, for gradients."""
    width, columns = sums.shape[1], strip.shape[1]
    in_fours = columns - columns % (4 * LANES)
    for slot in range(views.size):
        first, pieces = 32 * views[slot], 0 + at(piece_counts, views[slot] >> 1)
        _prefetch_view(features, views, slot)
        for j in range(0, in_fours, 4 * LANES):
            start, place = j - first_row * columns, slot * width + first_column + j
            for lane in range(0, 4 * LANES, LANES):
                prefetch(sums, place + 2 * width + lane)
            a, b = load(sums, place), load(sums, place + LANES)
            c, d = load(sums, place + 2 * LANES), load(sums, place + 3 * LANES)
            for k in range(first, first + pieces):
                row = at(features, k) * columns + start
                add_to(strip, row, a)
                add_to(strip, row + LANES, b)
                add_to(strip, row + 2 * LANES, c)
                add_to(strip, row + 3 * LANES, d)
        if in_fours < columns:
            start, place = in_fours - first_row * columns, slot * width + first_column + in_fours
            a, b = load(sums, place), load(sums, place + LANES)
            for k in range(first, first + pieces):
                row = at(features, k) * columns + start
                add_to(strip, row, a)
                add_to(strip, row + LANES, b)


@kernel
def gather_material(psqt: Any, first_row: int, features: Any, piece_counts: Any, views: Any, material: Any) -> None:
    """Does as `gather` does, for the one column of the PSQT that a sample uses."""
    for slot in range(views.size):
        first, pieces = 32 * views[slot], 0 + at(piece_counts, views[slot] >> 1)
        _prefetch_view(features, views, slot)
        start, worth = ((pieces - 1) >> 2) - first_row * STACKS, np.float32(0)
        for k in range(first, first + pieces):
            worth += at(psqt, at(features, k) * STACKS + start)
        material[slot] = worth


@kernel
def scatter_material(psqt: Any, first_row: int, features: Any, piece_counts: Any, views: Any, material: Any) -> None:
    for slot in range(views.size):
        first, pieces = 32 * views[slot], 0 + at(piece_counts, views[slot] >> 1)
        _prefetch_view(features, views, slot)
        stack, worth = np.uint8((pieces - 1) >> 2), material[slot]
        for k in range(first, first + pieces):
            psqt[np.uint16(at(features, k) - first_row), stack] += worth


@kernel
def sum_bias_gradient(sums: Any, slots: Any, first_column: int, last_column: int, d_bias: Any) -> None:
    """Adds up the views in the batch's order. Another order would round otherwise, and give another net."""
    width = sums.shape[1]
    for view in range(slots.size):
        start, later = at(slots, view) * width, at(slots, min(view + 8, slots.size - 1)) * width
        for j in range(first_column, last_column, LANES):
            prefetch(sums, later + j)
            add_to(d_bias, j, load(sums, start + j))
