"""How well a concept can be read from a net, beside what can be read without one."""

from collections.abc import Callable
from functools import partial

import numpy as np

from testbed.base import progress
from testbed.board.positions import Positions
from testbed.concepts.catalogue import OURS, Concept
from testbed.probing.datasets import Dataset
from testbed.probing.own import OwnLabels
from testbed.probing.probes import Features
from testbed.probing.records import ProbeScore
from testbed.probing.settings import Baseline, Probe, ProbeSettings
from testbed.probing.splits import FOLDS, Indices, balanced, folds_of

FEWEST_PER_FOLD = 10  # of each class

Reader = Callable[[Positions], Features]


class ProbeDataset(Dataset):
    """The balanced rows and folds of one concept. They are the same for every net."""

    def __init__(self, concept: Concept | OwnLabels, positions: Positions, settings: ProbeSettings) -> None:
        if isinstance(concept, OwnLabels):
            self.question = "own_labels"
            truths = concept.values
            concept = Concept(concept.name, lambda _: truths)
        else:
            self.question = settings.question_about(concept)
        sample_size = len(positions)
        holds = concept(positions)
        holding = positions.take(np.flatnonzero(holds))
        if self.question == "sides":
            positions = holding
            labels = (concept.classes(positions) == OURS).astype(np.int64)
            classes = "where the side to move has it and as many where the other has"
        else:
            labels = holds.astype(np.int64)
            classes = "with it and as many without"
        folds = folds_of(positions, settings.seed)
        rows = balanced(positions, labels, folds, settings.seed, settings.most_per_class, settings.balance == "buckets")
        self.concept = concept
        self.name = concept.name
        self.settings = settings
        self.positions = positions.take(rows)
        self.labels = labels[rows]
        self.folds = folds[rows]
        self.objection = ""
        self._samples: dict[int, Indices] = {}
        fewest = min(map(self.rows_for, settings.probes), key=len)
        if np.bincount(self.folds[fewest], minlength=FOLDS).min() < 2 * FEWEST_PER_FOLD:
            games = len(np.unique(holding["game"]))
            self.objection = (
                f"too few to probe: {concept.name} holds in {len(holding):,} of {sample_size:,} positions, in "
                f"{games:,} games, and each of {FOLDS} folds needs {FEWEST_PER_FOLD} {classes}"
            )

    def _sample(self, most_per_class: int) -> Indices:
        if most_per_class not in self._samples:
            by_bucket = self.settings.balance == "buckets"
            rows = balanced(self.positions, self.labels, self.folds, self.settings.seed, most_per_class, by_bucket)
            self._samples[most_per_class] = rows
        return self._samples[most_per_class]

    def _score(self, probe: Probe, features: Features, rows: Indices, is_shuffled: bool, jobs: int) -> ProbeScore:
        by_fold = self.by_fold(probe, features, rows, is_shuffled, jobs)
        return ProbeScore(
            concept=self.name,
            question=self.question,
            probe=probe,
            accuracy=float(np.mean(by_fold)),
            sd=float(np.std(by_fold, ddof=1)),
            folds=by_fold,
            positions=len(rows),
        )

    def _no_score(self, probe: Probe, rows: Indices) -> ProbeScore:
        return ProbeScore(
            concept=self.name,
            question=self.question,
            probe=probe,
            accuracy=None,
            sd=None,
            message=self.objection,
            positions=len(rows),
        )

    def scores(self, read_net: Reader, jobs: int, baseline: Baseline | None = None) -> list[ProbeScore]:
        """Returns one score for each probe: of the net, or of a baseline."""
        read = read_net if baseline is None or baseline == "shuffled" else partial(self.without_net, baseline)
        subject = f"the {baseline} baseline" if baseline else "the net"
        probes = self.settings.probes
        found = []
        rows_read: Indices = np.zeros(0, np.int64)
        features: Features = np.zeros(0)
        with progress.task(f"Probing {self.name} in {subject}", len(probes), "probes", brief=True) as task:
            for probe in probes:
                rows = self.rows_for(probe, baseline)
                if self.objection:
                    found.append(self._no_score(probe, rows))
                else:
                    if not np.array_equal(rows, rows_read):
                        features = read(self.positions.take(rows))
                        rows_read = rows
                    found.append(self._score(probe, features, rows, baseline == "shuffled", jobs))
                task.advance()
        return found
