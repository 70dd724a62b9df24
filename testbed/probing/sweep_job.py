"""Probing any nets and layers, as the `probe` command does."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from testbed.base.job import Job, Workplace
from testbed.base.records import Record
from testbed.concepts.catalogue import Concept, ConceptText, read_definition
from testbed.concepts.targets import Target
from testbed.engine.nets import load_net
from testbed.formats.sampling import read_sample
from testbed.nnue.architecture import FULL_WIDTH, Net
from testbed.probing.records import ProbeRow
from testbed.probing.settings import ProbeSettings, Tap
from testbed.probing.sweep import Subject, Sweep
from testbed.probing.taps import Untrained
from testbed.training.snapshots import Snapshot


class NamedSubject(Record):
    name: str
    snapshot: Snapshot | None


class SweptRows(Record):
    rows: list[ProbeRow]


@dataclass(frozen=True, kw_only=True)
class SweepProbes(Job[SweptRows]):
    IMAGE = "trainer"

    label: str = "the probes"
    subjects: list[NamedSubject]
    nets: dict[str, Path]  # by the subject's place; one without a file is the untrained net
    positions: Path
    sample_size: int
    concepts: list[ConceptText]
    targets: dict[str, str]
    taps: list[Tap]
    settings: ProbeSettings

    @staticmethod
    def of(sweep: Sweep, questions: Sequence[Concept | Target], positions: Path, sample_size: int) -> "SweepProbes":
        return SweepProbes(
            subjects=[NamedSubject(name=each.name, snapshot=each.snapshot) for each in sweep.subjects],
            nets={str(place): each.file for place, each in enumerate(sweep.subjects) if each.file},
            positions=positions,
            sample_size=sample_size,
            concepts=[each.text for each in questions if isinstance(each, Concept)],
            targets={each.name: each.rule.canonical for each in questions if isinstance(each, Target)},
            taps=list(sweep.taps),
            settings=sweep.settings,
        )

    @property
    def memory_mb(self) -> int:
        """A layer's values are held as they are read, and again by each of the folds that run side by side."""
        return 2000 + self.sample_size // (25 if "transformer" in self.taps else 300)

    def run(self, place: Workplace) -> SweptRows:
        def load(number: int) -> Net | Untrained:
            file = self.nets.get(str(number))
            return load_net(file) if file else Untrained(FULL_WIDTH, self.settings.seed)

        subjects = [
            Subject(each.name, functools.partial(load, number), each.snapshot)
            for number, each in enumerate(self.subjects)
        ]
        concepts = [text.parsed() for text in self.concepts]
        targets = [Target(name, read_definition(name, text, {})) for name, text in self.targets.items()]
        sweep = Sweep(subjects, self.taps, self.settings.probes, self.settings, place.cores)
        return SweptRows(rows=sweep.run([*concepts, *targets], read_sample(self.positions)))
