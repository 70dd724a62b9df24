"""Tables with a column of FENs: CSV and TSV, as Lichess publishes them and as spreadsheets save them."""

import csv
import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from testbed.base.errors import BadFile, quoted
from testbed.files.reading import Source, decode, text_lines
from testbed.formats.epd import COMMENT_MARKS, Line, LineBlock, Refusal, blocks_of

SEPARATORS = ",;\t|"
LINES_SEARCHED = 100  # for the header and the first position

_PLACEMENT = re.compile(r"(?:[1-8pnbrqkPNBRQK]{1,8}/){7}")
_FEN = re.compile(_PLACEMENT.pattern + f"[^{SEPARATORS}]+")


@dataclass(frozen=True)
class _Layout:
    separator: str
    column: int  # of the FENs
    lines_above: int  # the title and the header


def _cells(line: str, separator: str) -> list[str]:
    shortened = line[: csv.field_size_limit()]
    return [cell.strip() for cell in next(csv.reader([shortened], delimiter=separator, skipinitialspace=True), [])]


def _is_heading(cell: str) -> bool:
    return cell.lower() == "fen"


def _first_lines(lines: Iterator[bytes]) -> list[str]:
    """Returns the lines up to the first that shows a position, if that comes soon.

    A comment's position does not count.
    """
    first_lines = []
    for line in itertools.islice(lines, LINES_SEARCHED):
        first_lines.append(decode(line))
        if _PLACEMENT.search(first_lines[-1]) and not line.startswith((b"# ", b"//")):
            break
    return first_lines


def _headers(first_lines: Sequence[str]) -> Iterator[_Layout]:
    """Yields each cell that may be the heading of the FENs.

    The lowest comes first, as a title may mention FENs too.
    """
    for lines_above, line in reversed(list(enumerate(first_lines, 1))):
        for separator in SEPARATORS if "fen" in line.lower() else "":
            for column, cell in enumerate(_cells(line, separator)):
                if _is_heading(cell):
                    yield _Layout(separator, column, lines_above)


def has_header(text: bytes) -> bool:
    """Says whether a text starts as a table with a column called FEN."""
    return any(_headers(_first_lines(iter(text.split(b"\n", LINES_SEARCHED)))))


def _unnamed_columns(first_lines: Sequence[str]) -> Iterator[_Layout]:
    """Yields each cell of the first row of positions that holds a FEN."""
    for separator in SEPARATORS:
        for column, cell in enumerate(_cells(first_lines[-1], separator)):
            if _FEN.fullmatch(cell):
                yield _Layout(separator, column, len(first_lines) - 1)


def _layout(path: Path, first_lines: Sequence[str]) -> _Layout:
    """Returns where the FENs are: under the heading FEN, or else in the only column that has any."""
    headers = list(_headers(first_lines))
    candidates = headers or list(_unnamed_columns(first_lines))
    if not candidates:
        raise BadFile(path, f"has no column called FEN, and none with positions in its first {LINES_SEARCHED} lines")
    layout = candidates[0]
    rivals = [
        each for each in candidates if (each.separator, each.lines_above) == (layout.separator, layout.lines_above)
    ]
    if len(rivals) > 1:
        columns = " and ".join(str(each.column + 1) for each in rivals[:2])
        line = layout.lines_above if headers else layout.lines_above + 1
        cause = f"columns {columns} may each be the positions; give the heading FEN to just one of them"
        raise BadFile(path, cause, f"line {line}")
    return layout


def _position_in(row: Sequence[str], column: int, line: int) -> Line | Refusal | None:
    """Returns None for a row that is not meant to have a position: a blank one, a comment, or the header again."""
    cell = row[column].strip() if column < len(row) else ""
    if _PLACEMENT.match(cell):
        return Line(line, cell.encode())
    content = " ".join(row).strip()
    if not content or content.encode().startswith(COMMENT_MARKS) or _is_heading(cell):
        return None
    if not cell:
        return Refusal(line, "no_position", f"column {column + 1} is empty: {quoted(content)}")
    return Line(line, cell.encode())


def rows_of(source: Source) -> tuple[list[str], Iterator[tuple[Line | Refusal, list[str]]]]:
    """Returns the headings, if there are any, and each row's position with all its cells."""
    lines = text_lines(source)
    first_lines = _first_lines(lines)
    layout = _layout(source.path, first_lines or [""])
    body = itertools.chain(first_lines[layout.lines_above :], map(decode, lines))
    headings = _cells(first_lines[layout.lines_above - 1], layout.separator) if layout.lines_above else []
    return headings, _rows(source.path, body, layout)


def _rows(path: Path, body: Iterator[str], layout: _Layout) -> Iterator[tuple[Line | Refusal, list[str]]]:
    # Strictly, or a quote that is never closed would swallow the rows below it without a word.
    rows = csv.reader(body, delimiter=layout.separator, skipinitialspace=True, strict=True)
    line = layout.lines_above + 1
    try:
        for row in rows:
            if position := _position_in(row, layout.column, line):
                yield position, row
            line = layout.lines_above + rows.line_num + 1
    except csv.Error as error:
        longest = csv.field_size_limit() >> 10
        cause = f"a quote is unpaired or does not end its cell, or a cell is longer than {longest} kB ({error})"
        raise BadFile(path, cause, f"line {line}") from None


def line_blocks(source: Source) -> Iterator[LineBlock]:
    """Yields the positions of a table, in blocks."""
    return blocks_of(position for position, _ in rows_of(source)[1])
