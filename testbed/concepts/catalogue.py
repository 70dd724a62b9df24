"""Concepts by name: the built-in ones, and users' own."""

import functools
import re
import tomllib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter
from importlib import resources
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from testbed.base import progress
from testbed.base.errors import UserError, quoted, suggestion
from testbed.base.spelling import spelled
from testbed.board.positions import START_FEN, Mask, Positions, from_fens
from testbed.concepts import functions, trees
from testbed.concepts.checking import Known
from testbed.concepts.language import Definition
from testbed.concepts.source import Source
from testbed.concepts.words import BOARD_WORDS, OPPONENTS, SIDE_WORDS

PAPER_CONCEPTS = ("queen", "bishop_pair", "rook_pair", "knight_pair", "opposite_bishops", "five_dark_pawns")
AUTOENCODER_CONCEPTS = ("white_has_queen", "white_queen_on_initial_square")
NEITHER, OURS, THEIRS = 0, 1, 2

# These name nets and files of their own in a run.
_RESERVED = ("regular", "official", "untrained", "all")

_NEXT_DEFINITION = re.compile(r"\n(?=[ \t]*[\w-]+[ \t]*=(?!=))")


class ConceptText(NamedTuple):
    """A concept as text, which can be stored and sent to a worker."""

    name: str
    definition: str

    def parsed(self) -> "Concept":
        """Returns the concept, without the warnings that its author has already had."""
        if functions.is_stand_in(self.definition):
            return _of_a_function(self.name, self.definition)
        return Concept(self.name, read_definition(self.name, self.definition, {}))


@dataclass(frozen=True)
class Concept:
    """A concept has a name, and a rule that says where it holds.

    The rule is a function of a `chess.Board`, or of an array of positions. If one side owns the concept,
    `white_has_it` is a second such function that says where White is that side.

    >>> def one_queen(board):
    ...     return board.queens.bit_count() == 1
    >>> def whites_queen(board):
    ...     return board.queens & board.occupied_co[chess.WHITE]
    >>> lone_queen = api.Concept("lone_queen", one_queen, white_has_it=whites_queen)
    """

    name: str
    rule: Callable[[Any], Any]
    meaning: str = ""
    white_has_it: Callable[[Any], Any] | None = None  # it counts only where the concept holds

    def __post_init__(self) -> None:
        if self.white_has_it and isinstance(self.rule, Definition):
            raise UserError(f"{self.name} takes no white_has_it, because its definition says which side has it")
        if isinstance(self.white_has_it, functions.BoardByBoard):
            object.__setattr__(self, "white_has_it", replace(self.white_has_it, names_a_side=True))

    def __call__(self, positions: Positions) -> Mask:
        return _checked_truths(f"the concept {self.name}", self.rule, positions)

    @property
    def definition(self) -> str | None:
        """The canonical text of the rule. A Python function has none until it is given a stand-in."""
        if isinstance(self.rule, functions.RememberedRule):
            return self.rule.definition
        return self.rule.canonical if isinstance(self.rule, Definition) else None

    @property
    def text(self) -> ConceptText:
        if self.definition is None:
            raise UserError(f"{self.name} is a Python function, but this needs it in the concept language")
        return ConceptText(self.name, self.definition)

    @property
    def has_owner(self) -> bool:
        """Whether it belongs to one side where it holds, as the bishop pair does and a locked centre does not."""
        return bool(self.white_has_it) or self.held_by_white(from_fens([START_FEN])) is not None

    def held_by_white(self, positions: Positions) -> Mask | None:
        """Returns, for positions where the concept holds, whether White has it. None if no side owns the concept."""
        if self.white_has_it:
            return _checked_truths(f"white_has_it of {self.name}", self.white_has_it, positions)
        return self.rule.held_by_white(positions) if isinstance(self.rule, Definition) else None

    def balance(self, positions: Positions, holds: Mask | None = None) -> NDArray[np.int8]:
        """Returns 1 where White has the concept or no side owns it, -1 where Black has it, and else 0."""
        balance = (self(positions) if holds is None else holds).astype(np.int8)
        having = np.flatnonzero(balance)
        if (whites := self.held_by_white(positions.take(having))) is not None:
            balance[having[~whites]] = -1
        return balance

    def classes(self, positions: Positions) -> NDArray[np.int64]:
        """Returns each position's class: NEITHER, OURS or THEIRS for the side to move; 0 or 1 if no side
        owns the concept.
        """
        holds = self(positions)
        whites = self.held_by_white(positions)
        if whites is None:
            return holds.astype(np.int64)
        return np.where(holds, np.where(whites == (positions["turn"] == 0), OURS, THEIRS), NEITHER)


def _checked_truths(title: str, rule: Callable[[Positions], Mask], positions: Positions) -> Mask:
    """Returns what the rule gives, which is checked because it may be a user's function."""
    truths = np.asarray(rule(positions))
    if truths.shape != (len(positions),) or truths.dtype != np.bool_:
        raise UserError(
            f"{title} must give one bool for each of {len(positions)} positions, "
            f"but gave {truths.dtype} of shape {truths.shape}"
        )
    return truths


@contextmanager
def in_definition_of(name: str) -> Iterator[None]:
    """Says in which definition a mistake is."""
    try:
        yield
    except UserError as error:
        raise UserError(f"in the definition of {name}: {error}") from None


def _check_name(name: str) -> None:
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,39}", name) or name in _RESERVED:
        raise UserError(
            f"{quoted(name)} cannot name a concept: use up to 40 lower-case letters, digits and _, "
            f"and none of {', '.join(_RESERVED)}"
        )


def read_definition(name: str, text: str, known: Mapping[str, Known]) -> Definition:
    """Returns the checked definition, which may use the `known` concepts. Its name is checked too."""
    _check_name(name)
    with in_definition_of(name):
        return Definition(text, known)


def _of_a_function(name: str, stand_in: str, meaning: str = "") -> Concept:
    _check_name(name)
    rules = functions.rules_for(name, stand_in)
    return Concept(name, rules.holds, meaning, rules.white_has_it)


@functools.cache
def warn_once(name: str, warning: str) -> None:
    """Warns of something in a definition. One command looks a concept up several times."""
    progress.warn(f"in the definition of {name}: {warning}")


def _doubts(concept: Concept) -> Iterable[str]:
    return concept.rule.warnings_as_statement() if isinstance(concept.rule, Definition) else ()


def warnings_about(concepts: Iterable[Concept]) -> list[str]:
    """Returns the warnings that their definitions get, for a result to carry."""
    return [f"in the definition of {concept.name}: {doubt}" for concept in concepts for doubt in _doubts(concept)]


def _with_warnings(concept: Concept) -> Concept:
    for warning in _doubts(concept):
        warn_once(concept.name, warning)
    return concept


def define(name: str, definition: str, meaning: str = "", using: Iterable[Concept] = ()) -> Concept:
    """Returns a concept that is written in the concept language. It may use the built-in ones and those in `using`.

    >>> rim = api.define("rim", "one_side(own.knights & (file_a | file_h))")
    """
    if functions.is_stand_in(definition):
        return _of_a_function(name, definition, meaning)
    known = known_concepts(dict(concept.text for concept in using))
    return _with_warnings(Concept(name, read_definition(name, definition, known), meaning))


@functools.cache
def _built_in() -> tuple[dict[str, Concept], dict[str, Known]]:
    """Returns the catalogue's concepts, and the same as definitions see them. Each may use those above it."""
    entries = tomllib.loads(resources.files("testbed.concepts").joinpath("catalogue.toml").read_text())
    concepts: dict[str, Concept] = {}
    known: dict[str, Known] = {}
    for name, (text, meaning) in entries.items():
        definition = read_definition(name, text, known)
        concepts[name] = Concept(name, definition, meaning)
        known[name] = definition.as_known(is_statement=True)
    return concepts, known


def built_in() -> Mapping[str, Concept]:
    return _built_in()[0]


def is_built_in(name: str, definition: str) -> bool:
    """The name alone does not tell, because a user may give a built-in name another definition."""
    return name in built_in() and built_in()[name].definition == definition


def spelling(name: str) -> str:
    return name.strip().lower().replace("-", "_").replace(" ", "_")


def parse_definitions(assignments: Iterable[str], flag: str = "--define") -> dict[str, str]:
    """Reads NAME=DEFINITION, as given to --define. A line that starts with NAME= begins another definition."""
    definitions: dict[str, str] = {}
    for assignment in (part for given in assignments for part in _NEXT_DEFINITION.split(given.strip())):
        match = re.fullmatch(r"([^=<>!]+)=(?!=)(.*)", assignment, re.DOTALL)
        if not match:
            raise UserError(f"{flag} needs NAME=DEFINITION, but got {quoted(assignment)}")
        if definitions.setdefault(spelling(match[1]), match[2]) != match[2]:
            raise UserError(f"{quoted(match[1])} is defined twice")
    return definitions


def _others_used(name: str, texts: Mapping[str, str]) -> set[str]:
    """Returns which of these definitions the one with this name uses. A word of the language never stands for one."""
    with in_definition_of(name):
        tree = Source(texts[name]).tree
    alone = trees.names_in(tree) - OPPONENTS.keys()
    for word in sorted(alone & BOARD_WORDS.keys() & texts.keys() - {name}):
        warn_once(name, f"{word} is the language's own word here, and not your definition of that name")
    after_a_side = trees.side_words_in(tree) - SIDE_WORDS.keys()
    return (alone - BOARD_WORDS.keys() | after_a_side) & texts.keys()


def _in_order_of_use(texts: Mapping[str, str]) -> list[str]:
    """Returns the names, each after those that it uses."""
    try:
        return list(TopologicalSorter({name: sorted(_others_used(name, texts)) for name in texts}).static_order())
    except CycleError as error:
        circle = " uses ".join(reversed(error.args[1]))
        raise UserError(f"a definition may not be circular, but {circle}") from None


def _read_own(texts: Mapping[str, str]) -> tuple[dict[str, Definition], dict[str, Known]]:
    """Returns the user's definitions, and all concepts as a further definition would see them."""
    known = dict(_built_in()[1])
    definitions = {}
    for name in _in_order_of_use(texts):
        definitions[name] = read_definition(name, texts[name], known)
        known[name] = definitions[name].as_known()
    return definitions, known


def known_concepts(definitions: Mapping[str, str] | None = None) -> dict[str, Known]:
    """Returns the built-in concepts and the user's, for a further definition to use."""
    return _read_own({spelling(name): text for name, text in (definitions or {}).items()})[1]


def catalogue(definitions: Mapping[str, str] | None = None) -> dict[str, Concept]:
    """Returns the built-in concepts and the user's. The user's win, so a new built-in name breaks nothing."""
    texts = {spelling(name): text for name, text in (definitions or {}).items()}
    for name in texts.keys() & {*PAPER_CONCEPTS, *AUTOENCODER_CONCEPTS}:
        raise UserError(f"{name} is one of the paper's concepts; give yours another name")
    own, _ = _read_own({name: text for name, text in texts.items() if not functions.is_stand_in(text)})
    found = dict(built_in())
    for name, text in texts.items():
        found[name] = Concept(name, own[name], "Your own") if name in own else _of_a_function(name, text, "Your own")
    return found


def find_concepts(names: Iterable[str], definitions: Mapping[str, str] | None = None) -> list[Concept]:
    """Returns the concepts with these names, each once. A name may be a comma-separated list, or `all`."""
    known = catalogue(definitions)
    found: dict[str, Concept] = {}
    for given in (part for name in names for part in name.split(",") if part.strip()):
        name = spelling(given)
        if name != "all" and name not in known:
            raise UserError(f"{quoted(given)} is not a concept. {suggestion(name, known)}")
        found |= known if name == "all" else {name: known[name]}
    if not found:
        raise UserError(f"name a concept, such as bishop_pair; `{spelled('concepts')}` lists them")
    return [_with_warnings(concept) for concept in found.values()]


def one_concept(name: str, definitions: Mapping[str, str] | None = None) -> Concept:
    found = find_concepts([name], definitions)
    if len(found) > 1:
        raise UserError(f"one concept is needed here, but {quoted(name)} names {len(found)}")
    return found[0]
