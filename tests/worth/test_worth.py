"""Worths that are planted in real nets must be read back, whatever their sign."""

from pathlib import Path

import chess
import numpy as np
import pytest

from benchmarks.flaws import PlantedFlaw
from testbed import api
from testbed.api import valuing
from testbed.concepts.catalogue import built_in
from testbed.worth.choices import GLANCING, unseen_choices
from testbed.worth.measuring import Valued, white_pawns
from tests.helpers import read_json, refusal

RIM = chess.BB_FILE_A | chess.BB_FILE_H
RIM_KNIGHTS = api.target("rim", "count(us.knights & (file_a | file_h))")
PAIR, QUEEN, TENSION = (built_in()[name] for name in ("bishop_pair", "queen", "pawn_tension"))


@pytest.fixture(scope="module")
def sample():
    return unseen_choices([RIM_KNIGHTS, PAIR, QUEEN, TENSION], GLANCING, 1)


@pytest.fixture(scope="module")
def regular():
    return api.load_net("regular")


@pytest.fixture
def glancing(monkeypatch):
    monkeypatch.setattr(valuing, "MEASURING", GLANCING)


def worth(subject, sample, pawns):
    return Valued(subject, sample, pawns).worth()


@pytest.mark.parametrize("planted", [-0.4, 0.1, 0.4])
def test_a_worth_that_is_planted_in_the_weights_is_read_back(sample, regular, planted):
    nets = (regular, PlantedFlaw(chess.KNIGHT, RIM, planted).planted_in(regular))
    before, after = (worth(RIM_KNIGHTS, sample, white_pawns(net, sample.outcomes)) for net in nets)
    assert after.value - before.value == pytest.approx(planted, abs=0.005)


@pytest.mark.parametrize("planted", [-0.3, 0.0, 0.3])
def test_intervals_cover_a_worth_that_hides_behind_material_and_each_games_own_opinion(sample, planted):
    outcomes, covered = sample.outcomes, []
    games, balance = np.unique(outcomes["game"], return_inverse=True)[1], PAIR.balance(outcomes)
    material = api.target("material", "us.material - them.material").lead(outcomes)
    for seed in range(200):
        luck = np.random.default_rng(seed)
        pawns = (planted + luck.normal(0, 0.3, games.max() + 1)[games]) * balance + 1.3 * material
        found = worth(PAIR, sample, pawns + luck.normal(0, 0.3, len(outcomes)))
        covered.append(found.low < planted < found.high)
    assert 0.9 <= np.mean(covered) <= 0.99


@pytest.mark.parametrize("share", [-0.3, 0.3])
def test_a_concept_without_an_owner_gets_the_share_by_which_it_shrinks_a_lead(sample, regular, share):
    pawns = white_pawns(regular, sample.outcomes)
    before, after = (worth(TENSION, sample, pawns * (1 - each * TENSION(sample.outcomes))) for each in (0, share))
    assert (1 - after.value) / (1 - before.value) == pytest.approx(1 - share)


def test_a_concept_has_the_same_positions_whatever_is_measured_beside_it(sample, regular):
    alone = unseen_choices([PAIR], GLANCING, 2)
    together, apart = (worth(PAIR, each, white_pawns(regular, each.outcomes)) for each in (sample, alone))
    assert together.value == pytest.approx(apart.value) and 0.3 < apart.value < 0.7


def test_a_function_a_target_and_a_name_get_rows_and_a_page(glancing):
    def bishops(board):
        return [len(board.pieces(chess.BISHOP, side)) > 1 for side in (chess.WHITE, chess.BLACK)]

    pair = api.Concept("pair", lambda board: sum(bishops(board)) == 1, white_has_it=lambda board: bishops(board)[0])
    material = api.target("material", "us.material - them.material")
    found = api.worth(["regular", "without_bishop_pair"], "bishop_pair", pair, material, "in_check", out="out")
    rows = {(row["net"], row["concept"]): row["worth"] for row in found["rows"]}
    assert rows["regular", "pair"] == pytest.approx(rows["regular", "bishop_pair"], abs=0.02)
    assert 0 < rows["without_bishop_pair", "bishop_pair"] < rows["regular", "bishop_pair"]
    assert rows["regular", "material"] is None and "in_check, material" in " ".join(found["verdict"].split())
    assert read_json(Path("out/worth.json"))["rows"] == found["rows"] and Path("out/figures/pawns.svg").exists()
    with pytest.raises(api.UserError, match="holds other results"):
        api.worth("regular", "queen", out="out")


def test_too_few_positions_of_the_users_own_give_a_message_and_no_figure(positions):
    Path("few.epd").write_text("\n".join(api.to_fens(positions[:20])))
    found = api.worth("regular", "bishop_pair", positions="few.epd")
    assert found["rows"][0]["worth"] is None and "too few moves in few.epd" in found["verdict"]


def test_a_typo_is_refused_before_any_work():
    assert "bishop_pair" in refusal("worth", "regular", "--concepts", "bishop_pare") and not Path("runs").exists()


def test_a_second_net_is_compared_with_the_first_in_the_same_positions(glancing, regular):
    api.save_net(PlantedFlaw(chess.KNIGHT, RIM, -0.1).planted_in(regular), "mine.npz")
    found = api.worth(["regular", "mine.npz"], RIM_KNIGHTS, "pawn_tension")
    (row,) = found["differences"]
    assert (row["worth_low"], row["worth_high"]) == pytest.approx((-0.1, -0.1), abs=0.005)
    assert "mine gives rim -0.10" in found["verdict"]
