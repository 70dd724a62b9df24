"""A definition in the concept language: read by `source`, checked by `checking` and computed by `evaluation`."""

import ast
from collections.abc import Mapping
from functools import cached_property

from testbed.board.positions import Bitboards, Mask, Positions
from testbed.concepts import evaluation, trees
from testbed.concepts.checking import Checker, Known, Term, number_as_truth
from testbed.concepts.source import Source
from testbed.concepts.squares import Numbers
from testbed.concepts.words import Kind


class Definition:
    """A checked definition. Calling it says where it holds. It may use the `known` concepts by name."""

    def __init__(self, text: str, known: Mapping[str, Known] | None = None) -> None:
        self._source = Source(text)
        checker = Checker(self._source, known or {})
        self._term = checker.definition()
        self.warnings = tuple(dict.fromkeys(checker.warnings))

    @property
    def kind(self) -> Kind:
        return self._term.kind

    @cached_property
    def canonical(self) -> str:
        """The text in a standard form, which does not depend on spacing, case or spare brackets.

        The concepts that it uses are written out, so it means the same wherever it is read.
        """
        return ast.unparse(self._term.tree)

    def __call__(self, positions: Positions) -> Mask:
        return evaluation.truths(self._term.tree, positions)

    def numbers(self, positions: Positions) -> Numbers:
        """Returns its value in each position. A set of squares counts as its size."""
        return evaluation.numbers(self._term.tree, positions)

    def squares(self, positions: Positions) -> Bitboards:
        """Returns its value in each position, if it is a set of squares."""
        return evaluation.squares(self._term.tree, positions)

    def held_by_white(self, positions: Positions) -> Mask | None:
        """Returns, for positions where the concept holds, whether White has it. None if no side owns the concept."""
        return evaluation.truths(self._about_white, positions) if self._about_white else None

    @cached_property
    def _about_white(self) -> ast.expr | None:
        if statement := trees.owners_statement(self._term.tree):
            return trees.said_of("white", statement)
        half = trees.whites_half(self._term.tree)
        return half if half and Definition(ast.unparse(half)).kind == Kind.STATEMENT else None

    @property
    def names_a_colour(self) -> bool:
        """Whether it speaks of White or Black, whom a net cannot tell apart."""
        return bool(trees.names_in(self._term.tree) & {"white", "black", "white_to_move"})

    def warnings_as_statement(self) -> tuple[str, ...]:
        """Returns what to warn of when it is used as a concept, which must be true or false."""
        if self.kind == Kind.NUMBER:
            return (*self.warnings, number_as_truth(self._source, self._source.tree))
        return self.warnings

    def check_is_number(self) -> None:
        """Refuses a definition that cannot be counted."""
        if self.kind == Kind.STATEMENT:
            self._source.refuse(self._source.tree, "a number is needed here, but this is a statement")
        Checker(self._source, {}).check_countable(self._source.tree, self._term.tree)

    def as_known(self, *, is_statement: bool = False) -> Known:
        """Returns this definition as others use it: as the set, number or statement that it is, or else as
        a statement.
        """
        whole = self._term.as_statement() if is_statement else self._term
        return Known(whole, self._of_own(), self.warnings)

    def _of_own(self) -> Term | None:
        if not (statement := trees.owners_statement(self._term.tree)):
            return None
        # Its kind was not kept when the whole was checked.
        source = Source(ast.unparse(statement))
        return Checker(source, {}).about_own(source.tree).as_statement()
