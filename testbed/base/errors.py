"""Failures a user can fix. Each message names the file, the place and the cause."""

import difflib
from collections.abc import Iterable

CLOSE = 0.7  # the least likeness, from 0 to 1, at which a known word is offered for a mistyped one


class UserError(Exception):
    """A failure that is printed as one message, without a traceback."""

    def _render_traceback_(self) -> list[str]:
        """Keeps a notebook to the message, as the command line is."""
        return [f"{type(self).__name__}: {self}"]


class BadFile(UserError):
    """A file is missing, damaged or not what its name says."""

    def __init__(self, path: object, cause: str, place: str = "") -> None:
        super().__init__(path, cause, place)

    def __str__(self) -> str:
        path, cause, place = self.args
        return f"{path}, {place}: {cause}" if place else f"{path}: {cause}"


class NewerFormat(BadFile):
    """A file from a later release. Unlike a damaged one, it must not be made again."""


class EngineFault(UserError):
    """An engine crashed, hung or broke the rules. A fault is never a result."""


def suggestion(word: str, known: Iterable[str]) -> str:
    """Returns a close known word as a question, or else the whole list."""
    by_folded = {name.lower(): name for name in known}
    close = difflib.get_close_matches(word.lower(), by_folded, n=1, cutoff=CLOSE)
    return f"Did you mean {by_folded[close[0]]}?" if close else f"Choose from: {', '.join(by_folded.values())}."


def quoted(text: str | bytes, limit: int = 60) -> str:
    """Returns users' text made safe and short enough for a one-line message."""
    if isinstance(text, bytes):
        text = text[: 4 * limit].decode(errors="replace")
    return repr(text if len(text) <= limit else text[:limit] + "...")
