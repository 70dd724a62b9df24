"""The probes, cross-validated. Each fold runs on one thread, so the number of jobs changes nothing.

Labels that are whole numbers are classes. Labels that are floats get the same probe as a regression.
"""

import warnings
from collections.abc import Callable
from typing import Any, assert_never

import lightgbm
import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import r2_score
from sklearn.neural_network import MLPClassifier, MLPRegressor

from testbed.base import seeds
from testbed.base.threads import one_blas_thread, stop_if_cancelled, stream_map
from testbed.probing import ridge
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

# The neural probe's stages: a learning rate, and its share of the epochs.
SCHEDULE = ((4e-3, 0.6), (1e-3, 0.25), (2e-4, 0.15))

# The schedule ends the training, not scikit-learn's own test.
warnings.filterwarnings("ignore", "Stochastic Optimizer: Maximum iterations", ConvergenceWarning)


def _is_regression(labels: Labels) -> bool:
    return labels.dtype.kind == "f"


def _lightgbm_task(labels: Labels) -> dict[str, object]:
    if _is_regression(labels):
        return {"objective": "regression"}
    classes = int(labels.max()) + 1
    return {"objective": "binary"} if classes == 2 else {"objective": "multiclass", "num_class": classes}


def _fit_lightgbm(features: Features, labels: Labels, seed: int) -> Predictor:
    repeatable = {"seed": seed, "deterministic": True, "force_col_wise": True, "num_threads": 1, "verbose": -1}
    trees = lightgbm.train(
        _lightgbm_task(labels) | repeatable | {"max_bin": BINS},
        lightgbm.Dataset(features.astype(np.float32, copy=False), labels),
        callbacks=[lambda _: stop_if_cancelled()],
    )

    def predict(unseen: Features) -> Labels:
        outputs = np.asarray(trees.predict(unseen.astype(np.float32, copy=False), num_threads=1))
        if _is_regression(labels):
            return outputs
        return np.asarray(outputs.argmax(axis=1) if outputs.ndim > 1 else outputs > 0.5, np.int64)

    return predict


class _CancellableShuffling(np.random.RandomState):
    """scikit-learn has no hook between epochs, but it shuffles before each."""

    def shuffle(self, x: Any) -> None:
        stop_if_cancelled()
        super().shuffle(x)


def _fit_mlp(features: Features, labels: Labels, seed: int) -> Predictor:
    """Large batches and a falling learning rate get as far as the default 200 epochs, in far fewer."""
    features = features.astype(np.float32, copy=False)
    mean, spread = features.mean(axis=0), features.std(axis=0)
    scale = np.where(spread > 1e-12, 1 / np.maximum(spread, 1e-12), 0).astype(np.float32)
    if np.isin(features[:1000], (0, 1)).all():
        scale[:] = 1  # a rare bit would become a huge input
    features = (features - mean) * scale
    epochs, batch = 30, int(np.clip(len(labels) // 25, 16, 512))
    net = (MLPRegressor if _is_regression(labels) else MLPClassifier)(
        hidden_layer_sizes=(100, 10),
        batch_size=batch,
        warm_start=True,
        n_iter_no_change=epochs,
        random_state=_CancellableShuffling(seed),
    )
    for rate, share in SCHEDULE:
        net.set_params(learning_rate_init=rate, max_iter=round(share * epochs)).fit(features, labels)
    return lambda unseen: np.asarray(net.predict((unseen.astype(np.float32) - mean) * scale))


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


def _in_standard_units(
    fit: Fit,
) -> Fit:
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


def fold_accuracies(
    probe: Probe, features: Features, labels: Indices, folds: Indices, seed: int, jobs: int = 1
) -> list[float]:
    """Returns the accuracy in each fold, of a classifier that was trained on the others."""
    return fold_scores(probe, features, labels.astype(np.int64, copy=False), folds, seed, jobs)
