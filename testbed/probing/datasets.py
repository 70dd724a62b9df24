"""What a probe is asked: positions, each with its label and its fold. They are the same for every net."""

from abc import ABC, abstractmethod
from typing import Any, Literal

from numpy.typing import NDArray

from testbed.base import seeds
from testbed.board.positions import Positions
from testbed.probing import taps
from testbed.probing.probes import AnyProbe, Features, fold_scores
from testbed.probing.settings import Asked, ProbeSettings
from testbed.probing.splits import FOLDS, Indices

LARGEST_BOARD_BASELINE = 200_000  # rows; it has six times the default tap's features

# The baselines that need no net.
BoardBaseline = Literal["piece_count", "board"]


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
