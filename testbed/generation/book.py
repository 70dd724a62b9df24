"""Seeded openings: random moves that end in a quiet position which the official net finds level."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from testbed.base import progress, seeds
from testbed.board.native import address, core
from testbed.board.positions import POSITION, START_FEN, Positions, from_fens, to_fens
from testbed.engine.install import official_net
from testbed.files.atomic import atomic_write
from testbed.formats.openings import Opening, position_keys
from testbed.nnue.inference import Evaluator
from testbed.nnue.netfile import read_net

PLIES = 8
LEVEL = 180  # internal units: half a pawn
BOOK_SEED = 1
MANY_OPENINGS = 50_000  # generating these takes seconds, so it is announced


def random_openings(evaluator: Evaluator, seed: int, *purpose: object, level: int = LEVEL) -> Iterator[Opening]:
    """Yields an endless stream of distinct level openings. A longer book therefore starts with a shorter one."""
    start = from_fens([START_FEN])
    seen = set()
    state = seeds.derive(seed, "openings", *purpose)
    while True:
        walks: Positions = np.repeat(start, 256)
        first = address(walks)
        usable = []
        for index in range(len(walks)):
            state = seeds.derive(state)
            usable.append(bool(core.random_opening(first + index * POSITION.itemsize, PLIES, state)))
        walks = walks[usable]
        walks = walks[np.abs(evaluator.values(walks)) <= level]
        for key, fen in zip(position_keys(walks), to_fens(walks), strict=True):
            if key not in seen:
                seen.add(key)
                yield Opening(fen)


def generated_openings(count: int, part: int = 0, seed: int = BOOK_SEED) -> list[Opening]:
    """Returns the first `count` openings of the default book, which a match uses if it is given none."""
    official = Evaluator(read_net(official_net()))
    openings = []
    with progress.task("Generating openings", count, "openings", brief=count < MANY_OPENINGS) as task:
        for opening in itertools.islice(random_openings(official, seed, "book", part), count):
            openings.append(opening)
            task.advance()
    return openings


def write_book(path: Path, openings: list[Opening], *, keep_earlier: bool = False) -> None:
    with atomic_write(path, keep_earlier=keep_earlier) as file:
        file.writelines(f"{opening.fen}\n".encode() for opening in openings)
