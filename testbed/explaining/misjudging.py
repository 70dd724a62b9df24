"""How far the nets' static values are from the referee's, on quiet positions with and without a concept."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from testbed.board.positions import Positions, join, to_fens
from testbed.concepts.catalogue import Concept
from testbed.explaining.games import Match, nets_of
from testbed.explaining.records import Misjudgement
from testbed.explaining.searching import SearchAll, referee_values
from testbed.nnue.architecture import INTERNAL_PAWN, Net
from testbed.nnue.inference import Evaluator
from testbed.stats.estimate import Estimate
from testbed.stats.sample_mean import Floats, SampleMean
from testbed.stats.seeds import BySeed, SeedFigure

MOST_POSITIONS = 600  # of each kind, for each seed
FEWEST_POSITIONS = 10
UNDECIDED = 4  # pawns; beyond this an error changes no result, and would swamp the others
SMALL_ERROR = 0.1  # pawns

# Each game's opening, and its one position of some kind, if it has one.
Picks = Sequence[tuple[int, Positions]]


@dataclass(frozen=True)
class _Values:
    """One seed's positions, with three values of each in pawns for the side to move."""

    positions: Positions
    referee: Floats
    baseline: Floats
    challenger: Floats

    def holder_shift(self, concept: Concept) -> SampleMean:
        holder_is_to_move = concept.held_by_white(self.positions) == (self.positions["turn"] == 0)
        return SampleMean.of(np.where(holder_is_to_move, 1, -1) * (self.challenger - self.baseline), SMALL_ERROR)


def _values(nets: tuple[Net, Net], picks: Picks, search: SearchAll) -> _Values:
    """An opening gives one position, so that they are independent."""
    by_opening = {opening: picked for opening, picked in picks if len(picked)}
    positions = join([by_opening[opening] for opening in sorted(by_opening)[:MOST_POSITIONS]])
    pawns = referee_values(search, to_fens(positions), positions["turn"].tolist())
    is_open = np.abs(pawns) <= UNDECIDED
    baselines, challengers = (Evaluator(net).values(positions[is_open]) / INTERNAL_PAWN for net in nets)
    return _Values(positions[is_open], pawns[is_open], baselines, challengers)


def misjudgements(
    name: str, concept: Concept, matches: Sequence[Match], picks: Sequence[tuple[Picks, Picks]], search: SearchAll
) -> tuple[Misjudgement | None, Misjudgement | None]:
    """Returns the errors of this challenger and its baseline, in positions with the concept and without it.

    `picks` has both kinds for each match. Only matches that have kept their nets count. None with too few positions.
    """
    having, lacking = [], []
    for match, (with_it, without_it) in zip(matches, picks, strict=True):
        if nets := nets_of(match, name):
            having.append(_values(nets, with_it, search))
            lacking.append(_values(nets, without_it, search))
    return _misjudgement(having, concept if concept.has_owner else None), _misjudgement(lacking, None)


def _misjudgement(by_seed: Sequence[_Values], held: Concept | None) -> Misjudgement | None:
    """`held` is a concept that one side has in all of the positions."""
    if not by_seed or min(len(seed.challenger) for seed in by_seed) < FEWEST_POSITIONS:
        return None
    errors = [np.abs(seed.challenger - seed.referee) for seed in by_seed]
    baseline_errors = [np.abs(seed.baseline - seed.referee) for seed in by_seed]
    extra = [SampleMean.of(own - theirs, SMALL_ERROR) for own, theirs in zip(errors, baseline_errors, strict=True)]
    return Misjudgement(
        positions=sum(map(len, errors)),
        error=float(np.mean([of_seed.mean() for of_seed in errors])),
        baseline_error=float(np.mean([of_seed.mean() for of_seed in baseline_errors])),
        extra_error=_over_seeds(extra),
        holder_shift=_over_seeds([seed.holder_shift(held) for seed in by_seed]) if held else None,
    )


def _over_seeds(means: Sequence[SampleMean]) -> Estimate:
    """All seeds count alike, as they do in the errors beside this."""
    return BySeed([SeedFigure(mean, 1) for mean in means]).estimate(None)
