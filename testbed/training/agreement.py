"""Holds one backend against another on one batch: their outputs, their gradients and an optimiser's step."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, replace

import numpy as np

from testbed.base import seeds
from testbed.nnue.architecture import FEATURES, FEATURES_PER_KING
from testbed.training import model
from testbed.training.batch import Batch
from testbed.training.model import Floats
from testbed.training.optimiser import LOOKAHEAD_STEPS, Backend, State

# Rounding alone moves outputs by about 1e-6. It can also put a value on the other side of an activation's limit,
# which switches a part of one sample's gradient on or off, so gradients and steps need more room.
OUTPUT_TOLERANCE = 1e-4
GRADIENT_TOLERANCE = 2e-2


@dataclass(frozen=True)
class Disagreement:
    """Each figure is |ours - reference| / |reference|, and the largest over the net's arrays."""

    outputs: float
    gradient: float
    step: float

    @property
    def is_rounding(self) -> bool:
        return self.outputs < OUTPUT_TOLERANCE and self.gradient < GRADIENT_TOLERANCE and self.step < GRADIENT_TOLERANCE

    def __str__(self) -> str:
        return f"outputs differ by {self.outputs:.0e}, gradients by {self.gradient:.0e} and a step by {self.step:.0e}"


def trial_state(width: int, king_sets: int) -> State:
    """Returns a state like the middle of a training: the shared parts are in play, and some weights are at
    their limits.

    It is the same for every run, so a resumed run comes to the same verdict as the first.
    """
    state, random = State.at_start(width, 0, lively=True), seeds.stream(0, "trial state")
    p = model.unpack(state.weights, width)
    is_used = p.bias != 0
    p.psqt[:] += random.normal(0, 0.02, p.psqt.shape)
    p.a_weights[:, is_used] += random.normal(0, width**-0.5, p.a_weights[:, is_used].shape)
    for dense in (p.a_bias, p.b_bias, p.out_weights, p.out_bias):
        dense += random.normal(0, 0.1, dense.shape)
    p.a_weights[0, 0], p.b_weights[0, 0], p.out_weights[0, :4] = 9, -9, 9
    # A backend may step the rows that no batch uses, or skip them. Zeros stay the same either way.
    for table in (p.rows, p.psqt):
        table[king_sets * FEATURES_PER_KING : FEATURES] = 0
    model.clip(p)
    state.slow[:] = 1.001 * state.weights
    state.square[:] = 1e-10
    return state


def _relative(ours: Floats, reference: Floats) -> float:
    return float(np.linalg.norm(ours - reference) / (np.linalg.norm(reference) + 1e-30))


def _worst(ours: Floats, reference: Floats, width: int) -> float:
    pairs = zip(model.unpack(ours, width), model.unpack(reference, width), strict=True)
    return float(np.max([_relative(*pair) for pair in pairs]))  # unlike max(), this passes NaN on


def disagreement(
    ours: Callable[[State], Backend], reference: Callable[[State], Backend], width: int, batch: Batch, king_sets: int
) -> Disagreement:
    """Takes two steps, of which the second uses Lookahead and is the first to be replayed from a CUDA graph."""
    start = trial_state(width, king_sets)

    def trial(make: Callable[[State], Backend]) -> tuple[Floats, Floats, Floats]:
        backend = make(deepcopy(start))
        outputs, gradient = backend.evaluate(batch)[1], backend.gradient(batch)
        backend.step(batch, 100 * LOOKAHEAD_STEPS - 1, learning_rate=1e-4, king_decay=10)
        # Other targets and another rate, so that a graph which replays stale input is found out.
        backend.step(replace(batch, targets=batch.targets**2), 100 * LOOKAHEAD_STEPS, learning_rate=2e-4, king_decay=10)
        return outputs, gradient, backend.state().slow - start.slow

    outputs, gradient, step = trial(ours)
    right_outputs, right_gradient, right_step = trial(reference)
    return Disagreement(
        _relative(outputs, right_outputs), _worst(gradient, right_gradient, width), _worst(step, right_step, width)
    )
