"""Probing many nets and layers, numbers, and users' own labels and estimators."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression, RidgeClassifier
from sklearn.linear_model import Ridge as TheirRidge
from sklearn.model_selection import GridSearchCV, PredefinedSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import ExtraTreeClassifier
from typer.testing import CliRunner

from testbed import api
from testbed.api.display import Result
from testbed.base.errors import UserError
from testbed.board.games import with_games
from testbed.cli.main import app
from testbed.concepts.catalogue import OURS, built_in
from testbed.probing import ridge
from testbed.probing.datasets import ProbeDataset
from testbed.probing.probes import fold_scores
from testbed.probing.settings import ProbeSettings
from testbed.probing.taps import Tapped, movers_board, raw_board
from testbed.training.recipe import Recipe
from testbed.training.snapshots import SnapshotTaker
from testbed.training.trainer import identity_of
from tests.helpers import random_net, random_positions

QUICK = {"probes": ["ridge"], "baselines": [], "tap": "output", "jobs": 1}


@pytest.fixture(scope="module")
def net():
    return random_net(4, 1)


@pytest.fixture(scope="module")
def sample():
    return with_games(random_positions(games=60, seed=1)[1][::8])


def command(*arguments):
    """Runs `testbed` in this process, and returns what it prints."""
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


@pytest.fixture
def epd(sample):
    Path("sample.epd").write_text("\n".join(api.to_fens(sample)))
    return "sample.epd"


@pytest.mark.parametrize("probe", ["ridge", "lightgbm", "mlp"])
def test_a_planted_number_is_read_as_far_as_its_noise_allows_in_any_unit(probe):
    chance = np.random.default_rng(1)
    features, folds = chance.normal(size=(800, 2)).astype(np.float32), np.arange(800) % 2
    number = 1e9 + 3 * features[:, 0].astype(float) + chance.normal(size=800)
    assert 0.8 < np.mean(fold_scores(probe, features, number, folds, 1)) < 0.92  # the noise is a tenth of it


def test_ridges_r2_equals_scikit_learns():
    chance = np.random.default_rng(2)
    features, folds = chance.normal(5, [1, 10, 0.1] * 5, (90, 15)), np.arange(90) % 3
    number = 40 + features[:, 0] + chance.normal(size=90)
    pipeline, alphas = make_pipeline(StandardScaler(), TheirRidge()), {"ridge__alpha": ridge.ALPHAS}
    search = GridSearchCV(pipeline, alphas, scoring="neg_mean_squared_error", cv=PredefinedSplit(folds[folds > 0]))
    best = search.fit(features[folds > 0], number[folds > 0]).best_estimator_
    theirs = best.score(features[folds == 0], number[folds == 0])
    assert fold_scores("ridge", features, number, folds, 1)[0] == pytest.approx(theirs)


def test_a_target_has_r2_beside_baselines_that_know_who_is_to_move(net, sample):
    (row,) = api.probe("regular", "material_balance", sample, **QUICK | {"baselines": ["shuffled", "piece_count"]})
    assert row["accuracy"] is None and row["r2"] == np.mean(row["folds"]) > 0.9 and row["baselines"]["shuffled"] < 0.02
    mirrored = api.from_fens(["4k3/8/8/8/8/8/1P6/4K2R w - - 0 1", "4k2r/1p6/8/8/8/8/8/4K3 b - - 0 1"])
    assert np.array_equal(movers_board(mirrored), raw_board(mirrored[[0, 0]]))
    (row,) = api.probe(net, api.target("rare", "count(queens) * (queens > 4)"), sample, **QUICK)
    assert row["r2"] is None and "too few" in row["message"]


def test_sides_asks_whether_the_side_to_move_has_it(net, sample, epd):
    queen = built_in()["queen"]
    dataset = ProbeDataset(queen, sample, ProbeSettings(labels="sides"))
    assert queen(dataset.positions).all() and dataset.labels.mean() == 0.5
    assert np.array_equal(dataset.labels, queen.classes(dataset.positions) == OURS)
    assert np.array_equal(dataset.labels, api.define("ours", "us.queens")(dataset.positions))
    assert np.array_equal(dataset.without_net("board", sample), movers_board(sample))

    api.save_net(net, "net.npz")
    flags = ["--concepts", "queen,nine_on_light", "--probes", "ridge", "--baselines", "none", "--tap", "output"]
    sides, presence = (
        json.loads(command("probe", "net.npz", "--positions", epd, *flags, "--labels", labels, "--json"))["rows"]
        for labels in ("sides", "presence")
    )
    assert sides[0]["positions"] < presence[0]["positions"] and sides[1] == presence[1]  # no side owns the second
    assert [row["question"] for row in sides + presence] == ["sides", "presence", "presence", "presence"]
    shown = command("probe", "net.npz", "--positions", epd, *flags, "--labels", "sides")
    assert "queen: which side" in shown and "nine_on_light: which side" not in shown


def white_queen(positions):
    return positions["queens"] & positions["white"] != 0


def lone_queen(positions):
    return white_queen(positions) != (positions["queens"] & positions["black"] != 0)


def test_a_function_is_probed_for_sides_as_its_definition_is(net, sample):
    mine = api.Concept("queen", lone_queen, white_has_it=white_queen)
    settings = QUICK | {"labels": "sides", "baselines": ["board"]}
    (row,) = api.probe(net, mine, sample, **settings)
    assert [row] == api.probe(net, "queen", sample, **settings)
    assert row["question"] == "sides"


@pytest.mark.parametrize(
    ("concept", "complaint"),
    [
        (lone_queen, "needs to know which side has lone_queen"),
        (api.Concept("mine", lone_queen, white_has_it=lambda _: [True]), "white_has_it of mine must give one bool"),
    ],
)
def test_sides_refuses_a_function_that_does_not_say_who_has_it(net, sample, concept, complaint):
    with pytest.raises(UserError, match=complaint):
        api.probe(net, concept, sample, labels="sides", **QUICK)


def test_every_row_and_line_of_the_csv_says_its_question(net, sample):
    own = {"truths": lone_queen(sample), "numbers": sample["ply"]}
    too_rare = api.define("rare", "one_side(own.queens > 4)")
    rows = api.probe(net, ["queen", "nine_on_light", too_rare, "mobility", own], sample, labels="sides", **QUICK)
    rows.save("out")
    written = csv.DictReader(Path("out/probes.csv").read_text().splitlines())
    questions = ["sides", "presence", "sides", "number", "own_labels", "number"]
    assert [row["question"] for row in rows] == [line["question"] for line in written] == questions
    scores = ProbeDataset(too_rare, sample, ProbeSettings(labels="sides")).scores(Tapped(net, "output"), 1)
    assert {score.plain()["question"] for score in scores} == {"sides"}


def test_a_sweep_gives_each_net_and_layer_the_numbers_that_a_studys_job_gets(net, sample):
    nets, settings = [net, random_net(2, 2)], {"probes": ["ridge"], "baselines": ["shuffled", "piece_count"]}
    rows = api.probe(nets, "queen", sample, tap=["output", "transformer"], jobs=1, **settings)
    dataset = ProbeDataset(built_in()["queen"], sample, ProbeSettings(**settings))
    expected = [
        (f"net {number}", tap, *(dataset.scores(Tapped(each, tap), 1, kind)[0].accuracy for kind in kinds))
        for kinds in [(None, "shuffled", "piece_count")]
        for number, each in enumerate(nets, 1)
        for tap in ("transformer", "output")
    ]
    assert [(row["net"], row["tap"], row["accuracy"], *row["baselines"].values()) for row in rows] == expected


def test_a_folder_of_snapshots_gives_a_figure_and_its_numbers(net, epd):
    folder = Path("$a$.snapshots")
    taker = SnapshotTaker(folder, identity_of([], Recipe(batch=8), 1), [2, 30])
    taker._keep(30, net)
    taker._keep(2, random_net(4, 2))
    flags = ["--positions", epd, "--concepts", "queen", "--target", "men=pieces", "--baselines", "shuffled"]
    result = json.loads(command("probe", folder, "--tap", "transformer,output", *flags, "--json"))
    rows = result["rows"]
    assert [(row["step"], row["tap"]) for row in rows[:4]] == [
        (s, t) for s in (2, 30) for t in ("transformer", "output")
    ]
    with Path(result["csv"]).open() as file:
        written = list(csv.DictReader(file))
    assert [float(line["accuracy"] or line["r2"]) for line in written] == [row["accuracy"] or row["r2"] for row in rows]
    assert [float(line["shuffled"]) for line in written] == [row["baselines"]["shuffled"] for row in rows]
    assert Path(result["figure"]).read_bytes().startswith(b"\x89PNG")
    curve = api.probing.ProbeRows(rows).figure().axes[0].containers[1].lines[0]
    assert curve.get_xydata().tolist() == [[2, rows[1]["accuracy"]], [30, rows[3]["accuracy"]]]

    api.save_net(net, rows[0]["net"])
    with pytest.raises(UserError, match=r"not the net that snapshots\.json lists"):
        command("probe", folder, *flags)


def test_tap_all_is_every_layer_and_a_wrong_tap_gets_a_suggestion(net, sample):
    rows = api.probe(net, "queen", sample, tap="all", baselines=[], most_per_class=100, jobs=1)
    assert [(row["tap"], row["probe"]) for row in rows] == [
        (tap, "ridge") for tap in ("transformer", "layer_a", "layer_b", "output")
    ]
    with pytest.raises(UserError, match="Did you mean transformer"):
        api.probe(net, "queen", sample, tap="transformers")


def test_own_labels_score_as_the_concept_or_target_that_they_equal(net, sample):
    truths, numbers = api.labels("queen", sample), api.labels("mobility", sample)
    own = [truths, {"listed": truths.tolist(), "ones": truths.astype(int), "numbers": numbers}]
    rows = api.probe(net, ["queen", "mobility", *own], sample, sample=900, **QUICK)
    assert [row["concept"] for row in rows] == ["queen", "mobility", "labels", "listed", "ones", "numbers"]
    assert [row["folds"] for row in rows[2:]] == [rows[0]["folds"]] * 3 + [rows[1]["folds"]]


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (lambda labels: labels[1:], "but has bool of shape"),
        (lambda labels: labels[:, None], "but has bool of shape"),
        (lambda labels: np.where(labels, np.nan, 1), "missing or too large"),
        (lambda labels: np.ma.masked_where(labels, labels), "missing or too large"),
        (lambda labels: np.where(labels, "yes", "no").tolist(), "one bool or one number"),
        (lambda labels: None, "one bool or one number"),
    ],
)
def test_unfit_labels_are_refused(net, sample, spoil, complaint):
    with pytest.raises(UserError, match=complaint):
        api.probe(net, spoil(api.labels("queen", sample)), sample, **QUICK)


def test_an_estimator_is_cross_validated_as_scikit_learn_does_it_and_repeatably(net, sample):
    mine, tree = RidgeClassifier(3), ExtraTreeClassifier()
    rows = api.probe(net, "queen", sample, **QUICK | {"probes": [mine, tree]})
    dataset = ProbeDataset(built_in()["queen"], sample, ProbeSettings())
    features = api.activations(net, dataset.positions, "output")
    assert (
        rows[0]["folds"] == cross_val_score(mine, features, dataset.labels, cv=PredefinedSplit(dataset.folds)).tolist()
    )
    assert rows[0]["probe"] == "RidgeClassifier(alpha=3)" and not hasattr(mine, "coef_")
    assert api.probe(net, "queen", sample, **QUICK | {"probes": tree}) == rows[1:]
    with pytest.raises(api.UserError, match="needs a regressor"):
        api.probe(net, "mobility", sample, **QUICK | {"probes": tree})
    for wrong, complaint in [(LinearRegression(), "needs a classifier"), (RidgeClassifier, "its class"), (3, "fit")]:
        with pytest.raises(UserError, match=complaint):
            api.probe(net, "queen", sample, **QUICK | {"probes": [wrong]})


def test_results_display_as_tables_in_which_text_stays_text(net, sample):
    rows = api.probe(net, {"<b>": api.labels("queen", sample)}, sample, **QUICK | {"baselines": ["shuffled"]})
    for shown in (rows._repr_html_(), Result(rows=rows, folder="<b>")._repr_html_()):
        assert "<td>&lt;b&gt;</td>" in shown and "<b>" not in shown and "<th>baselines_shuffled</th>" in shown
    assert json.loads(json.dumps(rows)) == rows


def test_examples_show_as_boards_and_as_fens(epd):
    asked = ["concepts", "--define", "pin=one_side(\n own.pinned)", "--examples", 2, "--positions", epd]
    examples = json.loads(command(*asked, "--json"))["examples"]
    assert api.labels("pinned_piece", api.from_fens(examples["with"] + examples["without"])).tolist() == [1, 1, 0, 0]
    shown = command(*asked)
    assert shown.count("a b c d e f g h") == 4 and all(fen in shown for fen in examples["with"])
