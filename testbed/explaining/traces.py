"""What one game has to say about one concept: when it was present, and the stretches of moves around that."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from testbed.board.positions import Mask, Positions, in_check, piece_counts, to_fens
from testbed.concepts.catalogue import Concept
from testbed.explaining.games import GameFacts

# These two were fixed on bishop_pair, before any other concept was explained. Every stored explanation rests on them.
SHORTEST_PRESENCE = 4  # positions; shorter runs are mostly half-finished exchanges
LEAD_IN = 4  # plies, in which the decision was taken

ONE_GAME_OF_A_PAIR = 0.5


class Span(NamedTuple):
    """The positions of a game from `start` up to but not including `stop`."""

    start: int
    stop: int


def find_presences(holds: Mask) -> list[Span]:
    """Returns the runs of positions with the concept that are long enough, or that last to the game's end."""
    edges = np.flatnonzero(np.diff(holds, prepend=False, append=False)).tolist()
    runs = map(Span, edges[::2], edges[1::2])
    return [run for run in runs if run.stop - run.start >= SHORTEST_PRESENCE or run.stop == len(holds)]


def find_stretches(presences: Sequence[Span], plies: int) -> list[Span]:
    """Returns the positions whose moves are at stake, in a game of so many plies. Stretches that touch are one."""
    stretches: list[Span] = []
    for presence in presences:
        start = max(presence.start - LEAD_IN, 0)
        if stretches and start <= stretches[-1].stop:
            start = stretches.pop().start
        stretches.append(Span(start, min(presence.stop, plies)))
    return [stretch for stretch in stretches if stretch.start < stretch.stop]


def deciding_plies(presences: Sequence[Span]) -> list[int]:
    """Returns the positions whose moves lead into a presence."""
    return sorted({ply for presence in presences for ply in range(max(presence.start - LEAD_IN, 0), presence.start)})


Player = Literal["challenger", "baseline"]


@dataclass(frozen=True, slots=True)
class Presence:
    holder: Player | None
    plies: int
    ends_early: bool  # before the game does


@dataclass(frozen=True, slots=True)
class Stretch:
    """The FENs before its first move and after its last. One that ends with the game has no `last`."""

    first: str
    last: str | None
    plies: int


@dataclass(frozen=True, slots=True)
class ConceptTrace:
    game: GameFacts
    plies: int
    presences: list[Presence]
    stretches: list[Stretch]
    decisions: Positions  # those just before the concept came, each with its move

    # At most one quiet position each, picked without regard to its value.
    quiet_with: Positions
    quiet_without: Positions

    @property
    def plies_at_stake(self) -> int:
        return sum(stretch.plies for stretch in self.stretches)

    @property
    def first_holder(self) -> Player | None:
        return next((presence.holder for presence in self.presences if presence.holder), None)


def trace_of(game: GameFacts, positions: Positions, concept: Concept) -> ConceptTrace:
    holds, plies = concept(positions), len(positions) - 1
    presences = find_presences(holds)
    quiet = _quiet(positions)
    return ConceptTrace(
        game,
        plies,
        [
            Presence(_holder(game, positions, concept, each), each.stop - each.start, each.stop <= plies)
            for each in presences
        ],
        [_stretch(positions, span) for span in find_stretches(presences, plies)],
        positions[deciding_plies(presences)],
        _one_of(positions, quiet & holds),
        _one_of(positions, quiet & ~holds),
    )


def _holder(game: GameFacts, positions: Positions, concept: Concept, presence: Span) -> Player | None:
    """Returns the side that has the concept. One that no side owns counts for the side whose move brought it about."""
    whites = concept.held_by_white(positions[presence.start : presence.start + 1])
    if whites is not None:
        turn = 0 if whites[0] else 1
    elif presence.start > 0:
        turn = positions["turn"][presence.start - 1]
    else:
        return None
    return "challenger" if turn == game.challenger_turn else "baseline"


def _stretch(positions: Positions, span: Span) -> Stretch:
    first, last = to_fens(positions[[span.start, span.stop]])
    return Stretch(first, None if span.stop == len(positions) - 1 else last, span.stop - span.start)


def _quiet(positions: Positions) -> Mask:
    """Marks the positions without a check, or a capture just before or after. Elsewhere a static value means little."""
    no_capture = np.diff(piece_counts(positions)) == 0
    return np.asarray(np.append(no_capture, False) & np.append(True, no_capture) & ~in_check(positions))


def _one_of(positions: Positions, among: Mask) -> Positions:
    places = np.flatnonzero(among)
    if not len(places):
        return positions[places]
    return positions[[places[int(positions["game"][0]) % len(places)]]]  # the game's hash serves as a lottery
