"""The text of a definition, and its syntax tree. Python's parser reads it; nothing in it is ever executed."""

import ast
import warnings
from typing import NoReturn

from testbed.base.errors import UserError
from testbed.base.threads import syntax_tree_lock

# Both limits also hold once the concepts that a definition uses are written out.
LONGEST_DEFINITION = 10_000
DEEPEST_NESTING = 100

TOO_DEEP = f"the definition is nested more than {DEEPEST_NESTING} deep"
SHOWN_AROUND_MISTAKE = 100  # characters on each side


def is_too_deep(tree: ast.AST) -> bool:
    """Goes level by level, because the trees that it must refuse are too deep for recursion."""
    level = [tree]
    for _ in range(DEEPEST_NESTING + 1):
        level = [child for node in level for child in ast.iter_child_nodes(node)]
    return bool(level)


class Source:
    """A definition as it was typed, but on one line. It can point at a part of itself."""

    def __init__(self, text: str) -> None:
        if len(text) > LONGEST_DEFINITION:
            raise UserError(f"a definition may have {LONGEST_DEFINITION:,} characters, but this has {len(text):,}")
        # A shell leaves the backslash of a continued line in quoted text.
        self.text = " ".join(text.replace("\\\n", " ").split())
        if not self.text:
            raise UserError("the definition is empty")
        for column, letter in enumerate(self.text):
            if not (letter.isascii() and letter.isprintable()) or letter == "#":
                self.refuse_columns(column, column + 1, "this character is not part of the language")
        self.tree = self._parsed()
        if is_too_deep(self.tree):
            self.refuse_columns(0, 1, TOO_DEEP)

    def _parsed(self) -> ast.expr:
        try:
            with syntax_tree_lock, warnings.catch_warnings(action="ignore"):
                return ast.parse(self.text.lower(), mode="eval").body
        except SyntaxError as error:
            column = (error.offset or len(self.text) + 1) - 1
            self.refuse_columns(column, column + 1, _syntax_cause(error))
        except (RecursionError, MemoryError):
            self.refuse_columns(0, 1, TOO_DEEP)

    def text_of(self, node: ast.expr) -> str:
        return self.text[node.col_offset : node.end_col_offset]

    def pointing_at(self, node: ast.expr, remark: str) -> str:
        """Returns the remark, and below it the text with carets under this part."""
        return self._marked(node.col_offset, node.end_col_offset or 0, remark)

    def _marked(self, start: int, end: int, remark: str) -> str:
        end = min(end, start + SHOWN_AROUND_MISTAKE)
        first = max(start - SHOWN_AROUND_MISTAKE, 0)
        shown = self.text[first : end + SHOWN_AROUND_MISTAKE]
        printable = "".join(letter if letter.isprintable() else "?" for letter in shown)
        return f"{remark}\n  {printable}\n  {' ' * (start - first)}{'^' * max(end - start, 1)}"

    def refuse_columns(self, start: int, end: int, cause: str) -> NoReturn:
        raise UserError(self._marked(start, end, cause)) from None

    def refuse(self, node: ast.expr, cause: str) -> NoReturn:
        raise UserError(self.pointing_at(node, cause))

    def refuse_word(self, node: ast.Attribute, cause: str) -> NoReturn:
        """Points at the word after the dot."""
        end = node.end_col_offset or 0
        self.refuse_columns(end - len(node.attr), end, cause)


def _syntax_cause(error: SyntaxError) -> str:
    if "too many nested" in error.msg:
        return TOO_DEEP
    if "never closed" in error.msg or "unmatched" in error.msg:
        return "this bracket has no partner"
    return "this cannot be read; the words are ==, !=, and, or, not"
