"""`diagnose` finds what was planted or removed, and nothing where nothing was."""

import shutil
from dataclasses import replace
from pathlib import Path

import chess
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.flaws import PlantedFlaw
from testbed import api
from testbed.board.positions import to_fens
from testbed.diagnosing.records import StoredDiagnosis
from testbed.diagnosing.traits import PIECES, Trait, TraitCounter
from testbed.nnue.architecture import zero_net
from tests.helpers import ROOT, refusal, run, slow

pytestmark = pytest.mark.xdist_group("diagnosed")

SAMPLE = 100_000
RIM = chess.BB_FILE_A | chess.BB_FILE_H


def diagnosed(net, baseline="regular", **options):
    api.save_net(net, "mine.npz")
    return api.diagnose(baseline, "mine.npz", **{"sample": SAMPLE} | options)


@pytest.fixture(scope="module")
def other_seed():
    return api.load_net("regular-2")


@pytest.fixture(scope="module")
def rim_lover(other_seed):
    return PlantedFlaw(chess.KNIGHT, RIM, 0.3).planted_in(other_seed)


def test_a_planted_flaw_is_named_first_with_its_size_and_shown_on_boards(stockfish, rim_lover):
    api.save_net(rim_lover, "mine.npz")
    found = run("diagnose", "regular", "mine.npz", "--sample", SAMPLE, "--out", "out")
    first, *others = found["rows"]
    assert first["name"].startswith("values a knight on the rim 0.") and first["name"].endswith("pawns higher")
    assert first["stands_out"] and first["shift"] == pytest.approx(0.3, rel=0.2)
    assert not any(row["stands_out"] for row in others), "one flaw is one finding"
    assert f"--define=knight_on_rim={first['definition']}" in found["verdict"]
    assert StoredDiagnosis.read(Path("out/diagnosis.json")).plain()["rows"] == found["rows"]

    concept = api.define(first["concept"], first["definition"])
    valued = [example for example in first["examples"] if "played" not in example]
    assert len(valued) == 3 and Path(found["report"]).read_text().count("<div><img") == len(first["examples"])
    for example in valued:
        board, colour = chess.Board(example["fen"]), example["owner"] == "White"
        assert concept(api.from_fens([example["fen"]]))
        assert chess.SquareSet(example["marked"]) == board.pieces(chess.KNIGHT, colour) & RIM
        assert 0.15 < (example["challenger_value"] - example["baseline_value"]) * (1 if colour else -1) < 0.5
    chosen = [example for example in first["examples"] if "played" in example]
    assert chosen and all(example["taken_by"] == "challenger" for example in chosen if is_movers(example))


def is_movers(example):
    return chess.COLOR_NAMES[chess.Board(example["fen"]).turn] == example["owner"].lower()


def test_another_seed_has_nothing_that_stands_out(stockfish, other_seed):
    found = diagnosed(other_seed)
    assert found["rows"] and not any(row["stands_out"] for row in found["rows"])
    assert found["verdict"].startswith("Nothing stands out")


def test_few_positions_are_not_taken_to_show_that_the_nets_agree(stockfish):
    found = api.diagnose("regular", "without_knight_pair", sample=10_000, out="out")
    assert "differ no more" not in " ".join(found["verdict"].split())
    with pytest.raises(api.UserError, match="out: holds other results"):
        api.diagnose("regular", "without_queen", sample=10_000, out="out")


def halved(net):
    """Layer A's last neuron goes straight to the output."""
    a_weights, a_bias = net.a_weights.copy(), net.a_bias.copy()
    a_weights[:, -1], a_bias[:, -1] = np.rint(a_weights[:, -1] / 2), a_bias[:, -1] // 2
    out_weights = np.rint(net.out_weights / 2).astype(np.int8)
    halves = {"psqt": net.psqt // 2, "out_bias": net.out_bias // 2, "out_weights": out_weights}
    return replace(net, a_weights=a_weights, a_bias=a_bias, **halves)


@slow
def test_a_flaw_has_its_size_on_the_baselines_scale(stockfish, rim_lover):
    found = diagnosed(halved(rim_lover))
    assert found["scale"] == pytest.approx(0.5, abs=0.03) and "times as large" in " ".join(found["verdict"].split())
    assert found["rows"][0]["concept"] == "knight_on_rim" and found["rows"][0]["shift"] == pytest.approx(0.3, rel=0.2)


def test_the_same_net_twice_is_said_to_be_alike(stockfish):
    found = api.diagnose("regular", "regular", sample=SAMPLE)
    assert found["rows"] == [] and "value every position alike" in found["verdict"]


@pytest.mark.parametrize("change", [lambda net: replace(net, out_bias=net.out_bias + 17), halved])
def test_a_net_that_is_practically_the_same_has_no_flaw(stockfish, change):
    found = diagnosed(change(api.load_net("regular")), sample=10_000)
    assert not any(row["stands_out"] or row["explains_high"] > 1 for row in found["rows"])
    assert found["verdict"].startswith("Nothing stands out:")


@slow
def test_hardly_trained_nets_have_no_flaw_by_their_seed(stockfish, data, narrow):
    api.train("other.npz", data, profile="smoke", seed=2)
    found = api.diagnose(narrow, "other.npz", sample=SAMPLE)
    assert not any(row["stands_out"] or row["explains_high"] > 1 for row in found["rows"])


@pytest.mark.parametrize("baseline", [pytest.param("official", marks=slow), "retuned.nnue"])
def test_the_official_net_does_not_judge_itself(official, baseline):
    net = api.load_net("official")
    api.save_net(replace(net, out_bias=net.out_bias + 200), "retuned.nnue")
    found = api.diagnose(baseline, "regular", sample=10_000)
    assert not found["has_judge"] and {row["kind"] for row in found["rows"]} == {"values"}


@slow
@pytest.mark.parametrize("concept", ["bishop_pair", "queen"])
def test_a_shipped_net_is_found_to_lack_its_concept(stockfish, concept):
    first = api.diagnose("regular-2", f"without_{concept}")["rows"][0]
    assert (first["concept"], first["stands_out"]) == (concept, True)


@slow
def test_games_show_the_preference_of_a_planted_flaw(stockfish, other_seed):
    found = diagnosed(PlantedFlaw(chess.KNIGHT, RIM, 0.6).planted_in(other_seed), games=200)
    first_held = found["rows"][0]["games"]["first_held"]
    assert first_held["challenger"] > 2 * first_held["baseline"] and "Cost" in found["verdict"]
    assert api.diagnose("regular", "mine.npz", sample=SAMPLE) == found, "a rerun keeps what the games showed"


def test_the_users_positions_and_definitions_are_used(stockfish, rim_lover, positions):
    Path("mine.epd").write_text("\n".join([*to_fens(positions), "no position"]))
    edge = api.define("edge_knight", "one_side(own.knights & (file_a | file_h))")
    api.save_net(PlantedFlaw(chess.KNIGHT, RIM, 0.3).planted_in(rim_lover), "mine.npz")
    found = api.diagnose("regular-2", "mine.npz", edge, positions="mine.epd")
    assert found["source"] == "mine.epd" and 2000 < found["positions"] < len(positions)
    assert found["rows"][0]["definition"] == edge.definition
    (warning,) = found["warnings"]
    assert warning.startswith("1 skipped") and warning in Path(found["report"]).read_text()


def test_bad_input_is_refused_and_nothing_is_lost(stockfish, positions):
    Path("few.epd").write_text("\n".join(to_fens(positions[:500])))
    assert "a diagnosis needs 2,000 from 100" in refusal("diagnose", "regular", "regular-2", "--positions", "few.epd")
    with pytest.raises(api.UserError, match="mine cannot be diagnosed, because its values hardly follow"):
        diagnosed(zero_net())
    with pytest.raises(api.UserError, match="games must be"):
        api.diagnose("regular", "regular-2", games=3)
    shutil.copytree(ROOT / "tests/stored/v2/gauntlet", "run", symlinks=True)
    with pytest.raises(api.UserError, match="run: holds other results, which would be lost"):
        api.diagnose("regular", "regular-2", out="run")


@st.composite
def traits(draw):
    trait = Trait(draw(st.sampled_from(PIECES)))
    for _ in range(draw(st.integers(0, 3))):
        trait = draw(st.sampled_from(trait.narrowed()))
    return trait


@given(traits())
def test_a_traits_definition_holds_where_the_search_counted_it(boards, trait):
    positions = boards[1][::10]
    balance = TraitCounter(positions).balance(trait)
    plain = api.define("plain", trait.definition(as_surplus=False))
    holds = plain(positions)
    assert np.array_equal(np.sign(balance[holds]), np.where(plain.held_by_white(positions[holds]), 1, -1))
    surplus = api.define("surplus", trait.definition(as_surplus=True))
    if not any(condition.topic in ("own", "enemy") for condition in trait.conditions):
        assert np.array_equal(surplus(positions), balance != 0)
