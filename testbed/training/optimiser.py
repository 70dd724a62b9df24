"""Ranger, which is RAdam with Lookahead: its state, and what all backends must agree on."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from testbed.training import model
from testbed.training.batch import Batch
from testbed.training.model import Floats

BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-7
LOOKAHEAD_STEPS = 6


@dataclass
class State:
    """Flat arrays of one size. A checkpoint holds just these, so any device can resume it."""

    weights: Floats
    slow: Floats
    mean: Floats
    square: Floats
    average: Floats | None = None  # of the weights, once the recipe starts averaging them

    @classmethod
    def at_start(cls, width: int, seed: int, lively: bool = False) -> "State":
        return cls.with_weights(model.initial(width, seed, lively), width)

    @classmethod
    def with_weights(cls, weights: Floats, width: int) -> "State":
        state = cls(weights, model.zeros(width), model.zeros(width), model.zeros(width))
        state.slow[:] = weights
        return state


class Backend(Protocol):
    def step(self, batch: Batch, number: int, learning_rate: float, king_decay: float) -> None:
        """Learns from the batch, with clipped weights. Steps count from 1. A GPU may still be at work on return."""

    def take_losses(self) -> list[float]:
        """Returns the losses of the steps since the last call. It waits for them."""

    def add_to_average(self, count: int) -> None:
        """Takes the weights into the state's average, which then has `count` members."""

    def evaluate(self, batch: Batch) -> tuple[float, NDArray[np.float32]]:
        """Returns the loss and the model's outputs."""

    def gradient(self, batch: Batch) -> Floats: ...

    def state(self) -> State: ...


class StepSettings(NamedTuple):
    """What changes from step to step. A GPU reads it from memory, so one recorded graph serves every step."""

    rate: float
    is_adaptive: bool  # there have been enough steps to trust the variance
    looks_ahead: bool
    kept: float  # of a king-specific weight, by the decay

    @classmethod
    def of(cls, number: int, learning_rate: float, king_decay: float) -> Self:
        longest = 2 / (1 - BETA2) - 1
        length = longest - 2 * number * BETA2**number / (1 - BETA2**number)
        rate, is_adaptive = learning_rate / (1 - BETA1**number), length > 5
        if is_adaptive:
            rectifier = (length - 4) * (length - 2) * longest / ((longest - 4) * (longest - 2) * length)
            rate *= math.sqrt(rectifier * (1 - BETA2**number))
        return cls(rate, is_adaptive, number % LOOKAHEAD_STEPS == 0, 1 - learning_rate * king_decay)
