"""What one game has to say about one concept. It is all that is kept of the game."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from testbed.board.positions import Mask, Positions, in_check, piece_counts, to_fens
from testbed.concepts.catalogue import Concept
from testbed.explaining.games import GameFacts
from testbed.explaining.spells import Span, deciding_plies, find_spells, find_stretches

Player = Literal["challenger", "baseline"]


@dataclass(frozen=True, slots=True)
class Spell:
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
class Story:
    game: GameFacts
    plies: int
    spells: list[Spell]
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
        return next((spell.holder for spell in self.spells if spell.holder), None)


def story_of(game: GameFacts, positions: Positions, concept: Concept) -> Story:
    holds, plies = concept(positions), len(positions) - 1
    spells = find_spells(holds)
    quiet = _quiet(positions)
    return Story(
        game,
        plies,
        [Spell(_holder(game, positions, concept, each), each.stop - each.start, each.stop <= plies) for each in spells],
        [_stretch(positions, span) for span in find_stretches(spells, plies)],
        positions[deciding_plies(spells)],
        _one_of(positions, quiet & holds),
        _one_of(positions, quiet & ~holds),
    )


def _holder(game: GameFacts, positions: Positions, concept: Concept, spell: Span) -> Player | None:
    """Returns the side that has the concept. One that no side owns counts for the side whose move brought it about."""
    whites = concept.held_by_white(positions[spell.start : spell.start + 1])
    if whites is not None:
        turn = 0 if whites[0] else 1
    elif spell.start > 0:
        turn = positions["turn"][spell.start - 1]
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
