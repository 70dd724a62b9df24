"""The optimiser's step."""

from typing import Any

import numpy as np

from testbed.training.kernels.simd import kernel, prefetch
from testbed.training.model import LANES
from testbed.training.optimiser import BETA1, BETA2, EPSILON

VANISHING = np.float32(1e-30)


@kernel
def _radam_step(weights: Any, gradient: Any, mean: Any, square: Any, kept: Any, rate: Any, adaptive: bool) -> None:
    """Takes one step and clears the gradient. `kept` is what weight decay leaves."""
    beta1, beta2, epsilon = np.float32(BETA1), np.float32(BETA2), np.float32(EPSILON)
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
def _look_ahead(weights: Any, slow: Any) -> None:
    for i in range(weights.size):
        weights[i] = slow[i] = slow[i] + np.float32(0.5) * (weights[i] - slow[i])


@kernel
def update_rows(
    state: Any, gradient: Any, start: int, stride: int, kept: Any, rate: Any, adaptive: bool, looks_ahead: bool
) -> None:
    """The gradient's row r belongs at `start + r * stride` in the flat arrays of `state`."""
    weights, slow, mean, square = state
    rows, columns = gradient.shape
    for row in range(rows):
        first = start + row * stride
        last = first + columns
        if stride > columns:  # the processor does not foresee a jump over the other strips
            for place in range(first + stride, last + stride, LANES):
                prefetch(weights, place)
                prefetch(mean, place)
                prefetch(square, place)
        _radam_step(weights[first:last], gradient[row], mean[first:last], square[first:last], kept, rate, adaptive)
        if looks_ahead:
            _look_ahead(weights[first:last], slow[first:last])


@kernel
def add_to_mean(mean: Any, values: Any, count: Any) -> None:
    """`count` includes the new values."""
    for i in range(mean.size):
        mean[i] += (values[i] - mean[i]) / count
