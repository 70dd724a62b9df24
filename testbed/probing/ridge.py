"""Ridge, for classes and numbers. It works from each fold's moments, so all folds and alphas cost one pass."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from testbed.probing.splits import Indices

ALPHAS = (0.01, 0.1, 0.5, 1, 5, 10, 50, 100, 500, 1000)
BLOCK = 8192

Matrix = NDArray[np.float64]


def moments(features: NDArray[Any], labels: Indices, classes: int) -> Matrix:
    """Returns all sums of products of the columns [1, features, a target of +1 or -1 for each class]."""
    return moments_with_targets(features, 2 * np.eye(classes)[labels] - 1)


def moments_with_targets(features: NDArray[Any], targets: Matrix) -> Matrix:
    """Returns all sums of products of the columns [1, features, targets]."""
    size = 1 + features.shape[1] + targets.shape[1]
    summed = np.zeros((size, size))
    for start in range(0, len(targets), BLOCK):
        block = targets[start : start + BLOCK]
        rows = np.hstack([np.ones((len(block), 1)), features[start : start + BLOCK], block])
        summed += rows.T @ rows
    return summed


def _solutions(summed: Matrix, classes: int) -> list[Matrix]:
    """Returns the ridge solution for each of ALPHAS, with the intercepts in the first row and the weights below.

    The penalty is on standardised features, so a net's units do not matter.
    """
    means = summed[0, 1:] / summed[0, 0]
    centred = summed[1:, 1:] - summed[0, 0] * np.outer(means, means)
    variances = centred.diagonal()[:-classes]
    varies = variances > 1e-12 * summed.diagonal()[1:-classes]
    scales = np.where(varies, np.sqrt(summed[0, 0] / np.where(varies, variances, 1)), 0)[:, None]
    eigenvalues, eigenvectors = np.linalg.eigh(centred[:-classes, :-classes] * scales * scales.T)
    projected_targets = eigenvectors.T @ (centred[:-classes, -classes:] * scales)
    weights = [eigenvectors @ (projected_targets / (eigenvalues[:, None] + alpha)) * scales for alpha in ALPHAS]
    return [np.vstack([means[-classes:] - means[:-classes] @ each, each]) for each in weights]


@dataclass(frozen=True)
class Ridge:
    alpha: float
    weights: Matrix

    def outputs(self, features: NDArray[Any]) -> Matrix:
        """Returns a column for each class or target."""
        return np.asarray(features @ self.weights[1:] + self.weights[0])

    def predict(self, features: NDArray[Any]) -> Indices:
        return np.asarray(self.outputs(features).argmax(axis=1))


class RidgeFitter:
    """Fits on any of the folds, from their moments. A regression of one number counts as one class."""

    def __init__(self, by_fold: Mapping[int, Matrix], classes: int) -> None:
        self._by_fold, self._classes = by_fold, classes
        # Two outer folds that leave each other out need the same solutions.
        self._solve = functools.cache(lambda folds: _solutions(np.sum([by_fold[n] for n in folds], axis=0), classes))

    def fit(self, folds: Sequence[int]) -> Ridge:
        """Returns the fit on these folds, with the alpha that has the least squared error when each is left
        out in turn.
        """
        errors = np.zeros(len(ALPHAS))
        for left_out in folds if len(folds) > 1 else ():
            for index, weights in enumerate(self._solve(tuple(n for n in folds if n != left_out))):
                residual = np.vstack([weights, -np.eye(self._classes)])
                errors[index] += np.sum(residual * (self._by_fold[left_out] @ residual))
        best = int(errors.argmin())
        return Ridge(ALPHAS[best], self._solve(tuple(folds))[best])
