"""Probes one question in any number of nets and layers, beside its baselines."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from testbed.base import machine, progress
from testbed.base.errors import UserError
from testbed.board.games import with_games
from testbed.board.positions import Positions
from testbed.concepts.catalogue import Concept
from testbed.concepts.targets import Target
from testbed.nnue.architecture import Net
from testbed.probing.datasets import Dataset, ProbeDataset, TargetDataset
from testbed.probing.own import OwnLabels
from testbed.probing.probes import AnyProbe, Features
from testbed.probing.records import ProbeRow
from testbed.probing.settings import Baseline, ProbeSettings, Tap
from testbed.probing.splits import Indices
from testbed.probing.taps import Layered, Untrained
from testbed.training.snapshots import Snapshot

# Layers are computed together, in one forward pass, as far as their activations fit into this.
MOST_MB_AT_ONCE = 600

Question = Concept | Target | OwnLabels


@dataclass(frozen=True)
class Subject:
    """A net to be probed. It is loaded when its turn comes, so that many nets need no more memory than one."""

    name: str
    load: Callable[[], Net | Untrained]
    snapshot: Snapshot | None = None
    file: Path | None = None


@dataclass(frozen=True)
class Sweep:
    """Every probe, in every layer of every net. `probes` and `taps` stand in for those of the settings."""

    subjects: Sequence[Subject]
    taps: Sequence[Tap]
    probes: Sequence[AnyProbe]
    settings: ProbeSettings
    jobs: int

    def run(self, questions: Sequence[Question], positions: Positions) -> list[ProbeRow]:
        """Returns one row for each question, net, layer and probe, in that order."""
        for question in questions:
            if isinstance(question, Concept):
                self.settings.question_about(question)  # refuses what cannot be asked, before any probe is trained
        positions = with_games(positions)
        layers = len(self.subjects) * len(self.taps)
        rows = []
        with progress.task("Probing", len(questions) * layers * len(self.probes), "probes", brief=layers == 1) as task:
            for question in questions:
                for row in _Probing(self, _dataset(question, positions, self.settings)).rows():
                    rows.append(row)
                    task.advance()
        return rows


def _dataset(question: Question, positions: Positions, settings: ProbeSettings) -> Dataset:
    if isinstance(question, Target):
        return TargetDataset(question.name, question(positions), positions, settings)
    if isinstance(question, OwnLabels) and question.values.dtype != np.bool_:
        return TargetDataset(question.name, question.values, positions, settings)
    return ProbeDataset(question, positions, settings)


class _Probing:
    """The sweep of one dataset."""

    def __init__(self, sweep: Sweep, dataset: Dataset) -> None:
        self._sweep = sweep
        self._dataset = dataset
        self._rows_of = {probe: dataset.rows_for(probe) for probe in sweep.probes}
        self._rows_read = np.unique(np.concatenate(list(self._rows_of.values())))
        self._netless_scores: dict[tuple[AnyProbe, Baseline], float] = {}

    def rows(self) -> Iterator[ProbeRow]:
        positions = self._dataset.positions.take(self._rows_read)
        for subject in self._sweep.subjects:
            if self._dataset.objection:
                yield from (self._row(subject, tap, probe, None) for tap in self._sweep.taps for probe in self._rows_of)
                continue
            net = Layered(subject.load())
            for taps in _in_groups(net, self._sweep.taps, len(positions)):
                activations = net.read(positions, taps, self._sweep.jobs)
                for tap in taps:
                    yield from (self._row(subject, tap, probe, activations[tap]) for probe in self._rows_of)
                    del activations[tap]

    def _row(self, subject: Subject, tap: Tap, probe: AnyProbe, activations: Features | None) -> ProbeRow:
        """Without activations, the row has the dataset's objection in place of scores."""
        dataset = self._dataset
        rows = self._rows_of[probe]
        found: dict[str, object] = {"net": subject.name, "tap": tap, "concept": dataset.name, "probe": str(probe)}
        if subject.snapshot:
            found |= {"step": subject.snapshot.step, "samples": subject.snapshot.samples}
        measure = "r2" if dataset.question == "number" else "accuracy"
        found |= {"question": dataset.question, "positions": len(rows), "accuracy": None}
        if activations is None:
            baselines = dict.fromkeys(dataset.settings.baselines)
            return ProbeRow.model_validate(
                found | {measure: None, "sd": None, "message": dataset.objection, "baselines": baselines}
            )
        is_all = len(rows) == len(self._rows_read)
        features = activations if is_all else activations[np.searchsorted(self._rows_read, rows)]
        by_fold = dataset.by_fold(probe, features, rows, False, self._sweep.jobs)
        found |= {measure: float(np.mean(by_fold)), "sd": float(np.std(by_fold, ddof=1)), "folds": by_fold}
        found["baselines"] = {kind: self._baseline(kind, probe, features, rows) for kind in dataset.settings.baselines}
        return ProbeRow.model_validate(found)

    def _baseline(self, baseline: Baseline, probe: AnyProbe, features: Features, rows: Indices) -> float:
        """Only the shuffled labels depend on the net and the layer. The others are computed once."""
        dataset, jobs = self._dataset, self._sweep.jobs
        if baseline == "shuffled":
            return float(np.mean(dataset.by_fold(probe, features, rows, True, jobs)))
        if (probe, baseline) not in self._netless_scores:
            rows = dataset.rows_for(probe, baseline)
            features = dataset.without_net(baseline, dataset.positions.take(rows))
            self._netless_scores[probe, baseline] = float(np.mean(dataset.by_fold(probe, features, rows, False, jobs)))
        return self._netless_scores[probe, baseline]


def _in_groups(net: Layered, taps: Sequence[Tap], positions: int) -> list[list[Tap]]:
    """Returns the taps, in groups that can be read together."""

    def megabytes(group: Sequence[Tap]) -> int:
        return sum(net.sizes[tap] for tap in group) * positions * np.float32().itemsize >> 20

    groups: list[list[Tap]] = []
    for tap in taps:
        if megabytes([tap]) > machine.memory_mb():
            raise UserError(
                f"the {tap} of {positions:,} positions takes {megabytes([tap]):,} MB, which this machine does not "
                "have; use a smaller sample"
            )
        if groups and megabytes([*groups[-1], tap]) <= MOST_MB_AT_ONCE:
            groups[-1].append(tap)
        else:
            groups.append([tap])
    return groups
