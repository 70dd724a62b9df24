"""What a net gives a concept, and what an edit did to that."""

from typing import Literal

from testbed.base.records import Record
from testbed.files.versioned import StoredRecord
from testbed.stats.estimate import Estimate

Phase = Literal["opening", "middlegame", "endgame"]
Unit = Literal["pawns", "share"]  # the share by which a concept that no side owns shrinks a lead

SMALLEST_WORTH = 0.03  # that an edit aims at, and so that can be taken away
LARGE_WORTH = 0.1


class Worth(Record):
    """The figures are None if too few moves change the concept, apart from changing the material."""

    net: str
    concept: str
    unit: Unit
    worth: float | None
    worth_low: float | None
    worth_high: float | None
    by_phase: dict[Phase, Estimate | None]
    positions: int  # in which a move changes the concept

    @property
    def is_negligible(self) -> bool:
        """A large worth is not, however wide its interval."""
        is_unclear = (self.worth_low or 0) < SMALLEST_WORTH and (self.worth_high or 0) > -SMALLEST_WORTH
        return is_unclear and abs(self.worth or 0) < LARGE_WORTH

    @property
    def changes_sign(self) -> bool:
        """Whether it is clearly positive in one phase of the game, and clearly negative in another."""
        phases = list(filter(None, self.by_phase.values()))
        return any(each.low > SMALLEST_WORTH for each in phases) and any(each.high < -SMALLEST_WORTH for each in phases)


class NetWorth(Worth):
    """The gaps are root mean squares against the net's baseline, in pawns, over the outcomes of the same positions."""

    seed: int | None = None
    gap_with: float
    gap_without: float


class Worths(Record):
    rows: list[Worth]
    differences: list[Worth]  # how many pawns more each further net gives than the first, in the same positions
    source: str | None  # the name of the user's file of positions
    pawn_units: dict[str, float]  # of what has a pawn of its own: how many of its units were taken for one
    warnings: list[str]


class StoredWorths(Worths, StoredRecord):
    """The content of worth.json."""

    inputs: str  # a hash of the nets, the positions and the definitions


class Edit(Record):
    concept: str
    unit: Unit
    before: float
    aim: float
    after: float
    reached: bool
    elsewhere: float  # the root mean square change of level positions without the concept, in pawns
    moved: dict[str, float]  # by how many pawns other concepts' worths changed, if by more than SMALLEST_WORTH
