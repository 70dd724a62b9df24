"""What the analysis finds. Every figure here is a loss, so a weaker net has a positive one."""

from collections.abc import Sequence
from typing import Literal

from testbed.base.records import Record
from testbed.explaining.records import TrainingNoise
from testbed.stats.estimate import Estimate, is_significant
from testbed.stats.seeds import Spread

Answer = Literal["costs", "gains", "undecided"]

# What describes a net's games and decides nothing: the Elo that it loses in the moves around the concept, and in how
# many games of a hundred it is less often first to have the concept.
Description = Literal["at_stake", "shunning"]


class Outcome(Record):
    """One measure of a restricted net."""

    own: Estimate  # against the baseline
    excess: Estimate  # over the references
    own_by_seed: list[float]
    excess_by_seed: list[float]


class SeedRow(Record):
    concept: str
    seed: int
    cost: float
    drop: float


class Contrast(Record):
    """A concept's cost: how much weaker its net is than its references, over whole games.

    The figures are None if the games are too few or too one-sided, or if the net is its own reference.
    """

    concept: str
    references: list[str]
    answer: Answer = "undecided"
    extra_drop: float | None = None
    low: float | None = None
    high: float | None = None
    p: float | None = None
    p_holm: float | None = None
    by_seed: list[float] | None = None
    spread: Spread | None = None  # of one seed's cost
    direct: Estimate | None = None  # the cost by the games against its control alone
    drop: Estimate | None = None  # against the baseline, from that match alone
    drop_by_seed: list[float] | None = None
    games: int
    covers_training: bool  # and not the luck of the games alone
    look: int  # 1, or how often this concept has had a verdict on more games than before
    removed_share: float | None  # of the training data
    reference_share: float | None  # the same for the references
    is_against_the_baseline: bool  # the references are that very net
    is_sham: bool
    described: dict[Description, Outcome]

    def seed_rows(self, seeds: Sequence[int]) -> list[SeedRow]:
        figures = zip(seeds, self.by_seed, self.drop_by_seed, strict=True) if self.by_seed and self.drop_by_seed else ()
        return [SeedRow(concept=self.concept, seed=seed, cost=cost, drop=drop) for seed, cost, drop in figures]

    @property
    def cost(self) -> Estimate | None:
        if self.extra_drop is None or self.low is None or self.high is None or self.p is None:
            return None
        return Estimate(value=self.extra_drop, low=self.low, high=self.high, p=self.p)


class DoseRow(Record):
    removed_share: float
    drop: Estimate


class DoseCurve(Record):
    """What removing games at random costs."""

    controls: list[DoseRow]
    mean: float
    at_no_dose: float  # the height of the line through them, which is the luck of the regular nets
    per_halving: Estimate

    @property
    def has_slope(self) -> bool:
        """With a slope, a concept is compared with the line at its own dose, and else with the controls' mean."""
        return is_significant(self.per_halving.p)


class Findings(Record):
    contrasts: list[Contrast]  # one for each concept that has references
    curve: DoseCurve | None  # if the concepts share controls of several doses
    noise: TrainingNoise  # that the intervals allow for
