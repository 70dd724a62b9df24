"""Searching single positions, for an explanation."""

from dataclasses import dataclass

from testbed.base.records import Record
from testbed.explaining.searching import Search, Searcher, search_with_engine
from testbed.runtime.job import Job, Workplace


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
