"""What an erasure leaves in a net."""

from typing import Literal

from testbed.base.records import Record
from testbed.probing.settings import Probe

# What a control shares with its erasure: how it moves the layer's output. Some stored runs have controls that share
# only the mean size of the change. Those are unfair, so no new one is made.
ControlKind = Literal["output", "disturbance"]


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
