"""The neural probe: a small net of rectified units, trained with Adam.

It learns what scikit-learn's MLPClassifier and MLPRegressor learn from the same seed, and a test holds it to that.
They take over twice as long, which a study of many concepts counts in hours.
"""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax

from testbed.base.threads import stop_if_cancelled

Floats = NDArray[np.float32]

HIDDEN_LAYERS = (100, 10)
WEIGHT_PENALTY = 1e-4
BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-8


class Stage(NamedTuple):
    learning_rate: float
    epochs: int


# Large batches and a falling learning rate get as far as the usual 200 epochs, in far fewer.
SCHEDULE = (Stage(4e-3, 18), Stage(1e-3, 8), Stage(2e-4, 4))


def batch_size(rows: int) -> int:
    return min(max(rows // 25, 16), 512)


class _Layer(NamedTuple):
    weights: Floats  # a row for each input
    bias: Floats


def _layers_in(flat: Floats, sizes: Sequence[int]) -> list[_Layer]:
    """Returns views of one array, so that Adam steps all layers at once."""
    layers = []
    start = 0
    for inputs, outputs in pairwise(sizes):
        end = start + (inputs + 1) * outputs
        rows = flat[start:end].reshape(inputs + 1, outputs)
        layers.append(_Layer(rows[:-1], rows[-1]))
        start = end
    return layers


class NeuralProbe:
    """A classifier gives the chance of each class, or of the second if there are two. A regression gives its number."""

    def __init__(self, inputs: int, outputs: int, seed: int, *, is_regression: bool) -> None:
        self._is_regression = is_regression
        self._random = np.random.RandomState(seed)
        sizes = (inputs, *HIDDEN_LAYERS, outputs)
        self._parameters = np.zeros(sum((first + 1) * second for first, second in pairwise(sizes)), np.float32)
        self._gradient = np.zeros_like(self._parameters)
        self._layers = _layers_in(self._parameters, sizes)
        self._layer_gradients = _layers_in(self._gradient, sizes)
        for layer in self._layers:
            bound = math.sqrt(6 / sum(layer.weights.shape))  # Glorot's
            layer.weights[:] = self._random.uniform(-bound, bound, layer.weights.shape)
            layer.bias[:] = self._random.uniform(-bound, bound, layer.bias.shape)

    def outputs(self, features: Floats) -> Floats:
        return self._activations(features)[-1]

    def train(self, features: Floats, targets: Floats) -> None:
        """`targets` has a column for each output."""
        for stage in SCHEDULE:
            self._train_stage(features, targets, stage)

    def _train_stage(self, features: Floats, targets: Floats, stage: Stage) -> None:
        mean, square = np.zeros_like(self._gradient), np.zeros_like(self._gradient)
        order, size = np.arange(len(targets)), batch_size(len(targets))
        step = 0
        for _ in range(stage.epochs):
            stop_if_cancelled()
            order = order[self._random.permutation(len(order))]
            for start in range(0, len(order), size):
                rows = order[start : start + size]
                self._find_gradient(features.take(rows, axis=0), targets.take(rows, axis=0))
                step += 1
                mean = BETA1 * mean + (1 - BETA1) * self._gradient
                square = BETA2 * square + (1 - BETA2) * self._gradient**2
                rate = stage.learning_rate * np.sqrt(1 - BETA2**step) / (1 - BETA1**step)
                self._parameters -= rate * mean / (np.sqrt(square) + EPSILON)

    def _activations(self, features: Floats) -> list[Floats]:
        """Returns the features, and then what each layer makes of them."""
        activations = [features]
        for layer in self._layers:
            sums = activations[-1] @ layer.weights
            sums += layer.bias
            is_hidden = len(activations) <= len(HIDDEN_LAYERS)
            activations.append(np.maximum(sums, 0, out=sums) if is_hidden else self._as_outputs(sums))
        return activations

    def _as_outputs(self, sums: Floats) -> Floats:
        if self._is_regression:
            return sums
        chances: Floats = expit(sums) if sums.shape[1] == 1 else softmax(sums, axis=1)
        return chances

    def _find_gradient(self, features: Floats, targets: Floats) -> None:
        activations = self._activations(features)
        errors = activations[-1] - targets  # the slope of the log loss and of the squared error alike
        for number in reversed(range(len(self._layers))):
            layer, gradient, inputs = self._layers[number], self._layer_gradients[number], activations[number]
            gradient.weights[:] = inputs.T @ errors + WEIGHT_PENALTY * layer.weights
            gradient.bias[:] = errors.sum(axis=0)
            if number:
                errors = errors @ layer.weights.T
                errors *= inputs > 0
        self._gradient /= len(targets)
