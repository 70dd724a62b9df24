"""Takes a quiet move back, so that an engine can be asked for the value of one move and so of one position."""

import itertools

import numpy as np

from testbed.board.positions import NO_MOVE, Positions, in_check, with_turn

_STRAIGHT = ((0, 1), (1, 0), (-1, 0), (0, -1))
_DIAGONAL = tuple(itertools.product((1, -1), repeat=2))
_JUMPS = tuple((file, rank) for file, rank in itertools.product((1, -1, 2, -2), repeat=2) if abs(file * rank) == 2)
_STEPS = {
    "knights": _JUMPS,
    "bishops": _DIAGONAL,
    "queens": _STRAIGHT + _DIAGONAL,
    "rooks": _STRAIGHT,
    "kings": _STRAIGHT + _DIAGONAL,
}


def retracted(positions: Positions) -> Positions:
    """Returns for each position one before it, whose `move` leads there. Where none is found, it has NO_MOVE."""
    earlier = positions.copy()
    earlier["move"] = NO_MOVE
    for piece, steps in _STEPS.items():
        for files, ranks in steps:
            places = np.flatnonzero(earlier["move"] == NO_MOVE)
            tried = positions.take(places)
            is_whites = tried["turn"] == 1
            men = tried[piece] & np.where(is_whites, tried["white"], tried["black"])
            to = np.bitwise_count((men - np.uint64(1)) & ~men).astype(np.int64)  # the first man's square
            file, rank = to % 8 + files, to // 8 + ranks
            start = (8 * rank + file) % 64
            both = np.uint64(1) << start.astype(np.uint64) | np.uint64(1) << (to % 64).astype(np.uint64)
            is_legal = (men != 0) & (np.minimum(file, rank) >= 0) & (np.maximum(file, rank) < 8)
            is_legal &= np.bitwise_count(both & (tried["white"] | tried["black"])) == 1
            if piece in ("rooks", "kings"):
                is_legal &= tried["castling"] == 0
            tried[piece] ^= both
            tried["white"] ^= both * is_whites
            tried["black"] ^= both * ~is_whites
            tried["move"], tried["turn"], tried["en_passant"] = start << 8 | to << 2, ~is_whites, 0
            places, tried = places[is_legal], tried.compress(is_legal)
            is_quiet = ~in_check(with_turn(tried, 0)) & ~in_check(with_turn(tried, 1))
            earlier[places[is_quiet]] = tried.compress(is_quiet)
    return earlier
