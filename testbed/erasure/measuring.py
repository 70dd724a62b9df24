"""Erases a concept using some games, and measures on the others what is left in the net as written."""

import math
from typing import Literal

import numpy as np

from testbed.base.errors import UserError
from testbed.base.threads import one_blas_thread
from testbed.board.games import with_games
from testbed.board.positions import Mask, Positions
from testbed.concepts.catalogue import Concept
from testbed.erasure import leace
from testbed.erasure.controls import level_shifts, matched_control
from testbed.erasure.records import ErasedNet, ErasureFindings
from testbed.nnue.architecture import Net
from testbed.probing import ridge
from testbed.probing.datasets import FEWEST_PER_FOLD
from testbed.probing.probes import fold_scores
from testbed.probing.settings import PAPER_PROBES, Probe
from testbed.probing.splits import FITTING_TENTHS, FOLDS, Indices, balanced, erasure_tenths
from testbed.probing.taps import Tapped

MOST_FITTING_PER_CLASS = 50_000
MOST_UNSEEN_PER_CLASS = 20_000
MOST_AFRESH_PER_CLASS = 2_000
MOST_EVALUATED = 100_000


class ErasureSplit:
    """A concept's classes, in the games that an erasure is fitted on and in unseen ones."""

    def __init__(self, concept: Concept, positions: Positions, seed: int) -> None:
        self.positions, self.seed = with_games(positions), seed
        self.labels: Indices = concept.classes(positions)
        self.classes = int(self.labels.max(initial=1)) + 1
        self.tenths = erasure_tenths(self.positions)
        self.is_fitting = self.tenths < FITTING_TENTHS
        self.fitting = self._balanced(self.is_fitting, MOST_FITTING_PER_CLASS)
        self.unseen = self._balanced(~self.is_fitting, MOST_UNSEEN_PER_CLASS)
        self.unseen_by_tenth = self._balanced(~self.is_fitting, MOST_AFRESH_PER_CLASS, self.tenths)
        if min(len(self.fitting), len(self.unseen)) < FOLDS * FEWEST_PER_FOLD * self.classes:
            sizes = " and ".join(f"{size:,}" for size in np.bincount(self.labels, minlength=2))
            raise UserError(f"too few positions to erase {concept.name}: its classes have {sizes}; use more games")

    def _balanced(self, among: Mask, most: int, groups: Indices | None = None) -> Indices:
        rows = np.flatnonzero(among)
        groups = np.zeros(len(rows), np.int64) if groups is None else groups[rows]
        if len(np.unique(self.labels[rows])) < self.classes:
            return rows[:0]
        return rows[balanced(self.positions.take(rows), self.labels[rows], groups, self.seed, most)]

    def transferred(self, net: Net, jobs: int) -> float:
        """Returns the accuracy on unseen games of a ridge probe that was trained on the fitting games."""
        tapped, labels, tenths = Tapped(net), self.labels[self.fitting], self.tenths[self.fitting]
        features = tapped(self.positions.take(self.fitting), jobs)
        by_fold = {
            n: ridge.moments(features[tenths == n], labels[tenths == n], self.classes)
            for n in np.unique(tenths).tolist()
        }
        probe = ridge.RidgeFitter(by_fold, self.classes).fit(list(by_fold))
        return float(np.mean(probe.predict(tapped(self.positions.take(self.unseen), jobs)) == self.labels[self.unseen]))

    def afresh(self, net: Net, probe: Probe, jobs: int) -> float | None:
        """Returns the accuracy of a probe that is cross-validated within the unseen games."""
        rows = self.unseen_by_tenth
        if np.bincount(self.tenths[rows], minlength=10)[FITTING_TENTHS:].min() < FEWEST_PER_FOLD * self.classes:
            return None
        features = Tapped(net)(self.positions.take(rows), jobs)
        return float(np.mean(fold_scores(probe, features, self.labels[rows], self.tenths[rows], self.seed, jobs)))


@one_blas_thread()
def erase_concept(
    net: Net, concept: Concept, positions: Positions, seed: int, jobs: int
) -> tuple[Net, Net, ErasureFindings]:
    """Returns the erased net, its random control, and what probes read in each."""
    split = ErasureSplit(concept, positions, seed)
    fitting = positions.compress(split.is_fitting)
    moments = leace.measure(net, fitting, split.labels[split.is_fitting], jobs)
    erased = leace.erase(net, moments)
    control = matched_control(net, moments, erased, fitting, seed)
    unseen = np.flatnonzero(~split.is_fitting)
    evaluated = positions.take(unseen[:: math.ceil(len(unseen) / MOST_EVALUATED)])
    erased_shift, control_shift = level_shifts(net, [erased.net, control.net], evaluated)

    def row(
        name: Literal["original", "erased", "control"], subject: Net, rank: int, disturbance: float, shift: float | None
    ) -> ErasedNet:
        return ErasedNet(
            net=name,
            rank=rank,
            disturbance=disturbance,
            level_shift=shift,
            transferred=split.transferred(subject, jobs),
            afresh={probe: split.afresh(subject, probe, jobs) for probe in PAPER_PROBES},
        )

    findings = ErasureFindings(
        seed=seed,
        concept=concept.name,
        chance=1 / split.classes,
        fitting_positions=moments.rows,
        unseen_positions=len(split.unseen),
        rows=[
            row("original", net, 0, 0.0, 0.0),
            row("erased", erased.net, erased.rank, erased.disturbance, erased_shift),
            row("control", control.net, control.rank, control.disturbance, control_shift),
        ],
    )
    return erased.net, control.net, findings
