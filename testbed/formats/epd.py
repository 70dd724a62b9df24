"""EPD and FEN files: one position a line, with counters as FEN fields or as opcodes."""

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from testbed.base.errors import quoted
from testbed.board.native import address, core
from testbed.board.positions import POSITION, Positions, empty, net_view_keys
from testbed.files.reading import Source, text_lines

COMMENT_MARKS = (b"#", b";", b"//", b"%", b"```")
LINES_PER_BLOCK = 1 << 14

_LINE = re.compile(rb"(\S+\s+\S+\s+\S+\s+[^\s;,]+)(?:\s+([-+\d][^\s;,]*)(?:\s+([-+\d][^\s;,]*))?)?(.*)")
_COUNTER = re.compile(rb"(?:^|;)[ \t]*(hmvc|fmvn)\s+([^\s;]+)", re.IGNORECASE)
# As in UCI's `position fen FEN moves e2e4`. The first branch passes over quoted operands, which may have that word.
_MOVES = re.compile(rb'"[^"]*"|(?:^|[;,|])\s*moves\b[\s:="]*([^;|"]*)"?', re.IGNORECASE)
_RESULTS = (b"1-0", b"0-1", b"1/2-1/2")


class Refusal(NamedTuple):
    """A line that gives no position."""

    line: int
    reason: str  # the name under which such lines are counted
    cause: str


class Line(NamedTuple):
    """The text of one position, and the number of its line."""

    number: int
    text: bytes


@dataclass(frozen=True)
class LineBlock:
    """The positions of some lines, each with its line number, and the lines that hold no legal position."""

    positions: Positions
    lines: list[int]
    refused: list[Refusal]


def _fen_and_moves(line: bytes) -> tuple[bytes, bytes]:
    """Returns the six-field FEN of an EPD or FEN line, and any moves from it. Another line comes back as it is."""
    match = _LINE.match(line)
    if not match:
        return line, b""
    clock, move_number = (None if field in _RESULTS else field for field in match.group(2, 3))
    counters = {b"hmvc": clock or b"0", b"fmvn": move_number or b"1"}
    moves = b""
    if rest := match[4]:
        unquoted = b"".join(rest.split(b'"')[::2])
        counters |= {name.lower(): value for name, value in _COUNTER.findall(unquoted)}
        if rest.lower().find(b"moves") >= 0:
            moves = b" ".join(_MOVES.findall(rest)).replace(b",", b" ")
    return b" ".join([match[1], *counters.values()]), moves


def block_of(lines: Sequence[Line | Refusal]) -> LineBlock:
    """Returns the positions of these EPD or FEN texts. Each is a game of its own until a sample groups them."""
    positions = empty(len(lines))
    first = address(positions)
    refused = []
    kept: list[int] = []
    for line in lines:
        if isinstance(line, Refusal):
            refused.append(line)
            continue
        fen, moves = _fen_and_moves(line.text)
        place = first + len(kept) * POSITION.itemsize
        if why := core.read_fen(fen, len(fen), place):
            refused.append(Refusal(line.number, "illegal_position", f"{why.decode()}: {quoted(line.text, 90)}"))
        elif moves and core.play_moves(b"\n" + moves, len(moves) + 1, place) < 0:
            refused.append(Refusal(line.number, "illegal_move", f"one of the moves is illegal: {quoted(moves, 90)}"))
        else:
            kept.append(line.number)
    positions = np.ascontiguousarray(positions[: len(kept)])
    positions["game"] = net_view_keys(positions)
    return LineBlock(positions, kept, refused)


def blocks_of(lines: Iterator[Line | Refusal]) -> Iterator[LineBlock]:
    while some := list(itertools.islice(lines, LINES_PER_BLOCK)):
        yield block_of(some)


def content_lines(source: Source) -> Iterator[Line]:
    """Yields the lines of a text file, stripped, without blank lines and comments."""
    for number, line in enumerate(text_lines(source), 1):
        line = line.strip()
        if line and not line.startswith(COMMENT_MARKS):
            yield Line(number, line)


def _unquoted(line: Line) -> Line:
    """Returns the line without the quotes that a spreadsheet puts round it."""
    return Line(line.number, line.text[1:].removesuffix(b'"')) if line.text.startswith(b'"') else line


def line_blocks(source: Source) -> Iterator[LineBlock]:
    """Yields the positions of an EPD or FEN file, in blocks."""
    return blocks_of(map(_unquoted, content_lines(source)))
