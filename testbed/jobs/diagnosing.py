"""A blind diagnosis of two nets, of which only the first finding is kept."""

from dataclasses import dataclass
from pathlib import Path

from testbed.base.records import Record
from testbed.concepts.catalogue import ConceptText, catalogue
from testbed.diagnosing.diagnose import NamedNet, diagnose
from testbed.formats.sampling import read_sample
from testbed.nnue.inference import Evaluator
from testbed.nnue.netfile import read_net
from testbed.runtime.job import Job, Workplace


class FirstFinding(Record):
    """The strongest difference between two nets. Both fields are None if nothing stands out."""

    concept: str | None
    name: str | None  # in a player's words


@dataclass(frozen=True, kw_only=True)
class DiagnoseNets(Job[FirstFinding]):
    CACHE_NAME = "diagnosed"
    IMAGE = "trainer"

    baseline: Path
    challenger: Path
    official: Path
    positions: Path  # with the official net's values
    own_concepts: list[ConceptText]  # which are looked at beside the built-in ones

    def run(self, place: Workplace) -> FirstFinding:
        found = diagnose(
            NamedNet("the baseline", read_net(self.baseline)),
            NamedNet("the challenger", read_net(self.challenger)),
            read_sample(self.positions),
            list(catalogue(dict(self.own_concepts)).values()),
            Evaluator(read_net(self.official)),
            jobs=place.cores,
        )
        first = next((row for row in found.rows if row.stands_out), None)
        return FirstFinding(concept=first.concept if first else None, name=first.name if first else None)
