"""Positions as the model takes them, with the target of the loss."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from testbed.board.positions import NO_MOVE, Positions, piece_counts
from testbed.nnue.inference import feature_indices
from testbed.training.king_groups import GROUPED_FEATURE

# The loss compares expected results: see `expected_result`.
DRAW_MARGIN = 270.0
NET_SPREAD = 340.0
DATA_SPREAD = 380.0
LOSS_EXPONENT = 2.5


@dataclass(frozen=True)
class Batch:
    features: NDArray[np.int16]
    pieces: NDArray[np.uint8]
    targets: NDArray[np.float32]

    def __len__(self) -> int:
        return len(self.targets)


def expected_result(scores: NDArray[np.generic], spread: float) -> NDArray[np.float32]:
    """Returns the expected result, from 0 to 1, of each score s at the spread k.

    It is (1 + σ((s − 270)/k) − σ((−s − 270)/k)) / 2, computed through tanh, which cannot overflow.
    """  # noqa: RUF002
    halved = scores.astype(np.float32) * np.float32(0.5 / spread)
    margin = np.float32(0.5 * DRAW_MARGIN / spread)
    expected: NDArray[np.float32] = 0.5 + 0.25 * (np.tanh(halved - margin) + np.tanh(halved + margin))
    return expected


def make_batch(positions: Positions, lambda_: float = 1.0, *, grouped_kings: bool = False) -> Batch:
    """Returns the positions as a batch, sorted by the number of pieces.

    A stack then stays in the cache, and loops have a foreseeable length.
    """
    pieces = piece_counts(positions)
    order = np.argsort(pieces, kind="stable")
    targets = expected_result(positions["score"], DATA_SPREAD)
    if lambda_ < 1:
        outcomes = (positions["result"] + np.float32(1)) / np.float32(2)
        # A generated walk has no result.
        targets = np.where(positions["move"] == NO_MOVE, targets, lambda_ * targets + (1 - lambda_) * outcomes)
    features = feature_indices(positions, order, GROUPED_FEATURE if grouped_kings else None)
    return Batch(features, pieces[order], targets[order])
