"""The engine's searches behind an explanation. A run keeps them, so that `verify` can derive the explanation again."""

import math
from collections.abc import Sequence
from pathlib import Path

from testbed.base import seeds
from testbed.base.errors import BadFile
from testbed.engine.uci import Search
from testbed.explaining.searching import REFEREE, Searcher, SearchPositions, search_with_engine, typical_nodes
from testbed.files.hashes import sha256_of
from testbed.files.versioned import StoredRecord
from testbed.runtime.local import Runtime

# A job takes a few seconds, which is all that an interruption loses. A container gets its job as one argument, which
# Linux limits to 128 kB.
MOST_IN_A_JOB = 1300
FEWEST_IN_A_JOB = 200  # fewer do not pay for starting an engine
FEWEST_DEEP_SEARCHES = 20  # a job has room for so many, however long they take


class StoredSearches(StoredRecord):
    """The content of searches.json."""

    searches: dict[str, dict[str, Search]]  # by searcher, and then by FEN


def _most_in_a_job(searcher: Searcher) -> int:
    effort = max(1, typical_nodes(searcher.limit) / typical_nodes(REFEREE.limit))
    return max(FEWEST_DEEP_SEARCHES, round(MOST_IN_A_JOB / effort))


class RuntimeSearches:
    """Searches as jobs, each position once, and keeps what they found."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._found: dict[str, dict[str, Search]] = {}
        self._asked: dict[str, dict[str, Search]] = {}

    def start_new_record(self) -> None:
        """Leaves the searches so far out of `stored`, unless they are asked for again."""
        self._asked = {}

    def __call__(self, searcher: Searcher, fens: Sequence[str]) -> list[Search]:
        known = self._found.setdefault(searcher.name, {})
        missing = [fen for fen in dict.fromkeys(fens) if fen not in known]
        slots = self._runtime.slots(1)
        size = min(max(math.ceil(len(missing) / slots), FEWEST_IN_A_JOB), _most_in_a_job(searcher))
        jobs = [
            SearchPositions(limit=searcher.limit, hash=searcher.hash, fens=missing[start : start + size])
            for start in range(0, len(missing), size)
        ]
        title = "Refereeing" if len(jobs) > slots else ""
        for job, finished in zip(jobs, self._runtime.run(jobs, title), strict=True):
            known.update(zip(job.fens, finished.output.searches, strict=True))
        self._asked.setdefault(searcher.name, {}).update((fen, known[fen]) for fen in fens)
        return [known[fen] for fen in fens]

    def stored(self) -> StoredSearches:
        return StoredSearches(searches=self._asked)


class RecordedSearches:
    """Answers from the file of a run, and can then repeat some of those searches."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._found = StoredSearches.read(path).searches
        self._searchers: dict[str, Searcher] = {}

    def __call__(self, searcher: Searcher, fens: Sequence[str]) -> list[Search]:
        self._searchers[searcher.name] = searcher
        known = self._found.get(searcher.name, {})
        if missing := next((fen for fen in fens if fen not in known), None):
            raise BadFile(self._path, f"lacks the search of {missing}, which the games call for")
        return [known[fen] for fen in fens]

    def problems(self, sample: int | None) -> list[str]:
        """Repeats so many searches of each searcher, or all for None. The file's own hash chooses them."""
        lottery, problems = seeds.stream(0, "verify", sha256_of(self._path)), []
        for name, searcher in self._searchers.items():
            stored = list(self._found.get(name, {}).items())
            drawn = dict(stored[index] for index in lottery.permutation(len(stored))[:sample])
            repeated = search_with_engine(searcher, list(drawn)) if drawn else []
            problems += [
                f"{self._path}: has {old.move} at {old.centipawns} in {fen}, but the engine gives {new.move} at "
                f"{new.centipawns}"
                for (fen, old), new in zip(drawn.items(), repeated, strict=True)
                if old != new
            ]
        return problems
