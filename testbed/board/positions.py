"""Positions are NumPy records of bitboards: bit 0 is a1, bit 1 is b1 and bit 63 is h8."""

import ctypes
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from testbed.base import seeds
from testbed.base.errors import UserError, quoted
from testbed.board.native import address, core

PIECES = ("pawns", "knights", "bishops", "rooks", "queens", "kings")
BITBOARDS = (*PIECES, "white", "black")

# Mirrors Position in native/board.h.
POSITION = np.dtype(
    [
        *((name, "<u8") for name in BITBOARDS),
        ("game", "<u8"),  # a hash of the game, so the same in every file
        ("score", "<i2"),  # internal units, side to move's view
        ("move", "<u2"),
        ("ply", "<u2"),
        ("clock", "<u2"),
        ("result", "i1"),  # 1, 0 or -1, side to move's view
        ("turn", "u1"),  # 0 for White
        ("castling", "u1"),
        ("en_passant", "u1"),
        ("padding", "<u4"),
    ]
)

Positions = NDArray[np.void]
Bitboards = NDArray[np.uint64]
Mask = NDArray[np.bool_]

NO_MOVE = 0
NO_SCORE = 32002
BUCKETS = 8
START_FEN = "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq - 0 1"


def empty(length: int) -> Positions:
    return np.empty(length, POSITION)


def join(blocks: Sequence[Positions]) -> Positions:
    """Concatenates the blocks as bytes, which is several times quicker than doing so field by field."""
    return np.concatenate([np.ascontiguousarray(block).view(np.uint8) for block in (*blocks, empty(0))]).view(POSITION)


def from_fens(fens: Iterable[str]) -> Positions:
    """Returns the positions that these FENs describe. Probes work out which of them are from one game.

    >>> ending = api.from_fens(["4k3/8/8/8/8/8/4P3/4K3 w - - 0 1"])
    """
    texts = list(fens)
    positions = empty(len(texts))
    for index, fen in enumerate(texts):
        text = fen.encode(errors="replace")
        if why := core.read_fen(text, len(text), address(positions) + index * POSITION.itemsize):
            raise UserError(f"{quoted(fen, 100)} is not a usable FEN: {why.decode()}")
    positions["game"] = net_view_keys(positions)
    return positions


def to_fens(positions: Positions) -> list[str]:
    """Returns the FEN of each position.

    >>> first_fens = api.to_fens(positions[:3])
    """
    positions = np.ascontiguousarray(positions)
    text = ctypes.create_string_buffer(128)
    first = address(positions)
    return [
        ctypes.string_at(text, core.format_fen(text, first + index * POSITION.itemsize)).decode()
        for index in range(len(positions))
    ]


def uci(move: int) -> str:
    text = ctypes.create_string_buffer(8)
    return ctypes.string_at(text, core.format_uci(text, int(move))).decode()


def piece_counts(positions: Positions) -> NDArray[np.uint8]:
    """Returns the number of pieces in each position, kings included."""
    counts: NDArray[np.uint8] = np.bitwise_count(positions["white"] | positions["black"])
    return counts


def buckets(positions: Positions) -> NDArray[np.uint8]:
    """Returns which of the net's eight stacks evaluates each position."""
    return (piece_counts(positions) - np.uint8(1)) // np.uint8(4)


def pieces_in(bucket: int) -> str:
    """Returns the piece counts that fall in a bucket, such as `5-8`. No position has fewer than its two kings."""
    return f"{max(2, 4 * bucket + 1)}-{4 * bucket + 4}"


def in_check(positions: Positions) -> Mask:
    positions = np.ascontiguousarray(positions)
    checks = np.empty(len(positions), np.bool_)
    core.find_checks(address(positions), len(positions), address(checks))
    return checks


def for_white(positions: Positions) -> NDArray[np.int8]:
    """Returns the factor that turns a value for the side to move into one for White."""
    return 1 - 2 * positions["turn"].astype(np.int8)


def with_turn(positions: Positions, turn: int) -> Positions:
    turned = positions.copy()
    turned["turn"] = turn
    return turned


def _mirror_files(squares: Bitboards) -> Bitboards:
    for shift, mask in ((1, 0x5555555555555555), (2, 0x3333333333333333), (4, 0x0F0F0F0F0F0F0F0F)):
        step, even = np.uint64(shift), np.uint64(mask)
        squares = np.bitwise_or((squares >> step) & even, (squares & even) << step)
    return squares


def net_view_keys(positions: Positions) -> NDArray[np.uint64]:
    """Returns a hash of each position as a net sees it: swapped colours and mirrored files make no difference."""
    black_to_move = positions["turn"] == 1

    def from_movers_side(squares: Bitboards) -> Bitboards:
        return np.where(black_to_move, squares.byteswap(), squares)

    ours = from_movers_side(np.where(black_to_move, positions["black"], positions["white"]))
    on_queenside = from_movers_side(positions["kings"]) & ours & np.uint64(0x0F0F0F0F0F0F0F0F) != 0
    keys = np.zeros(len(positions), np.uint64)
    for squares in (ours, *(from_movers_side(positions[piece]) for piece in PIECES)):
        keys = seeds.scramble(keys + np.where(on_queenside, _mirror_files(squares), squares))
    return keys


def exact_keys(positions: Positions) -> NDArray[np.uint64]:
    """Returns a hash of each position's men and of the side to move."""
    keys = positions["turn"].astype(np.uint64)
    for name in BITBOARDS:
        keys = seeds.scramble(keys + positions[name])
    return keys
