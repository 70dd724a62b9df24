"""Questions about the syntax tree of a definition, and changes to it."""

import ast
import operator
from collections.abc import Iterator

from testbed.base.threads import syntax_tree_lock
from testbed.concepts.squares import REGIONS
from testbed.concepts.words import OPPONENTS, QUANTIFIERS

SET_OPERATORS = {ast.BitAnd: operator.and_, ast.BitOr: operator.or_, ast.BitXor: operator.xor}
ARITHMETIC = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul}
COMPARISONS = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}


def call(function: str, *arguments: ast.expr) -> ast.expr:
    return ast.Call(ast.Name(function, ast.Load()), list(arguments), [])


def is_region(node: ast.expr) -> bool:
    """Says whether the expression is a fixed set of squares, whose count says nothing about a position."""
    match node:
        case ast.Name(id=word) | ast.Attribute(attr=word):
            return word in REGIONS or word == "half"
        case ast.BinOp(left=left, op=symbol, right=right):
            return type(symbol) in SET_OPERATORS and is_region(left) and is_region(right)
    return isinstance(node, ast.UnaryOp) and is_region(node.operand)


def is_whole_files(node: ast.expr) -> bool:
    """Says whether the expression is made of whole files, so that counting it gives eight for each file."""
    match node:
        case ast.Name(id=word) | ast.Attribute(attr=word):
            return word.endswith(("open_files", "queenside", "kingside")) or word.startswith("file_")
        case ast.Call(func=ast.Name(id=name), args=[argument]):
            return name == "files" or (name in ("beside", "toward_a", "toward_h") and is_whole_files(argument))
        case ast.BinOp(left=left, op=symbol, right=right):
            return type(symbol) in SET_OPERATORS and is_whole_files(left) and is_whole_files(right)
    return isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Invert) and is_whole_files(node.operand)


def free_sides(node: ast.AST) -> Iterator[ast.Name]:
    """Yields each `own` and `enemy` in the expression that no quantifier within it has taken."""
    match node:
        case ast.Name(id="own" | "enemy"):
            yield node
        case ast.Call(func=ast.Name(id=name)) if name in QUANTIFIERS:
            return
        case _:
            for child in ast.iter_child_nodes(node):
                yield from free_sides(child)


def said_of(side: str, statement: ast.expr) -> ast.expr:
    """Returns a statement about `own` and `enemy`, as one about this side and its opponent."""
    with syntax_tree_lock:
        copy = ast.parse(ast.unparse(statement), mode="eval").body
    for name in list(free_sides(copy)):
        name.id = side if name.id == "own" else OPPONENTS[side]
    return copy


def owners_statement(tree: ast.expr) -> ast.expr | None:
    """Returns what `one_side(...)` says of `own`. None for any other definition."""
    match tree:
        case ast.Call(func=ast.Name(id="one_side"), args=[statement]):
            return statement
    return None


def whites_half(tree: ast.expr) -> ast.expr | None:
    """Returns the part about White, if the definition has the form `(about White) != (the same about Black)`."""
    match tree:
        case (
            ast.Compare(left=first, ops=[ast.NotEq()], comparators=[second])
            | ast.BinOp(left=first, op=ast.BitXor(), right=second)
        ) if ast.dump(first) == _with_colours_swapped(second) and "white." in ast.unparse(tree):
            named = ast.unparse(first)
            is_whites = "white." in named and not 0 <= named.find("black.") < named.find("white.")
            return first if is_whites else second
    return None


def _with_colours_swapped(node: ast.expr) -> str:
    return ast.dump(node).replace("'white'", "\0").replace("'black'", "'white'").replace("\0", "'black'")


def names_in(tree: ast.expr) -> set[str]:
    """Returns the names that stand alone or before a dot, which leaves out those of functions."""
    functions = {node.func for node in ast.walk(tree) if isinstance(node, ast.Call)}
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and node not in functions}


def side_words_in(tree: ast.expr) -> set[str]:
    """Returns the names that follow a dot, but for those of functions."""
    functions = {node.func for node in ast.walk(tree) if isinstance(node, ast.Call)}
    return {node.attr for node in ast.walk(tree) if isinstance(node, ast.Attribute) and node not in functions}
