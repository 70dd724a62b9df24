"""Whether removing a concept leaves one of the net's inputs with too little data.

A net that has hardly seen a rook on the seventh rank may lose for that alone, whatever the concept means in chess.
"""

import chess
import numpy as np
from numpy.typing import NDArray

from testbed.base.records import Record
from testbed.board.positions import PIECES, Mask, Positions

STARVED_BELOW = 0.25  # of the input's data

# An input that is rarer than either of these is hardly trained in any net, or cannot be judged from the sample.
RAREST_INPUT = 0.005  # times in a position
FEWEST_TIMES = 100

BLOCK = 100_000  # positions


class LeanestInput(Record):
    """The common input that keeps the least of its data. The net mirrors the board, so it has two squares."""

    piece: str
    squares: tuple[str, str]  # as White sees them
    share_left: float

    @property
    def is_starved(self) -> bool:
        return self.share_left < STARVED_BELOW

    @property
    def name(self) -> str:
        return f"a {self.piece} on {' or '.join(self.squares)}"


def _input_counts(positions: Positions) -> NDArray[np.int64]:
    """Returns how often each piece stands on each rank and each of the files a to d, from its owner's side."""
    counts = np.zeros((len(PIECES), 8, 8), np.int64)
    for start in range(0, len(positions), BLOCK):
        block = positions[start : start + BLOCK]
        for index, piece in enumerate(PIECES):
            whites = block["white"] & block[piece]
            blacks_turned = (block["black"] & block[piece]).byteswap()
            bits = np.unpackbits(np.concatenate([whites, blacks_turned]).view(np.uint8), bitorder="little")
            counts[index] += bits.reshape(-1, 8, 8).sum(axis=0, dtype=np.int64)
    return (counts + counts[:, :, ::-1])[:, :, :4]


def leanest_input(positions: Positions, is_removed: Mask) -> LeanestInput | None:
    """Returns the input that the removal hits hardest. None if the positions are too few to tell."""
    before = _input_counts(positions)
    is_common = before >= max(RAREST_INPUT * len(positions), FEWEST_TIMES)
    if not is_common.any():
        return None
    left = 1 - _input_counts(positions.compress(is_removed)) / before.clip(min=1)
    piece, rank, file = map(int, np.unravel_index(np.where(is_common, left, np.inf).argmin(), left.shape))
    return LeanestInput(
        piece=PIECES[piece].removesuffix("s"),
        squares=(chess.square_name(chess.square(file, rank)), chess.square_name(chess.square(7 - file, rank))),
        share_left=float(left[piece, rank, file]),
    )


def starving_sentence(concept: str, leanest: LeanestInput) -> str:
    return (
        f"Removing {concept} leaves only {leanest.share_left:.0%} of the positions with {leanest.name}. The net may "
        "lose for hardly knowing that input, and not for lacking the concept. To tell, test a meaningless concept of "
        "the same shape."
    )
