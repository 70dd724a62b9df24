"""What a diagnosis finds."""

from typing import Literal

from pydantic import Field

from testbed.base.records import Record
from testbed.concepts.catalogue import is_built_in
from testbed.explaining.records import Example, ExplainedRow
from testbed.files.versioned import StoredRecord


class Finding(Record):
    """One difference between two nets. Its figures are from games that had no part in finding it."""

    name: str  # in a player's words
    thing: str  # the part of the name that says what it is about
    kind: Literal["values", "misjudges"]
    concept: str  # a name that `--define` accepts
    definition: str
    share: float  # of the positions, in which the definition holds
    explains: float  # this share of the squared gap between the two nets' values
    explains_low: float
    explains_high: float
    stands_out: bool  # from how much any two trainings differ

    # How many pawns more than the baseline the challenger gives to the side that has it. None if no side does.
    shift: float | None
    shift_low: float | None
    shift_high: float | None

    error_ratio: float | None  # of a misjudgement: the squared error here, as a multiple of the challenger's usual one
    covers: list[str]  # other concepts that stood out in much the same positions
    examples: list[Example]
    games: ExplainedRow | None  # if the nets played, and often enough met it

    @property
    def is_built_in(self) -> bool:
        return is_built_in(self.concept, self.definition)


class Diagnosis(Record):
    baseline: str
    challenger: str
    positions: int
    source: str | None  # the name of the user's file of positions
    scale: float  # how many of the challenger's pawns one of the baseline's is
    typical_gap: float  # between their values of a level position, in pawns
    has_judge: bool  # whether the official net can say which of the two is wrong
    rows: list[Finding]  # the strongest first
    least_share: float = 0.01  # of the gap, which a finding must surely pass to stand out
    pawn_units: dict[str, float] = Field(default_factory=dict)  # as for worths
    warnings: tuple[str, ...] = ()


class StoredDiagnosis(Diagnosis, StoredRecord):
    """The content of diagnosis.json."""

    inputs: str  # a hash of the nets, the positions and the definitions
