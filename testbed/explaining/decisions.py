"""The challenger's costliest moves into or out of a spell, each beside the move that the baseline would play."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import chess
import numpy as np

from testbed.board.positions import to_fens, uci
from testbed.explaining.games import GameFacts
from testbed.explaining.searching import DEEPER_REFEREE, REFEREE, SearchAll, Searcher, referee_for, referee_values
from testbed.explaining.stories import Story
from testbed.stats.decomposition import expected_score
from testbed.stats.sample_mean import Floats

# Judging every move would cost more than the games did. So the search narrows in three steps.
GAMES_SEARCHED = 100  # those that lost most in their stretches
MOVES_COMPARED = 24  # of their moves, those after which the expected score fell most
BOARDS = 6


@dataclass(frozen=True)
class Choice:
    """A move in a position of a game, with the referee's value after it, in pawns for the challenger."""

    game: GameFacts
    fen: str
    move: str
    value: float


@dataclass(frozen=True)
class Mistake:
    played: Choice
    baselines: Choice
    cost: float  # in expected score


def costliest_moves(
    stories: Sequence[Story], gains: Floats, scale: float, baseline_at: Callable[[str], Searcher], search: SearchAll
) -> list[Mistake]:
    """At most one move of each game, the costliest first. `baseline_at` gives the baseline at a search limit."""
    played = _steepest_falls([stories[n] for n in np.argsort(gains, kind="stable")[:GAMES_SEARCHED]], scale, search)
    mistakes = []
    for limit in dict.fromkeys(choice.game.limit for choice in played):
        own = [choice for choice in played if choice.game.limit == limit]
        answers = search(baseline_at(limit), [choice.fen for choice in own])
        moves = [
            (choice.game, choice.fen, move)
            for choice, answer in zip(own, answers, strict=True)
            if answer.move != choice.move
            for move in (choice.move, answer.move)
        ]
        valued = _valued(moves, search, referee_for(limit, least=DEEPER_REFEREE))
        for choice, baselines in zip(valued[::2], valued[1::2], strict=True):
            cost = expected_score(baselines.value, scale) - expected_score(choice.value, scale)
            mistakes.append(Mistake(choice, baselines, float(cost)))
    costliest_last = sorted((mistake for mistake in mistakes if mistake.cost > 0), key=lambda mistake: mistake.cost)
    by_game = {mistake.played.game.number: mistake for mistake in costliest_last}
    return sorted(by_game.values(), key=lambda mistake: -mistake.cost)[:BOARDS]


def _steepest_falls(stories: Sequence[Story], scale: float, search: SearchAll) -> list[Choice]:
    moves = [
        (story.game, fen, uci(move))
        for story in stories
        for fen, move in zip(to_fens(story.decisions), story.decisions["move"], strict=True)
    ]
    choices = _valued(moves, search, REFEREE)
    before = referee_values(search, [each.fen for each in choices], [each.game.challenger_turn for each in choices])
    changes = expected_score([choice.value for choice in choices], scale) - expected_score(before, scale)
    return [choices[n] for n in np.argsort(changes, kind="stable")[:MOVES_COMPARED]]


def _valued(moves: Sequence[tuple[GameFacts, str, str]], search: SearchAll, referee: Searcher) -> list[Choice]:
    """Each entry is a game, a FEN and a move."""
    after = [_after(fen, move) for _, fen, move in moves]
    values = referee_values(search, after, [game.challenger_turn for game, _, _ in moves], referee)
    return [Choice(*entry, value) for entry, value in zip(moves, values.tolist(), strict=True)]


def _after(fen: str, move: str) -> str:
    board = chess.Board(fen)
    board.push_uci(move)
    return board.fen()
