"""Ranks many concepts by how differently two players treat them. It needs no referee, so it is quick.

A net's preferences show far more sharply in who gets a concept first than in the points that it loses.
"""

import itertools
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from testbed.base import progress
from testbed.base.records import Record
from testbed.board.positions import Positions, join
from testbed.concepts.catalogue import Concept
from testbed.explaining.games import GameFacts, Match, game_count, played_games
from testbed.explaining.traces import ONE_GAME_OF_A_PAIR, SHORTEST_PRESENCE
from testbed.stats.elo import FEW_OPENINGS
from testbed.stats.estimate import Estimate, holm, is_significant
from testbed.stats.sample_mean import Floats, SampleMean, means_by_group

GAMES_AT_ONCE = 1000
MOST_LOPSIDED = 2  # standard deviations of an opening's score, by which the mean may be off an even one


class RankedConcept(Record):
    """How one challenger and the baseline treat one concept."""

    name: str
    concept: str
    games: int
    challenger_first: float  # the share of the games in which it is first to have the concept
    baseline_first: float
    preference: Estimate  # the first share minus the second, as it would be if both scored alike
    stands_out: bool  # after Holm's correction for all concepts


def first_holders(concept: Concept, positions: Positions, starts: NDArray[np.int64]) -> NDArray[np.int8]:
    """Returns for each game 1 if White has the concept first, -1 if Black has it, and else 0.

    The games follow each other in `positions`, and begin at the places in `starts`.
    """
    holds = concept(positions)
    is_first = np.zeros(len(positions), np.bool_)
    is_first[starts] = True
    is_last = np.roll(is_first, -1)
    begins = np.flatnonzero(holds & (is_first | ~np.roll(holds, 1)))
    ends = np.flatnonzero(holds & (is_last | ~np.roll(holds, -1)))
    begins = begins[(ends - begins + 1 >= SHORTEST_PRESENCE) | is_last[ends]]
    whites = concept.held_by_white(positions.take(begins))
    if whites is None:  # it counts for the side whose move brought it about
        begins = begins[~is_first[begins]]
        whites = positions["turn"][begins] == 1
    games, firsts = np.unique(np.searchsorted(starts, begins, "right") - 1, return_index=True)
    holders = np.zeros(len(starts), np.int8)
    holders[games] = np.where(whites[firsts], 1, -1)
    return holders


def _leads(
    matches: Sequence[Match], concepts: Sequence[Concept]
) -> tuple[list[tuple[int, GameFacts]], NDArray[np.int8]]:
    """Returns the games with their seeds, and for each concept and game 1 if the challenger has it first."""
    facts, blocks = [], []
    with progress.task("Ranking the concepts", sum(map(game_count, matches)), "games", brief=True) as task:
        for seed, match in enumerate(matches):
            games = played_games(match)
            while block := list(itertools.islice(games, GAMES_AT_ONCE)):
                positions = join([own for _, own in block])
                starts = np.cumsum([0, *(len(own) for _, own in block[:-1])])
                colours = np.array([1 - 2 * game.challenger_turn for game, _ in block], np.int8)
                blocks.append(np.array([colours * first_holders(concept, positions, starts) for concept in concepts]))
                facts += [(seed, game) for game, _ in block]
                task.advance(len(block))
    return facts, np.hstack(blocks)


def _preference(leads: Floats, surplus: Floats) -> Estimate:
    """Takes out what goes with each opening's score, because a stronger player gets more of every good thing."""
    spread, variance = surplus - surplus.mean(), float(surplus.var()) or 1.0
    on_the_line = leads - float(np.mean(spread * leads)) / variance * surplus
    # The further the score is from even, the further the line is extended, and the more its slope's error counts.
    weights = 1 - surplus.mean() * spread / variance
    leverages = (1 + spread**2 / variance) / len(leads)
    deviations = weights * (on_the_line - on_the_line.mean()) / (1 - leverages).clip(0.1)
    mean = SampleMean(float(on_the_line.mean()), deviations, ONE_GAME_OF_A_PAIR)
    return Estimate.of(mean.value, mean.error)


def _of_challenger(
    name: str, concepts: Sequence[Concept], games: Sequence[tuple[int, GameFacts]], leads: NDArray[np.int8]
) -> list[RankedConcept]:
    _, openings = np.unique([(seed, game.opening) for seed, game in games], axis=0, return_inverse=True)
    surplus = means_by_group(np.array([game.result - 0.5 for _, game in games]), openings)
    if len(surplus) < FEW_OPENINGS:
        progress.warn(f"{name} is not ranked, because it played {len(surplus)} openings, and that takes {FEW_OPENINGS}")
        return []
    if abs(surplus.mean()) > MOST_LOPSIDED * surplus.std():
        progress.warn(f"{name} is not ranked, because its games are too one-sided to tell its style from its strength")
        return []
    preferences = [_preference(means_by_group(own.astype(float), openings), surplus) for own in leads]
    corrected = holm([preference.p for preference in preferences])
    return [
        RankedConcept(
            name=name,
            concept=concept.name,
            games=len(games),
            challenger_first=float(np.mean(own > 0)),
            baseline_first=float(np.mean(own < 0)),
            preference=preference,
            stands_out=is_significant(p),
        )
        for concept, own, preference, p in zip(concepts, leads, preferences, corrected, strict=True)
    ]


def rank_concepts(matches: Sequence[Match], concepts: Sequence[Concept]) -> list[RankedConcept]:
    """Returns a row for each challenger and concept, the surest difference first. It takes ten openings."""
    games, leads = _leads(matches, concepts)
    places = defaultdict(list)
    for place, (_, game) in enumerate(games):
        places[game.challenger].append(place)
    rows = [
        row
        for name, own in places.items()
        for row in _of_challenger(name, concepts, [games[place] for place in own], leads[:, own])
    ]
    return sorted(rows, key=lambda row: -abs(row.preference.value) / (row.preference.high - row.preference.low))
