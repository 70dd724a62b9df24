"""Erasing a concept from a net."""

from dataclasses import dataclass
from pathlib import Path

from testbed.base.job import Job, Workplace
from testbed.concepts.catalogue import ConceptText
from testbed.erasure.records import ErasureFindings
from testbed.formats.sampling import read_sample, write_sample
from testbed.generation.sampling import SAMPLE_FILE, SampleSize, count_games, holding_mb
from testbed.nnue.netfile import read_net, write_net
from testbed.probing.splits import FITTING_TENTHS, erasure_tenths

ERASED_FILE = "net.npz"
CONTROL_FILE = "control.npz"


@dataclass(frozen=True, kw_only=True)
class EraseConcept(Job[ErasureFindings]):
    """Writes the erased net and its random control."""

    CACHE_NAME = "erased"
    VERSION = 4
    IMAGE = "trainer"

    net: Path
    positions: Path
    concept: ConceptText
    seed: int

    @property
    def memory_mb(self) -> int:
        return 1000 + holding_mb(self.positions)

    def run(self, place: Workplace) -> ErasureFindings:
        from testbed.erasure.measuring import erase_concept

        net, positions = read_net(self.net), read_sample(self.positions)
        concept = self.concept.parsed()
        erased, control, findings = erase_concept(net, concept, positions, self.seed, place.cores)
        write_net(place.folder / ERASED_FILE, erased)
        write_net(place.folder / CONTROL_FILE, control)
        return findings


@dataclass(frozen=True, kw_only=True)
class KeepUnseenPositions(Job[SampleSize]):
    """Writes the part of a sample that no erasure is fitted on."""

    CACHE_NAME = "unseen"

    positions: Path

    def run(self, place: Workplace) -> SampleSize:
        sample = read_sample(self.positions)
        unseen = sample.compress(erasure_tenths(sample) >= FITTING_TENTHS)
        write_sample(place.folder / SAMPLE_FILE, unseen)
        return SampleSize(positions=len(unseen), games=count_games(unseen))
