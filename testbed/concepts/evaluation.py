"""Computes a checked definition for many positions at once."""

import ast
import functools
import operator
from collections.abc import Callable

import numpy as np

from testbed.base.errors import UserError
from testbed.board.positions import Bitboards, Mask, Positions, to_fens
from testbed.concepts.side import Boards, Side
from testbed.concepts.squares import Numbers, count
from testbed.concepts.trees import ARITHMETIC, COMPARISONS, SET_OPERATORS
from testbed.concepts.words import BOARD_WORDS, DIRECTIONS, FUNCTIONS, QUANTIFIERS, SIDE_WORDS, Kind, Values

BLOCK = 16_384  # positions; these and their intermediate values stay in the processor's cache

LARGEST_INT64 = 2**63 - 1

_COLOURS = ("white", "black")


def truths(tree: ast.expr, positions: Positions) -> Mask:
    """Returns, for each position, whether the expression holds, is not empty or is not zero."""
    found = np.empty(len(positions), np.bool_)
    for start in range(0, len(positions), BLOCK):
        found[start : start + BLOCK] = _Evaluation(positions[start : start + BLOCK]).truth(tree, None)
    return found


def squares(tree: ast.expr, positions: Positions) -> Bitboards:
    """Returns, for each position, the expression's set of squares."""
    found = np.empty(len(positions), np.uint64)
    for start in range(0, len(positions), BLOCK):
        found[start : start + BLOCK] = _Evaluation(positions[start : start + BLOCK]).value(tree, None)
    return found


def numbers(tree: ast.expr, positions: Positions) -> Numbers:
    """Returns, for each position, the expression's value. A set of squares counts as its size."""
    found = np.empty(len(positions), np.int64)
    for start in range(0, len(positions), BLOCK):
        block = positions[start : start + BLOCK]
        values = _Evaluation(block).number(tree, None)
        if _largest(values) > LARGEST_INT64:
            (fen,) = to_fens(block.take([np.abs(values).argmax()]))
            raise UserError(f"a target must stay within ±{LARGEST_INT64:,}, but this passes that in {fen}")
        found[start : start + BLOCK] = values
    return found


class _Evaluation:
    """The values of expressions in one block of positions. `own` is the colour that a quantifier is looking at."""

    def __init__(self, positions: Positions) -> None:
        self._positions = positions
        self._boards = Boards(positions)
        self._side_words: dict[tuple[str, str], Values] = {}
        # A quantifier does not depend on those around it. Computed anew, each level would double the work.
        self._quantifiers: dict[ast.expr, Values] = {}

    def truth(self, node: ast.expr, own: str | None) -> Mask:
        return self.value(node, own).astype(np.bool_, copy=False)

    def number(self, node: ast.expr, own: str | None) -> Numbers:
        values = self.value(node, own)
        if values.dtype == np.uint64:
            return count(values)
        return values if values.dtype == object else values.astype(np.int64, copy=False)

    def value(self, node: ast.expr, own: str | None) -> Values:
        match node:
            case ast.Constant(value=number):
                return np.array([number], np.int64)
            case ast.Name(id=word):
                return BOARD_WORDS[word].compute(self._positions)
            case ast.Attribute(value=ast.Name(id=side), attr=word):
                return self._side_word(_resolved(side, own), word)
            case ast.Call(func=ast.Name(id=name), args=[statement]) if name in QUANTIFIERS:
                if node not in self._quantifiers:
                    self._quantifiers[node] = QUANTIFIERS[name](*(self.truth(statement, side) for side in _COLOURS))
                return self._quantifiers[node]
            case ast.Call(func=ast.Name(id=name), args=arguments):
                function = FUNCTIONS[name]
                read = self.number if Kind.NUMBER in function.takes else self.value
                return function.compute(self._positions, *(read(argument, own) for argument in arguments))
            case ast.Call(func=ast.Attribute(value=ast.Name(id=side), attr=direction), args=[squares]):
                viewer = self._side(_resolved(side, own))
                return viewer.turned(DIRECTIONS[direction](viewer.turned(self.value(squares, own))))
            case ast.BoolOp(op=connective, values=parts):
                join = operator.and_ if isinstance(connective, ast.And) else operator.or_
                return np.asarray(functools.reduce(join, (self.truth(part, own) for part in parts)))
            case ast.UnaryOp(op=ast.Not(), operand=part):
                return ~self.truth(part, own)
            case ast.UnaryOp(op=ast.USub(), operand=part):
                return -self.number(part, own)
            case ast.UnaryOp(op=ast.Invert(), operand=part):
                return ~self.value(part, own)
            case ast.BinOp(left=left, op=symbol, right=right) if type(symbol) in SET_OPERATORS:
                return np.asarray(SET_OPERATORS[type(symbol)](self.value(left, own), self.value(right, own)))
            case ast.BinOp(left=left, op=symbol, right=right):
                return _exactly(ARITHMETIC[type(symbol)], self.number(left, own), self.number(right, own))
            case ast.Compare(left=first, ops=symbols, comparators=others):
                terms = [self.number(part, own) for part in (first, *others)]
                tests = (COMPARISONS[type(symbol)](*terms[i : i + 2]) for i, symbol in enumerate(symbols))
                return np.asarray(functools.reduce(operator.and_, tests))
        raise ValueError(f"{ast.unparse(node)} has not been checked")

    def _side(self, name: str) -> Side:
        if name in _COLOURS:
            return Side(self._boards, np.array([name == "black"]))
        return Side(self._boards, self._positions["turn"] == (name == "us"))

    def _side_word(self, side: str, word: str) -> Values:
        if (side, word) not in self._side_words:
            self._side_words[side, word] = SIDE_WORDS[word].compute(self._side(side))
        return self._side_words[side, word]


def _largest(values: Numbers) -> int:
    """Returns how far from zero the farthest value is."""
    return int(np.abs(values).max())


def _exactly(operation: Callable[[Values, Values], Values], left: Numbers, right: Numbers) -> Values:
    """Adds, subtracts or multiplies. NumPy's integers wrap round, so large ones become Python's, which are slower."""
    sizes = _largest(left), _largest(right)
    at_most = sizes[0] * sizes[1] if operation is operator.mul else sum(sizes)
    if at_most > LARGEST_INT64:
        return operation(left.astype(object), right.astype(object))
    return operation(left, right)


def _resolved(side: str, own: str | None) -> str:
    """Returns the side's name, with a colour in place of `own` and `enemy`."""
    if side not in ("own", "enemy"):
        return side
    return "white" if (own == "white") == (side == "own") else "black"
