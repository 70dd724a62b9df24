"""Quiet positions on random walks from a game, labelled by the official net."""

import ctypes

import numpy as np

from testbed.board.native import address, core
from testbed.board.positions import Positions, empty
from testbed.generation.settings import Generation
from testbed.nnue.inference import Evaluator

# The files store no game id; readers start a new game where the ply falls. Every game spans this ply.
SPANNED_PLY = 14


def labelled_near(official: Evaluator, roots: Positions, walks: int, steps: int) -> Positions:
    """Returns the quiet positions among these and on random walks from them, each with the official net's value."""
    roots = np.ascontiguousarray(roots)
    found = empty(len(roots) * (1 + walks * steps))
    seed = int(roots["game"][0]) if len(roots) else 0
    kept = core.label_walks(
        ctypes.byref(official.weights), address(roots), len(roots), walks, steps, seed, address(found)
    )
    if kept < 0:
        raise MemoryError
    return found[:kept]


def label_walks(official: Evaluator, game: Positions, settings: Generation) -> Positions:
    """Returns one game's training data, in the order in which a file can tell it from the next game's."""
    found = labelled_near(official, game, settings.walks, settings.steps)
    plies = found["ply"]
    if not len(found) or not plies.min() < SPANNED_PLY <= plies.max():
        return empty(0)
    return found.take(np.argsort(plies, kind="stable"))
