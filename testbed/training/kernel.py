"""The model's forward and backward pass and the optimiser's step, as numba kernels.

One sample goes through all layers and back while its numbers are still in registers. The tests hold
every gradient against torch_backend.py, which states the same model in torch operations.
"""

import math
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np

from testbed.nnue.architecture import FEATURES, LAYER_A, LAYER_B, SCORE_SCALE, STACKS
from testbed.training.batch import DRAW_MARGIN, LOSS_EXPONENT, NET_SPREAD
from testbed.training.model import LANES, PRODUCT_SCALE, SKIP
from testbed.training.simd import at, fma, load, splat, store, total, unit_clip, where_unclipped

Function = TypeVar("Function", bound=Callable[..., Any])

# Where one sample's numbers lie in the scratch array: layer B's input, the gradients of layers B and A,
# and masks for the skip neuron. The transformer's sums and products follow.
U, DZ, DY, ONLY_SKIP, NOT_SKIP, SUMS = 0, 32, 64, 80, 96, 112
MARGIN_FACTOR = math.exp(DRAW_MARGIN / NET_SPREAD)
VANISHING = np.float32(1e-30)


def kernel(function: Function) -> Function:
    # Without reference counting (_nrt), passing arrays between kernels is free.
    options = {"nogil": True, "cache": True, "error_model": "numpy", "_nrt": False, "forceinline": True}
    return cast(Function, numba.njit(**options)(function))


@kernel
def _transform(rows: Any, bias: Any, features: Any, first: int, pieces: int, scratch: Any) -> None:
    width = bias.size
    half = width // 2
    for j in range(0, half, LANES):
        our_low = their_low = load(bias, j)
        our_high = their_high = load(bias, half + j)
        for k in range(first, first + pieces):
            ours, theirs = at(features, k) * width + j, at(features, k + 32) * width + j
            our_low, our_high = our_low + load(rows, ours), our_high + load(rows, ours + half)
            their_low, their_high = their_low + load(rows, theirs), their_high + load(rows, theirs + half)
        store(scratch, SUMS + j, our_low)
        store(scratch, SUMS + half + j, our_high)
        store(scratch, SUMS + width + j, their_low)
        store(scratch, SUMS + width + half + j, their_high)
        scale = splat(PRODUCT_SCALE)
        store(scratch, SUMS + 2 * width + j, unit_clip(our_low) * unit_clip(our_high) * scale)
        store(scratch, SUMS + 2 * width + half + j, unit_clip(their_low) * unit_clip(their_high) * scale)


@kernel
def _combine(factors: Any, first: int, count: int, matrix: Any, start: int, stride: int) -> Any:
    """The sum of `count` vectors of the matrix, each times its factor. Four sums hide the latency."""
    a = b = c = d = splat(0)
    for k in range(0, count, 4):
        row = start + k * stride
        a = fma(splat(at(factors, first + k)), load(matrix, row), a)
        b = fma(splat(at(factors, first + k + 1)), load(matrix, row + stride), b)
        c = fma(splat(at(factors, first + k + 2)), load(matrix, row + 2 * stride), c)
        d = fma(splat(at(factors, first + k + 3)), load(matrix, row + 3 * stride), d)
    return (a + b) + (c + d)


@kernel
def _add(array: Any, index: int, vector: Any) -> None:
    store(array, index, load(array, index) + vector)


@kernel
def _add_outer(matrix: Any, start: int, stride: int, factors: Any, first: int, count: int, vector: Any) -> None:
    for k in range(count):
        row = start + k * stride
        store(matrix, row, fma(splat(at(factors, first + k)), vector, load(matrix, row)))


@kernel
def _loss_and_slope(output: float, target: float) -> tuple[float, float]:
    odds = math.exp(min(max(output * (SCORE_SCALE / NET_SPREAD), -60.0), 60.0))
    win, loss = odds / (odds + MARGIN_FACTOR), 1 / (1 + odds * MARGIN_FACTOR)
    miss = 0.5 * (1 + win - loss) - target
    steepness = miss * math.sqrt(abs(miss))  # the exponent is 2.5
    slope = 0.5 * (win * (1 - win) + loss * (1 - loss)) * (SCORE_SCALE / NET_SPREAD)
    return miss * steepness, LOSS_EXPONENT * steepness * slope


@kernel
def _untransform(g: Any, a_transposed: Any, stack: int, features: Any, first: int, pieces: int, scratch: Any) -> None:
    width = g.bias.size
    half, scale = width // 2, splat(PRODUCT_SCALE)
    for j in range(0, half, LANES):
        for view in range(2):
            back = scale * _combine(
                scratch, DY, LAYER_A, a_transposed, stack * LAYER_A * width + view * half + j, width
            )
            low, high = load(scratch, SUMS + view * width + j), load(scratch, SUMS + view * width + half + j)
            d_low, d_high = where_unclipped(low, back * unit_clip(high)), where_unclipped(high, back * unit_clip(low))
            _add(g.bias, j, d_low)
            _add(g.bias, half + j, d_high)
            for k in range(first + 32 * view, first + 32 * view + pieces):
                row = at(features, k) * width + j
                _add(g.rows, row, d_low)
                _add(g.rows, row + half, d_high)


@kernel
def run_batch(
    p: Any,
    g: Any,
    a_transposed: Any,
    b_transposed: Any,
    features: Any,
    piece_counts: Any,
    targets: Any,
    outputs: Any,
    scratch: Any,
    learn: bool,
) -> float:
    """Returns the mean loss, and adds its gradient to `g`. `p` has its shared parts merged in."""
    width, summed_loss = p.bias.size, 0.0
    x, not_skip = SUMS + 2 * width, load(scratch, NOT_SKIP)
    for i in range(targets.size):
        first, pieces = 64 * i, 0 + piece_counts[i]  # signed, as an index must be
        stack = (pieces - 1) // 4
        a_start, b_start, out_start = stack * width * LAYER_A, stack * 2 * LAYER_A * LAYER_B, stack * LAYER_B

        _transform(p.rows, p.bias, features, first, pieces, scratch)
        material = np.float32(0)
        for k in range(first, first + pieces):
            material += at(p.psqt, at(features, k) * STACKS + stack) - at(p.psqt, at(features, k + 32) * STACKS + stack)
        y = load(p.a_bias, stack * LAYER_A) + _combine(scratch, x, width, p.a_weights, a_start, LAYER_A)
        squared = y * y * splat(PRODUCT_SCALE)
        store(scratch, U, unit_clip(squared) * not_skip)
        store(scratch, U + LAYER_A, unit_clip(y) * not_skip)
        z0 = load(p.b_bias, out_start) + _combine(scratch, U, 2 * LAYER_A, p.b_weights, b_start, LAYER_B)
        z1 = load(p.b_bias, out_start + LANES) + _combine(
            scratch, U, 2 * LAYER_A, p.b_weights, b_start + LANES, LAYER_B
        )
        w0, w1 = load(p.out_weights, out_start), load(p.out_weights, out_start + LANES)
        positional = total(fma(unit_clip(z0), w0, fma(unit_clip(z1), w1, y * load(scratch, ONLY_SKIP))))
        outputs[i] = positional + p.out_bias[stack] + np.float32(0.5) * material
        loss, slope = _loss_and_slope(outputs[i], targets[i])
        summed_loss += loss
        if not learn:
            continue

        # The floor keeps denormal numbers, which are a hundred times slower, out of the sums.
        d_output = np.float32(slope / targets.size if abs(slope) > 1e-20 else 0.0)
        back = splat(d_output)
        g.out_bias[stack] += d_output
        _add(g.out_weights, out_start, back * unit_clip(z0))
        _add(g.out_weights, out_start + LANES, back * unit_clip(z1))
        for lane, dz in ((0, where_unclipped(z0, back * w0)), (LANES, where_unclipped(z1, back * w1))):
            store(scratch, DZ + lane, dz)
            _add(g.b_bias, out_start + lane, dz)
            _add_outer(g.b_weights, b_start + lane, LAYER_B, scratch, U, 2 * LAYER_A, dz)
        d_squared = _combine(scratch, DZ, LAYER_B, b_transposed, b_start, 2 * LAYER_A)
        d_plain = _combine(scratch, DZ, LAYER_B, b_transposed, b_start + LAYER_A, 2 * LAYER_A)
        dy = where_unclipped(squared, d_squared * y * splat(2 * PRODUCT_SCALE)) + where_unclipped(y, d_plain)
        dy = fma(back, load(scratch, ONLY_SKIP), dy * not_skip)
        store(scratch, DY, dy)
        _add(g.a_bias, stack * LAYER_A, dy)
        _add_outer(g.a_weights, a_start, LAYER_A, scratch, x, width, dy)
        _untransform(g, a_transposed, stack, features, first, pieces, scratch)
        for k in range(first, first + pieces):
            g.psqt[np.uint16(at(features, k)), np.uint8(stack)] += np.float32(0.5) * d_output
            g.psqt[np.uint16(at(features, k + 32)), np.uint8(stack)] -= np.float32(0.5) * d_output
    return summed_loss / int(targets.size)


def new_scratch(width: int, zeros: Callable[[int], Any]) -> Any:
    scratch = zeros(SUMS + 3 * width)
    scratch[ONLY_SKIP + SKIP] = 1
    scratch[NOT_SKIP : NOT_SKIP + SKIP] = 1
    return scratch


@kernel
def merge_rows(rows: Any, virtual_row: Any, merged: Any) -> None:
    """Adds the virtual rows once a step, which spares every sample half of its rows."""
    for row in range(FEATURES):
        real, virtual, both = rows[row], rows[virtual_row[row]], merged[row]
        for j in range(real.size):
            both[j] = real[j] + virtual[j]


@kernel
def share_gradient(rows: Any, virtual_row: Any) -> None:
    for row in range(FEATURES):
        real, virtual = rows[row], rows[virtual_row[row]]
        for j in range(real.size):
            virtual[j] += real[j]


@kernel
def radam_step(
    weights: Any, gradient: Any, mean: Any, square: Any, kept: Any, rate: Any, adaptive: bool, constants: Any
) -> None:
    """Also clears the gradient. `kept` is what weight decay leaves."""
    beta1, beta2, epsilon = constants
    one, zero = np.float32(1), np.float32(0)
    for i in range(weights.size):
        g = gradient[i]
        gradient[i] = zero
        m = beta1 * mean[i] + (one - beta1) * g
        g = g if abs(g) > np.float32(1e-17) else zero
        v = beta2 * square[i] + (one - beta2) * g * g
        # Rows that no position uses would decay into denormal numbers.
        m, v, w = m if abs(m) > VANISHING else zero, v if v > VANISHING else zero, weights[i]
        mean[i], square[i] = m, v
        w = w if abs(w) > VANISHING else zero
        weights[i] = kept * w - rate * (m / (np.sqrt(v) + epsilon) if adaptive else m)


@kernel
def look_ahead(weights: Any, slow: Any) -> None:
    for i in range(weights.size):
        weights[i] = slow[i] = slow[i] + np.float32(0.5) * (weights[i] - slow[i])
