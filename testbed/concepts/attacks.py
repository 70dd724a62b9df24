"""What men attack, defend and pin, computed by attacks.c in the C core.

Each function takes a set of squares for each position, or one set for all of them.
"""

from ctypes import c_int64, c_void_p

import numpy as np

from testbed.board.native import address, core
from testbed.board.positions import POSITION, Bitboards, Positions
from testbed.concepts.squares import Numbers


def _ask_core(name: str, positions: Positions, squares: Bitboards) -> Bitboards:
    positions = np.ascontiguousarray(positions, POSITION)
    squares = np.ascontiguousarray(np.broadcast_to(squares, len(positions)), np.uint64)
    found = np.empty(len(positions), np.uint64)
    function = getattr(core, name)
    function(c_void_p(address(positions)), c_int64(len(found)), c_void_p(address(squares)), c_void_p(address(found)))
    return found


def attacks(positions: Positions, men: Bitboards) -> Bitboards:
    """Returns the squares that these men attack, whatever stands there."""
    return _ask_core("squares_attacked", positions, men)


def double_attacks(positions: Positions, men: Bitboards) -> Bitboards:
    """Returns the squares that two or more of these men attack."""
    return _ask_core("squares_attacked_twice", positions, men)


def attackers(positions: Positions, squares: Bitboards) -> Bitboards:
    """Returns the men that attack one of these squares, which is empty or holds an enemy of theirs."""
    return _ask_core("men_attacking", positions, squares)


def defenders(positions: Positions, men: Bitboards) -> Bitboards:
    """Returns the men that guard one of these men of their own side."""
    return _ask_core("men_defending", positions, men)


def forkers(positions: Positions, men: Bitboards) -> Bitboards:
    """Returns the enemies that attack two or more of these men at once."""
    return _ask_core("men_forking", positions, men)


def pinned_to(positions: Positions, men: Bitboards) -> Bitboards:
    """Returns the men that alone shield one of these men of their own side from an enemy bishop, rook or queen."""
    return _ask_core("men_pinned_to", positions, men)


def mobility(positions: Positions, men: Bitboards) -> Numbers:
    """Returns how many moves these men have on their turn, ignoring checks, castling and en passant."""
    return _ask_core("count_mobility", positions, men).view(np.int64)
