"""Outlines of PGN games: the players, the result and hashes of the moves, which is all that a rating needs."""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from testbed.board.native import address, core
from testbed.formats.pgn import GameBlock

FIRST_PLIES = 32

# A player: a hash of the name and the FIDE id, and where the name stands in the block's text.
_NAME = np.dtype([("hash", "<u8"), ("start", "<i4"), ("end", "<i4"), ("fide_id", "<i4")], align=True)

# Mirrors Outline in native/pgn.c. A hash is 0 where the game has no such thing.
OUTLINE = np.dtype(
    [
        ("white", _NAME),
        ("black", _NAME),
        ("start", "<u8"),  # a hash of the start position, unless it is the usual one
        ("book", "<u8"),  # a hash of the position after the last move that is marked as from a book
        ("moves", "<u8"),  # a hash of the main line's moves, whatever their order
        ("round", "<u8"),  # a hash of the event and the round
        ("limit", "<u8"),  # a hash of the time control and the search limit
        ("plies", "<i4"),
        ("variant", "<u4"),  # a hash of its name, unless it is standard chess
        ("tag_result", "u1"),
        ("closing_result", "u1"),  # the one after the moves
        ("ending", "u1"),
        ("has_unreadable_tag", "?"),
        ("contradicts_mate", "?"),  # the moves end in mate, and the side that gave it does not get the point
        ("padding", "V3"),
        ("first_moves", "<u2", FIRST_PLIES),  # a hash of each
    ]
)

Outlines = NDArray[np.void]


class Result(IntEnum):
    """White's half points, or why a game has none. The numbers are those of native/pgn.c."""

    BLACK_WINS = 0
    DRAW = 1
    WHITE_WINS = 2
    ABSENT = 3
    UNFINISHED = 4
    UNREADABLE = 5


class Ending(IntEnum):
    """How a game ended, by its Termination tags and its last comment. The numbers are those of native/pgn.c."""

    NORMAL = 0
    UNPLAYED = 1
    ON_TIME = 2
    ILLEGAL_MOVE = 3
    FAULT = 4


def outlines_of(block: GameBlock) -> Outlines:
    """Returns an outline of each game. Games with illegal moves or of another variant have one too."""
    outlines = np.empty(len(block.spans), OUTLINE)
    core.pgn_outline(block.text, address(block.spans), len(block.spans), address(outlines))
    return outlines
