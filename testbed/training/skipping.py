"""The chance that an entry is kept, by its number of pieces: nnue-pytorch's two random rules in one table."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from testbed.board.positions import NO_MOVE, Positions, join, piece_counts
from testbed.training.recipe import Recipe

Shares = NDArray[np.float64]
KEEP_ALL: Shares = np.ones(33)

# With `light_skipping`, the random rules together keep this share of the entries. The paper's keep about 2.5%.
LIGHT_SHARE = 0.5


def piece_count_shares(arrivals: Positions) -> Shares:
    """Returns the share kept at each piece count by nnue-pytorch's rule, in the long run.

    That rule adapts as it reads. Its average over a sample does not, so chunks can be read in parallel.
    """
    counts = np.bincount(piece_counts(arrivals)[arrivals["move"] != NO_MOVE], minlength=33)
    if not counts.any():
        return KEEP_ALL
    pieces, seen = np.arange(33), counts / counts.sum()
    wanted = 1 + pieces * (32 - pieces) / 256
    shortage = wanted / np.maximum(seen, 1e-12)
    shares: Shares = np.minimum(1, shortage[:, None] / (10 * shortage[None, :])) @ seen
    return shares


@dataclass(frozen=True)
class Thinning:
    """An entry gives `by_piece_count[pieces] / one_in` samples on average, if the other rules pass it."""

    one_in: int
    by_piece_count: Shares

    @classmethod
    def fitted(cls, arrivals: Positions, recipe: Recipe) -> Self:
        """`arrivals` is a sample of the entries that pass the other rules."""
        shares = piece_count_shares(arrivals) if recipe.skip_by_piece_count else KEEP_ALL
        one_in = recipe.random_skipping + 1
        kept = shares[piece_counts(arrivals)].mean()
        # Generated entries are never thinned, so keeping more of the others would change the mix.
        if recipe.light_skipping and kept / one_in < LIGHT_SHARE and np.all(arrivals["move"] != NO_MOVE):
            # Every entry's chance grows by one factor, which leaves the distribution of samples as it was.
            return cls(1, shares * (LIGHT_SHARE / kept))
        return cls(one_in, shares)

    def with_repeats(self, kept: Positions, random: np.random.Generator) -> Positions:
        """A chance cannot exceed 1, so a share above that is made up by repeating the entries that were kept."""
        if self.by_piece_count.max() <= 1:
            return kept
        shares = self.by_piece_count[piece_counts(kept)]
        repeated = np.flatnonzero(shares > 1)
        extra = (shares[repeated] - 1 + random.random(len(repeated))).astype(np.int64)
        return join([kept, kept.take(repeated.repeat(extra))]) if extra.any() else kept


NO_THINNING = Thinning(1, KEEP_ALL)
