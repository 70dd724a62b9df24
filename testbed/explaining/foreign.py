"""Reads any runner's PGN for an explanation. Its games are paired as for a rating."""

import re
import statistics
from collections import defaultdict
from pathlib import Path

import numpy as np

from testbed.base import progress
from testbed.base.errors import BadFile
from testbed.explaining.games import ForeignMatch, GameFacts, replayed_games
from testbed.explaining.searching import REFEREE
from testbed.formats.pgn import Verdict
from testbed.matches.foreign import paired_games

# A referee that saw as far as players with a clock would take as long as their games did.
DEEPEST_REFEREE = 12

_DEPTH = re.compile(
    rb"""\{[^}/]*?(?:
        (?:\d[.,]\d+|[M\#]-?\d+)(?:/|\s+(?=\d+/\d))  # {+0.31/14 0.2s}, {-M5/9}, and OpenBench's {+0.21 17/26 410}
        | \b(?:d=|depth[\s=:]+)  # TCEC's {d=17, sd=26}
        | %eval\s+\#?[-+]?[\d.]+,  # {[%eval 0.21,17]}
    )(\d{1,3})\b""",
    re.VERBOSE | re.IGNORECASE,
)


def _survey(path: Path) -> tuple[dict[int, str], int | None]:
    """Returns why each game that cannot be replayed cannot, and the players' usual depth if the comments give it."""
    faults, depths = {}, []
    for block, index, _ in replayed_games(path):
        if block.spans[index]["verdict"] != Verdict.USABLE:
            faults[block.games_before + index] = f"{block.place(index)} ({block.complaint(index)})"
        elif found := _DEPTH.findall(block.movetext(index)):
            depths.append(statistics.median_low(map(int, found)))
    return faults, statistics.median_low(depths) if depths else None


def _limit(path: Path, depth: int | None) -> str:
    if depth is None:
        players, limit = "the comments do not say how deep the players searched", REFEREE.limit
    elif depth > DEEPEST_REFEREE:
        players, limit = f"the players reach depth {depth}", f"depth {DEEPEST_REFEREE}"
    else:
        return f"depth {depth}"
    progress.warn(
        f"{path}: {players}, and the official net judges their moves at {limit}. "
        "If it sees less than they did, it counts some earlier mistakes as lying around the concept"
    )
    return limit


def read_foreign_match(path: Path, baseline: str | None) -> ForeignMatch:
    """Takes the games of the baseline, which by default is whoever played most."""
    paired = paired_games(path, baseline)
    games = paired.games
    faults, depth = _survey(path)
    limit = _limit(path, depth)
    is_usable = ~np.isin(games.numbers, list(faults))
    if not is_usable.all():
        first = faults[int(games.numbers[~is_usable][0])]
        cause = f"{np.sum(~is_usable):,} of the games cannot be replayed, first {first}"
        if not is_usable.any():
            raise BadFile(path, cause)
        progress.warn(f"{path}: {cause}; they are left out")

    facts = {}
    openings: dict[str, dict[int, int]] = defaultdict(dict)  # each challenger's, numbered from 0
    for place in np.flatnonzero(is_usable).tolist():
        turn = int(games.white[place] == paired.anchor)
        name = games.names[(games.black if turn else games.white)[place]]
        opening = openings[name].setdefault(int(paired.grouping.encounters[place]), len(openings[name]))
        whites_score, number = int(games.white_half_points[place]) / 2, int(games.numbers[place])
        facts[number] = GameFacts(number, name, turn, opening, limit, 1 - whites_score if turn else whites_score)
    return ForeignMatch(path, games.names[paired.anchor], facts)
