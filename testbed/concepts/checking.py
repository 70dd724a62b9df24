"""Checks the names and types in a definition, and writes out the concepts that it uses."""

import ast
import difflib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NoReturn

from testbed.base.errors import CLOSE, suggestion
from testbed.concepts import trees
from testbed.concepts.source import DEEPEST_NESTING, LONGEST_DEFINITION, Source, is_too_deep
from testbed.concepts.trees import ARITHMETIC, COMPARISONS, SET_OPERATORS
from testbed.concepts.words import BOARD_WORDS, DIRECTIONS, FUNCTIONS, OPPONENTS, QUANTIFIERS, SIDE_WORDS, Kind

LARGEST_NUMBER = 10_000

_TOO_LONG = f"written out in full, the definition has more than {LONGEST_DEFINITION:,} characters"
_TOO_DEEP = f"written out in full, the definition is nested more than {DEEPEST_NESTING} deep"


@dataclass(frozen=True)
class Term:
    """A checked expression, whose tree uses no other concept."""

    tree: ast.expr
    kind: Kind
    is_named: bool = False  # whether it was typed as the name of a concept

    def as_statement(self) -> "Term":
        """Returns the same truth, in a form that is never taken for a count."""
        match self.kind:
            case Kind.SQUARES:
                return Term(trees.call("any", self.tree), Kind.STATEMENT)
            case Kind.NUMBER:
                return Term(ast.Compare(self.tree, [ast.NotEq()], [ast.Constant(0)]), Kind.STATEMENT)
        return self


@dataclass(frozen=True)
class Known:
    """A concept as other definitions see it."""

    whole: Term
    of_own: Term | None  # what it says of `own`, if it has the form one_side(...)
    warnings: tuple[str, ...]


class Checker:
    """Checks one definition. It refuses the first mistake, and collects warnings."""

    def __init__(self, source: Source, known: Mapping[str, Known]) -> None:
        self._source = source
        self._known = known
        self._is_in_quantifier = False
        self._characters_written_out = 0
        self.warnings: list[str] = []

    def definition(self) -> Term:
        term = self._term(self._source.tree)
        if is_too_deep(term.tree):
            self._source.refuse(self._source.tree, _TOO_DEEP)
        if len(ast.unparse(term.tree)) > LONGEST_DEFINITION:
            self._source.refuse(self._source.tree, _TOO_LONG)
        return term

    def about_own(self, node: ast.expr) -> Term:
        """Returns the argument of a quantifier, in which `own` and `enemy` have a meaning."""
        was_in_quantifier = self._is_in_quantifier
        self._is_in_quantifier = True
        term = self._truth(node)
        self._is_in_quantifier = was_in_quantifier
        return term

    def _term(self, node: ast.expr) -> Term:
        match node:
            case ast.Constant(value=int(number)) if number <= LARGEST_NUMBER:
                return Term(node, Kind.NUMBER)
            case ast.Constant(value=int() | float()):
                self._source.refuse(node, f"a whole number up to {LARGEST_NUMBER:,} is needed here")
            case ast.Name():
                return self._name(node)
            case ast.Attribute(value=ast.Name() as side):
                return self._side_word(node, side)
            case ast.Call(func=ast.Name(id=name)) if name in QUANTIFIERS:
                return self._quantifier(node, name)
            case ast.Call(func=ast.Name(id=name)):
                return self._function(node, name)
            case ast.Call(func=ast.Attribute(value=ast.Name() as side) as direction):
                return self._direction(node, direction, side)
            case ast.BoolOp(op=connective, values=parts):
                return Term(ast.BoolOp(connective, [self._truth(part).tree for part in parts]), Kind.STATEMENT)
            case ast.UnaryOp(op=ast.Not(), operand=part):
                return Term(ast.UnaryOp(node.op, self._truth(part).tree), Kind.STATEMENT)
            case ast.UnaryOp(op=ast.USub(), operand=part):
                return Term(ast.UnaryOp(node.op, self._number(part)), Kind.NUMBER)
            case ast.UnaryOp(op=ast.Invert(), operand=part):
                inverted = self._not_a_number(part, "~")
                return Term(ast.UnaryOp(node.op, inverted.tree), inverted.kind)
            case ast.BinOp(op=symbol) if type(symbol) in SET_OPERATORS:
                return self._set_operation(node)
            case ast.BinOp(op=symbol) if type(symbol) in ARITHMETIC:
                return Term(ast.BinOp(self._number(node.left), symbol, self._number(node.right)), Kind.NUMBER)
            case ast.Compare(ops=symbols) if all(type(symbol) in COMPARISONS for symbol in symbols):
                return self._comparison(node)
        self._source.refuse(node, "this is not part of the concept language (see docs/concepts.md)")

    def _name(self, node: ast.Name) -> Term:
        word = node.id
        if word in OPPONENTS:
            self._source.refuse(node, f"say what of {word}, as in {word}.pawns")
        if word in BOARD_WORDS:
            return Term(node, BOARD_WORDS[word].kind)
        if word in self._known:
            return self._written_out(node, self._known[word], self._known[word].whole)
        if word in SIDE_WORDS:
            self._source.refuse(node, f"{word} needs a side, as in white.{word}")
        if word in FUNCTIONS or word in QUANTIFIERS:
            self._source.refuse(node, f"{word} is a function, so write {word}(...)")
        self._source.refuse(node, f"{word} is not a known word. {_nearest(word, [*BOARD_WORDS, *self._known])}")

    def _written_out(self, node: ast.expr, concept: Known, term: Term) -> Term:
        # Counted as it grows, because a few definitions that each use the last one twice would fill the memory.
        self._characters_written_out += len(ast.unparse(term.tree))
        if self._characters_written_out > LONGEST_DEFINITION:
            self._source.refuse(node, _TOO_LONG)
        self.warnings += concept.warnings
        return replace(term, is_named=True)

    def _check_side(self, side: ast.Name) -> None:
        if side.id not in OPPONENTS:
            self._source.refuse(side, f"{side.id} is not a side. {suggestion(side.id, OPPONENTS)}")
        if side.id in ("own", "enemy") and not self._is_in_quantifier:
            self._source.refuse(side, f"{side.id} has a meaning only inside {', '.join(QUANTIFIERS)}")

    def _side_word(self, node: ast.Attribute, side: ast.Name) -> Term:
        self._check_side(side)
        word = node.attr
        if word in SIDE_WORDS:
            return Term(node, SIDE_WORDS[word].kind)
        if concept := self._known.get(word):
            if not concept.of_own:
                self._source.refuse_word(node, f"{word} does not have the form one_side(...), so write it alone")
            statement = trees.said_of(side.id, concept.of_own.tree)
            return self._written_out(node, concept, Term(statement, Kind.STATEMENT))
        if word in DIRECTIONS:
            self._source.refuse_word(node, f"{word} is a function, as in {side.id}.{word}({side.id}.pawns)")
        owned = [name for name, concept in self._known.items() if concept.of_own]
        self._source.refuse_word(node, f"a side has no {word}. {_nearest(word, [*SIDE_WORDS, *owned])}")

    def _arguments(self, call: ast.Call, name: str, wanted: int) -> Sequence[ast.expr]:
        if len(call.args) != wanted or call.keywords:
            self._source.refuse(call, f"{name} takes {'one argument' if wanted == 1 else 'two arguments'}")
        return call.args

    def _quantifier(self, call: ast.Call, name: str) -> Term:
        (argument,) = self._arguments(call, name, 1)
        statement = self.about_own(argument).tree
        if not any(trees.free_sides(statement)):
            self._source.refuse(argument, f"this is the same for both sides; in {name}, say own. or enemy.")
        return Term(trees.call(name, statement), Kind.STATEMENT)

    def _function(self, call: ast.Call, name: str) -> Term:
        if name in DIRECTIONS:
            self._source.refuse(call.func, f"{name} needs the side that it is seen from, as in white.{name}(...)")
        if name not in FUNCTIONS:
            self._source.refuse(call.func, f"{name} is not a function. {suggestion(name, [*QUANTIFIERS, *FUNCTIONS])}")
        function = FUNCTIONS[name]
        given = self._arguments(call, name, len(function.takes))
        arguments = [
            self._number(argument) if kind == Kind.NUMBER else self._squares(argument, name)
            for argument, kind in zip(given, function.takes, strict=True)
        ]
        if name == "count":
            self.check_countable(given[0], arguments[0])
        return Term(trees.call(name, *arguments), function.kind)

    def _direction(self, call: ast.Call, direction: ast.Attribute, side: ast.Name) -> Term:
        self._check_side(side)
        name = direction.attr
        if name in FUNCTIONS:
            self._source.refuse_word(direction, f"{name}(...) takes no side before it")
        if name not in DIRECTIONS:
            self._source.refuse_word(direction, f"{name} is not a direction. {suggestion(name, DIRECTIONS)}")
        (argument,) = self._arguments(call, name, 1)
        return Term(ast.Call(direction, [self._squares(argument, name)], []), Kind.SQUARES)

    def _set_operation(self, node: ast.BinOp) -> Term:
        left = self._not_a_number(node.left, "each of &, | and ^")
        right = self._not_a_number(node.right, "each of &, | and ^")
        if left.kind != right.kind:
            statement = node.left if left.kind == Kind.STATEMENT else node.right
            cause = "a set of squares is needed here, but this is a statement; join statements with and, or"
            self._source.refuse(statement, cause + self._meant_word(statement))
        return Term(ast.BinOp(left.tree, node.op, right.tree), left.kind)

    def _comparison(self, node: ast.Compare) -> Term:
        parts = [node.left, *node.comparators]
        terms = [self._term(part) for part in parts]
        if any(term.kind != Kind.STATEMENT for term in terms):
            for part, term in zip(parts, terms, strict=True):
                self._check_number(part, term)
        first, *others = (term.tree for term in terms)
        return Term(ast.Compare(first, node.ops, others), Kind.STATEMENT)

    def _truth(self, node: ast.expr) -> Term:
        term = self._term(node)
        if term.kind == Kind.NUMBER:
            self.warnings.append(number_as_truth(self._source, node))
        return term

    def _squares(self, node: ast.expr, function: str) -> ast.expr:
        term = self._term(node)
        if term.kind != Kind.SQUARES:
            self._refuse_kind(node, term, f"{function} needs a set of squares")
        return term.tree

    def _not_a_number(self, node: ast.expr, symbol: str) -> Term:
        term = self._term(node)
        if term.kind == Kind.NUMBER:
            self._refuse_kind(node, term, f"{symbol} needs a set of squares or a statement")
        return term

    def _number(self, node: ast.expr) -> ast.expr:
        term = self._term(node)
        self._check_number(node, term)
        return term.tree

    def _check_number(self, node: ast.expr, term: Term) -> None:
        # A statement counts as 0 or 1, but `passed_pawn >= 2` is surely meant to count pawns.
        if term.is_named and term.kind == Kind.STATEMENT:
            self._refuse_kind(node, term, "a number is needed here")
        self.check_countable(node, term.tree)

    def check_countable(self, node: ast.expr, written_out: ast.expr) -> None:
        """Refuses a set of squares whose size cannot be what was meant."""
        if trees.is_region(written_out):
            cause = "this would count as its number of squares; for what stands there use &, as in white.king & g1"
            self._source.refuse(node, cause)
        if trees.is_whole_files(written_out):
            cause = "each file would count as its eight squares; count files as in open_files & rank_1"
            self._source.refuse(node, cause)

    def _refuse_kind(self, node: ast.expr, term: Term, need: str) -> NoReturn:
        self._source.refuse(node, f"{need}, but this is {term.kind.value}{self._meant_word(node)}")

    def _meant_word(self, node: ast.expr) -> str:
        """Returns a hint for a concept whose name is nearly a word of the language, as `queen` is nearly `queens`."""
        side, _, name = ast.unparse(node).rpartition(".")
        if name not in self._known:
            return ""
        if not side and f"{name}s" in BOARD_WORDS:
            return f". Did you mean {name}s?"
        sets = [word for word in (name, f"{name}s") if word in SIDE_WORDS and SIDE_WORDS[word].kind == Kind.SQUARES]
        return f". Did you mean {side or 'white'}.{sets[0]}?" if sets else ""


def _nearest(word: str, names: Sequence[str]) -> str:
    """Returns a close name as a question, or else says where to look. There are too many names to list them."""
    close = difflib.get_close_matches(word, names, n=1, cutoff=CLOSE) or [
        name for name in names if name.startswith(word)
    ]
    return f"Did you mean {close[0]}?" if close else "docs/concepts.md lists the words."


def number_as_truth(source: Source, node: ast.expr) -> str:
    """Returns the warning for a number that stands where a statement is needed."""
    typed = source.text_of(node)
    remark = f"this is a number, so it counts as true unless it is 0. Write `{typed} != 0`, or the comparison you mean"
    return source.pointing_at(node, remark)
