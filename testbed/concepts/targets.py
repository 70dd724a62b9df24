"""Numbers of a position that a probe can be asked to read, such as the material balance."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from testbed.base.errors import UserError, quoted, suggestion
from testbed.board.positions import Positions, with_turn
from testbed.concepts.catalogue import (
    Concept,
    in_definition_of,
    known_concepts,
    parse_definitions,
    read_definition,
    spelling,
    warn_once,
)
from testbed.concepts.checking import Known
from testbed.concepts.language import Definition
from testbed.concepts.squares import Numbers

# All from the view of the side to move, which is the only one that a net has.
BUILT_IN_TARGETS = {
    "material_balance": "us.material - them.material",
    "mobility": "us.mobility - them.mobility",
    "king_attackers": "count(us.king_attackers)",
}

_COLOUR_WARNING = (
    "a net knows the side to move and the other side, but not which is White. "
    "It can hardly show a number that depends on that, so you may want us. and them."
)


@dataclass(frozen=True)
class Target:
    """A name for a number that each position has."""

    name: str
    rule: Definition

    def __call__(self, positions: Positions) -> Numbers:
        with in_definition_of(self.name):
            return self.rule.numbers(positions)

    def lead(self, positions: Positions) -> Numbers:
        """Returns how much more of it White has than Black, whoever is to move."""
        whites, blacks = (self(with_turn(positions, turn)).astype(np.int64) for turn in (0, 1))
        is_a_difference = self.rule.names_a_colour or np.array_equal(whites, -blacks)
        return whites if is_a_difference else whites - blacks


def _checked_target(name: str, expression: str, known: Mapping[str, Known]) -> Target:
    definition = read_definition(name, expression, known)
    with in_definition_of(name):
        definition.check_is_number()
    for warning in definition.warnings:
        warn_once(name, warning)
    if definition.names_a_colour:
        warn_once(name, _COLOUR_WARNING)
    return Target(name, definition)


def target(name: str, expression: str, using: Iterable[Concept] = ()) -> Target:
    """Returns a number to probe, written in the concept language.

    >>> loose = api.target("loose", "count(them.undefended)")
    """
    return _checked_target(name, expression, known_concepts(dict(concept.text for concept in using)))


def find_targets(given: Iterable[str], definitions: Mapping[str, str] | None = None) -> list[Target]:
    """Returns the targets of --target: each is NAME=EXPRESSION, or a list of names that are built in or defined."""
    named = {**BUILT_IN_TARGETS, **(definitions or {})}
    assignments = []
    for text in given:
        if "=" in text:
            assignments.append(text)
            continue
        for name in map(spelling, text.split(",")):
            if name not in named:
                raise UserError(f"--target needs NAME=EXPRESSION, but got {quoted(text)}. {suggestion(name, named)}")
            assignments.append(f"{name}={named[name]}")
    known = known_concepts(definitions)
    expressions = parse_definitions(assignments, "--target")
    return [_checked_target(name, expression, known) for name, expression in expressions.items()]
