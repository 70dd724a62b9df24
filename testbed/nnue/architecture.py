"""The shape and the scales of Stockfish 15.1's net, declared once."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

FULL_WIDTH = 1024
WIDEST = 3072  # of a later Stockfish's net; MAX_WIDTH in nnue.h
KING_BUCKETS = 32
FEATURES_PER_KING = 704
FEATURES = KING_BUCKETS * FEATURES_PER_KING
STACKS = 8
LAYER_A = 16  # the last one skips to the output
LAYER_B = 32

ACTIVATION_SCALE = 127  # stands for 1.0
WEIGHT_SCALE = 64
SCORE_SCALE = 600  # internal units for an output of 1.0
OUTPUT_SCALE = 16 * SCORE_SCALE
INTERNAL_PAWN = 361  # what `eval` prints as 1.00


@dataclass(frozen=True, eq=False)
class Net:
    """Integer weights, of any even width up to 1024; a later net may be wider. Dense matrices are [stack, out, in]."""

    bias: NDArray[np.int16]
    rows: NDArray[np.int16]
    psqt: NDArray[np.int32]
    a_bias: NDArray[np.int32]
    a_weights: NDArray[np.int8]
    b_bias: NDArray[np.int32]
    b_weights: NDArray[np.int8]
    out_bias: NDArray[np.int32]
    out_weights: NDArray[np.int8]
    description: bytes = b""
    is_later: bool = False  # of Stockfish 16 to 17.1, so 15.1 cannot play it

    def __post_init__(self) -> None:
        widest = WIDEST if self.is_later else FULL_WIDTH
        if self.width % 2 or not 0 < self.width <= widest:
            raise ValueError(f"the width must be even and at most {widest}, not {self.width}")
        for name, (dtype, shape) in layout(self.width).items():
            array = getattr(self, name)
            if array.dtype != dtype or array.shape != shape:
                raise ValueError(f"{name} must be {np.dtype(dtype)} {shape}, not {array.dtype} {array.shape}")

    @property
    def width(self) -> int:
        return self.bias.size

    @property
    def arrays(self) -> dict[str, NDArray[Any]]:
        return {name: getattr(self, name) for name in layout(self.width)}

    def resized(self, width: int) -> "Net":
        """Returns this net at another width: each half is filled up with zeros, or loses its last columns."""
        if width == self.width:
            return self
        return replace(
            self,
            bias=resize_halves(self.bias, width),
            rows=resize_halves(self.rows, width),
            a_weights=resize_halves(self.a_weights, width),
        )

    def narrowed(self) -> "Net":
        """Returns this net without its trailing columns of zeros, which affect only speed and size."""
        last = FULL_WIDTH // 2 - 1
        if self.width == FULL_WIDTH and self.a_weights[..., last].any():
            return self
        used = self.rows.any(axis=0) | (self.bias != 0) | self.a_weights.any(axis=(0, 1))
        return self.resized(2 * (int(np.flatnonzero(used.reshape(2, -1).any(axis=0)).max(initial=0)) + 1))


def resize_halves(array: NDArray[Any], width: int) -> NDArray[Any]:
    """Returns the array with its last axis cut or zero-filled to `width`.

    The engine multiplies column j by column j + width / 2, so each half is resized on its own.
    """
    halves = array.reshape(*array.shape[:-1], 2, -1)
    resized = np.zeros((*array.shape[:-1], 2, width // 2), array.dtype)
    resized[..., : halves.shape[-1]] = halves[..., : width // 2]
    return resized.reshape(*array.shape[:-1], width)


def layout(width: int) -> dict[str, tuple[str, tuple[int, ...]]]:
    """Returns type and shape of each array, in the file's order."""
    return {
        "bias": ("<i2", (width,)),
        "rows": ("<i2", (FEATURES, width)),
        "psqt": ("<i4", (FEATURES, STACKS)),
        "a_bias": ("<i4", (STACKS, LAYER_A)),
        "a_weights": ("i1", (STACKS, LAYER_A, width)),
        "b_bias": ("<i4", (STACKS, LAYER_B)),
        "b_weights": ("i1", (STACKS, LAYER_B, LAYER_B)),
        "out_bias": ("<i4", (STACKS,)),
        "out_weights": ("i1", (STACKS, LAYER_B)),
    }


def zero_net(width: int = 2) -> Net:
    arrays: dict[str, Any] = {name: np.zeros(shape, dtype) for name, (dtype, shape) in layout(width).items()}
    return Net(**arrays)
