"""Trains on one core with the numba kernels."""

import numpy as np
from numpy.typing import NDArray

from testbed.nnue.architecture import FEATURES, STACKS
from testbed.training import kernel, model
from testbed.training.batch import Batch
from testbed.training.model import VIRTUAL_ROW, Floats
from testbed.training.optimiser import BETA1, BETA2, EPSILON, LOOKAHEAD_STEPS, State, radam_rate

_CONSTANTS = (np.float32(BETA1), np.float32(BETA2), np.float32(EPSILON))


def _transposed(matrices: Floats) -> Floats:
    turned = model.aligned_zeros(matrices.size).reshape(matrices.swapaxes(1, 2).shape)
    turned[:] = matrices.swapaxes(1, 2)
    return turned


class CpuBackend:
    def __init__(self, state: State, width: int) -> None:
        self._state = state
        self._flat_gradient = model.zeros(width)
        self._parameters = model.unpack(state.weights, width)
        self._gradient = model.unpack(self._flat_gradient, width)
        self._merged = model.unpack(model.zeros(width), width)
        self._scratch = kernel.new_scratch(model.padded(width), model.aligned_zeros)

    def _run(self, batch: Batch, learn: bool) -> tuple[float, NDArray[np.float32]]:
        p, g, merged = self._parameters, self._gradient, self._merged
        kernel.merge_rows(p.rows, VIRTUAL_ROW, merged.rows)
        kernel.merge_rows(p.psqt, VIRTUAL_ROW, merged.psqt)
        np.add(p.a_weights, p.a_weights[STACKS], out=merged.a_weights)
        np.add(p.a_bias, p.a_bias[STACKS], out=merged.a_bias)
        outputs = np.empty(len(batch), np.float32)
        loss = kernel.run_batch(
            p._replace(rows=merged.rows, psqt=merged.psqt, a_weights=merged.a_weights, a_bias=merged.a_bias),
            g,
            _transposed(merged.a_weights),
            _transposed(p.b_weights),
            batch.features,
            batch.pieces,
            batch.targets,
            outputs,
            self._scratch,
            learn,
        )
        if learn:
            kernel.share_gradient(g.rows, VIRTUAL_ROW)
            kernel.share_gradient(g.psqt, VIRTUAL_ROW)
            g.a_weights[STACKS], g.a_bias[STACKS] = g.a_weights[:STACKS].sum(axis=0), g.a_bias[:STACKS].sum(axis=0)
        return loss, outputs

    def step(self, batch: Batch, number: int, learning_rate: float, king_decay: float) -> float:
        state = self._state
        model.clip(self._parameters)
        loss, _ = self._run(batch, learn=True)
        rate, adaptive = radam_rate(number, learning_rate)
        king_rows = self._parameters.rows[:FEATURES].size
        for part, kept in ((slice(king_rows), 1 - learning_rate * king_decay), (slice(king_rows, None), 1)):
            arrays = state.weights[part], self._flat_gradient[part], state.mean[part], state.square[part]
            kernel.radam_step(*arrays, np.float32(kept), np.float32(rate), adaptive, _CONSTANTS)
        if number % LOOKAHEAD_STEPS == 0:
            kernel.look_ahead(state.weights, state.slow)
        return loss

    def evaluate(self, batch: Batch) -> tuple[float, NDArray[np.float32]]:
        return self._run(batch, learn=False)

    def gradient(self, batch: Batch) -> Floats:
        self._run(batch, learn=True)
        gradient = self._flat_gradient.copy()
        self._flat_gradient[:] = 0
        return gradient

    def weights(self) -> Floats:
        return self._state.weights

    def state(self) -> State:
        return self._state
