"""Python functions as concepts."""

import os
import re
import shutil
from pathlib import Path

import chess
import numpy as np
import pytest

from testbed import api
from testbed.api.arguments import as_concept
from testbed.api.functions import with_stand_in
from testbed.board.boards import to_boards
from testbed.board.positions import to_fens
from tests.helpers import refusal, run, slow


def one_pair(board):
    return sum(len(board.pieces(chess.BISHOP, side)) >= 2 for side in chess.COLORS) == 1


def whites_pair(board):
    return len(board.pieces(chess.BISHOP, chess.WHITE)) >= 2


def owner_of_pair(board):
    return (chess.WHITE if whites_pair(board) else chess.BLACK) if one_pair(board) else None


PAIR = api.Concept("my_pair", one_pair, white_has_it=whites_pair)


def test_a_function_gets_the_board_of_each_position(boards):
    assert [board.fen() for board in to_boards(boards[1])] == to_fens(boards[1])
    assert np.array_equal(api.labels(one_pair, boards[1]), api.labels("bishop_pair", boards[1]))


def test_a_function_is_probed_as_its_definition_is(positions):
    settings = {"labels": "sides", "probes": ["ridge"], "baselines": []}
    mine, built_in = (api.probe("regular", each, positions, **settings).to_frame() for each in (PAIR, "bishop_pair"))
    assert mine["accuracy"][0] == built_in["accuracy"][0] > 0.6


def test_a_function_that_fails_is_named_with_its_board(boards):
    def broken(board):
        return board.piece_at(chess.E4).color

    with pytest.raises(api.UserError, match=r"broken failed on the board \S+/\S+ .*AttributeError"):
        api.labels(broken, boards[1])


@pytest.mark.parametrize(
    ("function", "complaint"),
    [
        (lambda board: board.is_check, "no clear yes or no"),
        *(
            (lambda board, answer=answer: board.turn and answer, "no clear yes or no")
            for answer in ("no", float("nan"), 0.3, -1, (False, "why"), [0, 0], {"white": False}, iter([]))
        ),
        (owner_of_pair, "both None and False"),
        (lambda each: each["ply"] + "1", "array of positions too"),
    ],
)
def test_a_function_that_cannot_be_meant_is_refused(boards, function, complaint):
    with pytest.raises(api.UserError, match=complaint):
        api.labels(function, boards[1])


def test_a_function_may_name_the_side_that_has_the_concept(boards):
    named = api.Concept("pair", lambda board: owner_of_pair(board) is not None, white_has_it=owner_of_pair)
    assert np.array_equal(as_concept(named).classes(boards[1]), as_concept("bishop_pair").classes(boards[1]))


@pytest.mark.parametrize(
    "function",
    [
        lambda board: board.queens,
        lambda board: chess.SquareSet(board.queens),
        lambda board: [chess.A1, chess.B1] if board.queens else [],
        lambda board: re.search("[qQ]", board.board_fen()),
        lambda board: True if board.queens else None,
        lambda board: board.piece_at(chess.msb(board.queens)) if board.queens else None,
    ],
)
def test_a_function_may_give_what_it_found(boards, function):
    assert np.array_equal(api.labels(function, boards[1]), boards[1]["queens"] != 0)


def test_a_function_keeps_its_own_labels_beside_another_and_may_read_every_field(stockfish, boards):
    first, second = (
        with_stand_in(api.Concept(name, rule))
        for name, rule in (("a", lambda board: len(board.piece_map()) < 3), ("b", lambda board: False))
    )
    bare_kings = api.from_fens(["4k3/8/8/8/8/8/8/4K3 w - - 0 1"]).repeat(2)
    assert first.text.parsed()(bare_kings).all() and not second.text.parsed()(bare_kings).any()
    bare_kings["result"] = [1, 0]
    assert with_stand_in(lambda each: each["result"] == 1)(bare_kings).tolist() == [True, False]
    assert api.labels(lambda each: each["ply"] > np.sort(each["ply"])[10], boards[1]).any()


def test_a_function_that_another_process_sees_otherwise_is_refused(stockfish, tiny_profile, data):
    here = os.getpid()
    with pytest.raises(api.UserError, match="different labels"):
        api.gauntlet(lambda board: board.turn == (os.getpid() == here), profile=tiny_profile, data=[data], jobs=2)


def test_an_explanation_of_a_function_equals_that_of_its_definition_and_verifies_without_it(stockfish):
    api.match("regular", "without_bishop_pair", depths=[1], games=120, out="match")
    found = api.explain("match", PAIR, "bishop_pair")
    mine, built_in = ({**row, "concept": None} for row in found["rows"])
    assert mine == built_in and "<svg" in found._repr_html_()
    assert run("verify", "match", "--games", 2)["ok"]
    next(Path("match/explained/my_pair").glob("labels-*.npz")).unlink()
    assert "labels-" in refusal("verify", "match", "--games", 0)


@slow
def test_a_gauntlet_of_a_function_trains_the_net_of_its_definition_and_is_cached_by_its_labels(
    stockfish, tiny_profile, data, capsys
):
    settings = {"profile": tiny_profile, "data": [data], "controls": False, "match": {"depths": [1], "games": 60}}
    mine = api.gauntlet(PAIR, **settings)
    said = capsys.readouterr().err
    assert "training positions with my_pair takes" in said.partition("Training")[0]
    built_in = api.gauntlet("bishop_pair", **settings)
    assert list(mine["provenance"]["nets"][0].values()) == list(built_in["provenance"]["nets"][0].values())
    assert run("verify", shutil.move(mine["folder"], "moved"), "--games", 2)["ok"]

    def rewritten(board):
        return one_pair(board) and True

    def edited(board):
        return one_pair(board) and board.fullmove_number != 30

    for function, is_the_same in ((rewritten, True), (edited, False)):
        again = api.gauntlet(api.Concept("my_pair", function, white_has_it=whites_pair), **settings)
        assert (again["folder"] == mine["folder"]) == is_the_same


def test_a_function_that_cannot_be_afforded_or_sent_is_refused_before_any_work(stockfish):
    with pytest.raises(api.UserError, match=r"takes .* The limits for a Python function are"):
        api.gauntlet(one_pair, generation={"games": 10**8})
    with pytest.raises(api.UserError, match="holds in 0 of"):
        api.gauntlet(lambda board: None, dry_run=True)
    with pytest.raises(api.UserError, match="cannot be sent"):
        api.gauntlet(one_pair, cluster="local")
    assert not Path("runs").exists()


@slow
def test_a_diagnosis_looks_at_a_function_too(stockfish):
    def queen_alone(board):
        return bool(board.pieces(chess.QUEEN, chess.WHITE)) != bool(board.pieces(chess.QUEEN, chess.BLACK))

    found = api.diagnose("regular-2", "without_queen", queen_alone, sample=400_000)
    named = [name for row in found["rows"] for name in (row["concept"], *row["covers"])]
    assert "queen_alone" in named and "<svg" in found._repr_html_()
