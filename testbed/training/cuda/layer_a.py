"""From the first layer's sums through the pairwise product to layer A, and back.

A batch is sorted by stack, and `stack_starts` has the first sample of each and then the batch's size.
Several programs take turns at the tiles of one stack, so a sample is computed by its own stack only.
"""

import math

import torch
import triton
import triton.language as tl
from torch import Tensor

from testbed.nnue import architecture
from testbed.training.cuda.language import LAYER_A, PRODUCT_SCALE, STACKS, dot, kernel, unit_clip, where_unclipped
from testbed.training.model import Parameters

TILE = tl.constexpr(32)  # samples
WIDEST_BLOCK = 64  # inputs

# Each stack gets one program for so many samples of the batch. Backward, each leaves a partial sum to be added up.
SAMPLES_FOR_A_FORWARD_TURN = 128
SAMPLES_FOR_A_BACKWARD_TURN = 1024


@kernel
def _stack_weights(a_weights: tl.tensor, stack: tl.tensor, inputs: tl.tensor, COLUMNS: tl.constexpr) -> tl.tensor:
    """Returns a stack's weights for some inputs, with the shared ones added."""
    within = inputs[:, None] * LAYER_A + tl.arange(0, LAYER_A)[None, :]
    own = tl.load(a_weights + stack * COLUMNS * LAYER_A + within)
    return own + tl.load(a_weights + STACKS * COLUMNS * LAYER_A + within)


@kernel
def _forward(
    sums: tl.tensor,
    bias: tl.tensor,
    a_weights: tl.tensor,
    a_bias: tl.tensor,
    stack_starts: tl.tensor,
    y: tl.tensor,
    COLUMNS: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    HALF: tl.constexpr = COLUMNS // 2
    stack = tl.program_id(0)
    turn = tl.program_id(1)
    neurons = tl.arange(0, LAYER_A)[None, :]
    end = tl.load(stack_starts + stack + 1)
    for first in range(tl.load(stack_starts + stack) + turn * TILE, end, tl.num_programs(1) * TILE):
        samples = first + tl.arange(0, TILE)[:, None]
        total = tl.zeros((TILE, LAYER_A), tl.float32)
        for first_input in range(0, COLUMNS, BLOCK):
            columns = first_input % HALF + tl.arange(0, BLOCK)[None, :]
            places = (2 * samples + first_input // HALF) * COLUMNS + columns
            low = tl.load(sums + places, samples < end, 0.0) + tl.load(bias + columns)
            high = tl.load(sums + places + HALF, samples < end, 0.0) + tl.load(bias + columns + HALF)
            weights = _stack_weights(a_weights, stack, first_input + tl.arange(0, BLOCK), COLUMNS)
            total += dot(unit_clip(low) * unit_clip(high) * PRODUCT_SCALE, weights)
        total += tl.load(a_bias + stack * LAYER_A + neurons) + tl.load(a_bias + STACKS * LAYER_A + neurons)
        tl.store(y + samples * LAYER_A + neurons, total, samples < end)


@kernel
def _backward(
    sums: tl.tensor,
    bias: tl.tensor,
    a_weights: tl.tensor,
    stack_starts: tl.tensor,
    d_y: tl.tensor,
    d_weights_by_turn: tl.tensor,
    COLUMNS: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    HALF: tl.constexpr = COLUMNS // 2
    first_input = tl.program_id(0) * BLOCK
    stack = tl.program_id(1)
    turn = tl.program_id(2)
    inputs = first_input + tl.arange(0, BLOCK)
    columns = first_input % HALF + tl.arange(0, BLOCK)[None, :]
    neurons = tl.arange(0, LAYER_A)[None, :]
    transposed = tl.trans(_stack_weights(a_weights, stack, inputs, COLUMNS))
    d_weights = tl.zeros((BLOCK, LAYER_A), tl.float32)
    end = tl.load(stack_starts + stack + 1)
    for first in range(tl.load(stack_starts + stack) + turn * TILE, end, tl.num_programs(2) * TILE):
        samples = first + tl.arange(0, TILE)[:, None]
        places = (2 * samples + first_input // HALF) * COLUMNS + columns
        low = tl.load(sums + places, samples < end, 0.0) + tl.load(bias + columns)
        high = tl.load(sums + places + HALF, samples < end, 0.0) + tl.load(bias + columns + HALF)
        d_neurons = tl.load(d_y + samples * LAYER_A + neurons, samples < end, 0.0)
        d_weights += dot(tl.trans(unit_clip(low) * unit_clip(high) * PRODUCT_SCALE), d_neurons)
        d_product = dot(d_neurons, transposed) * PRODUCT_SCALE
        tl.store(sums + places, where_unclipped(low, d_product * unit_clip(high)), samples < end)
        tl.store(sums + places + HALF, where_unclipped(high, d_product * unit_clip(low)), samples < end)
    tl.store(d_weights_by_turn + ((turn * STACKS + stack) * COLUMNS + inputs[:, None]) * LAYER_A + neurons, d_weights)


def forward(p: Parameters[Tensor], sums: Tensor, stack_starts: Tensor) -> Tensor:
    """Returns layer A's 16 values for each sample, before their activation."""
    samples, columns = len(sums) // 2, len(p.bias)
    y = sums.new_empty(samples, architecture.LAYER_A)
    block, turns = math.gcd(columns // 2, WIDEST_BLOCK), triton.cdiv(samples, SAMPLES_FOR_A_FORWARD_TURN)
    _forward[architecture.STACKS, turns](
        sums, p.bias, p.a_weights, p.a_bias, stack_starts, y, columns, block, num_stages=2
    )
    return y


def backward(p: Parameters[Tensor], g: Parameters[Tensor], sums: Tensor, stack_starts: Tensor, d_y: Tensor) -> None:
    """Writes the gradient of layer A's weights into `g`, and replaces `sums` with its own gradient."""
    columns, stacks = len(p.bias), architecture.STACKS
    block, turns = math.gcd(columns // 2, WIDEST_BLOCK), triton.cdiv(len(d_y), SAMPLES_FOR_A_BACKWARD_TURN)
    by_turn = sums.new_empty(turns, *g.a_weights[:stacks].shape)
    grid = columns // block, stacks, turns
    _backward[grid](sums, p.bias, p.a_weights, stack_starts, d_y, by_turn, columns, block, num_stages=2)
    torch.sum(by_turn, 0, out=g.a_weights[:stacks])
    torch.sum(g.a_weights[:stacks], 0, out=g.a_weights[stacks])
