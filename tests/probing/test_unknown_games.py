"""Positions whose source names no games must not flatter a probe."""

import json
import random
from pathlib import Path

import chess.pgn
import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier

from testbed import api
from testbed.board.games import inferred_games, with_games
from testbed.board.positions import START_FEN, join
from testbed.concepts.frequency import frequency
from testbed.erasure.measuring import ErasureSplit
from testbed.formats.files import PositionFile, write_positions
from testbed.probing.splits import folds_of
from tests.helpers import random_game, random_net, shared

AS_TEXT = {
    "a.epd": lambda fens: [" ".join(fen.split()[:4]) for fen in fens],
    "a.fen": lambda fens: fens,
    "a.csv": lambda fens: ["id,FEN", *(f"{number},{fen}" for number, fen in enumerate(fens))],
    "a.jsonl": lambda fens: [json.dumps({"fen": fen}) for fen in fens],
    "a.pgn": lambda fens: [f'[FEN "{fen}"]\n\n*\n' for fen in fens],
}


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    """Random games without their first moves, which many games share."""
    chance, path = random.Random(1), tmp_path_factory.mktemp("games") / "games.pgn"
    path.write_text("\n\n".join(str(chess.pgn.Game.from_board(random_game(chance, 36))) for _ in range(150)))
    positions = join(list(PositionFile(path)))
    return positions[positions["ply"] >= 20]


def shuffled(positions):
    return positions[np.random.default_rng(1).permutation(len(positions))]


def recognised(positions, played):
    """Returns the board baseline's accuracy for a coin that is tossed once a game. Only knowing the game helps."""
    game_of = dict(zip((fen.split()[0] for fen in api.to_fens(played)), played["game"].tolist(), strict=True))
    coins = np.array([game_of[fen.split()[0]] % 2 for fen in api.to_fens(positions)])
    settings = {"probes": [KNeighborsClassifier(1)], "baselines": ["board"], "tap": "output", "jobs": 1}
    (row,) = api.probe(random_net(4, 1), coins, positions, **settings)
    return row["baselines"]["board"]


def test_a_probe_recognises_games_that_are_split_and_a_game_that_the_user_sets_is_kept(played):
    split = played.copy()
    split["game"] = np.arange(len(split))
    assert recognised(split, played) > 0.95
    assert recognised(played, played) == pytest.approx(0.5, abs=0.08)


@pytest.mark.parametrize("arranged", [np.copy, shuffled])
@pytest.mark.parametrize("source", [*AS_TEXT, "a.binpack", "from_fens"])
def test_no_source_lets_a_probe_recognise_its_games(played, source, arranged):
    fens = api.to_fens(arranged(played))
    if source in AS_TEXT:
        Path(source).write_text("\n".join(AS_TEXT[source](fens)))
    elif source == "a.binpack":
        write_positions(Path(source), [arranged(played[played["move"] != 0])])
    positions = api.from_fens(fens) if source == "from_fens" else api.load_positions(source)
    assert recognised(positions, played) == pytest.approx(0.5, abs=0.08)


def test_an_erasure_is_judged_on_other_games_than_it_was_fitted_on(played):
    listed = api.from_fens(api.to_fens(played))
    is_fitting = ErasureSplit(api.define("far", "king_distance > 6"), listed, 1).is_fitting
    assert not set(played["game"][is_fitting]) & set(played["game"][~is_fitting])


def test_known_games_are_kept_beside_those_that_are_worked_out(played):
    known, listed = played[:400], api.from_fens(api.to_fens(played[400:800]))
    games = with_games(join([known, listed]))["game"]
    assert np.array_equal(games[:400], known["game"])
    assert len(set(games[400:])) <= len(set(played["game"][400:800]))


@pytest.mark.parametrize("count", [0, 1, 1000])
def test_copies_of_one_position_are_one_game(count):
    assert len(set(with_games(api.from_fens([START_FEN] * count))["game"])) == min(count, 1)


def test_games_without_move_numbers_do_not_make_a_concept_look_lasting(played):
    listed = with_games(api.from_fens(AS_TEXT["a.epd"](api.to_fens(played[played["turn"] == 0]))))
    assert not any("always stays" in each for each in frequency(api.define("pin", "us.pinned"), listed).unfit)


@pytest.mark.parametrize(("arranged", "most_split"), [(np.copy, 0.002), (shuffled, 0.05)])
def test_neighbours_in_real_games_share_a_fold(arranged, most_split):
    real = api.load_positions(shared("pgn/lichess-db-2021-10-head.pgn"))
    places = arranged(np.arange(len(real)))
    inferred = real.copy()
    inferred["game"][places] = inferred_games(real[places])
    folds = folds_of(inferred, 1)
    are_neighbours = real["game"][2:] == real["game"][:-2]
    assert np.mean((folds[2:] != folds[:-2])[are_neighbours]) < most_split
    assert np.bincount(folds).min() > len(real) / 8
