"""Positions with and without a concept, by which its author can check a definition."""

from dataclasses import dataclass

import numpy as np

from testbed.base import seeds
from testbed.base.records import Plain
from testbed.board.positions import Positions, net_view_keys, to_fens
from testbed.concepts.catalogue import Concept


@dataclass(frozen=True)
class Examples:
    """Boards with and without a concept, as FENs. A list is shorter than was asked if the sample has too few."""

    having: list[str]
    lacking: list[str]
    owners: list[str] | None  # "White" or "Black" for each of `having`, if a side owns the concept

    def plain(self) -> Plain:
        return {"with": self.having, "without": self.lacking, "owners": self.owners}


def _drawn(positions: Positions, count: int, seed: int) -> Positions:
    """Returns a random choice that takes no second position of a game while another game is left."""
    shuffled = positions.take(np.argsort(seeds.lottery(net_view_keys(positions), seed, "examples"), kind="stable"))
    is_repeat = np.ones(len(shuffled), np.bool_)
    _, first_of_each_game = np.unique(shuffled["game"], return_index=True)
    is_repeat[first_of_each_game] = False
    return shuffled.take(np.argsort(is_repeat, kind="stable")[:count])


def find_examples(concept: Concept, positions: Positions, count: int, seed: int = 1) -> Examples:
    """Returns up to `count` of these positions with the concept, and as many without."""
    holds = concept(positions)
    having = _drawn(positions.compress(holds), count, seed)
    lacking = _drawn(positions.compress(~holds), count, seed)
    whites = concept.held_by_white(having)
    owners = None if whites is None else ["White" if is_whites else "Black" for is_whites in whites]
    return Examples(to_fens(having), to_fens(lacking), owners)
