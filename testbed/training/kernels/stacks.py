"""The dense layers and the loss. A tile of samples goes through them and back while its numbers are in the cache."""

import math
from typing import Any, NamedTuple

import numpy as np

from testbed.nnue.architecture import LAYER_A, LAYER_B, SCORE_SCALE
from testbed.training.batch import DRAW_MARGIN, LOSS_EXPONENT, NET_SPREAD
from testbed.training.kernels.matrices import add_outer_products, multiply
from testbed.training.kernels.simd import (
    add_to,
    at,
    fma,
    kernel,
    load,
    prefetch,
    splat,
    store,
    total,
    unit_clip,
    where_unclipped,
)
from testbed.training.model import LANES, PRODUCT_SCALE, SKIP, Floats, aligned_zeros

TILE = 16  # samples
MARGIN_FACTOR = math.exp(DRAW_MARGIN / NET_SPREAD)


class Tile(NamedTuple):
    """Each layer's numbers, with a row for each sample. On the way back, gradients take their place."""

    x: Floats  # layer A's input
    y: Floats  # layer A's output
    u: Floats  # layer B's input: the squared values, and then the plain ones
    z: Floats  # layer B's output
    d_outputs: Floats
    is_skip: Floats  # 1 for the skip neuron, and 0 for the others
    is_hidden: Floats  # the reverse

    @staticmethod
    def for_width(width: int) -> "Tile":
        # Rows of exactly 1,024 floats would all compete for the same few lines of the cache.
        x, y, u, z = (aligned_zeros(TILE, size) for size in (width + LANES, LAYER_A, 2 * LAYER_A, LAYER_B))
        is_skip = (np.arange(LAYER_A) == SKIP).astype(np.float32)
        return Tile(x, y, u, z, aligned_zeros(TILE), is_skip, 1 - is_skip)


@kernel
def _multiply_halves(bias: Any, sums: Any, start: int, ahead: int, x: Any, out: int) -> None:
    half = bias.size // 2
    for j in range(0, half, LANES):
        prefetch(sums, ahead + j)
        prefetch(sums, ahead + half + j)
        low, high = load(sums, start + j) + load(bias, j), load(sums, start + half + j) + load(bias, half + j)
        store(x, out + j, unit_clip(low) * unit_clip(high) * splat(PRODUCT_SCALE))


@kernel
def _back_through_halves(bias: Any, sums: Any, start: int, d_x: Any, first: int) -> None:
    half = bias.size // 2
    for j in range(0, half, LANES):
        back = splat(PRODUCT_SCALE) * load(d_x, first + j)
        low, high = load(sums, start + j) + load(bias, j), load(sums, start + half + j) + load(bias, half + j)
        store(sums, start + j, where_unclipped(low, back * unit_clip(high)))
        store(sums, start + half + j, where_unclipped(high, back * unit_clip(low)))


@kernel
def _loss_and_slope(output: float, target: float) -> tuple[float, float]:
    odds = math.exp(min(max(output * (SCORE_SCALE / NET_SPREAD), -60.0), 60.0))
    win, loss = odds / (odds + MARGIN_FACTOR), 1 / (1 + odds * MARGIN_FACTOR)
    miss = 0.5 * (1 + win - loss) - target
    steepness = miss * math.sqrt(abs(miss))  # the exponent is 2.5
    slope = 0.5 * (win * (1 - win) + loss * (1 - loss)) * (SCORE_SCALE / NET_SPREAD)
    return miss * steepness, LOSS_EXPONENT * steepness * slope


@kernel
def _forward(p: Any, stack: int, sums: Any, slots: Any, first: int, count: int, tile: Any) -> None:
    """Takes `count` samples, from the one numbered `first` on, as far as layer B's output."""
    width = p.bias.size
    for view in range(2 * count):
        own = 2 * first + view
        later = min(own + 8, slots.size - 1)
        place = (view >> 1) * tile.x.shape[1] + (view & 1) * (width // 2)
        _multiply_halves(p.bias, sums, at(slots, own) * width, at(slots, later) * width, tile.x, place)
    multiply(tile.x, count, p.a_weights[stack], width, LAYER_A, tile.y)
    for n in range(count):
        y = load(p.a_bias, stack * LAYER_A) + load(tile.y, n * LAYER_A)
        store(tile.y, n * LAYER_A, y)
        store(tile.u, 2 * n * LAYER_A, unit_clip(y * y * splat(PRODUCT_SCALE)) * load(tile.is_hidden, 0))
        store(tile.u, (2 * n + 1) * LAYER_A, unit_clip(y) * load(tile.is_hidden, 0))
    multiply(tile.u, count, p.b_weights[stack], 2 * LAYER_A, LAYER_B, tile.z)
    for n in range(count):
        for lane in (0, LANES):
            add_to(tile.z, n * LAYER_B + lane, load(p.b_bias, stack * LAYER_B + lane))


@kernel
def _positional(p: Any, stack: int, n: int, tile: Any) -> Any:
    """Returns the part of the output of the tile's nth sample that is not the PSQT's."""
    summed = load(tile.y, n * LAYER_A) * load(tile.is_skip, 0)
    for lane in (LANES, 0):
        summed = fma(unit_clip(load(tile.z, n * LAYER_B + lane)), load(p.out_weights, stack * LAYER_B + lane), summed)
    return total(summed) + p.out_bias[stack]


@kernel
def _back_through_layer_b(p: Any, g: Any, b_transposed: Any, stack: int, count: int, tile: Any) -> None:
    for n in range(count):
        back = splat(tile.d_outputs[n])
        for lane in (0, LANES):
            place, z = stack * LAYER_B + lane, load(tile.z, n * LAYER_B + lane)
            d_z = where_unclipped(z, back * load(p.out_weights, place))
            add_to(g.out_weights, place, back * unit_clip(z))
            add_to(g.b_bias, place, d_z)
            store(tile.z, n * LAYER_B + lane, d_z)
    add_outer_products(tile.u, tile.z, count, g.b_weights[stack], 2 * LAYER_A, LAYER_B)
    multiply(tile.z, count, b_transposed[stack], LAYER_B, 2 * LAYER_A, tile.u)


@kernel
def _back_through_layer_a(p: Any, g: Any, a_transposed: Any, stack: int, count: int, tile: Any) -> None:
    for n in range(count):
        y = load(tile.y, n * LAYER_A)
        d_squared, d_plain = load(tile.u, 2 * n * LAYER_A), load(tile.u, (2 * n + 1) * LAYER_A)
        d_y = where_unclipped(y * y * splat(PRODUCT_SCALE), d_squared * y * splat(2 * PRODUCT_SCALE))
        d_y = d_y + where_unclipped(y, d_plain)
        d_y = fma(splat(tile.d_outputs[n]), load(tile.is_skip, 0), d_y * load(tile.is_hidden, 0))
        add_to(g.a_bias, stack * LAYER_A, d_y)
        store(tile.y, n * LAYER_A, d_y)
    add_outer_products(tile.x, tile.y, count, g.a_weights[stack], p.bias.size, LAYER_A)
    multiply(tile.y, count, a_transposed[stack], LAYER_A, p.bias.size, tile.x)


@kernel
def run_stack(
    p: Any,
    g: Any,
    a_transposed: Any,
    b_transposed: Any,
    sums: Any,
    material: Any,
    slots: Any,
    targets: Any,
    outputs: Any,
    losses: Any,
    learn: bool,
    stack: int,
    start: int,
    end: int,
    tile: Any,
) -> None:
    """Runs the samples of one stack, and adds the gradient of the batch's mean loss to that stack's part of `g`.

    `p` has its shared parts merged in.
    `slots` gives each view's row in `sums` and `material`, which are replaced with their gradients.
    """
    width = p.bias.size
    d_out_bias = np.float32(0)  # all stacks have theirs in one cache line, which cores would fight over
    for first in range(start, end, TILE):
        count = min(TILE, end - first)
        _forward(p, stack, sums, slots, first, count, tile)
        for n in range(count):
            i = first + n
            ours, theirs = at(slots, 2 * i), at(slots, 2 * i + 1)
            outputs[i] = _positional(p, stack, n, tile) + np.float32(0.5) * (material[ours] - material[theirs])
            losses[i], slope = _loss_and_slope(outputs[i], targets[i])
            # The floor keeps denormal numbers, which are a hundred times slower, out of the sums.
            d_output = np.float32(slope / targets.size if abs(slope) > 1e-20 else 0.0)
            tile.d_outputs[n] = d_output
            d_out_bias += d_output
            material[ours], material[theirs] = np.float32(0.5) * d_output, np.float32(-0.5) * d_output
        if not learn:
            continue
        _back_through_layer_b(p, g, b_transposed, stack, count, tile)
        _back_through_layer_a(p, g, a_transposed, stack, count, tile)
        for view in range(2 * count):
            place = (view >> 1) * tile.x.shape[1] + (view & 1) * (width // 2)
            _back_through_halves(p.bias, sums, at(slots, 2 * first + view) * width, tile.x, place)
    if learn:
        g.out_bias[stack] += d_out_bias
