"""An arm is one kind of challenger. It is made once for each seed."""

from typing import Literal, assert_never

from testbed.base.records import Record

# The name under which the next seed's baseline plays, to show what the seed alone does.
OTHER_SEED = "regular_other_seed"

ArmKind = Literal["restricted", "control"]


class Arm(Record):
    name: str
    kind: ArmKind
    concept: str
    share: float  # of the concept that is removed

    @property
    def is_control(self) -> bool:
        match self.kind:
            case "restricted":
                return False
            case "control":
                return True
            case _:
                assert_never(self.kind)
