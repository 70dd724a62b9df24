"""The engine's integer forward pass, with every layer open to view."""

import ctypes
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from testbed.board.native import Weights, address, core
from testbed.board.positions import POSITION, Positions, piece_counts
from testbed.nnue.architecture import FEATURES, LAYER_A, LAYER_B, STACKS, Net
from testbed.nnue.later_nets import is_of_17

core.nnue_values_rounded_apart.restype = core.nnue_values.restype
core.nnue_values_rounded_apart.argtypes = core.nnue_values.argtypes

CACHE_LINE = 64  # bytes

_OWN_NUMBERS = np.arange(FEATURES, dtype=np.int16)


@dataclass(frozen=True)
class Trace:
    """Every layer's values, with one row for each position and all eight stacks.

    The values of the dense layers are those before their activation.
    """

    transformer: NDArray[np.int16]
    layer_a: NDArray[np.int32]
    layer_b: NDArray[np.int32]
    psqt: NDArray[np.int32]
    positional: NDArray[np.int32]


def _checked(positions: Positions) -> Positions:
    """Returns the positions as a contiguous array, checked because the C core indexes by king square and piece count.

    Users can pass arrays of their own, which need not be sound.
    """
    positions = np.ascontiguousarray(positions, POSITION)
    kings = [np.bitwise_count(positions["kings"] & positions[side]) for side in ("white", "black")]
    if np.any((kings[0] != 1) | (kings[1] != 1) | (piece_counts(positions) > 32) | (positions["turn"] > 1)):
        raise ValueError("every position needs one king a side and at most 32 pieces")
    return positions


def _prepared(weights: NDArray[np.generic]) -> NDArray[np.generic]:
    """Returns a copy that starts on a cache line, with bytes widened so that their products vectorise."""
    dtype = np.dtype(np.int16 if weights.dtype == np.int8 else weights.dtype)
    size = weights.size * dtype.itemsize
    buffer = np.empty(size + CACHE_LINE, np.uint8)
    start = -buffer.ctypes.data % CACHE_LINE
    copy = buffer[start : start + size].view(dtype).reshape(weights.shape)
    copy[:] = weights
    return copy


class Evaluator:
    """A net made ready for the C core. Threads may share one."""

    def __init__(self, net: Net) -> None:
        self.width = net.width
        self._arrays = [_prepared(array) for array in net.arrays.values()]
        self.weights = Weights(net.width, tuple(map(address, self._arrays)))
        self._fill_values = core.nnue_values_rounded_apart if is_of_17(net) else core.nnue_values

    def values(self, positions: Positions) -> NDArray[np.int32]:
        """Returns raw values in internal units, from the side to move's view."""
        positions = _checked(positions)
        values = np.empty(len(positions), np.int32)
        if self._fill_values(ctypes.byref(self.weights), address(positions), len(positions), address(values)) < 0:
            raise MemoryError
        return values

    def trace(self, positions: Positions) -> Trace:
        positions = _checked(positions)
        rows = len(positions)
        trace = Trace(
            np.empty((rows, self.width), np.int16),
            np.empty((rows, STACKS, LAYER_A), np.int32),
            np.empty((rows, STACKS, LAYER_B), np.int32),
            np.empty((rows, STACKS), np.int32),
            np.empty((rows, STACKS), np.int32),
        )
        outputs = map(address, vars(trace).values())
        if core.nnue_trace(ctypes.byref(self.weights), address(positions), rows, *outputs) < 0:
            raise MemoryError
        return trace


def feature_indices(
    positions: Positions, order: NDArray[np.int64] | None = None, renumbered: NDArray[np.int16] | None = None
) -> NDArray[np.int16]:
    """Returns the active input features, shaped [position, side to move then the other, 32].

    Spare places hold 0, a feature that no real position uses. `renumbered` has another number for each feature.
    """
    positions = np.ascontiguousarray(positions, POSITION)
    order = np.arange(len(positions)) if order is None else order
    numbers = _OWN_NUMBERS if renumbered is None else renumbered
    features = np.empty((len(order), 2, 32), np.int16)
    core.nnue_features(address(positions), address(order), len(order), address(numbers), address(features))
    return features
