"""What an erasure leaves in a net."""

from typing import Literal

from testbed.base.records import Record
from testbed.probing.settings import Probe


class ErasedNet(Record):
    """One net, measured on games that the erasure was not fitted on."""

    net: Literal["original", "erased", "control"]
    rank: int  # the number of directions that were taken out
    disturbance: float
    level_shift: float | None  # in pawns
    transferred: float  # the accuracy of a ridge probe from the fitting games
    afresh: dict[Probe, float | None]


class ErasureFindings(Record):
    seed: int | None = None
    concept: str
    chance: float
    fitting_positions: int
    unseen_positions: int
    rows: list[ErasedNet]
    has_fair_control: bool = True  # which moves the layer's output as the erasure does; some stored runs' does not
