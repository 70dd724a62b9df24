"""The optimiser's step."""

from typing import Any

import numpy as np

from testbed.training.kernels.simd import kernel

VANISHING = np.float32(1e-30)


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
