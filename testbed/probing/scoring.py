"""How well a concept can be read from a net, beside what can be read without one."""

from collections.abc import Callable

import numpy as np

from testbed import progress, seeds
from testbed.concepts.catalogue import Concept
from testbed.positions import Positions
from testbed.probing import taps
from testbed.probing.probes import Features, fold_accuracies
from testbed.probing.settings import Baseline, ProbeSettings
from testbed.probing.splits import FOLDS, balanced, folds_of
from testbed.store import Json

FEWEST_PER_FOLD = 10  # of each class
LARGEST_BOARD_BASELINE = 200_000  # rows; it has six times the default tap's features


class Exam:
    """The balanced rows and folds of one concept. They are the same for every net."""

    def __init__(self, concept: Concept, positions: Positions, settings: ProbeSettings) -> None:
        labels, folds = concept(positions).astype(np.int64), folds_of(positions, settings.seed)
        rows = balanced(positions, labels, folds, settings.seed, settings.most_per_class, settings.balance == "buckets")
        self.concept, self.settings = concept, settings
        self.positions, self.labels, self.folds = positions.take(rows), labels[rows], folds[rows]
        self.objection = ""
        if np.bincount(self.folds, minlength=FOLDS).min() < 2 * FEWEST_PER_FOLD:
            games = len(np.unique(positions["game"][labels == 1]))
            self.objection = (
                f"too few to probe: {concept.name} holds in {labels.sum():,} of {len(labels):,} positions, in "
                f"{games:,} games, and each of {FOLDS} folds needs {FEWEST_PER_FOLD} with it and as many without"
            )

    def _score(self, features: Features, labels: Features, folds: Features, jobs: int, label: str) -> list[Json]:
        scores = []
        with progress.task(
            f"Probing {self.concept.name} in {label}", len(self.settings.probes), "probes", brief=True
        ) as task:
            for probe in self.settings.probes:
                by_fold = fold_accuracies(probe, features, labels, folds, self.settings.seed, jobs)
                scores.append(
                    {"accuracy": float(np.mean(by_fold)), "sd": float(np.std(by_fold, ddof=1)), "folds": by_fold}
                )
                task.advance()
        return scores

    def _rows(self, scores: Callable[[], list[Json]]) -> list[Json]:
        refusal = {"accuracy": None, "sd": None, "message": self.objection}
        return [
            {"concept": self.concept.name, "probe": probe, **score, "positions": len(self.labels)}
            for probe, score in zip(
                self.settings.probes, [refusal] * len(self.settings.probes) if self.objection else scores(), strict=True
            )
        ]

    def take(self, read: Callable[[Positions], Features], jobs: int, label: str = "the net") -> list[Json]:
        """One row for each probe."""
        return self._rows(lambda: self._score(read(self.positions), self.labels, self.folds, jobs, label))

    def baseline(self, kind: Baseline, read: Callable[[Positions], Features], jobs: int) -> list[Json]:
        """`read` is the net's tap, which only the shuffled labels need."""
        positions, labels, folds = self.positions, self.labels.copy(), self.folds
        if kind == "shuffled":
            for fold in range(FOLDS):
                labels[folds == fold] = seeds.stream(self.settings.seed, kind, fold).permutation(labels[folds == fold])
        elif kind == "board":
            rows = balanced(positions, labels, folds, self.settings.seed, LARGEST_BOARD_BASELINE // 2)
            positions, labels, folds = positions.take(rows), labels[rows], folds[rows]
        reader = {"shuffled": read, "board": taps.raw_board, "piece_count": taps.piece_count_alone}[kind]
        return self._rows(lambda: self._score(reader(positions), labels, folds, jobs, f"the {kind} baseline"))


def probe_concept(
    tapped: taps.Tapped, concept: Concept, positions: Positions, settings: ProbeSettings, jobs: int
) -> list[Json]:
    """One row for each probe, with its baselines."""
    exam = Exam(concept, positions, settings)

    def read(chosen: Positions) -> Features:
        return tapped(chosen, jobs)

    rows = exam.take(read, jobs)
    baselines = {kind: exam.baseline(kind, read, jobs) for kind in settings.baselines}
    for index, row in enumerate(rows):
        row["baselines"] = {kind: scores[index]["accuracy"] for kind, scores in baselines.items()}
    return rows
