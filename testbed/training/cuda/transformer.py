"""The sparse first layer, forward and backward. The same kernels serve its rows and the PSQT.

A view is one side's features of one sample: view 2i is the mover's of sample i, and 2i + 1 the other's.
A view has 32 slots. Unused ones hold feature 0, a pawn on the first rank, which no position has.

The block of columns is the slowest axis of each grid, so the columns at work fit the card's cache.
"""

from dataclasses import dataclass
from typing import Self

import torch
import triton
import triton.language as tl
from torch import Tensor

from testbed.nnue import architecture
from testbed.training.cuda.language import FEATURES, FEATURES_PER_KING, KING_BUCKETS, Tiling, kernel

SLOTS = tl.constexpr(32)

# A castled king's row is in a third of all views. Long lists are cut up, so that no one program holds up the rest.
SEGMENT = tl.constexpr(256)

MERGE = Tiling(floats=2048, columns=128, warps=4)
GATHER = Tiling(floats=2048, columns=128, warps=4)
SUM_SEGMENTS = Tiling(floats=1024, columns=128, warps=1)
COLLECT = Tiling(floats=2048, columns=64, warps=4)
UNROLLED = tl.constexpr(4)  # slots of a view whose rows are on their way at once


@dataclass(frozen=True)
class ViewsByFeature:
    """The views that have each feature. Summing along these lists needs no atomic additions."""

    slots: Tensor  # of the whole batch, sorted by the feature in them
    first_slot: Tensor  # for each feature, where its list starts in `slots`, and then the end of the last
    first_segment: Tensor  # likewise, among all segments
    feature_of_segment: Tensor  # FEATURES for the spare segments at the end

    @classmethod
    def of(cls, features: Tensor) -> Self:
        """Every size follows from the batch's size alone, so the host need not wait for the card."""
        device, count = features.device, architecture.FEATURES
        in_order, slots = torch.sort(features.flatten(), stable=True)
        # Feature 0 is looked up as 1, which leaves it an empty list.
        wanted = torch.arange(count + 1, dtype=features.dtype, device=device).clamp_(min=1)
        first_slot = torch.searchsorted(in_order, wanted, out_int32=True)
        segments = (first_slot.diff() + (SEGMENT.value - 1)) // SEGMENT.value
        first_segment = torch.zeros_like(first_slot)
        torch.cumsum(segments, 0, out=first_segment[1:])
        most_segments = min(count, len(slots)) + len(slots) // SEGMENT.value
        numbers = torch.arange(most_segments, dtype=torch.int32, device=device)
        owners = torch.searchsorted(first_segment[1:], numbers, right=True, out_int32=True)
        return cls(slots, first_slot, first_segment, owners)


@kernel
def _merge(
    table: tl.tensor,
    virtual_row: tl.tensor,
    merged: tl.tensor,
    COLUMNS: tl.constexpr,
    ROWS: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    rows = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    columns = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)[None, :]
    real = rows[:, None] * COLUMNS + columns
    virtual = tl.load(virtual_row + rows).to(tl.int32)[:, None] * COLUMNS + columns
    tl.store(merged + real, tl.load(table + real) + tl.load(table + virtual))


@kernel
def _gather(
    merged: tl.tensor,
    features: tl.tensor,
    pieces: tl.tensor,
    sums: tl.tensor,
    view_count: tl.tensor,
    COLUMNS: tl.constexpr,
    VIEWS: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    views = tl.program_id(0) * VIEWS + tl.arange(0, VIEWS)
    columns = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)[None, :]
    exists = views < view_count
    # A batch is sorted by the number of pieces, so stopping at the most leaves next to no unused slots.
    most_pieces = tl.max(tl.load(pieces + views // 2, exists, 0).to(tl.int32))
    total = tl.zeros((VIEWS, BLOCK), tl.float32)
    for first in range(0, most_pieces, UNROLLED):
        for slot in tl.static_range(UNROLLED):
            rows = tl.load(features + views * SLOTS + first + slot, exists, 0).to(tl.int32)[:, None]
            total += tl.load(merged + rows * COLUMNS + columns, rows > 0, 0.0)
    tl.store(sums + views[:, None] * COLUMNS + columns, total, exists[:, None])


@kernel
def _sum_segments(
    d_sums: tl.tensor,
    slots: tl.tensor,
    first_slot: tl.tensor,
    first_segment: tl.tensor,
    feature_of_segment: tl.tensor,
    segment_sums: tl.tensor,
    COLUMNS: tl.constexpr,
    VIEWS: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    segment = tl.program_id(0)
    columns = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    feature = tl.load(feature_of_segment + segment)
    if feature < FEATURES:
        start = tl.load(first_slot + feature) + (segment - tl.load(first_segment + feature)) * SEGMENT
        end = tl.minimum(start + SEGMENT, tl.load(first_slot + feature + 1))
        total = tl.zeros((VIEWS, BLOCK), tl.float32)
        for first in range(start, end, VIEWS):
            places = first + tl.arange(0, VIEWS)
            views = tl.load(slots + places, places < end, 0).to(tl.int32) // SLOTS
            total += tl.load(d_sums + views[:, None] * COLUMNS + columns[None, :], (places < end)[:, None], 0.0)
        tl.store(segment_sums + segment * COLUMNS + columns, tl.sum(total, 0))


@kernel
def _collect(
    segment_sums: tl.tensor,
    first_segment: tl.tensor,
    virtual_row: tl.tensor,
    gradient: tl.tensor,
    ROWS_IN_USE: tl.constexpr,
    COLUMNS: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """One piece on one square under all 32 kings: the gradients of those rows, and of the virtual row they share."""
    piece_square = tl.program_id(0)
    columns = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    rows = tl.arange(0, KING_BUCKETS) * FEATURES_PER_KING + piece_square
    first = tl.load(first_segment + rows)
    counts = tl.load(first_segment + rows + 1) - first
    total = tl.zeros((KING_BUCKETS, BLOCK), tl.float32)
    for nth in range(tl.max(counts)):
        total += tl.load(
            segment_sums + (first + nth)[:, None] * COLUMNS + columns[None, :], (nth < counts)[:, None], 0.0
        )
    tl.store(gradient + rows[:, None] * COLUMNS + columns[None, :], total, (rows < ROWS_IN_USE)[:, None])

    # Both kings share the last real plane, but the other side's king has a virtual plane of its own after it.
    shared = FEATURES + piece_square
    is_their_king = (tl.load(virtual_row + rows) != shared)[:, None]
    tl.store(gradient + shared * COLUMNS + columns, tl.sum(tl.where(is_their_king, 0.0, total), 0))
    if piece_square >= FEATURES_PER_KING - 64:
        tl.store(gradient + (shared + 64) * COLUMNS + columns, tl.sum(tl.where(is_their_king, total, 0.0), 0))


def forward(table: Tensor, virtual_row: Tensor, features: Tensor, pieces: Tensor, rows_in_use: int) -> Tensor:
    """Returns, for each view, the sum of its features' real and virtual rows of the table."""
    columns, views = table.shape[1], 2 * len(features)
    merged = table.new_empty(architecture.FEATURES, columns)
    rows, block = MERGE.shape(columns)
    _merge[triton.cdiv(rows_in_use, rows), columns // block](
        table, virtual_row, merged, columns, rows, block, num_warps=MERGE.warps
    )

    sums = table.new_empty(views, columns)
    rows, block = GATHER.shape(columns)
    grid = triton.cdiv(views, rows), columns // block
    _gather[grid](merged, features, pieces, sums, views, columns, rows, block, num_warps=GATHER.warps)
    return sums


def backward(d_sums: Tensor, index: ViewsByFeature, virtual_row: Tensor, gradient: Tensor, rows_in_use: int) -> None:
    """Writes the gradient of the real rows in use and of the virtual ones, from that of `forward`'s result."""
    columns, segments = d_sums.shape[1], len(index.feature_of_segment)
    segment_sums = d_sums.new_empty(segments, columns)
    lists = index.slots, index.first_slot, index.first_segment, index.feature_of_segment
    rows, block = SUM_SEGMENTS.shape(columns)
    grid = segments, columns // block
    _sum_segments[grid](d_sums, *lists, segment_sums, columns, rows, block, num_warps=SUM_SEGMENTS.warps)

    _, block = COLLECT.shape(columns)
    grid = architecture.FEATURES_PER_KING, columns // block
    _collect[grid](
        segment_sums, index.first_segment, virtual_row, gradient, rows_in_use, columns, block, num_warps=COLLECT.warps
    )
