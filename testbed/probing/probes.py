"""The probes, cross-validated. Each fold runs on one thread, so the number of jobs changes nothing.

Labels that are whole numbers are classes. Labels that are floats get the same probe as a regression.
"""

from collections.abc import Callable
from typing import Any, assert_never

import lightgbm
import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import r2_score

from testbed.base import seeds
from testbed.base.threads import one_blas_thread, stop_if_cancelled, stream_map
from testbed.probing import ridge
from testbed.probing.neural import Floats, NeuralProbe
from testbed.probing.own import OwnProbe
from testbed.probing.settings import Probe
from testbed.probing.splits import Indices

Features = NDArray[Any]
Labels = NDArray[Any]
AnyProbe = Probe | OwnProbe
Predictor = Callable[[Features], Labels]
Fit = Callable[[Features, Labels, int], Predictor]  # the third argument is a seed
Fitter = Callable[[int], Predictor]  # takes the fold to leave out

# LightGBM's only setting that is not its default (255): as accurate here, in a fraction of the time.
BINS = 63


def _is_regression(labels: Labels) -> bool:
    return labels.dtype.kind == "f"


def _targets(labels: Labels) -> Floats:
    """Returns a column for each class. A number, or the second of two classes, needs only one."""
    if _is_regression(labels) or labels.max() <= 1:
        return labels.astype(np.float32)[:, None]
    return np.eye(labels.max() + 1, dtype=np.float32)[labels]


def _answers(outputs: Features, labels: Labels) -> Labels:
    """Returns what a probe of such labels means by its outputs, which have the columns of `_targets`."""
    if _is_regression(labels):
        return outputs[:, 0]
    return np.asarray(outputs.argmax(axis=1) if outputs.shape[1] > 1 else outputs[:, 0] > 0.5, np.int64)


def _lightgbm_task(labels: Labels) -> dict[str, object]:
    if _is_regression(labels):
        return {"objective": "regression"}
    classes = int(labels.max()) + 1
    return {"objective": "binary"} if classes == 2 else {"objective": "multiclass", "num_class": classes}


def _fit_lightgbm(features: Features, labels: Labels, seed: int) -> Predictor:
    repeatable = {"seed": seed, "deterministic": True, "force_row_wise": True, "num_threads": 1, "verbose": -1}
    trees = lightgbm.train(
        _lightgbm_task(labels) | repeatable | {"max_bin": BINS},
        lightgbm.Dataset(features.astype(np.float32, copy=False), labels),
        callbacks=[lambda _: stop_if_cancelled()],
    )

    def predict(unseen: Features) -> Labels:
        outputs = np.asarray(trees.predict(unseen.astype(np.float32, copy=False), num_threads=1))
        return _answers(outputs.reshape(len(unseen), -1), labels)

    return predict


def _fit_mlp(features: Features, labels: Labels, seed: int) -> Predictor:
    features = features.astype(np.float32, copy=False)
    mean, spread = features.mean(axis=0), features.std(axis=0)
    scale = np.where(spread > 1e-12, 1 / np.maximum(spread, 1e-12), 0).astype(np.float32)
    if np.isin(features[:1000], (0, 1)).all():
        scale[:] = 1  # a rare bit would become a huge input
    targets = _targets(labels)
    net = NeuralProbe(features.shape[1], targets.shape[1], seed, is_regression=_is_regression(labels))
    net.train((features - mean) * scale, targets)
    return lambda unseen: _answers(net.outputs((unseen.astype(np.float32) - mean) * scale), labels)


def _fitter(probe: AnyProbe, features: Features, labels: Labels, folds: Indices, seed: int, jobs: int) -> Fitter:
    """Returns a function that trains this probe on all folds but one."""

    def afresh(fit: Fit) -> Fitter:
        return lambda fold: fit(features[folds != fold], labels[folds != fold], seeds.derive(seed, probe, fold) >> 33)

    match probe:
        case "ridge":
            return _ridge_fitter(features, labels, folds, jobs)
        case "lightgbm":
            return afresh(_in_standard_units(_fit_lightgbm))
        case "mlp":
            return afresh(_in_standard_units(_fit_mlp))
        case OwnProbe():
            return afresh(probe.fitted)
        case _:
            assert_never(probe)


def _in_standard_units(fit: Fit) -> Fit:
    """Returns the same fit, but a regression learns its number at mean 0 and sd 1, so that the unit does not matter."""

    def fit_standardised(features: Features, labels: Labels, seed: int) -> Predictor:
        if not _is_regression(labels):
            return fit(features, labels, seed)
        mean, spread = labels.mean(), labels.std()
        predict = fit(features, ((labels - mean) / spread).astype(np.float32), seed)
        return lambda unseen: predict(unseen).astype(np.float64) * spread + mean

    return fit_standardised


def _ridge_fitter(features: Features, labels: Labels, folds: Indices, jobs: int) -> Fitter:
    """Ridge needs only each fold's sums of products, so the features are read once for all folds."""
    numbers = np.unique(folds).tolist()
    is_regression = _is_regression(labels)
    classes = 1 if is_regression else int(labels.max()) + 1
    level = labels.mean()  # taken off, since the intercept makes up for it, and large sums of squares lose digits

    def moments(fold: int) -> ridge.Matrix:
        if is_regression:
            return ridge.moments_with_targets(features[folds == fold], labels[folds == fold, None] - level)
        return ridge.moments(features[folds == fold], labels[folds == fold], classes)

    fitter = ridge.RidgeFitter(dict(zip(numbers, stream_map(moments, numbers, jobs), strict=True)), classes)

    def fit_without(fold: int) -> Predictor:
        fitted = fitter.fit([number for number in numbers if number != fold])
        return (lambda unseen: fitted.outputs(unseen)[:, 0] + level) if is_regression else fitted.predict

    return fit_without


def fold_scores(
    probe: AnyProbe, features: Features, labels: Labels, folds: Indices, seed: int, jobs: int = 1
) -> list[float]:
    """Returns the accuracy or the r² in each fold, of a probe that was trained on the others."""
    with one_blas_thread():
        fit_without = _fitter(probe, features, labels, folds, seed, jobs)

        def score(fold: int) -> float:
            predicted = fit_without(fold)(features[folds == fold])
            right = labels[folds == fold]
            return float(r2_score(right, predicted) if _is_regression(labels) else np.mean(predicted == right))

        return list(stream_map(score, np.unique(folds).tolist(), jobs))
