"""The players' ratings from another runner's games, once those are grouped by opening."""

import math
from collections import defaultdict

import numpy as np

from testbed.matches.foreign_games import Games, hashes_of
from testbed.matches.pairing import Grouping
from testbed.matches.ratings import OpeningResults, Performance, PgnRow, pair_counts
from testbed.stats.elo import POINTS_PER_LOGIT, Scale, superiority
from testbed.stats.joint import Encounters, Strength, joint_strengths


def _row(name: str, results: OpeningResults, distinct_games: int, scale: Scale) -> PgnRow:
    fields = Performance.of(results, scale).set_fields()
    row = PgnRow(**fields, name=name, openings=sum(results.values()), pairs=pair_counts(results))
    if row.nelo is None or row.nelo_error is None:
        return row
    # Normalised Elo is the lead for one game's worth of evidence, and a repeated game is none.
    correction = math.sqrt(row.games / distinct_games)
    return row.model_copy(update={"nelo": row.nelo * correction, "nelo_error": row.nelo_error * correction})


def _performances(games: Games, grouping: Grouping, scale: Scale) -> dict[int, PgnRow]:
    """Returns each player's results in all of its games, rated as if against one opponent."""
    players = np.concatenate([games.white, games.black])
    earned = np.concatenate([games.white_half_points, 2 - games.white_half_points])
    # Each encounter has two sides, one for each player.
    sides = 2 * np.tile(grouping.encounters, 2) + (players > np.concatenate([games.black, games.white]))
    outcomes = np.bincount(3 * sides + earned, minlength=3 * (sides.max() + 1)).reshape(-1, 3)
    owners = np.empty(len(outcomes), np.int64)
    owners[sides] = players
    _, kinds, counts = np.unique(hashes_of(owners, *outcomes.T), return_index=True, return_counts=True)

    runs: defaultdict[int, dict[tuple[int, ...], int]] = defaultdict(dict)
    for player, (losses, draws, wins), count in zip(
        owners[kinds].tolist(), outcomes[kinds].tolist(), counts.tolist(), strict=True
    ):
        runs[player][(0,) * losses + (1,) * draws + (2,) * wins] = count
    distinct_games = np.bincount(players[~np.tile(grouping.is_repeat, 2)]).tolist()
    return {
        player: _row(games.names[player], results, distinct_games[player], scale)
        for player, results in sorted(runs.items())
    }


def rows_against_anchor(games: Games, grouping: Grouping, anchor: int, scale: Scale) -> list[PgnRow]:
    """Returns a row for each opponent of the anchor, in the order of the file.

    The anchor must have played every game.
    """
    return [row for player, row in _performances(games, grouping, scale).items() if player != anchor]


def _encounters(games: Games, grouping: Grouping) -> Encounters:
    first = np.minimum(games.white, games.black)
    second = np.maximum(games.white, games.black)
    earned = np.where(first == games.white, games.white_half_points, 2 - games.white_half_points)
    sizes = np.bincount(grouping.encounters)
    examples = np.empty(len(sizes), np.int64)  # one game of each encounter
    examples[grouping.encounters] = np.arange(len(games))
    return Encounters(
        first=first[examples],
        second=second[examples],
        games=sizes,
        distinct_games=np.bincount(grouping.encounters[~grouping.is_repeat]),
        half_points=np.bincount(grouping.encounters, earned).astype(np.int64),
        opening=grouping.openings[examples],
    )


def _with_strength(row: PgnRow, strength: Strength | None, scale: Scale) -> PgnRow:
    """Returns the row with its joint rating. Normalised Elo describes a match of two, so it has none."""
    unrated = row.model_copy(update=dict.fromkeys(["elo", "elo_low", "elo_high", "los", "nelo", "nelo_error"]))
    if strength is None:
        return unrated
    elo = POINTS_PER_LOGIT[scale] * strength.log_odds
    half_width = POINTS_PER_LOGIT[scale] * strength.half_width
    rating = {
        "elo": elo,
        "elo_low": elo - half_width,
        "elo_high": elo + half_width,
        "los": superiority(elo, half_width),
    }
    return unrated.model_copy(update=rating)


def _rank(row: PgnRow) -> float:
    """Returns the Elo, or for a player without one, an endless value on the side of its score."""
    return math.copysign(math.inf, row.wins - row.losses) if row.elo is None else row.elo


def joint_rows(games: Games, grouping: Grouping, anchor: int, scale: Scale) -> list[PgnRow]:
    """Returns a row for every player but the anchor, strongest first. Its counts and score are of all of its games."""
    strengths = joint_strengths(_encounters(games, grouping), len(games.names), anchor)
    without_anchor = (games.white != anchor) & (games.black != anchor)
    met_others = np.zeros(len(games.names), np.bool_)
    met_others[games.white[without_anchor]] = True
    met_others[games.black[without_anchor]] = True
    rows = [
        # For a player who met only the anchor the joint fit is that match, so it keeps that match's interval.
        _with_strength(row, strengths.get(player), scale) if met_others[player] else row
        for player, row in _performances(games, grouping, scale).items()
        if player != anchor
    ]
    return sorted(rows, key=_rank, reverse=True)
