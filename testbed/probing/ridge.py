"""The ridge classifier. It works from each fold's moments, so all folds and alphas cost one pass."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from testbed.probing.splits import Indices

ALPHAS = (0.01, 0.1, 0.5, 1, 5, 10, 50, 100, 500, 1000)
BLOCK = 8192

Matrix = NDArray[np.float64]


def moments(features: NDArray[Any], labels: Indices, classes: int) -> Matrix:
    """All sums of products of the columns [1, features, a target of +1 or -1 for each class]."""
    size = 1 + features.shape[1] + classes
    summed = np.zeros((size, size))
    for start in range(0, len(labels), BLOCK):
        targets = 2 * np.eye(classes)[labels[start : start + BLOCK]] - 1
        rows = np.hstack([np.ones((len(targets), 1)), features[start : start + BLOCK], targets])
        summed += rows.T @ rows
    return summed


def _solutions(summed: Matrix, classes: int, alphas: Sequence[float]) -> list[Matrix]:
    """Intercepts above weights. The penalty is on standardised features, so a net's units do not matter."""
    means = summed[0, 1:] / summed[0, 0]
    centred = summed[1:, 1:] - summed[0, 0] * np.outer(means, means)
    variances = centred.diagonal()[:-classes]
    varies = variances > 1e-12 * summed.diagonal()[1:-classes]
    scales = np.where(varies, np.sqrt(summed[0, 0] / np.where(varies, variances, 1)), 0)[:, None]
    spectrum, axes = np.linalg.eigh(centred[:-classes, :-classes] * scales * scales.T)
    aims = axes.T @ (centred[:-classes, -classes:] * scales)
    weights = [axes @ (aims / (spectrum[:, None] + alpha)) * scales for alpha in alphas]
    return [np.vstack([means[-classes:] - means[:-classes] @ each, each]) for each in weights]


@dataclass(frozen=True)
class Ridge:
    alpha: float
    weights: Matrix

    def predict(self, features: NDArray[Any]) -> Indices:
        return np.asarray((features @ self.weights[1:] + self.weights[0]).argmax(axis=1))


def fit_ridge(by_fold: Sequence[Matrix], classes: int, alphas: Sequence[float] = ALPHAS) -> Ridge:
    """From the moments of the training folds. Alpha has the least squared error when each is left out in turn."""
    total, errors = np.sum(by_fold, axis=0), np.zeros(len(alphas))
    for left_out in by_fold if len(alphas) > 1 else ():
        for index, weights in enumerate(_solutions(total - left_out, classes, alphas)):
            residual = np.vstack([weights, -np.eye(classes)])
            errors[index] += np.sum(residual * (left_out @ residual))
    alpha = alphas[int(errors.argmin())]
    return Ridge(alpha, _solutions(total, classes, [alpha])[0])
