"""A sample of distinct positions, each with its game, from a stream that may be far too long to read."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from testbed.base import seeds
from testbed.base.errors import BadFile
from testbed.board.positions import POSITION, Positions, empty, join, net_view_keys
from testbed.files.archives import read_arrays, write_arrays

MOST_POSITIONS = 10_000_000
OVERSAMPLING = 3  # spreads a sample over more games
LARGEST_OVERSAMPLE = 2_000_000


def _distinct(positions: Positions) -> Positions:
    """Returns the positions without any that a net cannot tell from an earlier one, so that none is in two folds."""
    steps = range(0, len(positions), 1 << 16)
    parts = [net_view_keys(positions[i : i + (1 << 16)]) for i in steps]
    keys = np.concatenate(parts) if parts else np.zeros(0, np.uint64)
    del parts  # frees their memory before sorting
    _, firsts = np.unique(keys, return_index=True)
    return positions.take(np.sort(firsts))


def sample_positions(blocks: Iterable[Positions], count: int, seed: int, oversampling: int = OVERSAMPLING) -> Positions:
    """Returns up to `count` distinct positions from the start of a stream.

    Reading stops once there are enough to draw from.
    """
    enough = max(count, min(oversampling * count, LARGEST_OVERSAMPLE))
    parts = [empty(0)]
    found = 0  # distinct positions
    pending = 0  # positions not yet checked for repeats
    for block in blocks:
        parts.append(block)
        pending += len(block)
        # Waiting for a sixteenth more keeps the sorting linear on a file that is mostly repeats.
        if pending >= max(enough - found, found // 16):
            parts = [join(parts)]
            parts = [_distinct(parts[0])]
            found = len(parts[0])
            pending = 0
            if found >= enough:
                break
    distinct = _distinct(join(parts)) if pending else parts[0]
    pool = distinct[:enough]
    if len(pool) <= count:
        return pool
    draws = seeds.lottery(net_view_keys(pool), seed, "sample")
    chosen = np.argpartition(draws, count)[:count]
    return pool.take(np.sort(chosen))


def at_most(positions: Positions, count: int, seed: int, purpose: str) -> Positions:
    """Returns a seeded choice of up to `count` positions, in their order.

    Unlike `sample_positions` it keeps repeats.
    """
    shuffled = seeds.stream(seed, purpose).permutation(len(positions))
    chosen = shuffled[:count]
    return positions.take(np.sort(chosen))


def write_sample(path: Path, positions: Positions) -> None:
    write_arrays(path, "sample of positions", None, {"positions": positions})


def read_sample(path: Path) -> Positions:
    positions = read_arrays(path, "sample of positions").get("positions")
    if positions is None or positions.dtype != POSITION:
        raise BadFile(path, "is damaged")
    return positions
