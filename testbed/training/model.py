"""The float model's parameters, in one flat array that both backends train, and their way to integers.

1.0 stands for 127. Dense matrices are [stack, in, out]. Each half of the width is padded to whole
vectors with zeros; padding gets no gradient, so it stays zero.
"""

import math
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from testbed.base import seeds
from testbed.base.errors import UserError
from testbed.nnue.architecture import (
    ACTIVATION_SCALE,
    FEATURES,
    FEATURES_PER_KING,
    LAYER_A,
    LAYER_B,
    OUTPUT_SCALE,
    SCORE_SCALE,
    STACKS,
    WEIGHT_SCALE,
    Net,
    layout,
    resize_halves,
)
from testbed.training.king_groups import ungrouped
from testbed.training.recipe import Recipe

Floats = NDArray[np.float32]
Array = TypeVar("Array")

LANES = 16
VIRTUAL_FEATURES = 768
SKIP = LAYER_A - 1
HIDDEN_LIMIT = 127 / WEIGHT_SCALE
OUTPUT_LIMIT = 127 * ACTIVATION_SCALE / OUTPUT_SCALE
PRODUCT_SCALE = 127 / 128
PIECE_VALUES = (126, 781, 825, 1276, 2538)

# From upstream's start near zero, a fifth of a narrow net's neurons never wake. These put them in mid-range.
LIVELY_BIAS, LIVELY_INPUTS = 0.4, 400

# Layer B reads 16 squared and 16 plain values, of which the skip neuron's two are always zero.
B_INPUTS = [*range(SKIP), *range(LAYER_A, LAYER_A + SKIP)]

SCALES = {
    "bias": ACTIVATION_SCALE,
    "rows": ACTIVATION_SCALE,
    "psqt": OUTPUT_SCALE,
    "a_bias": WEIGHT_SCALE * ACTIVATION_SCALE,
    "a_weights": WEIGHT_SCALE,
    "b_bias": WEIGHT_SCALE * ACTIVATION_SCALE,
    "b_weights": WEIGHT_SCALE,
    "out_bias": OUTPUT_SCALE,
    "out_weights": OUTPUT_SCALE / ACTIVATION_SCALE,
}


class Parameters(NamedTuple, Generic[Array]):
    """Views of the flat array. The virtual rows follow the real ones; layer A's last stack is shared."""

    rows: Array
    psqt: Array
    bias: Array
    a_weights: Array
    a_bias: Array
    b_weights: Array
    b_bias: Array
    out_weights: Array
    out_bias: Array


def padded(width: int) -> int:
    return 2 * LANES * math.ceil(width / (2 * LANES))


def shapes(width: int) -> Parameters[tuple[int, ...]]:
    columns = padded(width)
    rows = FEATURES + VIRTUAL_FEATURES
    return Parameters(
        rows=(rows, columns),
        psqt=(rows, STACKS),
        bias=(columns,),
        a_weights=(STACKS + 1, columns, LAYER_A),
        a_bias=(STACKS + 1, LAYER_A),
        b_weights=(STACKS, 2 * LAYER_A, LAYER_B),
        b_bias=(STACKS, LAYER_B),
        out_weights=(STACKS, LAYER_B),
        out_bias=(STACKS,),
    )


def aligned_zeros(*shape: int) -> Floats:
    """Returns an array of zeros that starts on a cache line, because a vector that straddles two lines costs double."""
    size = math.prod(shape)
    buffer = np.zeros(size + LANES, np.float32)
    start = -buffer.ctypes.data // 4 % LANES
    return buffer[start : start + size].reshape(shape)


def zeros(width: int) -> Floats:
    return aligned_zeros(sum(map(math.prod, shapes(width))))


def unpack(flat: Any, width: int) -> Parameters[Any]:
    """Returns the parameters as views of the flat array, which may be a NumPy array or a torch tensor."""
    views = []
    start = 0
    for shape in shapes(width):
        end = start + math.prod(shape)
        views.append(flat[start:end].reshape(shape))
        start = end
    return Parameters(*views)


def _virtual_rows() -> NDArray[np.int64]:
    king_bucket, within = np.divmod(np.arange(FEATURES), FEATURES_PER_KING)
    own_king = 8 * (7 - king_bucket // 4) + 7 - king_bucket % 4
    is_their_king = (within // 64 == 10) & (within % 64 != own_king)
    return np.asarray(FEATURES + within + 64 * is_their_king)


# For each real feature, the row that it shares with the same piece and square under every king.
VIRTUAL_ROW = _virtual_rows()


def initial(width: int, seed: int, lively: bool = False) -> Floats:
    flat = zeros(width)
    random = seeds.stream(seed, "initial weights")
    p = unpack(flat, width)
    columns = padded(width)

    def uniform(inputs: int, *shape: int) -> Floats:
        return (2 * random.random(shape, np.float32) - 1) * np.float32(inputs**-0.5)

    p.rows[:FEATURES] = resize_halves(uniform(len(p.rows), FEATURES, width), columns)
    p.bias[:] = resize_halves(uniform(len(p.rows), width), columns)
    by_plane = [sign * value / SCORE_SCALE for value in PIECE_VALUES for sign in (1, -1)] + [0, 0]
    p.psqt[FEATURES:] = np.repeat(by_plane, 64)[:, None]  # in the shared rows, which no decay touches
    p.a_weights[:STACKS] = resize_halves(uniform(width, LAYER_A, width), columns).T
    p.a_bias[:STACKS] = uniform(width, LAYER_A)
    p.b_weights[:, B_INPUTS] = uniform(len(B_INPUTS), len(B_INPUTS), LAYER_B)
    p.b_bias[:] = uniform(len(B_INPUTS), LAYER_B)
    p.out_weights[:] = uniform(LAYER_B, LAYER_B)
    if lively:
        p.bias[:] += resize_halves(np.full(width, LIVELY_BIAS, np.float32), columns)
        p.rows[FEATURES:] = resize_halves(uniform(LIVELY_INPUTS, VIRTUAL_FEATURES, width), columns)
    return flat


def clip(p: Parameters[Any]) -> None:
    """Keeps the dense weights within what int8 can hold. Works for NumPy arrays and torch tensors."""
    shared = p.a_weights[STACKS]
    p.a_weights[:STACKS] = p.a_weights[:STACKS].clip(-HIDDEN_LIMIT - shared, HIDDEN_LIMIT - shared)
    p.b_weights[:] = p.b_weights.clip(-HIDDEN_LIMIT, HIDDEN_LIMIT)
    p.out_weights[:] = p.out_weights.clip(-OUTPUT_LIMIT, OUTPUT_LIMIT)


def merged(flat: Floats, width: int) -> dict[str, Floats]:
    """Returns the weights in the engine's layout, still as floats, with the shared parts added in."""
    p = unpack(flat, width)
    b_weights = np.zeros((STACKS, LAYER_B, LAYER_B), np.float32)
    b_weights[..., : len(B_INPUTS)] = p.b_weights[:, B_INPUTS].swapaxes(1, 2)
    return {
        "bias": resize_halves(p.bias, width),
        "rows": resize_halves(p.rows[:FEATURES] + p.rows[VIRTUAL_ROW], width),
        "psqt": p.psqt[:FEATURES] + p.psqt[VIRTUAL_ROW],
        "a_bias": p.a_bias[:STACKS] + p.a_bias[STACKS],
        "a_weights": resize_halves((p.a_weights[:STACKS] + p.a_weights[STACKS]).swapaxes(1, 2), width),
        "b_bias": p.b_bias,
        "b_weights": b_weights,
        "out_bias": p.out_bias,
        "out_weights": p.out_weights,
    }


def quantise(flat: Floats, width: int, description: bytes = b"") -> Net:
    arrays: dict[str, Any] = {}
    for name, floats in merged(flat, width).items():
        dtype = np.dtype(layout(width)[name][0])
        rounded = np.rint(floats * np.float32(SCALES[name]))
        if dtype == np.int8:
            rounded = rounded.clip(-127, 127)
        if not np.all(np.abs(rounded) <= np.iinfo(dtype).max):
            raise UserError(f"training diverged: the {name} do not fit a net file; lower the learning rate")
        arrays[name] = rounded.astype(dtype)
    return Net(**arrays, description=description)


def finished_net(flat: Floats, recipe: Recipe, description: bytes) -> Net:
    net = quantise(flat, recipe.width, description)
    return ungrouped(net) if recipe.grouped_kings else net


def from_net(net: Net) -> Floats:
    """Weights that `quantise` turns into this net.

    What the king buckets have in common goes into the virtual rows, which `king_decay` leaves alone.
    """
    flat = zeros(net.width)
    columns = padded(net.width)
    p = unpack(flat, net.width)
    floats = {name: (array / SCALES[name]).astype(np.float32) for name, array in net.arrays.items()}
    for table, real in ((p.rows, resize_halves(floats["rows"], columns)), (p.psqt, floats["psqt"])):
        for shared in np.unique(VIRTUAL_ROW):
            table[shared] = real[shared == VIRTUAL_ROW].mean(axis=0)
        table[:FEATURES] = real - table[VIRTUAL_ROW]
    p.bias[:] = resize_halves(floats["bias"], columns)
    p.a_weights[:STACKS] = resize_halves(floats["a_weights"], columns).swapaxes(1, 2)
    p.a_bias[:STACKS] = floats["a_bias"]
    p.b_weights[:, B_INPUTS] = floats["b_weights"][..., : len(B_INPUTS)].swapaxes(1, 2)
    p.b_bias[:] = floats["b_bias"]
    p.out_weights[:] = floats["out_weights"]
    p.out_bias[:] = floats["out_bias"]
    return flat
