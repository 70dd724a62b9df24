"""Trains with the numba kernels, on any number of cores.

The first layer is shared out by columns and the later ones by stack. No sum crosses those borders,
so the number of cores changes no bit of the net.
"""

import math
import operator
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from testbed.nnue.architecture import FEATURES, FEATURES_PER_KING, KING_BUCKETS, STACKS
from testbed.training import model
from testbed.training.batch import Batch
from testbed.training.kernels import ranger, stacks, transformer
from testbed.training.model import LANES, VIRTUAL_ROW, Floats, aligned_zeros
from testbed.training.optimiser import State, StepSettings

WIDEST_STRIP = 256  # a king bucket's rows of this width fit a core's own cache
NARROWEST_STRIP = 64  # below this, a further core costs more than it gains


def _transposed(matrices: Floats) -> Floats:
    turned = aligned_zeros(*matrices.swapaxes(1, 2).shape)
    turned[:] = matrices.swapaxes(1, 2)
    return turned


class _Views:
    """Both sides' views of a batch's samples, grouped by king bucket."""

    def __init__(self, batch: Batch, king_sets: int) -> None:
        buckets = (batch.features[:, :, 0] // FEATURES_PER_KING).astype(np.uint8).ravel()
        self.order = np.argsort(buckets, kind="stable")
        self.slots = np.empty_like(self.order)
        self.slots[self.order] = np.arange(len(buckets))
        ends = np.bincount(buckets, minlength=king_sets).cumsum().tolist()
        first_rows = range(0, king_sets * FEATURES_PER_KING, FEATURES_PER_KING)
        self.by_first_row = dict(zip(first_rows, map(slice, [0, *ends], ends), strict=True))


class _Strip:
    """Some columns of the first layer, with room for one king bucket's weights and gradient in them."""

    def __init__(self, first: int, last: int) -> None:
        self.first, self.last = first, last
        self.weights = aligned_zeros(FEATURES_PER_KING, last - first)
        self.gradient = aligned_zeros(FEATURES_PER_KING, last - first)


def _strips(columns: int, cores: int) -> list[_Strip]:
    """Returns as many strips for each core. The kernels take two vectors at a time."""
    count = cores * math.ceil(columns / (cores * WIDEST_STRIP))
    borders = [2 * LANES * (columns // (2 * LANES) * number // count) for number in range(count + 1)]
    return [_Strip(first, last) for first, last in pairwise(borders)]


@dataclass(frozen=True)
class _Place:
    """Where rows of a gradient belong in the flat arrays."""

    start: int
    stride: int
    is_by_king: bool = False


# Takes a part of the gradient, as rows, and leaves it cleared.
_UseGradient = Callable[[Floats, _Place], None]


class CpuBackend:
    def __init__(
        self, state: State, width: int, cores: int = 1, king_sets: int = KING_BUCKETS, *, frozen_kings: bool = False
    ) -> None:
        """With `frozen_kings`, only what all king squares share learns. That is a small part, so steps are quick."""
        self._frozen_kings = frozen_kings
        self._state, self._columns, self._king_sets = state, model.padded(width), king_sets
        self._flat_gradient = model.zeros(width)  # the king buckets' parts are never touched
        self._parameters = model.unpack(state.weights, width)
        self._gradient = model.unpack(self._flat_gradient, width)
        self._a_weights = aligned_zeros(*self._parameters.a_weights.shape)  # with the shared stack added in
        self._tiles = [stacks.Tile.for_width(self._columns) for _ in range(STACKS)]
        cores = max(1, min(cores, self._columns // NARROWEST_STRIP))
        self._pool = ThreadPoolExecutor(cores) if cores > 1 else None
        self._strips, self._psqt = _strips(self._columns, cores), _Strip(0, STACKS)
        self._sums, self._material = aligned_zeros(0, self._columns), aligned_zeros(0)
        self._losses: list[float] = []

    def _run_all(self, tasks: Iterable[Callable[[], None]]) -> None:
        list((self._pool.map if self._pool else map)(operator.call, tasks))

    def _gather(self, strip: _Strip, batch: Batch, views: _Views) -> None:
        for first, part in views.by_first_row.items():
            transformer.merge_rows(self._parameters.rows, first, strip.first, VIRTUAL_ROW, strip.weights)
            transformer.gather(
                strip.weights, first, strip.first, batch.features, batch.pieces, views.order[part], self._sums[part]
            )

    def _gather_material(self, batch: Batch, views: _Views) -> None:
        merged = self._psqt.weights
        for first, part in views.by_first_row.items():
            transformer.merge_rows(self._parameters.psqt, first, 0, VIRTUAL_ROW, merged)
            transformer.gather_material(
                merged, first, batch.features, batch.pieces, views.order[part], self._material[part]
            )

    def _forward(self, batch: Batch, views: _Views, learn: bool) -> tuple[float, NDArray[np.float32]]:
        """With `learn`, the gradient comes back as far as the first layer's sums."""
        p, g = self._parameters, self._gradient
        if len(self._sums) < 2 * len(batch):
            self._sums, self._material = aligned_zeros(2 * len(batch), self._columns), aligned_zeros(2 * len(batch))
        gathering = [partial(self._gather, strip, batch, views) for strip in self._strips]
        self._run_all([*gathering, partial(self._gather_material, batch, views)])

        np.add(p.a_weights, p.a_weights[STACKS], out=self._a_weights)
        outputs, losses = np.empty(len(batch), np.float32), np.empty(len(batch))
        run_stack = partial(
            stacks.run_stack,
            p._replace(a_weights=self._a_weights, a_bias=p.a_bias + p.a_bias[STACKS]),
            g,
            _transposed(self._a_weights),
            _transposed(p.b_weights),
            self._sums,
            self._material,
            views.slots,
            batch.targets,
            outputs,
            losses,
            learn,
        )
        starts = np.searchsorted(batch.pieces, 1 + 4 * np.arange(STACKS + 1, dtype=np.uint8))
        largest_first = np.argsort(-np.diff(starts)).tolist()
        self._run_all(
            partial(run_stack, stack, *starts[stack : stack + 2], self._tiles[stack]) for stack in largest_first
        )
        if learn:
            g.a_weights[STACKS], g.a_bias[STACKS] = g.a_weights[:STACKS].sum(axis=0), g.a_bias[:STACKS].sum(axis=0)
        return float(losses.cumsum()[-1]) / len(batch), outputs

    def _scatter(self, strip: _Strip, batch: Batch, views: _Views, use: _UseGradient) -> None:
        g, columns = self._gradient, self._columns
        transformer.sum_bias_gradient(self._sums, views.slots, strip.first, strip.last, g.bias)
        for first, part in views.by_first_row.items():
            transformer.scatter(
                strip.gradient, first, strip.first, batch.features, batch.pieces, views.order[part], self._sums[part]
            )
            transformer.share_gradient(strip.gradient, first, strip.first, VIRTUAL_ROW, g.rows)
            use(strip.gradient, _Place(first * columns + strip.first, columns, is_by_king=True))

    def _scatter_material(self, batch: Batch, views: _Views, use: _UseGradient) -> None:
        g, of_bucket = self._gradient, self._psqt.gradient
        for first, part in views.by_first_row.items():
            transformer.scatter_material(
                of_bucket, first, batch.features, batch.pieces, views.order[part], self._material[part]
            )
            transformer.share_gradient(of_bucket, first, 0, VIRTUAL_ROW, g.psqt)
            use(of_bucket.reshape(1, -1), _Place(g.rows.size + first * STACKS, 0, is_by_king=True))

    def _backward(self, batch: Batch, views: _Views, use: _UseGradient) -> None:
        """Hands each king bucket's gradient to `use` while it is in the cache, and then all that the kings share."""
        scattering = [partial(self._scatter, strip, batch, views, use) for strip in self._strips]
        self._run_all([*scattering, partial(self._scatter_material, batch, views, use)])
        rows_end = self._gradient.rows.size
        for start, end in ((FEATURES * self._columns, rows_end), (rows_end + FEATURES * STACKS, None)):
            use(self._flat_gradient[start:end].reshape(1, -1), _Place(start, 0))

    def step(self, batch: Batch, number: int, learning_rate: float, king_decay: float) -> None:
        state, views = self._state, _Views(batch, self._king_sets)
        model.clip(self._parameters)
        loss, _ = self._forward(batch, views, learn=True)
        rate, adaptive, looks_ahead, kept_by_kings = StepSettings.of(number, learning_rate, king_decay)
        arrays = state.weights, state.slow, state.mean, state.square

        def update(gradient: Floats, place: _Place) -> None:
            if place.is_by_king and self._frozen_kings:
                return gradient.fill(0)
            kept = np.float32(kept_by_kings if place.is_by_king else 1)
            ranger.update_rows(
                arrays, gradient, place.start, place.stride, kept, np.float32(rate), adaptive, looks_ahead
            )

        self._backward(batch, views, update)
        self._losses.append(loss)

    def take_losses(self) -> list[float]:
        losses, self._losses = self._losses, []
        return losses

    def add_to_average(self, count: int) -> None:
        state = self._state
        if state.average is None:
            state.average = np.zeros_like(state.weights)
        trained_rows = slice(self._king_sets * FEATURES_PER_KING * self._columns)
        for part in (trained_rows, slice(FEATURES * self._columns, None)):
            ranger.add_to_mean(state.average[part], state.weights[part], np.float32(count))

    def evaluate(self, batch: Batch) -> tuple[float, NDArray[np.float32]]:
        return self._forward(batch, _Views(batch, self._king_sets), learn=False)

    def gradient(self, batch: Batch) -> Floats:
        whole, views = np.zeros_like(self._flat_gradient), _Views(batch, self._king_sets)

        def keep(gradient: Floats, place: _Place) -> None:
            for number, row in enumerate(gradient):
                start = place.start + number * place.stride
                whole[start : start + len(row)] = row
            gradient[:] = 0

        self._forward(batch, views, learn=True)
        self._backward(batch, views, keep)
        return whole

    def state(self) -> State:
        return self._state

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown()
