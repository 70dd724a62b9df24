"""The words of the concept language: what kind of value each has, and how it is computed for many positions."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from testbed.board.positions import PIECES, Bitboards, Positions
from testbed.concepts import attacks, squares
from testbed.concepts.side import LONG, SHORT, PawnRule, Side
from testbed.concepts.squares import REGIONS, ahead, backward, behind, beside, files, forward

# The dtype follows the kind: uint64 for a set of squares, int64 for a number, bool for a statement.
# Arithmetic that could pass int64 gives Python's integers, whose dtype is object.
Values = NDArray[Any]

Subject = TypeVar("Subject")


class Kind(Enum):
    """The type of a value, as messages word it."""

    SQUARES = "a set of squares"
    NUMBER = "a number"
    STATEMENT = "a statement"


@dataclass(frozen=True)
class Word(Generic[Subject]):
    """A value of the whole board, or of one side."""

    kind: Kind
    compute: Callable[[Subject], Values]


@dataclass(frozen=True)
class Function:
    """`compute` takes the positions and then the arguments."""

    kind: Kind
    compute: Callable[..., Values]
    takes: tuple[Kind, ...] = (Kind.SQUARES,)


OPPONENTS = {"white": "black", "black": "white", "us": "them", "them": "us", "own": "enemy", "enemy": "own"}

# Each joins what a statement says of White with what it says of Black.
QUANTIFIERS = {"one_side": operator.xor, "either_side": operator.or_, "both_sides": operator.and_}

# These follow a side, as in own.forward(own.pawns), and are written for White.
DIRECTIONS = {"forward": forward, "backward": backward, "ahead": ahead, "behind": behind}

RANKS_4_TO_6 = np.uint64(0x0000FFFFFF000000)


def _men(*kinds: str) -> Word[Side]:
    return Word(Kind.SQUARES, lambda side: side.men(*kinds))


def _pawn_rule(rule: PawnRule) -> Word[Side]:
    return Word(Kind.SQUARES, lambda side: side.from_pawns(rule))


def _own_region(region: int) -> Word[Side]:
    return Word(Kind.SQUARES, lambda side: side.turned(np.array([region], np.uint64)))


def _castling_right(wings: int) -> Word[Side]:
    return Word(Kind.STATEMENT, lambda side: side.may_castle(wings))


def _pawn_attacks(pawns: Bitboards) -> Bitboards:
    return forward(beside(pawns))


SIDE_WORDS: dict[str, Word[Side]] = {
    **{kind: _men(kind) for kind in PIECES},
    **{f"rank_{rank + 1}": _own_region(255 << 8 * rank) for rank in range(8)},
    "half": _own_region(2**32 - 1),
    "king": _men("kings"),
    "minors": _men("knights", "bishops"),
    "majors": _men("rooks", "queens"),
    "pieces": Word(Kind.SQUARES, lambda side: side.pieces),
    "material": Word(Kind.NUMBER, Side.material),
    "pawn_attacks": _pawn_rule(lambda own, _: _pawn_attacks(own)),
    "passed_pawns": _pawn_rule(lambda own, enemy: own & ~behind(enemy | beside(enemy))),
    "isolated_pawns": _pawn_rule(lambda own, _: own & ~beside(files(own))),
    "doubled_pawns": _pawn_rule(lambda own, _: own & (ahead(own) | behind(own))),
    "blocked_pawns": _pawn_rule(lambda own, enemy: own & backward(enemy)),
    "half_open_files": _pawn_rule(lambda own, enemy: files(enemy) & ~files(own)),
    "outposts": _pawn_rule(lambda own, enemy: RANKS_4_TO_6 & _pawn_attacks(own) & ~behind(beside(enemy))),
    "attacks": Word(Kind.SQUARES, Side.attacks),
    "pinned": Word(Kind.SQUARES, Side.pinned),
    "undefended": Word(Kind.SQUARES, Side.undefended),
    "hanging": Word(Kind.SQUARES, Side.hanging),
    "mobility": Word(Kind.NUMBER, Side.mobility),
    "king_zone": Word(Kind.SQUARES, Side.king_zone),
    "king_attackers": Word(Kind.SQUARES, Side.king_attackers),
    "in_check": Word(Kind.STATEMENT, Side.in_check),
    "may_castle": _castling_right(SHORT | LONG),
    "may_castle_short": _castling_right(SHORT),
    "may_castle_long": _castling_right(LONG),
}


def _of_both_sides(*kinds: str) -> Word[Positions]:
    return Word(Kind.SQUARES, lambda positions: np.bitwise_or.reduce([positions[kind] for kind in kinds]))


def _region(region: int) -> Word[Positions]:
    return Word(Kind.SQUARES, lambda _: np.array([region], np.uint64))


def _king_distance(positions: Positions) -> Values:
    return squares.distance(positions["kings"] & positions["white"], positions["kings"] & positions["black"])


BOARD_WORDS: dict[str, Word[Positions]] = {
    **{kind: _of_both_sides(kind) for kind in PIECES},
    "minors": _of_both_sides("knights", "bishops"),
    "majors": _of_both_sides("rooks", "queens"),
    "pieces": _of_both_sides("white", "black"),
    "open_files": Word(Kind.SQUARES, lambda positions: ~files(positions["pawns"])),
    "checkers": Word(Kind.SQUARES, lambda positions: attacks.attackers(positions, positions["kings"])),
    "king_distance": Word(Kind.NUMBER, _king_distance),
    "white_to_move": Word(Kind.STATEMENT, lambda positions: positions["turn"] == 0),
    **{name: _region(region) for name, region in REGIONS.items()},
}


def _without_board(compute: Callable[..., Values]) -> Callable[..., Values]:
    return lambda _, *arguments: compute(*arguments)


FUNCTIONS = {
    "count": Function(Kind.NUMBER, _without_board(squares.count)),
    "any": Function(Kind.STATEMENT, lambda _, given: given != 0),
    "abs": Function(Kind.NUMBER, _without_board(np.abs), (Kind.NUMBER,)),
    "files": Function(Kind.SQUARES, _without_board(files)),
    "beside": Function(Kind.SQUARES, _without_board(beside)),
    "around": Function(Kind.SQUARES, _without_board(squares.around)),
    "toward_a": Function(Kind.SQUARES, _without_board(squares.toward_a)),
    "toward_h": Function(Kind.SQUARES, _without_board(squares.toward_h)),
    "distance": Function(Kind.NUMBER, _without_board(squares.distance), (Kind.SQUARES, Kind.SQUARES)),
    "attacks": Function(Kind.SQUARES, attacks.attacks),
    "double_attacks": Function(Kind.SQUARES, attacks.double_attacks),
    "attackers": Function(Kind.SQUARES, attacks.attackers),
    "defenders": Function(Kind.SQUARES, attacks.defenders),
    "forkers": Function(Kind.SQUARES, attacks.forkers),
    "pinned_to": Function(Kind.SQUARES, attacks.pinned_to),
    "mobility": Function(Kind.NUMBER, attacks.mobility),
}
