"""The optimiser's step: weight decay, RAdam, Lookahead and clipping in one pass over memory."""

import triton
import triton.language as tl
from torch import Tensor

from testbed.nnue import architecture
from testbed.training import model, optimiser
from testbed.training.cuda.language import STACKS, kernel
from testbed.training.model import Parameters

BETA1 = tl.constexpr(optimiser.BETA1)
BETA2 = tl.constexpr(optimiser.BETA2)
EPSILON = tl.constexpr(optimiser.EPSILON)
HIDDEN_LIMIT = tl.constexpr(model.HIDDEN_LIMIT)

WEIGHTS_FOR_A_PROGRAM = 1024
LAYER_A_WEIGHTS_FOR_A_PROGRAM = 128  # of each stack


@kernel
def _stepped(
    weights: tl.tensor,
    slow: tl.tensor,
    mean: tl.tensor,
    square: tl.tensor,
    gradient: tl.tensor,
    settings: tl.tensor,
    places: tl.tensor,
    exists: tl.tensor,
    kept: tl.tensor,
) -> tl.tensor:
    """Updates the optimiser's state at these places, and returns their new weights."""
    rate = tl.load(settings)
    is_adaptive = tl.load(settings + 1) != 0
    looks_ahead = tl.load(settings + 2) != 0
    g = tl.load(gradient + places, exists, 0.0)
    m = BETA1 * tl.load(mean + places, exists, 0.0) + (1 - BETA1) * g
    v = BETA2 * tl.load(square + places, exists, 0.0) + (1 - BETA2) * g * g
    w = kept * tl.load(weights + places, exists, 0.0) - rate * tl.where(is_adaptive, m / (tl.sqrt(v) + EPSILON), m)
    tl.store(mean + places, m, exists)
    tl.store(square + places, v, exists)
    if looks_ahead:
        behind = tl.load(slow + places, exists, 0.0)
        w = behind + 0.5 * (w - behind)
        tl.store(slow + places, w, exists)
    return w


@kernel
def _update(
    weights: tl.tensor,
    slow: tl.tensor,
    mean: tl.tensor,
    square: tl.tensor,
    gradient: tl.tensor,
    settings: tl.tensor,
    SIZE: tl.constexpr,
    DECAYS: tl.constexpr,
    LIMIT: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """LIMIT may be None."""
    places = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    kept = tl.load(settings + 3) if DECAYS else 1.0
    w = _stepped(weights, slow, mean, square, gradient, settings, places, places < SIZE, kept)
    if LIMIT is not None:
        w = tl.minimum(tl.maximum(w, -LIMIT), LIMIT)
    tl.store(weights + places, w, places < SIZE)


@kernel
def _update_layer_a(
    weights: tl.tensor,
    slow: tl.tensor,
    mean: tl.tensor,
    square: tl.tensor,
    gradient: tl.tensor,
    settings: tl.tensor,
    SIZE: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """SIZE is one stack's. The limit is on the sum of a stack's own weight and the shared one, so that goes first."""
    places = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    exists = places < SIZE
    shared = _stepped(weights, slow, mean, square, gradient, settings, STACKS * SIZE + places, exists, 1.0)
    tl.store(weights + STACKS * SIZE + places, shared, exists)
    for stack in range(STACKS):
        own = _stepped(weights, slow, mean, square, gradient, settings, stack * SIZE + places, exists, 1.0)
        own = tl.minimum(tl.maximum(own, -shared - HIDDEN_LIMIT), -shared + HIDDEN_LIMIT)
        tl.store(weights + stack * SIZE + places, own, exists)


def update(state: list[Parameters[Tensor]], gradient: Parameters[Tensor], settings: Tensor, rows_in_use: int) -> None:
    """`state` has the weights, the slow weights, the mean and the square. `settings` holds a StepSettings."""

    def step(arrays: list[Tensor], limit: float | None = None, decays: bool = False) -> None:
        size, block = arrays[0].numel(), WEIGHTS_FOR_A_PROGRAM
        _update[(triton.cdiv(size, block),)](*arrays, settings, size, decays, limit, block)

    limits = {"b_weights": model.HIDDEN_LIMIT, "out_weights": model.OUTPUT_LIMIT}
    for name, *arrays in zip(Parameters._fields, *state, gradient, strict=True):
        if name == "a_weights":
            size, block = arrays[0][0].numel(), LAYER_A_WEIGHTS_FOR_A_PROGRAM
            _update_layer_a[(triton.cdiv(size, block),)](*arrays, settings, size, block)
        elif name in ("rows", "psqt"):
            step([array[:rows_in_use] for array in arrays], decays=True)
            step([array[architecture.FEATURES :] for array in arrays])
        else:
            step(arrays, limits.get(name))
