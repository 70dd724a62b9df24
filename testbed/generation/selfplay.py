"""Seeded shallow games of the official net against itself."""

import itertools
import threading
from collections.abc import Callable, Generator
from contextlib import ExitStack
from typing import TypeVar

from testbed.base import seeds
from testbed.base.threads import stream_map
from testbed.board.positions import Positions
from testbed.engine.install import Stockfish
from testbed.engine.uci import Engine, ProcessGroup
from testbed.generation.book import random_openings
from testbed.matches.game import Board, game_rules
from testbed.matches.settings import Adjudication
from testbed.nnue.inference import Evaluator

Result = TypeVar("Result")

GAMES_PER_JOB = 50
LONGEST_GAME = 240
OPENING_LEVEL = 400

# Long won or dead drawn endings would crowd out everything else.
ADJUDICATION = Adjudication(resign_score=600, resign_moves=3, draw_score=5, draw_moves=10, draw_from_move=40)


def self_play(
    stockfish: Stockfish,
    official: Evaluator,
    purpose: str,
    seed: int,
    games: int,
    depth: int,
    process_game: Callable[[Positions], Result],
    jobs: int,
) -> Generator[list[Result], None, None]:
    """Plays the games, and yields in batches what `process_game` makes of each game's positions.

    The results do not depend on the number of jobs.
    """
    rules = game_rules(f"depth {depth}", ADJUDICATION, max_plies=LONGEST_GAME)
    local = threading.local()

    with ExitStack() as engines, ProcessGroup() as group:

        def play_some(first: int) -> list[Result]:
            if not hasattr(local, "engine"):
                local.engine = engines.enter_context(Engine(stockfish.path, group))
                local.board = Board()
                local.engine.set_options({"Hash": 1})
            openings = random_openings(official, seed, purpose, first, level=OPENING_LEVEL)
            results = []
            for number, opening in enumerate(itertools.islice(openings, min(GAMES_PER_JOB, games - first)), first):
                local.board.play(local.engine, local.engine, opening, rules)
                positions = local.board.positions.copy()
                positions["game"] = seeds.derive(seed, purpose, number)
                results.append(process_game(positions))
            return results

        yield from stream_map(play_some, range(0, games, GAMES_PER_JOB), jobs)
