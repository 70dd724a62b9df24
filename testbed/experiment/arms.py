"""An arm is one kind of challenger, and is made once for each seed. A comparison sets one against others."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeVar

from testbed.base.records import Record
from testbed.concepts.catalogue import ConceptText

# The name under which the next seed's baseline plays, to show what the seed alone does.
OTHER_SEED = "regular_other_seed"

# A control for this concept loses its share of the games, whatever happens in them. So it serves every concept.
EVERY_POSITION = ConceptText("every_position", "any(pieces)")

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
        return self.kind == "control"


class ShiftedArm(Arm):
    """A net that gives the concept so many pawns more, and not nothing."""

    pawns: float

    @staticmethod
    def both_ways(concept: str, pawns: float) -> tuple["ShiftedArm", ...]:
        return tuple(
            ShiftedArm(name=f"{prefix}_{concept}", kind="restricted", concept=concept, share=1, pawns=shift)
            for prefix, shift in (("raised", pawns), ("lowered", -pawns))
        )


SomeArm = TypeVar("SomeArm", bound=Arm)


def main_arms(arms: Sequence[SomeArm]) -> dict[str, SomeArm]:
    """Returns for each concept the restricted arm from which most was removed."""
    return {arm.concept: arm for arm in sorted(arms, key=lambda arm: arm.share) if not arm.is_control}


@dataclass(frozen=True)
class Comparison:
    """One question: is this arm weaker than the mean of its references? Without references it has no answer."""

    concept: str
    arm: str
    references: tuple[str, ...]


def comparisons_of(arms: Sequence[Arm]) -> list[Comparison]:
    """Returns one for each concept, between its restricted arm and its controls."""
    controls = [arm for arm in arms if arm.is_control]
    return [
        Comparison(concept, arm.name, tuple(c.name for c in controls if c.concept in (concept, EVERY_POSITION.name)))
        for concept, arm in main_arms(arms).items()
    ]


def controls_of(arms: Sequence[Arm]) -> dict[str, str]:
    """Returns each control's name, under the name of the arm whose loss of data it matches."""
    return {each.arm: each.references[0] for each in comparisons_of(arms) if each.references}
