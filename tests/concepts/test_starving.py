import chess
import numpy as np
import pytest

from testbed.board.positions import from_fens
from testbed.concepts.catalogue import built_in
from testbed.concepts.starving import leanest_input


def test_an_input_is_counted_for_both_colours_and_both_wings():
    fens = ["4k3/R7/8/8/8/8/8/4K3 w - - 0 1", "4k3/8/8/8/8/8/7r/4K3 w - - 0 1", "4k3/8/8/8/8/8/8/4K3 w - - 0 1"]
    positions = from_fens(fens).repeat([150, 50, 200])
    leanest = leanest_input(positions, np.arange(400) < 150)
    assert (leanest.name, leanest.share_left) == ("a rook on a7 or h7", 0.25)


@pytest.mark.parametrize(("concept", "starves"), [("rook_on_seventh", True), ("five_dark_pawns", False)])
def test_a_concept_of_a_piece_on_its_squares_starves_them(positions, concept, starves):
    leanest = leanest_input(positions, built_in()[concept](positions))
    assert leanest.is_starved == starves and (not starves or leanest.squares[0][1] == "7")


def test_a_few_positions_say_nothing():
    assert leanest_input(from_fens([chess.STARTING_FEN]), np.ones(1, bool)) is None
