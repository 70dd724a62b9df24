"""Real games of nets whose only flaw is known. The loss must be placed in the flaw's concept, and in no other."""

import re

import chess
import pytest

from benchmarks.flaws import PlantedFlaw
from testbed import api
from testbed.nnue.architecture import INTERNAL_PAWN
from tests.helpers import slow

FLAWS = {
    "advanced_pawn": PlantedFlaw(chess.PAWN, chess.BB_RANK_6 | chess.BB_RANK_7, -1.0),
    "rook_on_seventh": PlantedFlaw(chess.ROOK, chess.BB_RANK_7, -1.4),
}
CONCEPTS = [
    api.define("advanced_pawn", "one_side(any(own.pawns & (own.rank_6 | own.rank_7)))"),
    *("rook_on_seventh", "five_dark_pawns", "bishop_pair"),
]


def explained(flaw):
    api.save_net(FLAWS[flaw].planted_in(api.load_net("regular")), "flawed.npz")
    api.match("regular", "flawed.npz", out="match", depths=[4], games=2000, hash=1)
    found = api.explain("match", *CONCEPTS)
    return {row["concept"]: row for row in found["rows"]}, found["verdict"]


def test_the_planted_flaw_is_what_it_says():
    regular = api.load_net("regular")
    positions = api.from_fens(
        f"4k3/{rank}/8/8/8/8/8/4K3 {turn} - - 0 1" for rank, turn in (("R7", "w"), ("R7", "b"), ("r7", "w"))
    )
    shifts = api.evaluate(FLAWS["rook_on_seventh"].planted_in(regular), positions) - api.evaluate(regular, positions)
    assert shifts / INTERNAL_PAWN == pytest.approx([-1.4, 1.4, 0], abs=0.01)


@slow
@pytest.mark.parametrize("flaw", FLAWS)
def test_a_loss_is_placed_in_the_concept_of_the_flaw_and_in_no_other(stockfish, flaw):
    rows, verdict = explained(flaw)
    assert re.findall(r"The loss of flawed lies in the moves around (\w+)", verdict) == [flaw]
    own = rows.pop(flaw)
    assert all(own["beyond_share_high"] < other["beyond_share_low"] for other in rows.values())
    assert any(other["at_stake_high"] < 0 for other in rows.values()), "a wrong concept collects a share too"
    ranking = api.explain("match/games.pgn", baseline="regular")["ranking"]
    assert ranking[0]["concept"] == {"advanced_pawn": "advanced_passer"}.get(flaw, flaw) and ranking[0]["stands_out"]
