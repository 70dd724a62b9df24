"""Finds out which games of another runner repeat an earlier one, and which were played from the same opening."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from testbed.board.positions import Mask
from testbed.formats.pgn_outlines import FIRST_PLIES
from testbed.matches.foreign_games import Games, Hashes, Numbers, hashes_of
from testbed.matches.ratings import Pairings

SHORTEST_LINE = 2  # plies; games that share fewer have nothing in common

# Games from a book nearly all find a partner by their first moves. Up to about 60% of others do, by chance.
LEAST_SHARE_WITH_PARTNER = 0.8
# One line of a book that wrapped round has at most this share of two players' games.
LARGEST_SHARE_OF_A_LINE = 0.2


class _Way(IntEnum):
    """How the other games of a game's opening were found."""

    NONE = 0
    BOOK_MOVES = 1
    START_POSITION = 2
    ROUND = 3
    FIRST_MOVES = 4


@dataclass(frozen=True)
class Grouping:
    """The games' units of evidence, each numbered from 0 without gaps."""

    encounters: Numbers  # equal for the games of two players from one opening
    openings: Numbers  # equal for all games that the file shows to be from one opening, whoever played them
    is_repeat: Mask  # the games that equal an earlier one, and so share its encounter
    ways: Pairings


def _numbered(keys: Hashes | Numbers) -> Numbers:
    """Returns the keys as numbers from 0 without gaps."""
    return np.unique(keys, return_inverse=True)[1]


def _sum_of_group(groups: Numbers, values: Numbers | Mask) -> NDArray[np.float64]:
    """Returns, for each member of a numbered group, the sum of the values of that whole group."""
    return np.bincount(groups, values).astype(np.float64)[groups]


def _size_of_group(groups: Numbers) -> Numbers:
    return np.bincount(groups)[groups]


def _first_of_group(keys: Hashes | Numbers) -> Numbers:
    """Returns, for each key, the place of the first that equals it."""
    _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
    return firsts[groups]


def _originals(games: Games) -> Numbers:
    """Returns, for each game, the first with the same players, colours, limit, moves and result.

    That is mostly itself. The moves may come in another order, as they do after book lines that transpose.
    """
    outlines = games.outlines
    lines = _numbered(hashes_of(outlines["start"], outlines["moves"]))
    # Moves that lead to several results are only the start of their games, as in a file that keeps just the openings.
    deviates = _sum_of_group(lines, games.white_half_points) != _size_of_group(lines) * games.white_half_points
    is_whole_game = (_sum_of_group(lines, deviates) == 0) & (outlines["plies"] >= SHORTEST_LINE)
    firsts = _first_of_group(hashes_of(lines, games.white, games.black, outlines["limit"]))
    return np.where(is_whole_game, firsts, np.arange(len(games)))


def _colour_signs(games: Games) -> Numbers:
    """Returns 1 or -1 for each game, so that games in which two players had White equally often add up to 0."""
    return np.where(games.white < games.black, 1, -1)


def _stated_openings(games: Games) -> tuple[Mask, Hashes]:
    """Returns the games that state their opening with book moves or a start position, and a hash of each game's."""
    outlines = games.outlines
    is_stated = (outlines["book"] != 0) | (outlines["start"] != 0)
    openings = np.where(outlines["book"] != 0, outlines["book"], outlines["start"])
    # If all games have one start, it is the rule of the event rather than a draw from a book.
    if len(games) > 2 and np.all(openings == openings[0]):
        is_stated[:] = False
    return is_stated, openings


def _rounds(games: Games) -> tuple[Mask, Hashes]:
    """Returns the games that share a round with just the return game, and a hash of each game's players and round."""
    keys = hashes_of(games.matchups, games.outlines["round"])
    rounds = _numbered(keys)
    is_pair = (_size_of_group(rounds) == 2) & (_sum_of_group(rounds, _colour_signs(games)) == 0)
    first_moves = games.outlines["first_moves"][:, :SHORTEST_LINE].T
    start_alike = _size_of_group(_numbered(hashes_of(keys, *first_moves))) == 2
    return is_pair & start_alike & (games.outlines["round"] != 0), keys


def _sorted_by_moves(games: Games) -> tuple[Numbers, Numbers]:
    """Returns the order of the games by players and moves, and how many plies each then shares with the one
    before it.
    """
    settings = hashes_of(games.matchups, games.outlines["start"])
    moves = np.ascontiguousarray(games.outlines["first_moves"])
    rows = np.hstack([settings[:, None].view(np.uint16), moves])
    order = np.argsort(rows.view(f"S{2 * rows.shape[1]}").ravel(), kind="stable")
    settings, moves, plies = settings[order], moves[order], games.outlines["plies"][order]
    differs = moves[1:] != moves[:-1]
    shared = np.where(differs.any(axis=1), differs.argmax(axis=1), FIRST_PLIES)
    shared = np.minimum(shared, plies[1:]) * (settings[1:] == settings[:-1])
    return order, np.concatenate([[0], shared])


def _lines_at(shared: Numbers, plies: int) -> Numbers:
    """Returns a number for each sorted game that is equal for those with that many first plies in common."""
    return np.cumsum(shared < plies) - 1


def _book_lengths(shared: Numbers, signs: Numbers, largest_line: NDArray[np.float64]) -> Numbers:
    """Returns, for each sorted game, the length of the longest line that it shares with as many games of either colour.

    It is 0 if there is no such line. Games that are matched in a longer line do not count towards a shorter one.
    """
    lengths = np.zeros(len(shared), np.int64)
    for plies in np.unique(shared[shared >= SHORTEST_LINE])[::-1].tolist():
        lines = _lines_at(shared, plies)
        is_free = lengths == 0
        is_balanced = _sum_of_group(lines, signs * is_free) == 0
        is_small = _sum_of_group(lines, is_free) <= largest_line
        lengths[is_free & is_balanced & is_small] = plies
    return lengths


def _shared_first_moves(games: Games) -> tuple[Mask, Numbers]:
    """Returns the games whose first moves were also played with the other colours, and a number for each game's line.

    None counts unless nearly all do. Pairing games that only happen to start alike would narrow the interval wrongly.
    """
    order, shared = _sorted_by_moves(games)
    matchup_sizes = _size_of_group(_numbered(games.matchups))[order]
    lengths = _book_lengths(shared, _colour_signs(games)[order], np.maximum(2, LARGEST_SHARE_OF_A_LINE * matchup_sizes))
    has_partner = np.zeros(len(games), np.bool_)
    lines = np.zeros(len(games), np.int64)
    if np.mean(lengths > 0) < LEAST_SHARE_WITH_PARTNER:
        return has_partner, lines
    # Beyond the book's usual length, games agree by chance. That must not split an opening that was played often.
    lengths = np.minimum(lengths, np.bincount(lengths[lengths > 0]).argmax())
    for plies in np.unique(lengths[lengths > 0]).tolist():
        has_length = lengths == plies
        lines[order[has_length]] = _lines_at(shared, plies)[has_length] * (FIRST_PLIES + 1) + plies
    has_partner[order] = lengths > 0
    return has_partner, lines


def _openings_of_distinct(games: Games) -> tuple[Hashes, Numbers]:
    """Returns a key for each game's opening, and the way in which that was found."""
    is_stated, stated = _stated_openings(games)
    keys = np.where(is_stated, stated, hashes_of(np.arange(len(games))))
    stated_ways = np.where(games.outlines["book"] != 0, _Way.BOOK_MOVES, _Way.START_POSITION)
    ways = np.where(is_stated, stated_ways, _Way.NONE)
    for way, find_partners in ((_Way.ROUND, _rounds), (_Way.FIRST_MOVES, _shared_first_moves)):
        is_free = ways == _Way.NONE
        if not is_free.any():
            break
        has_partner, groups = find_partners(games.only(is_free))
        paired = np.flatnonzero(is_free)[has_partner]
        # A group takes the key of its first game, which no other group can have.
        keys[paired] = keys[paired[_first_of_group(groups[has_partner])]]
        ways[paired] = way
    return keys, ways


def _partners_of_repeats(games: Games, is_repeat: Mask) -> tuple[Numbers, Numbers]:
    """Returns the games that are new though the other game of their round is a repeat, and those repeats."""
    is_pair, rounds = _rounds(games)
    by_round = np.flatnonzero(is_pair)[np.lexsort((is_repeat[is_pair], rounds[is_pair]))]
    new, repeated = by_round.reshape(-1, 2).T
    is_mixed = is_repeat[repeated] & ~is_repeat[new]
    return new[is_mixed], repeated[is_mixed]


def group_by_opening(games: Games) -> Grouping:
    """Groups the games by the opening that they state, or else by their round, or else by their first moves."""
    originals = _originals(games)
    is_repeat = originals != np.arange(len(games))
    keys, ways = _openings_of_distinct(games.only(~is_repeat))
    places_among_distinct = np.cumsum(~is_repeat)[originals] - 1
    keys, ways = keys[places_among_distinct], ways[places_among_distinct]
    if is_repeat.any():
        # If only one game of a pair came out the same again, the other still belongs to that opening.
        new, repeated = _partners_of_repeats(games, is_repeat)
        is_alone = ways[new] == _Way.NONE
        keys[new[is_alone]] = keys[repeated[is_alone]]
        ways[new[is_alone]] = _Way.ROUND
        keys, ways = keys[originals], ways[originals]

    encounters = _numbered(hashes_of(games.matchups, keys))
    ways[_sum_of_group(encounters, ~is_repeat) == 1] = _Way.NONE
    counts = np.bincount(ways, minlength=len(_Way)).tolist()
    pairings = Pairings(
        by_book_moves=counts[_Way.BOOK_MOVES],
        by_start_position=counts[_Way.START_POSITION],
        by_round=counts[_Way.ROUND],
        by_first_moves=counts[_Way.FIRST_MOVES],
        unpaired=counts[_Way.NONE],
    )
    return Grouping(encounters, _numbered(keys), is_repeat, pairings)
