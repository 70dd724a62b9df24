"""Openings in which a concept is at stake: level positions where it holds, or is about to be decided."""

import itertools
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from testbed.base import progress
from testbed.base.errors import UserError
from testbed.base.job import Job, Nothing, Workplace
from testbed.board.positions import Positions, in_check, piece_counts, to_fens
from testbed.concepts.catalogue import Concept, ConceptText
from testbed.engine.install import get_engine, official_net
from testbed.formats.openings import Opening, position_keys
from testbed.generation.book import BOOK_SEED, write_book
from testbed.generation.selfplay import self_play
from testbed.generation.settings import GENERATOR_VERSION
from testbed.nnue.architecture import INTERNAL_PAWN
from testbed.nnue.inference import Evaluator
from testbed.nnue.netfile import read_net

PLIES_AHEAD = 4
FEWEST_PIECES = 10  # thinner endings are mostly dead draws
PATIENCE = 2000  # games in a row without a new opening


def at_stake(game: Positions, concept: Concept, evaluator: Evaluator) -> Positions:
    """Returns the position of this game, if any, that can serve as an opening for the concept.

    It is the earliest level one within a few plies before the concept arises, or else a level one that has it. A
    game gives at most one, so that openings are independent.
    """
    holds = concept(game)
    # The concept must outlast a trade: between a capture and the recapture it means nothing.
    lasts = np.convolve(holds, np.ones(3), "full")[2:] == 3
    is_ahead = (np.convolve(lasts, np.ones(PLIES_AHEAD + 1), "full")[PLIES_AHEAD:] > 0) & ~holds
    playable = ~in_check(game) & (piece_counts(game) >= FEWEST_PIECES) & (np.arange(len(game)) < len(game) - 2)
    for wanted in (is_ahead, lasts):
        candidates = game.compress(wanted & playable & (game["clock"] < 20))
        level = candidates.compress(np.abs(evaluator.values(candidates)) <= INTERNAL_PAWN)
        if len(level):
            return level[:1].copy()
    return game[:0].copy()


def targeted_openings(found_by_game: Iterable[Positions], concept: Concept, wanted: int) -> list[Opening]:
    """Returns the first `wanted` distinct positions as openings, so that a longer book starts with a shorter one."""
    openings: dict[int, Opening] = {}
    games_without_new = 0
    with progress.task(f"Finding openings for {concept.name}", wanted, "openings") as task:
        for found in found_by_game:
            known = len(openings)
            for key, fen in zip(position_keys(found), to_fens(found), strict=True):
                openings.setdefault(key, Opening(fen))
            task.advance(len(openings) - known)
            games_without_new = 0 if len(openings) > known else games_without_new + 1
            if len(openings) == wanted or games_without_new == PATIENCE:
                break
    if len(openings) < wanted:
        raise UserError(f"{concept.name} is too rare in level positions for a book: {len(openings)} of {wanted} found")
    return list(openings.values())


BOOK_FILE = "book.epd"
DEPTH = 4


@dataclass(frozen=True, kw_only=True)
class FindTargetedOpenings(Job[Nothing]):
    CACHE_NAME = "targeted_book"

    concept: ConceptText
    openings: int
    part: int
    generator: int = GENERATOR_VERSION

    def run(self, place: Workplace) -> Nothing:
        concept, stockfish = self.concept.parsed(), get_engine()
        official = Evaluator(read_net(official_net(stockfish)))

        def starts_in(game: Positions) -> Positions:
            return at_stake(game, concept, official)

        purpose = f"targeted book {self.part}"
        played = self_play(stockfish, official, purpose, BOOK_SEED, 10**9, DEPTH, starts_in, place.cores)
        with closing(played):
            openings = targeted_openings(itertools.chain.from_iterable(played), concept, self.openings)
        write_book(place.folder / BOOK_FILE, openings)
        return Nothing()
