"""Sets of squares, one for each position: the named regions, and ways to move and measure a set.

Directions are White's. `Side` turns the board for Black.
"""

import numpy as np
from numpy.typing import NDArray

from testbed.board.positions import Bitboards

Numbers = NDArray[np.int64]

FILE_A = 0x0101010101010101
DARK = 0xAA55AA55AA55AA55
NO_DISTANCE = 8  # to an empty set; one more than any two squares have

REGIONS = {
    "dark": DARK,
    "light": DARK ^ (2**64 - 1),
    "center": 0x0000001818000000,
    "queenside": 7 * FILE_A,
    "kingside": 7 * FILE_A << 5,
    **{f"file_{letter}": FILE_A << file for file, letter in enumerate("abcdefgh")},
    **{f"rank_{rank + 1}": 255 << 8 * rank for rank in range(8)},
    **{f"{'abcdefgh'[square % 8]}{square // 8 + 1}": 1 << square for square in range(64)},
}


def count(squares: Bitboards) -> Numbers:
    counts: Numbers = np.bitwise_count(squares).astype(np.int64)
    return counts


def forward(squares: Bitboards) -> Bitboards:
    return squares << np.uint64(8)


def backward(squares: Bitboards) -> Bitboards:
    return squares >> np.uint64(8)


def toward_a(squares: Bitboards) -> Bitboards:
    return (squares & ~np.uint64(FILE_A)) >> np.uint64(1)


def toward_h(squares: Bitboards) -> Bitboards:
    return (squares << np.uint64(1)) & ~np.uint64(FILE_A)


def ahead(squares: Bitboards) -> Bitboards:
    """Returns everything in front of these squares, on their files."""
    span = forward(squares)
    for bits in (8, 16, 32):
        span = span | span << np.uint64(bits)
    return span


def behind(squares: Bitboards) -> Bitboards:
    return ahead(squares.byteswap()).byteswap()


def beside(squares: Bitboards) -> Bitboards:
    return toward_a(squares) | toward_h(squares)


def around(squares: Bitboards) -> Bitboards:
    """Returns the squares that a king reaches in one step from any of these."""
    neighbours = beside(squares)
    row = squares | neighbours
    return neighbours | forward(row) | backward(row)


def files(squares: Bitboards) -> Bitboards:
    return squares | ahead(squares) | behind(squares)


def distance(first: Bitboards, second: Bitboards) -> Numbers:
    """Returns the fewest king's steps from a square of one set to a square of the other, on an empty board."""
    steps = np.zeros(max(len(first), len(second)), np.int64)
    reached = first
    for _ in range(NO_DISTANCE):
        steps += (reached & second) == 0
        reached = reached | around(reached)
    return steps
