"""What a probe is asked: positions, each with its label and its fold. They are the same for every net."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from testbed.base import progress, seeds
from testbed.board.positions import Positions, net_view_keys
from testbed.concepts.catalogue import OURS, Concept
from testbed.probing import taps
from testbed.probing.own import OwnLabels
from testbed.probing.probes import AnyProbe, Features, fold_scores
from testbed.probing.records import ProbeScore
from testbed.probing.settings import Asked, Baseline, ProbeSettings
from testbed.probing.splits import FOLDS, Indices, balanced, folds_of

FEWEST_PER_FOLD = 10  # of each class
LARGEST_BOARD_BASELINE = 200_000  # rows; it has six times the default tap's features

BoardBaseline = Literal["piece_count", "board"]  # those that need no net
Reader = Callable[[Positions], Features]


class Dataset(ABC):
    """Labels that are whole numbers are classes, and are scored by accuracy. Floats are scored by r²."""

    name: str
    question: Asked
    settings: ProbeSettings
    positions: Positions
    labels: NDArray[Any]
    folds: Indices
    objection: str  # why it cannot be probed; empty if it can

    @abstractmethod
    def _sample(self, most_per_class: int) -> Indices:
        """Returns the rows that are left under this limit."""

    def rows_for(self, probe: AnyProbe, baseline: str | None = None) -> Indices:
        """Returns the rows that this probe gets, of a net or of a baseline."""
        most = self.settings.most_per_class
        if probe != "ridge":
            most = min(most, self.settings.most_per_class_nonlinear)
        if baseline == "board":
            most = min(most, LARGEST_BOARD_BASELINE // 2)
        return self._sample(most)

    def without_net(self, baseline: BoardBaseline, positions: Positions) -> Features:
        """Returns what this baseline reads in place of a net's activations."""
        if baseline == "piece_count":
            return taps.piece_count_alone(positions)
        # The raw board does not say who is to move, so labels that do would leave it at chance.
        is_from_movers_view = self.question in ("sides", "number")
        return taps.movers_board(positions) if is_from_movers_view else taps.raw_board(positions)

    def by_fold(self, probe: AnyProbe, features: Features, rows: Indices, is_shuffled: bool, jobs: int) -> list[float]:
        """Returns the probe's score in each fold. `features` are those of these rows."""
        labels = self.labels[rows]
        folds = self.folds[rows]
        seed = self.settings.seed
        if is_shuffled:
            for fold in range(FOLDS):
                labels[folds == fold] = seeds.stream(seed, "shuffled", fold).permutation(labels[folds == fold])
        return fold_scores(probe, features, labels, folds, seed, jobs)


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

    def scores(self, read_net: Reader, jobs: int, baseline: Baseline | None = None) -> list[ProbeScore]:
        """Returns one score for each probe: of the net, or of a baseline."""
        read = read_net if baseline is None or baseline == "shuffled" else partial(self.without_net, baseline)
        subject = f"the {baseline} baseline" if baseline else "the net"
        probes = self.settings.probes
        row = partial(ProbeScore, concept=self.name, question=self.question)
        found = []
        rows_read: Indices = np.zeros(0, np.int64)
        features: Features = np.zeros(0)
        with progress.task(f"Probing {self.name} in {subject}", len(probes), "probes", brief=True) as task:
            for probe in probes:
                rows = self.rows_for(probe, baseline)
                if self.objection:
                    found.append(row(probe=probe, positions=len(rows), accuracy=None, sd=None, message=self.objection))
                else:
                    if not np.array_equal(rows, rows_read):
                        features = read(self.positions.take(rows))
                        rows_read = rows
                    by_fold = self.by_fold(probe, features, rows, baseline == "shuffled", jobs)
                    accuracy, sd = float(np.mean(by_fold)), float(np.std(by_fold, ddof=1))
                    found.append(row(probe=probe, positions=len(rows), accuracy=accuracy, sd=sd, folds=by_fold))
                task.advance()
        return found


class TargetDataset(Dataset):
    """A number for each position. It keeps as many rows as a concept's two classes may have together."""

    question = "number"

    def __init__(self, name: str, values: NDArray[Any], positions: Positions, settings: ProbeSettings) -> None:
        self.name = name
        self.settings = settings
        self.positions = positions
        self.labels = values.astype(np.float64)
        self.folds = folds_of(positions, settings.seed)
        self._drawn = np.argsort(seeds.lottery(net_view_keys(positions), settings.seed, "target"), kind="stable")
        self.objection = self._objection(min(map(self.rows_for, settings.probes), key=len))

    def _sample(self, most_per_class: int) -> Indices:
        return np.sort(self._drawn[: 2 * most_per_class])

    def _objection(self, rows: Indices) -> str:
        """r² divides by the variance in a fold, so a number that hardly ever changes would give any value."""
        for fold in range(FOLDS):
            labels = self.labels[rows][self.folds[rows] == fold]
            _, counts = np.unique(labels, return_counts=True)
            if len(labels) < 2 * FEWEST_PER_FOLD or len(labels) - counts.max() < FEWEST_PER_FOLD:
                return (
                    f"too few to probe: each of {FOLDS} folds needs {2 * FEWEST_PER_FOLD} positions, and "
                    f"{FEWEST_PER_FOLD} in which {self.name} does not have its commonest value; "
                    f"there are {len(rows):,} positions in {len(np.unique(self.positions['game'][rows])):,} games"
                )
        return ""
