"""The default training data: quiet positions near self-play games, labelled by the official net."""

import ctypes
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import numpy as np
from pydantic import Field

from testbed import progress
from testbed.data.files import check_output, write_positions
from testbed.engine.install import Stockfish, official_net
from testbed.generation.playouts import play_outs
from testbed.generation.selfplay import self_play
from testbed.native import address, core
from testbed.nnue.inference import Evaluator
from testbed.nnue.netfile import read_net
from testbed.positions import Positions, empty, join
from testbed.settings import Settings

# Part of the cache key: raise it whenever the same settings would give other data.
GENERATOR_VERSION = 1

# The files store no game id; readers start a new game where the ply falls. Every game spans this ply.
SPANNED_PLY = 14


class Generation(Settings):
    games: int = Field(1000, ge=1, le=10**9)
    depth: int = Field(2, ge=1, le=20)
    candidates: int = Field(0, ge=0, le=256)  # if not 0, the net picks among so many moves, and no engine plays
    walks: int = Field(3, ge=0, le=64)  # from each position of a game
    steps: int = Field(4, ge=1, le=32)
    seed: int = Field(1, ge=0)


def label_walks(official: Evaluator, game: Positions, settings: Generation) -> Positions:
    found = empty(len(game) * (1 + settings.walks * settings.steps))
    kept = core.label_walks(
        ctypes.byref(official.weights),
        address(game),
        len(game),
        settings.walks,
        settings.steps,
        int(game["game"][0]),
        address(found),
    )
    if kept < 0:
        raise MemoryError
    plies = found["ply"][:kept]
    if not kept or not plies.min() < SPANNED_PLY <= plies.max():
        return empty(0)
    return found.take(np.argsort(plies, kind="stable"))


def generate_data(stockfish: Stockfish, settings: Generation, out: Path, jobs: int) -> int:
    """Returns the number of positions written."""
    check_output(out)
    official = Evaluator(read_net(official_net(stockfish)))

    def label(game: Positions) -> Positions:
        return label_walks(official, game, settings)

    def blocks() -> Iterator[Positions]:
        if settings.candidates:
            batches = play_outs(official, settings.seed, settings.games, settings.candidates, label, jobs)
        else:
            batches = self_play(
                stockfish, official, "training", settings.seed, settings.games, settings.depth, label, jobs
            )
        with closing(batches), progress.task("Generating data", settings.games, "games") as task:
            for games in batches:
                yield join(games)
                task.advance(len(games))

    return write_positions(out, blocks())
