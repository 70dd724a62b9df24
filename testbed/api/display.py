"""Results that a notebook shows as tables. In every other way they are the lists and dictionaries of `--json`."""

import functools
import html
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, ParamSpec

from testbed.api.arguments import File
from testbed.base.errors import UserError
from testbed.base.records import Plain, Record
from testbed.files.paths import user_path
from testbed.probing.records import ProbeRow

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Arguments = ParamSpec("Arguments")


def _is_single(value: object) -> bool:
    return not isinstance(value, dict | list)


def _cells(row: Plain) -> Plain:
    """A row's single values, and those of a dictionary within it, such as its baselines."""
    cells = {name: value for name, value in row.items() if _is_single(value)}
    for name, inner in row.items():
        if isinstance(inner, dict):
            cells |= {f"{name}: {key}": value for key, value in inner.items() if _is_single(value)}
    return cells


def _shown(value: object) -> str:
    if isinstance(value, float):
        return f"{value:z.1f}" if abs(value) >= 1000 else f"{value:z#.4g}"
    return "" if value is None else html.escape(str(value))


def _html_table(rows: Sequence[Plain]) -> str:
    lines = list(map(_cells, rows))
    names = list(dict.fromkeys(name for line in lines for name in line))
    head = "".join(f"<th>{_shown(name)}</th>" for name in names)
    body = ""
    for line in lines:
        cells = "".join(f"<td>{_shown(line.get(name))}</td>" for name in names)
        body += f"<tr>{cells}</tr>"
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"


class ProbeRows(list[Plain]):
    """What `probe` returns: a list with a dictionary for each concept, net, layer and probe."""

    def _repr_html_(self) -> str:
        return _html_table(self)

    def _records(self) -> list[ProbeRow]:
        if not self:
            raise UserError("there are no rows to draw")
        return [ProbeRow.model_validate(row) for row in self]

    def figure(self) -> "Figure":
        """The Matplotlib figure of concept by layer by training step."""
        from testbed.report.probe_sweep import sweep_figure

        return sweep_figure(self._records())

    def save(self, folder: File) -> None:
        """Writes the figure and the numbers into this folder, as `probe --out` does."""
        from testbed.report.probe_sweep import write_sweep

        write_sweep(self._records(), user_path(folder))


class Result(dict[str, Any]):
    """A command's dictionary. It shows as its single values, and then as a table for its rows or its curve."""

    def _repr_html_(self) -> str:
        singles = (f"<tr><th>{_shown(name)}</th><td>{_shown(value)}</td></tr>" for name, value in self._singles())
        tables = [_html_table(self[name]) for name in ("rows", "explanation", "curve") if self.get(name)]
        return "".join([*tables, "<table>", *singles, "</table>"])

    def _singles(self) -> list[tuple[str, object]]:
        return [(name, value) for name, value in self.items() if _is_single(value)]


def displayed(function: Callable[Arguments, Record]) -> Callable[Arguments, Result]:
    """Returns the same function with a dictionary for its result, which a notebook shows as tables."""

    @functools.wraps(function)
    def with_tables(*arguments: Arguments.args, **named: Arguments.kwargs) -> Result:
        return Result(function(*arguments, **named).plain())

    with_tables.__module__ = "testbed.api"  # where pickle looks for it, as when a process pool calls it
    return with_tables
