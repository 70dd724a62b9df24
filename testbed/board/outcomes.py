"""What each legal move leads to, once the winning captures have been played out."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from testbed.board.native import MAX_MOVES, address, core
from testbed.board.positions import Positions, empty


@dataclass(frozen=True)
class Outcomes:
    settled: Positions  # each has the move that led to it
    parents: NDArray[np.int64]  # the place of the position that it came from
    signs: NDArray[np.int64]  # 1 where the side that moved is to move again

    @staticmethod
    def of(positions: Positions) -> "Outcomes":
        positions = np.ascontiguousarray(positions)
        settled = empty(64 * len(positions) + MAX_MOVES)
        parents = np.empty(len(settled), np.int64)
        found = core.settle_moves(address(positions), len(positions), address(settled), len(settled), address(parents))
        settled, parents = settled[:found], parents[:found]
        return Outcomes(settled, parents, np.where(settled["turn"] == positions["turn"][parents], 1, -1))

    def best_by(self, values: NDArray[np.float64]) -> NDArray[np.int64]:
        """Returns the place of each position's best outcome. The values are for the side to move in the outcomes."""
        firsts = np.flatnonzero(np.diff(self.parents, prepend=-1))
        return np.lexsort((-self.signs * values, self.parents))[firsts]
