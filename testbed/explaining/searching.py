"""The referee's searches of single positions. Each starts from a cleared engine."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from testbed.base.job import Job, Workplace
from testbed.base.records import Record
from testbed.base.threads import stop_if_cancelled
from testbed.engine.install import get_engine
from testbed.engine.uci import Engine, ProcessGroup, Search
from testbed.matches.settings import default_seconds_per_move

DECIDED = 3000  # centipawns; a mate counts as this much, and so does any larger lead


@dataclass(frozen=True)
class Searcher:
    """The engine with the official net and a limit. `name` tells its stored searches from those of other searchers."""

    name: str
    limit: str
    hash: int  # MB


REFEREE = Searcher("referee", "depth 6", 1)
HASH_OF_A_DEEP_REFEREE = 16

# Gives one search for each FEN: from the engine, or from the record of a run.
SearchAll = Callable[[Searcher, Sequence[str]], list[Search]]


def typical_nodes(limit: str) -> float:
    """Returns roughly what the official net searches in a middlegame. It compares limits of either kind."""
    kind, amount = limit.split()
    return float(amount) if kind == "nodes" else 600 * 1.9 ** (int(amount) - 6)


def referee_for(limit: str) -> Searcher:
    """Returns the referee of games at this limit, which searches at least as far as their players.

    A shallower one sees a loss only when the material goes, and so counts earlier mistakes as at stake.
    """
    if typical_nodes(limit) <= typical_nodes(REFEREE.limit):
        return REFEREE
    return Searcher(f"referee at {limit}", limit, HASH_OF_A_DEEP_REFEREE)


def referee_values(
    search: SearchAll, fens: Sequence[str], turns: Sequence[int], referee: Searcher = REFEREE
) -> NDArray[np.float64]:
    """Returns each position's value in pawns, for the side that `turns` names: 0 for White, and 1 for Black."""
    pawns = np.array([found.centipawns / 100 for found in search(referee, fens)])
    is_to_move = [fen.split()[1] == "wb"[turn] for fen, turn in zip(fens, turns, strict=True)]
    return np.where(is_to_move, pawns, -pawns)


def search_with_engine(searcher: Searcher, fens: Sequence[str]) -> list[Search]:
    searches = []
    with ProcessGroup() as group, Engine(get_engine().path, group) as engine:
        engine.set_options({"hash": searcher.hash})
        for fen in fens:
            stop_if_cancelled()
            move, centipawns = engine.search(fen, searcher.limit, default_seconds_per_move(searcher.limit))
            searches.append(Search(move, max(-DECIDED, min(centipawns, DECIDED))))
    return searches


class Searches(Record):
    searches: list[Search]


@dataclass(frozen=True, kw_only=True)
class SearchPositions(Job[Searches]):
    CACHE_NAME = "searched"

    limit: str
    hash: int  # MB
    fens: list[str]

    @property
    def memory_mb(self) -> int:
        return 200 + self.hash

    def run(self, place: Workplace) -> Searches:
        return Searches(searches=search_with_engine(Searcher("", self.limit, self.hash), self.fens))
