"""Boards that show a concept at work: typical positions in which two nets disagree because of it."""

import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from testbed.board.outcomes import Outcomes
from testbed.board.positions import BITBOARDS, NO_MOVE, Mask, Positions, in_check, to_fens, uci
from testbed.concepts.catalogue import Concept
from testbed.explaining.records import Example
from testbed.nnue.architecture import INTERNAL_PAWN
from testbed.nnue.inference import Evaluator

BOARDS = 3  # of each kind
LEVEL = 1.5  # pawns; in a position that is won anyway, no choice matters
MOST_TRIED = 15_000  # positions whose moves are looked at
MOST_MARKED = 100  # positions in which the concept's men are looked for
SOUND = 0.3  # pawns that a move may lose by the judge's values

Pawns = NDArray[np.float64]
Places = NDArray[np.int64]


@dataclass(frozen=True)
class NetPair:
    baseline: Evaluator
    challenger: Evaluator
    units: tuple[float, float] = (INTERNAL_PAWN, INTERNAL_PAWN)  # of each, that are taken for a pawn
    judge: Evaluator | None = None  # tells sound moves in positions that come without the move that was played

    def pawns(self, positions: Positions) -> tuple[Pawns, Pawns]:
        """Returns the baseline's values and the challenger's, for the side to move."""
        return self.baseline.values(positions) / self.units[0], self.challenger.values(positions) / self.units[1]


def concept_squares(concept: Concept, position: Positions) -> list[int]:
    """Returns the squares of the men without which the concept would not hold. They are the owner's if they can be."""
    board = position[0]
    men = [square for square in range(64) if int((board["white"] | board["black"]) & ~board["kings"]) >> square & 1]
    without_one = position.repeat(len(men))
    for name in BITBOARDS:
        without_one[name] &= ~(np.uint64(1) << np.array(men, np.uint64))
    needed = [square for square, holds in zip(men, concept(without_one), strict=True) if not holds]
    if (whites := concept.held_by_white(position)) is None:
        return needed
    owners_men = int(board["white" if whites[0] else "black"])
    if re.search(r"own\.king\b", concept.definition or ""):  # a king cannot be taken off to see whether it matters
        needed.append((owners_men & int(board["kings"])).bit_length() - 1)
    return [square for square in needed if owners_men >> square & 1] or needed


def _owner_signs(concept: Concept, positions: Positions) -> NDArray[np.int64]:
    """Returns 1 where the side to move has the concept or no side owns it, -1 where the other has it, and else 0."""
    return np.array([0, 1, -1])[concept.classes(positions)]


def _typical_first(figures: Pawns, games: NDArray[np.uint64]) -> Places:
    """Returns the places of the figures that are nearest to their median, with one for each game."""
    nearest = np.argsort(np.abs(figures - (np.median(figures) if len(figures) else 0)), kind="stable")
    return nearest[np.sort(np.unique(games[nearest], return_index=True)[1])]


def valuations(concept: Concept, positions: Positions, baselines: Pawns, challengers: Pawns) -> list[Example]:
    """Returns level positions with the concept. The values are for the side to move.

    Half of those in which the nets differ the usual way show a larger gap.
    """
    holds = concept(positions) & ~in_check(positions)
    having, baselines, challengers = positions.compress(holds), baselines[holds], challengers[holds]
    gaps = _owner_signs(concept, having) * (challengers - baselines)
    is_level = np.abs(baselines) < LEVEL
    if not is_level.any():
        return []
    gaps = gaps * np.sign(gaps[is_level].mean()) if concept.has_owner else np.abs(gaps)
    usual = np.flatnonzero(is_level & (gaps > 0))
    examples: list[Example] = []
    for place in usual[_typical_first(gaps[usual], having["game"][usual])][:MOST_MARKED]:
        position = having[place : place + 1]
        if len(examples) < BOARDS and (marked := concept_squares(concept, position)):
            examples.append(_example(concept, position, marked, baselines[place], challengers[place]))
    return examples


def _example(concept: Concept, position: Positions, marked: list[int], baseline: float, challenger: float) -> Example:
    """The values are for the side to move."""
    whites = concept.held_by_white(position)
    for_white = -1 if position["turn"][0] else 1
    return Example(
        fen=to_fens(position)[0],
        marked=marked,
        owner=None if whites is None else "White" if whites[0] else "Black",
        baseline_value=for_white * baseline,
        challenger_value=for_white * challenger,
    )


def _are_sound(outcomes: Outcomes, positions: Positions, first: Places, second: Places, nets: NetPair) -> Mask:
    """One move ahead is too little to see tactics. So one of the moves was really played, or the judge likes both."""
    if nets.judge:
        judged = nets.judge.values(outcomes.settled) / INTERNAL_PAWN
        own = outcomes.signs * judged
        return np.asarray(np.minimum(own[first], own[second]) > own[outcomes.best_by(judged)] - SOUND)
    played, moves = positions["move"][outcomes.parents[first]], outcomes.settled["move"]
    return np.asarray((played != NO_MOVE) & ((moves[first] == played) | (moves[second] == played)))


def _gains(concept: Concept, outcomes: Outcomes) -> NDArray[np.int64]:
    """Returns 1 where a move brings the concept about, or -1 if the other side then owns it."""
    if concept.has_owner:
        return outcomes.signs * _owner_signs(concept, outcomes.settled)
    return concept(outcomes.settled).astype(np.int64)


def _is_direct(positions: Positions, outcomes: Outcomes) -> Mask:
    """Returns which outcomes a reader can foresee: those of a capture, and those of a move that no capture follows."""
    targets = outcomes.settled["move"] >> 2 & 63
    occupied = (positions["white"] | positions["black"])[outcomes.parents]
    is_capture = occupied >> targets.astype(np.uint64) & np.uint64(1) == 1
    return np.asarray(is_capture | (outcomes.settled["ply"] == positions["ply"][outcomes.parents] + 1))


def _before_the_move(marked: list[int], start: Positions, reached: Positions) -> list[int]:
    """Returns where the marked men stood. Of those that have moved, only the one of the first move is followed."""
    moved = int(np.bitwise_or.reduce([start[name][0] ^ reached[name][0] for name in BITBOARDS]))
    move = int(reached["move"][0])
    follows_it = reached["ply"][0] == start["ply"][0] + 1 and move >> 2 & 63 in marked
    return [square for square in marked if not moved >> square & 1] + ([move >> 8 & 63] if follows_it else [])


def _choices(concept: Concept, positions: Positions, nets: NetPair) -> list[Example]:
    """Positions without the concept, in which one net's move brings it about and the other's does not."""
    positions = positions.compress(~concept(positions) & ~in_check(positions))[:MOST_TRIED]
    outcomes = Outcomes.of(positions)
    could_arise = (_gains(concept, outcomes) != 0) & _is_direct(positions, outcomes)
    positions = positions.take(np.unique(outcomes.parents[could_arise]))
    if not len(positions):
        return []
    outcomes = Outcomes.of(positions)
    gains, (baselines, challengers) = _gains(concept, outcomes), nets.pawns(outcomes.settled)
    theirs, own = outcomes.best_by(baselines), outcomes.best_by(challengers)
    taken = np.where(gains[own] != 0, own, theirs)
    is_shown = ((gains[own] == 0) != (gains[theirs] == 0)) & _is_direct(positions, outcomes)[taken]
    is_shown &= (np.abs(baselines[theirs]) < LEVEL) & _are_sound(outcomes, positions, theirs, own, nets)
    # Any two nets part ways in both directions. Only the more frequent one shows how these two differ.
    leanings = np.sign(gains[own] - gains[theirs])
    shown = np.flatnonzero(is_shown & (leanings == (1 if leanings[is_shown].sum() > 0 else -1)))
    preferences = outcomes.signs * (challengers - baselines)
    gaps, parents = preferences[own] - preferences[theirs], outcomes.parents[own]

    examples = []
    for place in shown[_typical_first(gaps[shown], positions["game"][parents[shown]])][:BOARDS]:
        start, reached = positions[[parents[place]]], outcomes.settled[[taken[place]]]
        marked = _before_the_move(concept_squares(concept, reached), start, reached)
        example = _example(concept, reached, marked, baselines[taken[place]], challengers[taken[place]])
        choice = {
            "fen": to_fens(start)[0],
            "baselines_move": uci(outcomes.settled["move"][theirs[place]]),
            "played": uci(outcomes.settled["move"][own[place]]),
            "taken_by": "challenger" if taken[place] == own[place] else "baseline",
        }
        examples.append(Example(**example.set_fields() | choice))
    return examples


def find_examples(
    concept: Concept, positions: Positions, nets: NetPair, deciding: Positions | None = None
) -> list[Example]:
    """Returns a few boards on which the nets choose differently, and then a few that they value differently.

    The choices are looked for among the `deciding` positions, if it is known where the concept was about to arise.
    """
    if deciding is None:
        deciding = positions[:: 1 + len(positions) // MOST_TRIED]
    having = positions.compress(concept(positions))
    return [*_choices(concept, deciding, nets), *valuations(concept, having, *nets.pawns(having))]
