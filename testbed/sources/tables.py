"""A table of FENs and values as a source, and the table of the positions that are to be valued."""

import math
import re
from pathlib import Path

import numpy as np

from testbed.base.errors import BadFile, UserError, quoted, suggestion
from testbed.base.spelling import spelled
from testbed.board.positions import Positions, exact_keys, from_fens, to_fens
from testbed.files.atomic import atomic_write
from testbed.files.hashes import remembered_sha256
from testbed.files.reading import open_source, unpacks_to_more_than
from testbed.formats.epd import Refusal
from testbed.formats.tables import rows_of
from testbed.sources.source import Source
from testbed.stats.sample_mean import Floats

MOST_MB = 300

_MATE = re.compile(r"[-+]?(?:#|m|mate ?)[-+]?(\d{1,4})", re.IGNORECASE)
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


def write_positions(path: Path, positions: Positions) -> int:
    """Writes each position once, and returns their number. The order is that of chance, so no part is special."""
    fens = to_fens(positions.take(np.unique(exact_keys(positions), return_index=True)[1]))
    with atomic_write(path, keep_earlier=True) as file:
        file.write("\n".join(["FEN", *fens, ""]).encode())
    return len(fens)


def _value(cell: str) -> float:
    """Returns NaN for what is no value."""
    cell = cell.replace("\N{MINUS SIGN}", "-")
    if mate := _MATE.fullmatch(cell):
        return -math.inf if "-" in cell or not int(mate[1]) else math.inf
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return math.nan


def _place_of(column: str | None, headings: list[str], path: Path) -> int:
    names = [each for each in headings if each and each.lower() != "fen"]
    if not names or len(names) == len(headings):
        raise BadFile(path, "needs a header, with FEN and a name for each column of values")
    if column is None and len(names) > 1:
        raise BadFile(path, f"has the columns {', '.join(names)}; name one, as in table:{path},column={names[0]}")
    places = [place for place, each in enumerate(headings) if each.lower() == (column or names[0]).lower()]
    if len(places) != 1:
        raise BadFile(
            path, f"has {len(places) or 'no'} columns {quoted(column or '')}. {suggestion(column or '', names)}"
        )
    return places[0]


class TableSource(Source):
    def __init__(self, name: str, path: Path, column: str | None) -> None:
        if unpacks_to_more_than(path, MOST_MB << 20):
            raise BadFile(path, f"has more than the {MOST_MB} MB that a table of values may have")
        self.name, self._path, self.identity = name, path, (remembered_sha256(path), column)
        values: dict[str, float] = {}
        with_marks = []
        with open_source(path) as source:
            headings, rows = rows_of(source)
            place = _place_of(column, headings, path)
            for position, cells in rows:
                cell = cells[place].strip() if place < len(cells) else ""
                if isinstance(position, Refusal) or any(cells[len(headings) :]):
                    raise BadFile(path, "has no FEN, or more cells than the header", f"line {position[0]}")
                if math.isnan(value := _value(cell)):
                    raise BadFile(path, f"{quoted(cell)} is not a value", f"line {position[0]}")
                if values.setdefault(position.text.decode(), value) != value:
                    raise BadFile(path, "has another value for a position than an earlier line", f"line {position[0]}")
                with_marks += [cell] if "," in cell or "." in cell else []
        if with_marks and all(map(_THOUSANDS.fullmatch, with_marks)):
            raise BadFile(path, f"the mark in {with_marks[0]} may be of thousands or decimals; save it without")
        try:
            self._keys, first = np.unique(exact_keys(from_fens(values)), return_index=True)
        except UserError as error:
            raise BadFile(path, str(error)) from None
        self._values = np.array(list(values.values()))[first]

    def scores(self, positions: Positions) -> Floats:
        keys = exact_keys(positions)
        if len(missing := np.flatnonzero(~np.isin(keys, self._keys))):
            raise BadFile(
                self._path,
                f"lacks {len(missing):,} of {len(keys):,} positions, such as {to_fens(positions[missing[:1]])[0]}. The "
                f"same command with {spelled('--write-positions=FILE')} lists all that it needs",
            )
        return np.asarray(self._values[np.searchsorted(self._keys, keys)])
