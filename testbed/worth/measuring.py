"""What a net adds for a concept when it chooses between moves. docs/methods.md explains the method."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from testbed.base.threads import stream_map
from testbed.board.positions import Mask, Positions, for_white, piece_counts
from testbed.nnue.architecture import INTERNAL_PAWN, Net
from testbed.nnue.inference import Evaluator
from testbed.stats.estimate import Estimate
from testbed.stats.sample_mean import Floats
from testbed.worth.choices import Choices, ChoiceSample, Numbers, Subject, has_owner, material_of
from testbed.worth.records import Phase, Worth

FEWEST_GAMES = 30
PHASES: Mapping[Phase, range] = {"opening": range(27, 33), "middlegame": range(15, 27), "endgame": range(2, 15)}  # men


def white_pawns(net: Net, positions: Positions, jobs: int = 0) -> Floats:
    blocks = np.array_split(positions, 1 + len(positions) // 50_000)
    values = np.concatenate(list(stream_map(Evaluator(net).values, blocks, jobs)))
    return np.asarray(values * for_white(positions) / INTERNAL_PAWN)


def _means(values: Floats, roots: Numbers) -> Floats:
    return np.asarray(np.bincount(roots, values) / np.bincount(roots).clip(1))


@dataclass(frozen=True)
class Valued:
    """One subject's choices, and a net's value of all the sample's outcomes."""

    subject: Subject
    sample: ChoiceSample
    pawns: Floats  # for White

    @property
    def choices(self) -> Choices:
        return self.sample.choices[self.subject.name]

    def row(self, net: str) -> Worth:
        whole = self.worth()
        return Worth(
            net=net,
            concept=self.subject.name,
            unit="pawns" if has_owner(self.subject) else "share",
            worth=whole.value if whole else None,
            worth_low=whole.low if whole else None,
            worth_high=whole.high if whole else None,
            by_phase={phase: self.worth(phase) for phase in PHASES},
            positions=len(np.unique(self.choices.roots)),
        )

    def worth(self, phase: Phase | None = None) -> Estimate | None:
        """Returns pawns, or the share by which a concept without an owner shrinks a lead. None for too few games."""
        among: Mask = np.ones(len(self.choices.roots), np.bool_)
        if phase:
            among = np.isin(piece_counts(self.sample.roots)[self.choices.roots], PHASES[phase])
        own = Choices(*(array[among] for array in vars(self.choices).values()))
        _, games = np.unique(self.sample.roots["game"][own.roots], return_inverse=True)
        if (count := games.max(initial=-1) + 1) < FEWEST_GAMES:
            return None
        if not (fit := self._beyond_material(own) if has_owner(self.subject) else self._shrinkage(own)):
            return None
        value, influence = fit
        error = np.linalg.norm(np.bincount(games, influence)) * (count / (count - 1)) ** 0.5
        return Estimate.of(value, max(float(error), 1e-9), count - 1)

    def _beyond_material(self, own: Choices) -> tuple[float, Floats] | None:
        """Returns the slope on the concept, and what each outcome adds to its error. None if it is only material."""
        outcomes = self.sample.outcomes.take(own.places)
        columns = np.array([self.pawns[own.places], own.balance, material_of(outcomes), for_white(outcomes)])
        value, concept, *others = (column - _means(column, own.roots)[own.roots] for column in columns)
        known, both = np.column_stack(others), np.column_stack([value, concept])
        value, new = (both - known @ np.linalg.lstsq(known.T @ known, known.T @ both)[0]).T
        if (variation := float(new @ new)) < 1e-6 * (concept @ concept):
            return None
        slope = float(new @ value) / variation
        return slope, new * (value - slope * new) / variation

    def _shrinkage(self, own: Choices) -> tuple[float, Floats] | None:
        """The narrow net says who leads. A net's own noise would make every lead seem to shrink."""
        holds, lead = own.balance == 1, (self.sample.roots["score"] * for_white(self.sample.roots))[own.roots]
        kinds = 2 * own.roots + holds
        terms = lead * self.pawns[own.places] / np.bincount(kinds)[kinds]
        if (without := float(terms[~holds].sum())) <= 0:
            return None
        ratio = float(terms[holds].sum()) / without
        return 1 - ratio, np.where(holds, -terms, ratio * terms) / without
