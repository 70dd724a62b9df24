"""What the search can say: a kind of piece, where it stands, and in which kind of position."""

import itertools
import re
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from testbed.board.positions import Bitboards, Positions
from testbed.concepts.language import Definition

# For each position, how many times White has something, minus how many times Black has it.
Balance = NDArray[np.int8]


@dataclass(frozen=True)
class Term:
    """A phrase in a player's words, and the same in the concept language, said of the side `own`."""

    words: str
    text: str
    topic: str = ""  # a trait has at most one term of each topic


def _either(*squares: str) -> str:
    return squares[0] if len(squares) == 1 else f"({' | '.join(squares)})"


_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth")
_FILE_PAIRS = ("ah", "bg", "cf", "de")  # a net mirrors the board, so it treats both files of a pair alike


def _ranks(first: int, last: int) -> Term:
    words = {0: f"on the {_ORDINALS[first]} rank", 1: f"on the {_ORDINALS[first]} or {_ORDINALS[last]} rank"}
    between = f"on the {_ORDINALS[first]} to {_ORDINALS[last]} rank"
    halves = {
        (0, 3): Term("in its own half", "own.half", "rank"),
        (4, 7): Term("in the enemy's half", "enemy.half", "rank"),
    }
    ranks = _either(*(f"own.rank_{rank + 1}" for rank in range(first, last + 1)))
    return halves.get((first, last)) or Term(words.get(last - first, between), ranks, "rank")


def _files(first: int, last: int) -> Term:
    *others, final = letters = sorted("".join(_FILE_PAIRS[first : last + 1]))
    words = "on the rim" if last == 0 else f"on the {'-, '.join(others)}- or {final}-file"
    return Term(words, _either(*(f"file_{letter}" for letter in letters)), "file")


PIECES = (
    *(Term(kind, f"own.{kind}s") for kind in ("pawn", "knight", "bishop", "rook", "queen")),
    Term("king", "own.king"),
    Term("minor piece", "own.minors"),
    Term("passed pawn", "own.passed_pawns"),
    Term("isolated pawn", "own.isolated_pawns"),
    Term("doubled pawn", "own.doubled_pawns"),
    Term("blocked pawn", "own.blocked_pawns"),
)

REGIONS = (
    *(_ranks(first, last) for first, last in itertools.combinations_with_replacement(range(8), 2) if last - first < 5),
    *(_files(first, last) for first, last in itertools.combinations_with_replacement(range(4), 2) if last - first < 3),
    Term("in the centre", "center", "file"),
    Term("on the edge of the board", "(file_a | file_h | rank_1 | rank_8)", "file"),
    Term("on an open file", "open_files", "pawns"),
    Term("on a half-open file", "own.half_open_files", "pawns"),
    Term("on an outpost", "own.outposts", "pawns"),
    Term("guarded by a pawn", "own.pawn_attacks", "pawns"),
    Term("next to its king", "own.king_zone", "king"),
    Term("near the enemy's king", "around(enemy.king_zone)", "king"),
    Term("under attack", "enemy.attacks", "attack"),
    Term("without a guard", "own.undefended", "attack"),
)

CIRCUMSTANCES = (
    Term("with more than 24 men on the board", "pieces > 24", "phase"),
    Term("with more than 16 men on the board", "pieces > 16", "phase"),
    Term("with 13 to 24 men on the board", "12 < pieces <= 24", "phase"),
    Term("with at most 24 men on the board", "pieces <= 24", "phase"),
    Term("with at most 16 men on the board", "pieces <= 16", "phase"),
    Term("with at most 12 men on the board", "pieces <= 12", "phase"),
    Term("with queens on the board", "any(queens)", "phase"),
    Term("without queens on the board", "not queens", "phase"),
    *(
        term
        for kind in ("knight", "bishop", "rook", "queen")
        for term in (
            Term(f"when its side has a {kind}", f"any(own.{kind}s)", "own"),
            Term(f"when its side has no {kind}", f"not own.{kind}s", "own"),
            Term(f"when the enemy has a {kind}", f"any(enemy.{kind}s)", "enemy"),
            Term(f"when the enemy has no {kind}", f"not enemy.{kind}s", "enemy"),
        )
    ),
)


def _said_of(text: str, own: str, enemy: str) -> str:
    return re.sub(r"\b(own|enemy)\.", lambda side: f"{own if side[1] == 'own' else enemy}.", text)


@dataclass(frozen=True)
class Trait:
    """A kind of piece under some conditions, such as a knight on the rim with queens on the board."""

    piece: Term
    conditions: tuple[Term, ...] = ()

    def narrowed(self) -> list["Trait"]:
        """Returns this trait with each further condition that it can take."""
        topics = {condition.topic for condition in self.conditions}
        further = (term for term in (*REGIONS, *CIRCUMSTANCES) if term.topic not in topics)
        return [Trait(self.piece, tuple(sorted((*self.conditions, term), key=_ORDER.index))) for term in further]

    @property
    def words(self) -> str:
        article = "an" if self.piece.words[0] in "aeiou" else "a"
        return " ".join([article, self.piece.words, *(condition.words for condition in self.conditions)])

    def definition(self, *, as_surplus: bool) -> str:
        """Returns the concept that one side has this, or with `as_surplus` that it has more of it than the other."""
        men = " & ".join(term.text for term in (self.piece, *self.conditions) if term not in CIRCUMSTANCES)
        having = f"{men} > {_said_of(men, 'enemy', 'own')}" if as_surplus else men
        circumstances = (term.text for term in self.conditions if term in CIRCUMSTANCES)
        return f"one_side({' and '.join([having, *circumstances])})"


_ORDER = (*REGIONS, *CIRCUMSTANCES)


@cache
def _definition(text: str, own: str, enemy: str) -> Definition:
    return Definition(_said_of(text, own, enemy))


class TraitCounter:
    """Counts traits in some positions. Each term's squares are worked out once, for White and for Black."""

    def __init__(self, positions: Positions) -> None:
        self._positions = positions
        self._squares: dict[Term, Bitboards] = {}

    def _of(self, term: Term) -> Bitboards:
        if term not in self._squares:
            sides = [_definition(term.text, *colours) for colours in (("white", "black"), ("black", "white"))]
            if term in CIRCUMSTANCES:
                self._squares[term] = np.array([side(self._positions) * ~np.uint64(0) for side in sides])
            elif term.topic in ("rank", "file"):  # the same in every position
                self._squares[term] = np.array([side.squares(self._positions[:1]) for side in sides])
            else:
                self._squares[term] = np.array([side.squares(self._positions) for side in sides])
        return self._squares[term]

    def balance(self, trait: Trait) -> Balance:
        men = self._of(trait.piece)
        for condition in trait.conditions:
            men = men & self._of(condition)
        whites, blacks = np.bitwise_count(men).view(np.int8)
        balance: Balance = whites - blacks
        return balance
