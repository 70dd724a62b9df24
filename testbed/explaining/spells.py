"""A game's spells, in which a concept holds, and the stretches around them, in which it is at stake."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from testbed.board.positions import Mask

# These two were fixed on bishop_pair, before any other concept was explained. Every stored explanation rests on them.
SHORTEST_SPELL = 4  # positions; shorter runs are mostly half-finished exchanges
LEAD_IN = 4  # plies, in which the decision was taken


class Span(NamedTuple):
    """The positions of a game from `start` up to but not including `stop`."""

    start: int
    stop: int


def find_spells(holds: Mask) -> list[Span]:
    """Returns the runs of positions with the concept that are long enough, or that last to the game's end."""
    edges = np.flatnonzero(np.diff(holds, prepend=False, append=False)).tolist()
    runs = map(Span, edges[::2], edges[1::2])
    return [run for run in runs if run.stop - run.start >= SHORTEST_SPELL or run.stop == len(holds)]


def find_stretches(spells: Sequence[Span], plies: int) -> list[Span]:
    """Returns the positions whose moves are at stake, in a game of so many plies. Stretches that touch are one."""
    stretches: list[Span] = []
    for spell in spells:
        start = max(spell.start - LEAD_IN, 0)
        if stretches and start <= stretches[-1].stop:
            start = stretches.pop().start
        stretches.append(Span(start, min(spell.stop, plies)))
    return [stretch for stretch in stretches if stretch.start < stretch.stop]


def deciding_plies(spells: Sequence[Span]) -> list[int]:
    """Returns the positions whose moves lead into a spell."""
    return sorted({ply for spell in spells for ply in range(max(spell.start - LEAD_IN, 0), spell.start)})
