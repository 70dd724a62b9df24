"""Works out which positions are from one game, where their source does not say.

A probe that is tested on the games that it was trained on can recognise them, and so scores too high.
"""

import numpy as np
from numpy.typing import NDArray

from testbed.base import seeds
from testbed.board.native import address, core
from testbed.board.positions import Bitboards, Positions, net_view_keys, piece_counts

Order = NDArray[np.int32]
Unlikeness = NDArray[np.uint8]  # from 0 for equal boards to 255; native/likeness.c defines it

# These were chosen on real games, whose true groups are known.
MOST_UNLIKENESS = 150  # of two positions that may be joined
NEIGHBOURS_COMPARED = 4  # with each position, in each sorted order
LARGEST_GAME = 400  # positions; without a limit, common openings would chain all games into one
MOST_OVERLAP = 10  # stages; parts of one game follow each other, while two games run side by side
TRUST_IN_ORDER = 16  # in a file in game order, neighbouring lines count as so many times more alike

# Mirrors Group in native/likeness.c.
GROUP = np.dtype([(name, np.int32) for name in ("leads_to", "size", "first_stage", "last_stage")])


def with_games(positions: Positions) -> Positions:
    """Returns the positions with a game for each that has none yet, as is the case after `from_fens`."""
    lacks_game = positions["game"] == net_view_keys(positions)
    if not lacks_game.any():
        return positions
    completed = positions.copy()
    completed["game"][lacks_game] = inferred_games(positions.compress(lacks_game))
    return completed


def inferred_games(positions: Positions) -> NDArray[np.uint64]:
    """Returns an id for each position, which those that seem to be from one game share.

    Pairs of positions are joined, the most alike first. Joining two games flatters no probe, but splitting one does.
    """
    # Positions that a net cannot tell apart, such as mirrored ones, must share a game whatever their boards look like.
    keys = net_view_keys(positions)
    _, firsts, twins = np.unique(keys, return_index=True, return_inverse=True)
    distinct = np.sort(firsts)
    leaders = np.empty(len(positions), np.int64)
    leaders[distinct] = distinct[_leaders(positions.take(distinct))]
    # Scrambled, because a position whose id is its own key counts as having no game.
    return seeds.scramble(keys[leaders[firsts[twins]]])


def _leaders(positions: Positions) -> NDArray[np.int32]:
    """Returns, for each position, the index of the one that stands for its game."""
    groups = np.empty(len(positions), GROUP)
    groups["leads_to"] = np.arange(len(positions))
    groups["size"] = 1
    groups["first_stage"] = groups["last_stage"] = _stages(positions)
    pairs = _alike_pairs(positions)
    core.join_groups(address(groups), len(groups), address(pairs), len(pairs), LARGEST_GAME, MOST_OVERLAP)
    return groups["leads_to"]


def _stages(positions: Positions) -> NDArray[np.int32]:
    """Returns a number that never falls in a game. A pawn's step adds 1, and a capture at least 3."""
    white_pawns = positions["pawns"] & positions["white"]
    black_pawns = (positions["pawns"] & positions["black"]).byteswap()
    steps_left = np.zeros(len(positions), np.int32)
    for rank in range(1, 7):
        up_to_rank = np.uint64((1 << 8 * (rank + 1)) - 1)
        steps_left += np.bitwise_count(white_pawns & up_to_rank) + np.bitwise_count(black_pawns & up_to_rank)
    return -(steps_left + 3 * piece_counts(positions).astype(np.int32))


def _alike_pairs(positions: Positions) -> NDArray[np.int32]:
    """Returns the indices of pairs of positions that are alike, the most alike first."""
    pairs = []
    unlikenesses = []

    def keep(order: Order, partners: Order, unlikeness: Unlikeness) -> None:
        is_alike = unlikeness <= MOST_UNLIKENESS
        pairs.append(np.stack([order[is_alike], partners[is_alike]], axis=1))
        unlikenesses.append(unlikeness[is_alike])

    as_given = np.arange(len(positions), dtype=np.int32)
    next_lines, unlikeness = _partners(positions, as_given, 1)
    if _is_in_game_order(positions, unlikeness):
        unlikeness //= TRUST_IN_ORDER
    keep(as_given, next_lines, unlikeness)

    # Comparing all pairs would take too long. Sorting brings together the boards that agree on some ranks.
    for squares in (positions["pawns"].copy(), positions["white"] | positions["black"]):
        for shift in range(0, 64, 8):
            order = np.argsort(_rotated(squares, shift), kind="stable").astype(np.int32)
            keep(order, *_partners(positions, order, NEIGHBOURS_COMPARED))
    return np.concatenate(pairs).take(np.argsort(np.concatenate(unlikenesses), kind="stable"), axis=0)


def _is_in_game_order(positions: Positions, with_next_line: Unlikeness) -> bool:
    """Returns whether neighbouring lines are clearly more alike than they would be in a shuffled file."""
    shuffled = seeds.stream(0, "game order").permutation(len(positions)).astype(np.int32)
    _, by_chance = _partners(positions, shuffled, 1)
    return bool(with_next_line.sum() < 0.9 * by_chance.sum())


def _partners(positions: Positions, order: Order, reach: int) -> tuple[Order, Unlikeness]:
    """Returns, for each place in the order, the most alike of the next `reach` positions and its unlikeness."""
    partners = np.empty(len(order), np.int32)
    unlikeness = np.empty(len(order), np.uint8)
    core.find_partners(address(positions), address(order), len(order), reach, address(partners), address(unlikeness))
    return partners, unlikeness


def _rotated(squares: Bitboards, shift: int) -> Bitboards:
    rotated: Bitboards = squares << np.uint64(shift) | squares >> np.uint64(-shift % 64)
    return rotated
