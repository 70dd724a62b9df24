import numpy as np
import pytest
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from testbed import api
from testbed.board.positions import buckets
from testbed.concepts.catalogue import built_in
from testbed.nnue.netfile import read_net
from testbed.probing import neural, ridge
from testbed.probing.autoencoder import Autoencoder, run_autoencoder
from testbed.probing.datasets import ProbeDataset
from testbed.probing.piece_values import material_differences, piece_values
from testbed.probing.probes import fold_scores
from testbed.probing.settings import AutoencoderSettings, ProbeSettings
from testbed.probing.taps import float_layers
from testbed.training import model
from tests.helpers import refusal, run, slow


@pytest.mark.parametrize("probe", ["ridge", "lightgbm", "mlp"])
def test_a_planted_signal_is_found_and_shuffled_labels_give_chance(probe):
    chance = np.random.default_rng(1)
    features, folds = chance.normal(size=(2000, 6)).astype(np.float32), np.arange(2000) % 3
    linear, crossed = (features[:, 0] + features[:, 1] > 0), (features[:, 0] * features[:, 1] > 0)

    def accuracy(labels):
        return np.mean(fold_scores(probe, features, labels.astype(int), folds, 1))

    assert accuracy(linear) > 0.95
    assert (accuracy(crossed) > 0.9) == (probe != "ridge")
    assert accuracy(chance.permutation(linear)) == pytest.approx(0.5, abs=0.04)


@pytest.mark.filterwarnings("ignore:Stochastic Optimizer")
@pytest.mark.parametrize("question", ["two classes", "three classes", "a number"])
def test_the_neural_probe_learns_what_scikit_learns_does(question):
    features = np.random.default_rng(5).normal(size=(310, 7)).astype(np.float32)
    product, likeliest = features[:, 0] * features[:, 1], features[:, :3].argmax(axis=1)
    labels, targets = {
        "two classes": (product > 0, product[:, None] > 0),
        "three classes": (likeliest, np.eye(3)[likeliest]),
        "a number": (product, product[:, None]),
    }[question]
    is_regression = question == "a number"
    ours = neural.NeuralProbe(7, targets.shape[1], 9, is_regression=is_regression)
    ours.train(features, targets.astype(np.float32))

    theirs = (MLPRegressor if is_regression else MLPClassifier)(
        hidden_layer_sizes=(100, 10), batch_size=16, n_iter_no_change=30, random_state=np.random.RandomState(9)
    )
    for rate, epochs in ((4e-3, 18), (1e-3, 8), (2e-4, 4)):
        theirs.set_params(learning_rate_init=rate, max_iter=epochs, warm_start=True).fit(features, labels)
    expected = theirs.predict(features) if is_regression else theirs.predict_proba(features)[:, -1]
    np.testing.assert_allclose(ours.outputs(features)[:, -1], expected, atol=1e-4)


@pytest.mark.parametrize("classes", [2, 3])
def test_ridge_and_its_alpha_search_equal_scikit_learns(classes):
    chance = np.random.default_rng(classes)
    features = chance.normal(5, [1, 10, 0.1, 0] * 10, (200, 40))
    labels, folds = (
        (features[:, :classes] / [1, 10, 0.1][:classes] - [5, 0.5, 50][:classes]).argmax(axis=1),
        np.arange(200) % 4,
    )
    ours = ridge.RidgeFitter(
        {n: ridge.moments(features[folds == n], labels[folds == n], classes) for n in range(4)}, classes
    ).fit(range(4))
    search = GridSearchCV(
        make_pipeline(StandardScaler(), Ridge()),
        {"ridge__alpha": ridge.ALPHAS},
        scoring="neg_mean_squared_error",
        cv=PredefinedSplit(folds),
    ).fit(features, 2 * np.eye(classes)[labels] - 1)
    assert ours.alpha == search.best_params_["ridge__alpha"] not in (ridge.ALPHAS[0], ridge.ALPHAS[-1])
    np.testing.assert_allclose(features @ ours.weights[1:] + ours.weights[0], search.predict(features), atol=1e-6)
    theirs = make_pipeline(StandardScaler(), RidgeClassifier(ours.alpha)).fit(features, labels)
    assert np.array_equal(ours.predict(features), theirs.predict(features))


@slow
def test_one_seed_gives_the_same_numbers_in_fresh_processes_with_one_worker_or_two(narrow, positions):
    command = ["probe", narrow, "--concepts", "five_dark_pawns", "--sample", 12_000, "--baselines", "none"]
    first, second = (run(*command, "--jobs", jobs)["rows"] for jobs in (1, 2))
    assert first == second and [row["probe"] for row in first] == ["ridge", "lightgbm", "mlp"]
    assert (
        api.probe(narrow, "five_dark_pawns", positions, seed=2, probes=["ridge"], baselines=[])[0]["accuracy"]
        != first[0]["accuracy"]
    )


@pytest.mark.parametrize("balance", ["classes", "buckets"])
def test_folds_share_no_game_and_classes_are_equal(positions, balance):
    dataset = ProbeDataset(built_in()["bishop_pair"], positions, ProbeSettings(balance=balance))
    assert len({*zip(dataset.positions["game"].tolist(), dataset.folds.tolist(), strict=True)}) == len(
        set(dataset.positions["game"].tolist())
    )
    groups = dataset.folds * 8 + (buckets(dataset.positions) if balance == "buckets" else 0)
    assert np.array_equal(2 * np.bincount(groups, dataset.labels), np.bincount(groups))


def test_the_neural_probe_can_be_stopped_before_each_of_its_epochs(monkeypatch):
    chances = []
    monkeypatch.setattr(neural, "stop_if_cancelled", lambda: chances.append(1))
    features = np.random.default_rng(0).normal(size=(60, 3))
    fold_scores("mlp", features, (features[:, 0] > 0).astype(int), np.arange(60) % 2, 1)
    assert len(chances) == 2 * 30


def test_the_baselines_show_what_needs_no_net(official, positions):
    (row,) = api.probe(official, api.define("late", "pieces <= 20"), positions, probes=["ridge"], most_per_class=1500)
    assert row["baselines"]["piece_count"] == 1 and row["baselines"]["board"] > 0.85 and row["accuracy"] > 0.85
    assert row["baselines"]["shuffled"] == pytest.approx(0.5, abs=0.04)


def test_nonlinear_probes_can_get_fewer_rows_than_ridge(narrow, positions):
    asked = {"probes": ["ridge", "lightgbm"], "baselines": []}
    ridge, trees = api.probe(
        narrow, "knight_pair", positions, most_per_class=900, most_per_class_nonlinear=200, **asked
    )
    assert 1780 < ridge["positions"] <= 1800 and 380 < trees["positions"] <= 400
    assert ridge == api.probe(narrow, "knight_pair", positions, most_per_class=900, probes=["ridge"], baselines=[])[0]


def test_too_few_positives_get_a_message_not_a_number(narrow, positions):
    (row,) = api.probe(narrow, api.define("rare", "queens >= 4"), positions, probes=["ridge"])
    assert row["accuracy"] is None and "too few" in row["message"]
    assert "too few to probe" in refusal("probe", narrow, "--define", "rare=queens>=4", "--sample", 12_000)


def test_the_untrained_net_varies_in_floats_but_not_quantised(positions):
    floats = api.activations(api.untrained_net(1024), positions[:500], "transformer")
    quantised = api.activations(model.quantise(model.initial(1024, 1), 1024), positions[:500], "transformer")
    assert np.mean(floats.std(axis=0) > 0) > 0.9 and np.mean(quantised == 0) > 0.99
    assert api.activations(api.untrained_net(32), positions[:500]).std(axis=0).min() > 0


@pytest.mark.parametrize(("tap", "size"), [("transformer", 1024), ("layer_a", 128), ("layer_b", 256), ("output", 16)])
def test_every_tap_agrees_between_floats_and_integers(official, positions, tap, size):
    net = read_net(official)
    integers = api.activations(net, positions[::40], tap)
    floats = float_layers(model.merged(model.from_net(net), 1024))(positions[::40], tap)
    assert integers.shape == (300, size) and np.abs(integers - floats).mean() < 0.1 * integers.std()


def test_planted_piece_values_are_recovered_with_second_pieces_apart(positions):
    planted = np.array([1, 3.1, 2.9, 3.2, 3.8, 5, 4.6, 9.5])
    values = 200 * material_differences(positions) @ planted + np.random.default_rng(1).normal(15, 30, len(positions))
    found = piece_values(positions, values)
    assert [term.value for term in found] == pytest.approx(planted, abs=0.05) and 0 < found[1].error < 0.05
    pair = api.from_fens(["2b1k3/8/8/8/8/8/8/2B1KB2 b - - 0 1"])
    assert material_differences(pair).tolist() == [[0, 0, 0, 0, -1, 0, 0, 0]]
    assert piece_values(pair, np.array([5]))[1].value is None


@slow
@pytest.mark.parametrize("hurried", [pytest.param(False, marks=slow), True])
def test_the_autoencoder_has_the_papers_layers_learns_and_resumes(positions, tmp_path, monkeypatch, hurried):
    settings = AutoencoderSettings(epochs=2, most_per_class=100, sample=12_000, hurried=hurried)
    shapes = [tuple(each.shape) for each in Autoencoder(settings, positions).whole.parameters() if each.ndim == 2]
    assert shapes == [(768, 1024), (64, 1024), (32, 64), (64, 32), (1024, 64), (768, 1024)]
    save = Autoencoder.save
    monkeypatch.setattr(Autoencoder, "save", lambda model, path, epochs: len(epochs) == 1 and save(model, path, epochs))
    whole = run_autoencoder(positions, settings, tmp_path / "first epoch.npz", 1)
    assert run_autoencoder(positions, settings, tmp_path / "first epoch.npz", 2) == whole
    assert whole.epochs[1].loss < whole.epochs[0].loss < 0.2 and len(whole.epochs[0].probes) == 8


def test_a_sample_limits_the_positions_that_are_probed(narrow, positions):
    (row,) = api.probe(narrow, "white_has_queen", positions, probes=["ridge"], baselines=[], sample=500)
    assert 100 < row["positions"] <= 500
