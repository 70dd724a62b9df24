"""Restricts a net without training: LEACE on the transformer's output, folded into the first dense layer."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from testbed.base import progress
from testbed.base.threads import stream_map
from testbed.board.positions import Positions
from testbed.nnue.architecture import ACTIVATION_SCALE, WEIGHT_SCALE, Net
from testbed.nnue.inference import Evaluator
from testbed.probing.splits import Indices

Matrix = NDArray[np.float64]

BLOCK = 4096
MOST_STEPS = 512  # of one unit each, in one neuron's weights

# The usual 0.01 would leave a rare or faint concept where it is.
SINGULAR_VALUE_TOLERANCE = 1e-7


@dataclass(frozen=True)
class Moments:
    """The mean and covariances of the transformer's output, in the engine's integer units."""

    mean: Matrix
    covariance: Matrix
    label_covariance: Matrix  # with an indicator of each class but the first
    rows: int

    def disturbance(self, change: Matrix) -> float:
        """Returns the root mean square by which this change of weights moves a neuron, where 1.0 is its range."""
        variances = np.sum(change @ self.covariance * change, axis=1)
        return float(np.sqrt(np.mean(variances))) / (ACTIVATION_SCALE * WEIGHT_SCALE)


def measure(net: Net, positions: Positions, labels: Indices, jobs: int) -> Moments:
    evaluator = Evaluator(net)
    classes = int(labels.max()) + 1

    def products(start: int) -> Matrix:
        x = evaluator.trace(positions[start : start + BLOCK]).transformer
        rows = np.hstack([x, np.eye(classes)[labels[start : start + BLOCK], 1:], np.ones((len(x), 1))])
        return np.asarray(rows.T @ rows)  # whole numbers, so exact in any order

    summed = np.zeros((net.width + classes,) * 2)
    with progress.task("Measuring activations", len(labels), "positions", brief=True) as task:
        for block in stream_map(products, range(0, len(labels), BLOCK), jobs):
            summed += block
            task.advance(int(block[-1, -1]))
    means = summed[-1] / len(labels)
    centred = summed / len(labels) - np.outer(means, means)
    width = net.width
    return Moments(means[:width], centred[:width, :width], centred[:width, width:-1], len(labels))


def leace(moments: Moments) -> Matrix:
    """Returns the matrix that LEACE takes from the identity, so that nothing covaries with the labels any more.

    A test holds it to its authors' package, concept-erasure, whose last bits depend on the processor.
    """
    # A unit that is nearly always zero must not be leaned on: rounding noise of 1/12 stands for that doubt.
    variances, axes = np.linalg.eigh(moments.covariance + np.eye(len(moments.mean)) / 12)
    whiten, unwhiten = axes.T / np.sqrt(variances)[:, None], axes * np.sqrt(variances)
    directions, sizes, _ = np.linalg.svd(whiten @ moments.label_covariance, full_matrices=False)
    erased = directions[:, sizes > SINGULAR_VALUE_TOLERANCE]
    return np.asarray((unwhiten @ erased) @ (erased.T @ whiten))


def _rounded(weights: Matrix, gaps: Matrix, variances: Matrix) -> Matrix:
    """Returns the weights rounded to int8, then moved in steps of one to bring their products with `gaps`
    nearest to zero.

    Plain rounding brings most of an erased concept back, because a probe can amplify the least gap.
    """
    rounded = np.rint(weights).clip(-127, 127)
    steps = np.repeat([1.0, -1.0], len(gaps))
    columns = np.tile(np.arange(len(gaps)), 2)
    effects = steps[:, None] * gaps[columns]
    for row, ideal in zip(rounded, weights, strict=True):
        for _ in range(MOST_STEPS):
            residual = row @ gaps
            gains = residual @ residual - np.sum((residual + effects) ** 2, axis=1)
            gains[np.abs(row[columns] + steps) > 127] = 0
            if gains.max() <= 1e-9 * (residual @ residual):
                break
            # Of the steps that gain much, the one that moves the neuron least.
            costs = variances[columns] * (1 + 2 * steps * (row - ideal)[columns])
            best = int(np.where(gains >= gains.max() / 2, costs, np.inf).argmin())
            row[columns[best]] += steps[best]
    return rounded


@dataclass(frozen=True)
class Erasure:
    net: Net
    change: Matrix  # of the first dense layer's weights, before rounding
    disturbance: float  # after rounding

    @property
    def rank(self) -> int:
        return int(np.linalg.matrix_rank(self.change, rtol=1e-6))


def layer_weights(net: Net) -> Matrix:
    return net.a_weights.reshape(-1, net.width).astype(np.float64)


def as_written(net: Net, moments: Moments, change: Matrix, rounded: Matrix) -> Erasure:
    """Returns the erasure whose net has these rounded weights, and biases that keep every neuron's mean
    where it was.
    """
    rounded_change = rounded - layer_weights(net)
    bias = net.a_bias - np.rint(rounded_change @ moments.mean).astype(np.int32).reshape(net.a_bias.shape)
    weights = rounded.astype(np.int8).reshape(net.a_weights.shape)
    description = b"Restricted by erasure with the NNUE concept testbed"
    erased = replace(net, a_weights=weights, a_bias=bias, description=description)
    return Erasure(erased, change, moments.disturbance(rounded_change))


def erase(net: Net, moments: Moments) -> Erasure:
    change = -layer_weights(net) @ leace(moments)
    sizes = np.linalg.norm(moments.label_covariance, axis=0)
    gaps = moments.label_covariance / np.where(sizes > 0, sizes, 1)
    return as_written(net, moments, change, _rounded(layer_weights(net) + change, gaps, moments.covariance.diagonal()))
