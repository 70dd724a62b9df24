"""What users bring to a probe from Python: their own labels, and their own estimator."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from testbed.base.errors import UserError, quoted

LARGEST_LABEL = 1e100  # its square must be summed


@dataclass(frozen=True, eq=False)
class OwnLabels:
    """One label for each position: bools for a classifier, or floats for a regression."""

    name: str
    values: NDArray[Any]

    @classmethod
    def checked(cls, name: str, given: object, positions: int) -> Self:
        """Whole numbers count as truths if all of them are 0 or 1."""
        need = f"{quoted(name)} must have one bool or one number for each of {positions:,} positions"
        try:
            values = np.asarray(given)
        except ValueError:
            raise UserError(f"{need}, but its entries differ in length") from None
        if values.shape != (positions,) or values.dtype.kind not in "biuf":
            raise UserError(f"{need}, but has {values.dtype} of shape {values.shape}")
        is_masked = np.ma.getmaskarray(given if np.ma.isMaskedArray(given) else values)
        is_missing = is_masked | ~(np.abs(values.astype(np.float64)) < LARGEST_LABEL)
        if is_missing.any():
            raise UserError(f"{need}, but the one at index {is_missing.argmax()} is missing or too large")
        is_truth = values.dtype.kind != "f" and bool(np.isin(values, (0, 1)).all())
        return cls(name, values.astype(np.bool_ if is_truth else np.float64))


@dataclass(frozen=True, eq=False)
class OwnProbe:
    """An estimator with scikit-learn's `fit` and `predict`. Each fold trains a copy, so it stays as it was."""

    estimator: Any

    def __post_init__(self) -> None:
        if isinstance(self.estimator, type):
            raise UserError(f"a probe must be an estimator, not its class; write {self.estimator.__name__}()")
        if not (hasattr(self.estimator, "fit") and hasattr(self.estimator, "predict")):
            raise UserError(f"a probe must be a name or have fit and predict, but is {quoted(repr(self.estimator))}")

    def __str__(self) -> str:
        """Names the estimator with its parameters, which tell two of one class apart."""
        if not hasattr(self.estimator, "get_params"):
            return type(self.estimator).__name__  # its repr may be an address, which would change the seeds
        return " ".join(repr(self.estimator).split())

    def fitted(self, features: NDArray[Any], labels: NDArray[Any], seed: int) -> Callable[[NDArray[Any]], NDArray[Any]]:
        from sklearn.base import ClassifierMixin, clone  # here, because the API must load without scikit-learn

        if isinstance(self.estimator, ClassifierMixin) and labels.dtype.kind == "f":
            raise UserError(f"the probe {self} is a classifier, and a number needs a regressor")
        estimator = clone(self.estimator, safe=False)
        parameters = estimator.get_params() if hasattr(estimator, "get_params") else {}
        for name, value in parameters.items():
            if name.endswith("random_state") and value is None:
                estimator.set_params(**{name: seed})
        try:
            estimator.fit(features.astype(np.float32, copy=False), labels)
        except (ValueError, TypeError) as error:
            raise UserError(f"the probe {self} cannot be fitted: {error}") from error

        def predict(unseen: NDArray[Any]) -> NDArray[Any]:
            """The predictions are checked, because those of a wrong kind would still get a score."""
            predicted = np.asarray(estimator.predict(unseen.astype(np.float32, copy=False))).ravel()
            if len(predicted) != len(unseen) or predicted.dtype.kind not in "biuf" or not np.isfinite(predicted).all():
                raise UserError(f"the probe {self} must predict one finite number for each position")
            if labels.dtype.kind != "f" and not np.isin(predicted, (0, 1)).all():
                raise UserError(f"the probe {self} predicts other values than 0 and 1; a concept needs a classifier")
            return predicted

        return predict
