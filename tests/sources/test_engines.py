"""Other people's engines give the values of positions, or a plain message."""

import shutil
from pathlib import Path

import chess
import numpy as np
import pytest

from benchmarks.flaws import PlantedFlaw
from testbed import api
from testbed.api import valuing
from testbed.api.sources import open_sources
from testbed.base.progress import gathering_warnings
from testbed.board.positions import NO_MOVE, in_check, uci
from testbed.board.retracting import retracted
from testbed.engine import uci as dialogue
from testbed.runtime.local import Runtime
from testbed.sources import engines
from testbed.worth.choices import GLANCING
from tests.helpers import processes_in, random_positions, refusal, script, slow, wait_until

RIM = chess.BB_FILE_A | chess.BB_FILE_H
MATED, STALEMATED, MATING = (
    f"7k/{men}/6K1/8/8/8/8/8 {turn} - - 0 1" for men, turn in (("6Q1", "b"), ("5Q2", "b"), ("Q7", "w"))
)


def opened(name):
    return open_sources([name], Runtime())[0]


@pytest.fixture
def unruly(stockfish, monkeypatch):
    def with_fault(fault):
        monkeypatch.setenv("FAULT", fault)
        monkeypatch.setenv("REAL_ENGINE", str(stockfish.path))
        return f"uci:{script('unruly_engine.py', Path(fault).absolute())}"

    return with_fault


@pytest.fixture
def glancing(monkeypatch):
    monkeypatch.setattr(valuing, "ASKING", GLANCING)
    monkeypatch.setattr(valuing, "CALIBRATING", 2000)


def test_the_move_that_is_taken_back_is_legal_and_leads_to_the_position():
    positions = random_positions(20, seed=1)[1]
    positions = positions.compress(~in_check(positions))
    earlier = retracted(positions)
    assert np.mean(earlier["move"] == NO_MOVE) < 0.01
    for before, move, after in zip(api.to_fens(earlier), earlier["move"], api.to_fens(positions), strict=True):
        board = chess.Board(before)
        if move != NO_MOVE:
            assert board.is_valid() and not board.is_check()
            board.push_uci(uci(move))
        assert board.fen().split()[:3] == after.split()[:3]


@pytest.mark.parametrize("planted", [-0.3, 0.3])
def test_a_planted_worth_has_through_uci_the_size_that_it_has_in_the_net(stockfish, glancing, planted):
    """The file keeps its name, so the values of the first net must not be taken for those of the second."""
    rim, regular, worths = api.target("rim", "count(us.knights & (file_a | file_h))"), api.load_net("regular"), []
    for net in (regular, PlantedFlaw(chess.KNIGHT, RIM, planted).planted_in(regular)):
        Path("mine.nnue").unlink(missing_ok=True)
        api.save_net(net, "mine.nnue")
        rows = api.worth(["mine.nnue", f"uci:{stockfish.path},EvalFile=mine.nnue"], rim)["rows"]
        worths.append([row["worth"] for row in rows])
    direct, through_uci = np.diff(worths, axis=0)[0]
    assert through_uci == pytest.approx(direct, abs=0.02) and direct == pytest.approx(planted, rel=0.25)


@slow
def test_diagnose_finds_a_planted_flaw_in_one_binary_with_two_nets(stockfish):
    api.save_net(api.load_net("official"), "old.nnue")
    api.save_net(PlantedFlaw(chess.KNIGHT, RIM, 0.3).planted_in(api.load_net("official")), "new.nnue")
    direct = api.diagnose("old.nnue", "new.nnue", sample=30_000)["rows"][0]
    found = api.diagnose(*(f"uci:{stockfish.path},EvalFile={net}.nnue" for net in ("old", "new")), sample=30_000)
    first = found["rows"][0]
    assert first["stands_out"] and first["thing"] == direct["thing"] == "a knight on the rim" and first["examples"]
    assert first["shift"] == pytest.approx(direct["shift"], abs=0.03) and "edit" not in found["verdict"]


@pytest.mark.parametrize("name", ["ethereal-chess", "glaurung", "toga2", "gnuchessu", "classical"])
def test_a_real_engine_gives_the_bishop_pair_about_half_a_pawn(name, stockfish, glancing, monkeypatch):
    monkeypatch.setenv("PATH", "/usr/games", prepend=":")
    if name != "classical" and not shutil.which(name):
        pytest.skip(f"{name} is not installed")
    found = api.worth(name if name == "classical" else f"uci:{name}", "bishop_pair")
    assert 0.2 < found["rows"][0]["worth"] < 0.8 and 50 < found["pawn_units"][name] < 200
    assert bool(found["warnings"]) == (name in ("glaurung", "toga2", "gnuchessu"))


@pytest.mark.parametrize("fault", ["late bounds", "no searchmoves"])
def test_an_engine_that_reports_bounds_or_lacks_searchmoves_gives_the_same_values(fault, unruly, stockfish, positions):
    scores, right = (opened(name).scores(positions[:3000:20]) for name in (unruly(fault), f"uci:{stockfish.path}"))
    assert np.mean(scores == right) > 0.9


def test_mates_and_stalemates_have_their_values(unruly):
    scores = opened(unruly("best move only")).scores(api.from_fens([MATED, STALEMATED, MATING]))
    assert scores.tolist() == [-np.inf, 0, np.inf]


@pytest.mark.parametrize(("fault", "words"), [("remembers", "remembers or"), ("best move only", "one move later")])
def test_an_engine_whose_values_need_care_gets_a_warning(fault, words, unruly):
    with gathering_warnings() as warnings:
        opened(unruly(fault))
    assert len(warnings) == 1 and words in warnings[0]


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("crashes", "exit code 3|no answer"),
        ("hangs", "no answer in time"),
        ("silent", "no exact score"),
        ("only bounds", "no exact score"),
    ],
)
def test_an_engine_that_fails_gets_a_message_and_leaves_no_process(fault, words, unruly, monkeypatch):
    monkeypatch.setattr(dialogue.Engine.search, "__defaults__", (2, ""))
    with pytest.raises(api.UserError, match=words):
        api.worth(unruly(fault), "queen")
    wait_until(lambda: len(processes_in(Path.cwd())) == 1, 10)  # which is this one


def test_cached_values_are_used_again_unless_the_engine_has_changed_behind_its_script(unruly, positions, monkeypatch):
    monkeypatch.setattr(engines, "BLOCK", 110)
    source, sizes, scores = opened(unruly("none")), [], engines.ValuePositions.scores
    monkeypatch.setattr(engines.ValuePositions, "scores", lambda job: sizes.append(len(job.requests)) or scores(job))
    first = source.scores(positions[:200]).tolist()
    assert source.scores(positions[:200]).tolist() == first
    assert sorted(sizes) == [2, 2, 89, 110]  # two spot checks, and each of the 199 distinct positions once
    monkeypatch.setenv("FAULT", "remembers")
    assert source.scores(positions[:200]).tolist() != first


def test_a_choice_that_an_option_does_not_offer_is_refused():
    if not Path("/usr/games/glaurung").exists():
        pytest.skip("glaurung is not installed")
    with pytest.raises(api.UserError, match="Did you mean linear"):
        opened("uci:/usr/games/glaurung,King Safety Curve=Lineer")


def test_a_program_is_started_only_after_uci_and_wrong_names_are_refused(stockfish):
    Path("engine").write_text("#!/bin/sh\ntouch started\n")
    Path("engine").chmod(0o755)
    assert "write uci:engine" in refusal("worth", "./engine") and not Path("started").exists()
    for name, words in {
        "uci:./absent": "is not a program",
        f"uci:{stockfish.path},EvalFil=a": "Did you mean EvalFile",
        f"uci:{stockfish.path},EvalFile=absent.nnue": "was not loaded successfully",
        f"uci:{stockfish.path},Hash=1,hash=2": "twice",
    }.items():
        with pytest.raises(api.UserError, match=words):
            api.worth(name)
    with pytest.raises(api.UserError, match="cannot play here"):
        api.diagnose("regular", "classical", games=100)
