"""An arm is one kind of challenger. It is made once for each seed."""

from collections.abc import Sequence
from typing import Literal, TypeVar, assert_never

from testbed.base.records import Record

# The name under which the next seed's baseline plays, to show what the seed alone does.
OTHER_SEED = "regular_other_seed"

ArmKind = Literal["restricted", "control"]


class Arm(Record):
    name: str
    kind: ArmKind
    concept: str
    share: float  # of the concept that is removed

    @staticmethod
    def named(kind: ArmKind, prefix: str, concept: str, share: float) -> "Arm":
        dose = "" if share == 1 else f"-{share * 100:.0f}pct"
        return Arm(name=f"{prefix}_{concept}{dose}", kind=kind, concept=concept, share=share)

    @property
    def is_control(self) -> bool:
        match self.kind:
            case "restricted":
                return False
            case "control":
                return True
            case _:
                assert_never(self.kind)


SomeArm = TypeVar("SomeArm", bound=Arm)


def main_arms(arms: Sequence[SomeArm]) -> dict[str, SomeArm]:
    """Returns for each concept the restricted arm from which most was removed."""
    return {arm.concept: arm for arm in sorted(arms, key=lambda arm: arm.share) if not arm.is_control}


def controls_of(arms: Sequence[Arm]) -> dict[str, str]:
    """Returns each control's name, under the name of the arm whose loss of data it matches."""
    restricted = main_arms(arms)
    return {restricted[arm.concept].name: arm.name for arm in arms if arm.is_control}
