"""What an explanation finds. Every figure is from the challenger's view, so a loss is negative."""

from typing import Literal

from testbed.base.records import Record
from testbed.stats.estimate import Estimate
from testbed.stats.seeds import Noise

# What a match says of a challenger. All are in Elo, but `first_held`: the share of games in which the challenger is
# first to have the concept, minus the baseline's share.
Measure = Literal["elo", "at_stake", "elsewhere", "beyond_share", "first_held"]


class TrainingNoise(Record):
    """The luck of training in each measure. None stands for one that has not been measured."""

    elo: Noise | None
    at_stake: Noise | None
    first_held: Noise | None

    def of(self, measure: Measure) -> Noise | None:
        """Returns that measure's noise. All parts of the Elo take the noise of the part at stake."""
        return {"elo": self.elo, "first_held": self.first_held}.get(measure, self.at_stake)


UNKNOWN_NOISE = TrainingNoise(elo=None, at_stake=None, first_held=None)


class FirstHeld(Record):
    """The number of games in which each side had the concept first."""

    challenger: int
    baseline: int
    neither: int


class Conduct(Record):
    """What one side does with the concept. A mean of nothing is None."""

    entered: int  # how often it got the concept
    given_up: int  # those that ended before the game did
    mean_plies: float | None  # for which it then kept it
    score_with: float | None  # in the games in which it had the concept first
    score_against: float | None  # in those in which the other side had it


class Misjudgement(Record):
    """Two nets' static values on one kind of position, in pawns."""

    positions: int
    error: float  # the challenger's mean distance from the referee
    baseline_error: float
    extra_error: Estimate
    holder_shift: Estimate | None  # how much more the challenger gives the side that has the concept


class ExplainedRow(Record):
    """One challenger's games, judged on one concept."""

    name: str
    concept: str
    games: int
    plies_share: float  # of the moves that are at stake
    elo: float
    at_stake: float
    at_stake_low: float
    at_stake_high: float
    elsewhere: float
    elsewhere_low: float
    elsewhere_high: float
    beyond_share: float  # the part at stake, minus `plies_share` of the whole Elo
    beyond_share_low: float
    beyond_share_high: float
    beyond_share_p: float
    first_held: FirstHeld
    challenger: Conduct
    baseline: Conduct
    with_concept: Misjudgement | None
    without_concept: Misjudgement | None

    @property
    def holds_most_of_the_loss(self) -> bool:
        return self.at_stake < min(self.elsewhere, 0)


class Excess(Record):
    """A challenger's figures minus its control's, from the same openings."""

    name: str
    control: str
    at_stake: Estimate
    elsewhere: Estimate
    first_held: Estimate  # the share of games in which it has the concept first, minus the baseline's share
    covers_training: bool  # and not the games alone


class Example(Record):
    """A board that shows a concept at work. With moves, it is a position in which the nets choose differently.

    Then `owner` and the values are of the position with the concept, to which one of the moves leads.
    """

    fen: str
    marked: list[int]  # the squares of the concept's men, from 0 for a1
    owner: Literal["White", "Black"] | None
    baseline_value: float  # in pawns for White
    challenger_value: float
    played: str | None = None  # the challenger's move, in UCI's notation
    baselines_move: str | None = None
    taken_by: Literal["challenger", "baseline"] | None = None  # whose move brings the concept about


class Decision(Example):
    """An example from a challenger's games."""

    name: str
    part: int  # the seed's place in the run, from 0
    pgn: str


class Explanation(Record):
    """All that a run's games say about one concept. `message` says why a row is missing, or all of them."""

    concept: str
    definition: str
    has_owner: bool
    seeds: int
    scale: float | None  # the lead in pawns that scores 73%, over the games of all challengers
    referee: list[str]  # how far the official net searched
    training_noise: TrainingNoise
    controls: list[str]  # the challengers that are one
    rows: list[ExplainedRow]
    excesses: list[Excess]
    decisions: list[Decision]
    message: str
