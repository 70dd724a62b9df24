"""One side's view of many positions."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from testbed.board.positions import Bitboards, Mask, Positions
from testbed.concepts import attacks
from testbed.concepts.squares import Numbers, around, count

MATERIAL = {"pawns": 1, "knights": 3, "bishops": 3, "rooks": 5, "queens": 9}

# White's bits in a position's `castling`. Black's are the next two.
SHORT, LONG = 1, 2

PawnRule = Callable[[Bitboards, Bitboards], Bitboards]


@dataclass(frozen=True)
class Boards:
    """Many positions, with each colour's attacks, which several words need."""

    positions: Positions

    @cached_property
    def white_attacks(self) -> Bitboards:
        return attacks.attacks(self.positions, self.positions["white"])

    @cached_property
    def black_attacks(self) -> Bitboards:
        return attacks.attacks(self.positions, self.positions["black"])


@dataclass(frozen=True)
class Side:
    """A side in each position: `is_black` has one value for each of them, or one for all."""

    boards: Boards
    is_black: Mask

    @property
    def positions(self) -> Positions:
        return self.boards.positions

    def turned(self, squares: Bitboards) -> Bitboards:
        """Returns the squares on a board that is turned so that this side's pawns move up.

        Turning twice changes nothing.
        """
        if not self.is_black.any():
            return squares
        return np.where(self.is_black, squares.byteswap(), squares)

    @property
    def enemy(self) -> "Side":
        return Side(self.boards, ~self.is_black)

    @property
    def pieces(self) -> Bitboards:
        if len(self.is_black) == 1:
            return self.positions["black" if self.is_black[0] else "white"]
        return np.where(self.is_black, self.positions["black"], self.positions["white"])

    def men(self, *kinds: str) -> Bitboards:
        squares: Bitboards = self.positions[kinds[0]]
        for kind in kinds[1:]:
            squares = squares | self.positions[kind]
        return squares & self.pieces

    def from_pawns(self, rule: PawnRule) -> Bitboards:
        """Applies a rule of (own pawns, enemy pawns) that is written for White."""
        return self.turned(rule(self.turned(self.men("pawns")), self.turned(self.enemy.men("pawns"))))

    def material(self) -> Numbers:
        return np.asarray(np.sum([worth * count(self.men(kind)) for kind, worth in MATERIAL.items()], axis=0))

    def attacks(self) -> Bitboards:
        return np.where(self.is_black, self.boards.black_attacks, self.boards.white_attacks)

    def pinned(self) -> Bitboards:
        return attacks.pinned_to(self.positions, self.men("kings"))

    def undefended(self) -> Bitboards:
        """Returns the men that none of the side's others guards. A king needs no guard, so it is never among them."""
        return self.pieces & ~self.men("kings") & ~self.attacks()

    def hanging(self) -> Bitboards:
        return self.undefended() & self.enemy.attacks()

    def mobility(self) -> Numbers:
        return attacks.mobility(self.positions, self.men("knights", "bishops", "rooks", "queens"))

    def king_zone(self) -> Bitboards:
        king = self.men("kings")
        return king | around(king)

    def king_attackers(self) -> Bitboards:
        """Returns the enemy's men that attack this side's king zone, also where one of their own stands."""
        zone = self.king_zone()
        aiming = attacks.attackers(self.positions, zone) | attacks.defenders(self.positions, zone & self.enemy.pieces)
        return aiming & self.enemy.pieces

    def in_check(self) -> Mask:
        return np.asarray(attacks.attackers(self.positions, self.men("kings")) != 0)

    def may_castle(self, wings: int) -> Mask:
        """Says whether it still has the right on one of these wings, though the way may be blocked for now."""
        rights = self.positions["castling"] >> 2 * self.is_black
        return np.asarray(rights & wings != 0)
