"""Seeded games that a net plays without a search, several times as fast as the engine's."""

import ctypes
import itertools
from collections.abc import Callable, Generator
from typing import TypeVar

from testbed.base import seeds
from testbed.base.threads import stream_map
from testbed.board.native import address, core
from testbed.board.positions import Positions, from_fens
from testbed.generation.book import random_openings
from testbed.generation.selfplay import LONGEST_GAME, OPENING_LEVEL
from testbed.nnue.inference import Evaluator

Result = TypeVar("Result")

GAMES_PER_JOB = 100


def play_outs(
    player: Evaluator, seed: int, games: int, candidates: int, process_game: Callable[[Positions], Result], jobs: int
) -> Generator[list[Result], None, None]:
    """Plays the games, and yields in batches what `process_game` makes of each game's positions.

    The results do not depend on the number of jobs.
    """

    def play_some(first: int) -> list[Result]:
        openings = random_openings(player, seed, "playouts", first, level=OPENING_LEVEL)
        starts = from_fens([opening.fen for opening in itertools.islice(openings, min(GAMES_PER_JOB, games - first))])
        results = []
        for index in range(len(starts)):
            game_id = seeds.derive(seed, "playouts", first + index)
            starts["game"][index] = game_id
            history = starts[index : index + 1].repeat(LONGEST_GAME + 1)
            length = core.play_out(
                ctypes.byref(player.weights), address(history), LONGEST_GAME, candidates, seeds.derive(game_id)
            )
            if length < 0:
                raise MemoryError
            results.append(process_game(history[:length]))
        return results

    return stream_map(play_some, range(0, games, GAMES_PER_JOB), jobs)
