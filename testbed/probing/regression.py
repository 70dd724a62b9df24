"""The dataset of a number that probes read by regression, such as the material balance."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from testbed.base import seeds
from testbed.board.positions import Positions, net_view_keys
from testbed.probing.datasets import Dataset
from testbed.probing.scoring import FEWEST_PER_FOLD
from testbed.probing.settings import ProbeSettings
from testbed.probing.splits import FOLDS, Indices, folds_of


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
