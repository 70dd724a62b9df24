"""Each word about attacks, directions and distances against python-chess, on any legal placement."""

import ast

import chess
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from testbed.board.positions import from_fens
from testbed.concepts.evaluation import BLOCK, _Evaluation
from testbed.concepts.language import Definition
from tests.concepts import plain


@st.composite
def legal_boards(draw):
    """Crowded or empty, with any castling rights that the placement allows."""
    chance = draw(st.randoms(use_true_random=True))
    while True:
        board = chess.Board("r3k2r/8/8/8/8/8/8/R3K2R w - - 0 1" if chance.random() < 0.4 else None)
        symbols = [*("" if board.kings else "Kk"), *chance.choices("PPNBRQppnbrq", k=chance.randrange(24))]
        free = list(chess.SquareSet(~board.occupied & chess.BB_ALL))
        for square, symbol in zip(chance.sample(free, len(symbols)), symbols, strict=True):
            board.set_piece_at(square, chess.Piece.from_symbol(symbol))
        board.turn = chance.random() < 0.5
        board.castling_rights = chance.getrandbits(64)
        board.castling_rights = board.clean_castling_rights()
        if board.is_valid():
            return board


square_sets = st.sets(st.integers(0, 63), min_size=1, max_size=30)


def typed(squares):
    return " | ".join(map(chess.square_name, squares))


def value(text, board):
    """What the language computes: a Python set, a number or a truth."""
    tree = ast.parse(Definition(text).canonical, mode="eval").body
    (found,) = _Evaluation(from_fens([board.fen()])).value(tree, None)
    return set(chess.SquareSet(int(found))) if found.dtype == np.uint64 else found


def sides(board):
    return {"white": chess.WHITE, "black": chess.BLACK, "us": board.turn, "them": not board.turn}


@settings(max_examples=25)
@given(legal_boards(), square_sets)
def test_attacks_of_any_set_of_men(board, squares):
    for name in ("attacks", "double_attacks", "attackers", "defenders", "forkers", "pinned_to", "mobility"):
        assert value(f"{name}({typed(squares)})", board) == getattr(plain, name)(board, squares), name


@settings(max_examples=25)
@given(legal_boards())
def test_the_words_of_a_side(board):
    for name, side in sides(board).items():
        men = set(chess.SquareSet(board.occupied_co[side]))
        expected = {
            "attacks": {square for square in chess.SQUARES if board.is_attacked_by(side, square)},
            "pinned": {man for man in men if board.is_pinned(side, man)},
            "undefended": plain.undefended(board, side),
            "hanging": plain.hanging(board, side),
            "mobility": plain.mobility(board, men - set(chess.SquareSet(board.pawns | board.kings))),
            "king_zone": plain.king_zone(board, side),
            "king_attackers": plain.king_attackers(board, side),
            "in_check": board.is_check() and side == board.turn,
            "may_castle": board.has_castling_rights(side),
            "may_castle_short": board.has_kingside_castling_rights(side),
            "may_castle_long": board.has_queenside_castling_rights(side),
        }
        assert {word: value(f"{name}.{word}", board) for word in expected} == expected
    assert value("checkers", board) == set(board.checkers())
    assert value("king_distance", board) == chess.square_distance(board.king(True), board.king(False))


@settings(max_examples=25)
@given(st.booleans(), st.sets(st.integers(0, 63), min_size=1, max_size=5))
def test_shifts_and_spans_as_each_side_sees_them(turn, squares):
    board = chess.Board()
    board.turn = turn
    expected = {
        "toward_a": plain.moved(squares, [-1], [0]),
        "toward_h": plain.moved(squares, [1], [0]),
        "around": plain.moved(squares, [-1, 0, 1], [-1, 0, 1]),
    }
    for name, side in sides(board).items():
        up = 1 if side == chess.WHITE else -1
        expected[f"{name}.forward"] = plain.moved(squares, [0], [up])
        expected[f"{name}.backward"] = plain.moved(squares, [0], [-up])
        expected[f"{name}.ahead"] = plain.moved(squares, [0], range(0, 8 * up, up))
        expected[f"{name}.behind"] = plain.moved(squares, [0], range(0, -8 * up, -up))
    assert {name: value(f"{name}({typed(squares)})", board) for name in expected} == expected


@settings(max_examples=25)
@given(legal_boards(), st.sets(st.integers(0, 63), min_size=1, max_size=2))
def test_the_distance_between_two_sets(board, squares):
    queens = set(chess.SquareSet(board.queens))
    assert value(f"distance({typed(squares)}, queens)", board) == plain.distance(squares, queens)
    assert value(f"distance(queens, {typed(squares)})", board) == plain.distance(squares, queens)
    assert value("any(queens)", board) == bool(queens)


def test_many_positions_get_what_each_gets_alone_also_in_a_strided_array(boards):
    few = boards[1][::20]
    definition = Definition("us.mobility + count(them.hanging) - distance(us.king, us.ahead(pawns)) * us.may_castle")
    alone = [definition.numbers(few[index : index + 1])[0] for index in range(len(few))]
    repeats = BLOCK // len(few) + 2
    assert definition.numbers(np.tile(few, repeats)).tolist() == alone * repeats
    assert definition.numbers(few).tolist() == alone and definition(few[:0]).shape == (0,)
