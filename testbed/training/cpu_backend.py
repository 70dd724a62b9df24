"""Trains on one core with the numba kernels."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from testbed.nnue.architecture import FEATURES, FEATURES_PER_KING, KING_BUCKETS, STACKS
from testbed.training import model
from testbed.training.batch import Batch
from testbed.training.kernels import ranger, stacks, transformer
from testbed.training.model import VIRTUAL_ROW, Floats
from testbed.training.optimiser import BETA1, BETA2, EPSILON, LOOKAHEAD_STEPS, State, radam_rate

_CONSTANTS = (np.float32(BETA1), np.float32(BETA2), np.float32(EPSILON))


def _zeros(*shape: int) -> Floats:
    return model.aligned_zeros(math.prod(shape)).reshape(shape)


def _transposed(matrices: Floats) -> Floats:
    turned = _zeros(*matrices.swapaxes(1, 2).shape)
    turned[:] = matrices.swapaxes(1, 2)
    return turned


class _Views:
    """Both sides' views of a batch's samples, grouped by king bucket."""

    def __init__(self, batch: Batch) -> None:
        buckets = (batch.features[:, :, 0] // FEATURES_PER_KING).astype(np.uint8).ravel()
        self.order = np.argsort(buckets, kind="stable")
        self.slots = np.empty_like(self.order)
        self.slots[self.order] = np.arange(len(buckets))
        ends = np.bincount(buckets, minlength=KING_BUCKETS).cumsum().tolist()
        self.by_first_row = dict(zip(range(0, FEATURES, FEATURES_PER_KING), map(slice, [0, *ends], ends), strict=True))


class CpuBackend:
    def __init__(self, state: State, width: int) -> None:
        self._state, self._columns = state, model.padded(width)
        self._flat_gradient = model.zeros(width)  # the king buckets' parts are never touched
        self._parameters = model.unpack(state.weights, width)
        self._gradient = model.unpack(self._flat_gradient, width)
        self._a_weights = _zeros(*self._parameters.a_weights.shape)  # with the shared stack added in
        self._scratch = stacks.new_scratch(self._columns, model.aligned_zeros)
        self._bucket_weights, self._bucket_gradient = (
            (_zeros(FEATURES_PER_KING, self._columns), _zeros(FEATURES_PER_KING, STACKS)) for _ in range(2)
        )
        self._sums, self._material = _zeros(0, self._columns), _zeros(0)

    def _forward(self, batch: Batch, views: _Views, learn: bool) -> tuple[float, NDArray[np.float32]]:
        """With `learn`, the gradient comes back as far as the first layer's sums."""
        p, g = self._parameters, self._gradient
        if len(self._sums) < 2 * len(batch):
            self._sums, self._material = _zeros(2 * len(batch), self._columns), _zeros(2 * len(batch))
        rows, psqt = self._bucket_weights
        for first, part in views.by_first_row.items():
            transformer.merge_rows(p.rows, first, VIRTUAL_ROW, rows)
            transformer.merge_rows(p.psqt, first, VIRTUAL_ROW, psqt)
            where = views.order[part], self._sums[part], self._material[part]
            transformer.gather(rows, psqt, first, batch.features, batch.pieces, *where)

        np.add(p.a_weights, p.a_weights[STACKS], out=self._a_weights)
        outputs = np.empty(len(batch), np.float32)
        loss = stacks.run_stacks(
            p._replace(a_weights=self._a_weights, a_bias=p.a_bias + p.a_bias[STACKS]),
            g,
            _transposed(self._a_weights),
            _transposed(p.b_weights),
            self._sums,
            self._material,
            views.slots,
            batch.pieces,
            batch.targets,
            outputs,
            self._scratch,
            learn,
        )
        if learn:
            g.a_weights[STACKS], g.a_bias[STACKS] = g.a_weights[:STACKS].sum(axis=0), g.a_bias[:STACKS].sum(axis=0)
        return loss, outputs

    def _gradient_parts(self, batch: Batch, views: _Views) -> Iterator[tuple[slice, Floats, bool]]:
        """Places in the flat array, their gradient, and whether they are a king bucket's.

        The caller clears each gradient before it asks for the next.
        """
        g, (rows, psqt) = self._gradient, self._bucket_gradient
        for first, part in views.by_first_row.items():
            where = views.order[part], self._sums[part], self._material[part]
            transformer.scatter(rows, psqt, first, batch.features, batch.pieces, *where)
            for of_bucket, whole, offset in ((rows, g.rows, 0), (psqt, g.psqt, g.rows.size)):
                transformer.share_gradient(of_bucket, first, VIRTUAL_ROW, whole)
                start = offset + first * whole.shape[1]
                yield slice(start, start + of_bucket.size), of_bucket.ravel(), True
        for shared in (slice(FEATURES * self._columns, g.rows.size), slice(g.rows.size + FEATURES * STACKS, None)):
            yield shared, self._flat_gradient[shared], False

    def step(self, batch: Batch, number: int, learning_rate: float, king_decay: float) -> float:
        state, views = self._state, _Views(batch)
        model.clip(self._parameters)
        loss, _ = self._forward(batch, views, learn=True)
        rate, adaptive = radam_rate(number, learning_rate)
        for part, gradient, is_by_king in self._gradient_parts(batch, views):
            kept = 1 - learning_rate * king_decay if is_by_king else 1
            arrays = state.weights[part], gradient, state.mean[part], state.square[part]
            ranger.radam_step(*arrays, np.float32(kept), np.float32(rate), adaptive, _CONSTANTS)
            if number % LOOKAHEAD_STEPS == 0:
                ranger.look_ahead(state.weights[part], state.slow[part])
        return loss

    def evaluate(self, batch: Batch) -> tuple[float, NDArray[np.float32]]:
        return self._forward(batch, _Views(batch), learn=False)

    def gradient(self, batch: Batch) -> Floats:
        whole, views = np.zeros_like(self._flat_gradient), _Views(batch)
        self._forward(batch, views, learn=True)
        for part, gradient, _ in self._gradient_parts(batch, views):
            whole[part], gradient[:] = gradient, 0
        return whole

    def weights(self) -> Floats:
        return self._state.weights

    def state(self) -> State:
        return self._state
