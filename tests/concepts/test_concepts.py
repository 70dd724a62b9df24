"""Every concept against a plain python-chess version, and the language that defines them."""

import chess
import numpy as np
import pytest
from chess import BISHOP, KING, KNIGHT, PAWN, QUEEN, ROOK, WHITE, square_file, square_rank
from hypothesis import given
from hypothesis import strategies as st

from testbed import api
from testbed.base.errors import UserError
from testbed.board.positions import buckets, from_fens, to_fens
from testbed.concepts.catalogue import built_in, define, find_concepts
from testbed.concepts.frequency import frequency
from testbed.concepts.removal import Removal
from tests.concepts import plain
from tests.helpers import run


def n(board, side, *kinds):
    return sum(len(board.pieces(kind, side)) for kind in kinds)


def lead(board, side, *kinds):
    return n(board, side, *kinds) - n(board, not side, *kinds)


def at(board, side, kind, view=None):
    """Files and ranks from 0, with ranks counted from the viewer's side."""
    is_white = side if view is None else view
    return [(square_file(s), square_rank(s) if is_white else 7 - square_rank(s)) for s in board.pieces(kind, side)]


def dark(square):
    return (square_file(square) + square_rank(square)) % 2 == 0


def passers(board, side):
    enemy = at(board, not side, PAWN, side)
    return [(f, r) for f, r in at(board, side, PAWN) if not any(abs(g - f) <= 1 and s > r for g, s in enemy)]


def guarded(board, side, file, rank):
    return any(abs(f - file) == 1 and r == rank - 1 for f, r in at(board, side, PAWN))


def isolated(board, side):
    files = {f for f, _ in at(board, side, PAWN)}
    return {f for f in files if not {f - 1, f + 1} & files}


def outpost(board, side):
    enemy = at(board, not side, PAWN, side)
    return any(
        3 <= r <= 5 and guarded(board, side, f, r) and not any(abs(g - f) == 1 and s > r for g, s in enemy)
        for f, r in at(board, side, KNIGHT)
    )


def king(board, side):
    return at(board, side, chess.KING)[0]


def on_file(board, file):
    return sum(square_file(square) == file for square in board.piece_map())


def backward(board, side):
    own, enemy = at(board, side, PAWN), at(board, not side, PAWN, side)
    for file, rank in own:
        neighbours = [r for f, r in own if abs(f - file) == 1]
        if neighbours and min(neighbours) > rank and {(file - 1, rank + 2), (file + 1, rank + 2)} & set(enemy):
            return True
    return False


def before_king(board, side, owner, ranks):
    """How many of the owner's pawns are on these ranks, in front of the side's king or one file off."""
    file, rank = king(board, side)
    return sum(abs(f - file) <= 1 and r > rank and r in ranks for f, r in at(board, owner, PAWN, side))


def weak_back_rank(board, side):
    steps = [s for s in board.attacks(board.king(side)) if square_rank(s) not in (0, 7)]
    return (
        n(board, not side, ROOK, QUEEN) > 0
        and king(board, side)[1] == 0
        and all(r > 0 for kind in (ROOK, QUEEN) for _, r in at(board, side, kind))
        and all(board.color_at(s) == side or board.is_attacked_by(not side, s) for s in steps)
    )


def central(board, side):
    return sum(board.is_attacked_by(side, square) for square in (chess.D4, chess.D5, chess.E4, chess.E5))


def men(board, side, *kinds):
    return {square for kind in kinds for square in board.pieces(kind, side)}


OFFICERS = (KNIGHT, BISHOP, ROOK, QUEEN)

ONE_SIDE = {
    "queen": lambda b, s: n(b, s, QUEEN) > 0,
    "bishop_pair": lambda b, s: n(b, s, BISHOP) >= 2,
    "rook_pair": lambda b, s: n(b, s, ROOK) >= 2,
    "knight_pair": lambda b, s: n(b, s, KNIGHT) >= 2,
    "exchange": lambda b, s: (lead(b, s, ROOK), lead(b, s, KNIGHT, BISHOP), lead(b, s, QUEEN)) == (1, -1, 0),
    "minors_for_rook": lambda b, s: (lead(b, s, ROOK), lead(b, s, KNIGHT, BISHOP), lead(b, s, QUEEN)) == (-1, 2, 0),
    "bishop_against_knight": lambda b, s: [n(b, c, k) for c in (s, not s) for k in (BISHOP, KNIGHT)] == [1, 0, 0, 1],
    "two_pawns_up": lambda b, s: lead(b, s, PAWN) >= 2,
    "piece_for_pawns": lambda b, s: (
        (lead(b, s, ROOK), lead(b, s, KNIGHT, BISHOP), lead(b, s, QUEEN)) == (0, 1, 0) and lead(b, s, PAWN) <= -2
    ),
    "passed_pawn": lambda b, s: bool(passers(b, s)),
    "protected_passer": lambda b, s: any(guarded(b, s, *pawn) for pawn in passers(b, s)),
    "advanced_passer": lambda b, s: any(r >= 5 for _, r in passers(b, s)),
    "isolated_pawn": lambda b, s: bool(isolated(b, s)),
    "isolated_queen_pawn": lambda b, s: 3 in isolated(b, s),
    "doubled_pawns": lambda b, s: len({f for f, _ in at(b, s, PAWN)}) < n(b, s, PAWN),
    "opposite_castling": lambda b, s: (
        king(b, s)[0] >= 5 and king(b, not s)[0] <= 2 and max(king(b, s)[1], king(b, not s)[1]) <= 1
    ),
    "rook_on_seventh": lambda b, s: any(r == 6 for _, r in at(b, s, ROOK)),
    "rook_on_open_file": lambda b, s: any(not b.pawns & chess.BB_FILES[f] for f, _ in at(b, s, ROOK)),
    "knight_outpost": outpost,
    "fianchetto": lambda b, s: bool({(1, 1), (6, 1)} & set(at(b, s, BISHOP))),
    "exposed_king": lambda b, s: n(b, not s, QUEEN) > 0 and king(b, s)[0] not in {f for f, _ in at(b, s, PAWN)},
    "active_king": lambda b, s: king(b, s)[1] >= 4,
    "backward_pawn": backward,
    "connected_passers": lambda b, s: any(f - g == 1 for f, _ in passers(b, s) for g, _ in passers(b, s)),
    "blockaded_passer": lambda b, s: any(
        (f, r + 1) in at(b, not s, kind, s) for f, r in passers(b, s) for kind in chess.PIECE_TYPES
    ),
    "connected_rooks": lambda b, s: any(b.attacks(rook) & b.pieces(ROOK, s) for rook in b.pieces(ROOK, s)),
    "rook_behind_passer": lambda b, s: any(f == g and r < p for f, r in at(b, s, ROOK) for g, p in passers(b, s)),
    "mobility_lead": lambda b, s: (
        plain.mobility(b, men(b, s, *OFFICERS)) - plain.mobility(b, men(b, not s, *OFFICERS)) >= 15
    ),
    "center_control": lambda b, s: central(b, s) - central(b, not s) >= 3,
    "escorted_passer": lambda b, s: any(
        max(abs(f - king(b, s)[0]), abs(r - king(b, s)[1])) == 1 for f, r in passers(b, s)
    ),
    "pinned_piece": lambda b, s: any(b.is_pinned(s, square) for square in men(b, s, PAWN, *OFFICERS)),
    "pinned_to_queen": lambda b, s: bool(plain.pinned_to(b, men(b, s, QUEEN)) - {b.king(s)}),
    "in_check": lambda b, s: b.turn == s and b.is_check(),
    "hanging_piece": lambda b, s: bool(plain.hanging(b, s) & men(b, s, *OFFICERS)),
    "pawn_en_prise": lambda b, s: bool(plain.hanging(b, s) & men(b, s, PAWN)),
    "attacked_queen": lambda b, s: any(b.is_attacked_by(not s, square) for square in men(b, s, QUEEN)),
    "pawn_threat": lambda b, s: bool(plain.attacks(b, men(b, s, PAWN)) & men(b, not s, *OFFICERS)),
    "fork": lambda b, s: bool(plain.forkers(b, men(b, not s, KING, *OFFICERS))),
    "loose_pieces": lambda b, s: len(plain.undefended(b, s) & men(b, s, *OFFICERS)) >= 2,
    "castling_rights": lambda b, s: b.has_castling_rights(s),
    "stranded_king": lambda b, s: king(b, s)[0] in (3, 4) and not b.has_castling_rights(s) and n(b, not s, QUEEN) > 0,
    "pawn_shield": lambda b, s: king(b, s)[1] == 0 and before_king(b, s, s, (1, 2)) >= 3,
    "pawn_storm": lambda b, s: before_king(b, not s, s, range(4)) >= 2,
    "king_under_attack": lambda b, s: len(plain.king_attackers(b, s)) >= 3,
    "open_file_at_king": lambda b, s: (
        n(b, not s, ROOK, QUEEN) > 0
        and any(abs(f - king(b, s)[0]) <= 1 and not b.pawns & chess.BB_FILES[f] for f in range(8))
    ),
    "weak_back_rank": weak_back_rank,
}
WHOLE_BOARD = {
    "pawn_tension": lambda b: bool(plain.attacks(b, men(b, WHITE, PAWN)) & men(b, not WHITE, PAWN)),
    "close_kings": lambda b: chess.square_distance(b.king(True), b.king(False)) == 2,
    "opposite_bishops": lambda b: (
        n(b, True, BISHOP) == n(b, False, BISHOP) == 1 and sum(map(dark, chess.SquareSet(b.bishops))) == 1
    ),
    "five_dark_pawns": lambda b: sum(map(dark, chess.SquareSet(b.pawns))) == 5,
    "white_has_queen": lambda b: n(b, WHITE, QUEEN) > 0,
    "white_queen_on_initial_square": lambda b: b.piece_at(chess.D1) == chess.Piece(QUEEN, WHITE),
    "rook_ending": lambda b: n(b, True, ROOK) > 0 < n(b, False, ROOK) and not b.knights | b.bishops | b.queens,
    "locked_center": lambda b: (
        sum(f in (3, 4) and (f, r + 1) in at(b, False, PAWN, WHITE) for f, r in at(b, True, PAWN)) >= 2
    ),
    "three_on_b_file": lambda b: on_file(b, 1) == 3 != on_file(b, 6) and dark(b.king(WHITE)),
    "nine_on_light": lambda b: sum(not dark(square) for square in b.piece_map()) == 9,
}


def plain_class(name, board):
    if name in WHOLE_BOARD:
        return int(WHOLE_BOARD[name](board))
    ours, theirs = ONE_SIDE[name](board, board.turn), ONE_SIDE[name](board, not board.turn)
    return 0 if ours == theirs else 1 if ours else 2


@pytest.fixture(scope="module")
def varied(boards, positions):
    fens = [*(board.fen() for board in boards[0][::4]), *to_fens(positions[::5])]
    return list(map(chess.Board, fens)), from_fens(fens)


@pytest.mark.parametrize("name", built_in())
def test_a_concept_equals_its_plain_version(varied, name):
    expected = [plain_class(name, board) for board in varied[0]]
    assert built_in()[name].classes(varied[1]).tolist() == expected
    assert 0 < np.count_nonzero(expected) < len(expected)


@given(st.dictionaries(st.integers(8, 55), st.sampled_from("PPPNBRQpppnbrq"), max_size=24), st.booleans())
def test_concepts_hold_on_any_placement(men, turn):
    board = chess.Board("6k1/8/8/8/8/8/8/1K6 w - - 0 1")
    for square, symbol in men.items():
        board.set_piece_at(square, chess.Piece.from_symbol(symbol))
    board.turn = turn ^ board.is_check()
    if board.is_valid():
        position = from_fens([board.fen()])
        assert {name: int(c.classes(position)[0]) for name, c in built_in().items()} == {
            name: plain_class(name, board) for name in built_in()
        }


def test_a_users_definition_equals_the_built_in_one_also_in_whose_it_is(varied):
    mine = define("mine", "(White.knights >= 2) != (black.knights>=2)")
    assert mine.classes(varied[1]).tolist() == built_in()["knight_pair"].classes(varied[1]).tolist()


def test_files_are_counted_on_a_rank():
    three_open = from_fens(["4k3/ppp3pp/8/8/8/8/PPP3PP/4K3 w - - 0 1"])
    assert [define("a", f"open_files & rank_1 >= {n}")(three_open)[0] for n in (3, 4)] == [True, False]


def test_a_few_games_do_not_make_a_concept_unfit():
    starts = from_fens([chess.STARTING_FEN] * 20)
    starts["game"] = np.arange(20)
    assert [len(frequency(built_in()["queen"], starts[:games]).unfit) for games in (19, 20)] == [0, 1]


def test_a_misspelt_name_gets_a_suggestion():
    assert find_concepts(["Bishop-Pair"])[0].name == "bishop_pair"
    with pytest.raises(UserError, match="Did you mean bishop_pair"):
        find_concepts(["bishops_pair"])


@pytest.mark.parametrize(
    ("text", "culprit"),
    [
        ("white.knigts >= 2", "knigts"),
        ("pawns > 1 and darc", "darc"),
        ("__import__('os')", "__import__"),
        ("own.pawns", "own"),
        ("white.king == g1", "g1"),
        ("pawns - (file_a | file_h) > 3", "file_a | file_h"),
        ("open_files >= 2", "open_files"),
        ("one_side(own.half_open_files & kingside == 1)", "own.half_open_files & kingside"),
        ("count(files(rooks)) == 2", "files(rooks)"),
        ("one_side(knights >= 2)", "knights >= 2"),
        ("both_sides(white.queens)", "white.queens"),
        ("2 ** 9", "2 ** 9"),
    ],
)
def test_an_error_points_at_the_offending_word(text, culprit):
    with pytest.raises(UserError) as error:
        define("mine", text)
    *_, shown, marks = str(error.value).splitlines()
    assert shown[marks.index("^") : len(marks)] == culprit


@given(
    st.lists(
        st.sampled_from(
            [
                "white",
                ".",
                "own",
                "pawns",
                "dark",
                "(",
                ")",
                "one_side",
                "count",
                "&",
                "|",
                "~",
                "-",
                "*",
                "2",
                ">=",
                "!=",
                "and",
                "not",
                ",",
                "[",
                "'",
                "\x00",
            ]
        ),
        max_size=9,
    )
)
def test_any_text_is_a_concept_or_our_own_error(boards, words):
    try:
        concept = define("mine", " ".join(words))
    except UserError as error:
        assert "mine" in str(error)
    else:
        assert concept(boards[1][:5]).shape == (5,)


def test_the_list_shows_frequencies_and_warns_of_the_unfit(positions):
    rows = {row["name"]: row for row in run("concepts", "all", "--sample", 12_000, "--define", "any=pawns")["rows"]}
    assert len(rows) >= 45 and "removes much else" in rows["any"]["unfit"][0]
    assert rows["queen"]["share"] == built_in()["queen"](positions).mean()
    assert "nearly always stays" in frequency(define("late", "pieces <= 10"), positions).unfit[-1]


def test_a_control_matches_size_and_phase_and_takes_whole_stretches(positions):
    many = np.tile(positions, 40)
    many["game"] += np.repeat(np.arange(40, dtype=np.uint64), len(positions))
    concept, phase = built_in()["bishop_pair"], buckets(many)
    control = Removal(concept, is_control=True, seed=1).matched_to(many)(many)
    for bucket in range(2, 8):
        assert control[phase == bucket].mean() == pytest.approx(concept(many)[phase == bucket].mean(), abs=0.025)
    same_stretch = (many["game"][1:] == many["game"][:-1]) & (phase[1:] == phase[:-1])
    assert np.all((control[1:] == control[:-1])[same_stretch])
    half = Removal(concept, 0.5, seed=1)(many)
    assert not np.any(half & ~concept(many)) and half.sum() / concept(many).sum() == pytest.approx(0.5, abs=0.04)


def test_a_function_that_is_no_concept_is_refused(positions):
    with pytest.raises(UserError, match="one bool for each"):
        api.probe(api.untrained_net(2), lambda found: found["ply"], positions)
