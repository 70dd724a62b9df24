"""Results that show themselves in a notebook. In every other way they are the lists and dictionaries of `--json`."""

import functools
import html
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, ParamSpec

import chess
import chess.svg

from testbed.api.arguments import File
from testbed.base.errors import UserError, suggestion
from testbed.base.records import Plain, Record, flat
from testbed.experiment.forecast import Forecast
from testbed.explaining.records import Decision, Example
from testbed.files.paths import user_path
from testbed.probing.records import ProbeRow

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

Arguments = ParamSpec("Arguments")

# A result with a verdict has dozens of columns. It shows these, and `to_frame` has them all.
MAIN_COLUMNS = (
    *("name", "concept", "games", "score", "elo", "elo_low", "elo_high", "at_stake", "at_stake_low", "at_stake_high"),
    *("shift", "stands_out"),
)
SIGNS = "A weaker net has a negative elo here. The verdict and the report give the same as a positive drop."
MOST_BOARDS = 6


def frame_of(rows: Iterable[Plain]) -> "DataFrame":
    import pandas  # late, because no command needs it

    return pandas.DataFrame(list(map(flat, rows)))


def _shown(value: object) -> str:
    if isinstance(value, float):
        return f"{value:z.1f}" if abs(value) >= 10 else f"{value:z#.3g}"
    return "" if value is None else html.escape(str(value))


def _html_table(rows: Sequence[Plain], only: Sequence[str] | None = None) -> str:
    lines = list(map(flat, rows))
    names = list(dict.fromkeys(name for line in lines for name, value in line.items() if value is not None))
    if only:
        names = [name for name in only if name in names]
    head = "".join(f"<th>{_shown(name)}</th>" for name in names)
    body = ""
    for line in lines:
        cells = "".join(f"<td>{_shown(line.get(name))}</td>" for name in names)
        body += f"<tr>{cells}</tr>"
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"


def _html_boards(boards: Iterable[tuple[str, Sequence[str]]]) -> str:
    """Sets boards side by side. Each is its SVG and the lines of its caption."""
    cards = (
        f'<div style="width: 15rem">{svg}<p>{"<br>".join(map(html.escape, caption))}</p></div>'
        for svg, caption in boards
    )
    return f'<div style="display: flex; flex-wrap: wrap; gap: 1rem">{"".join(cards)}</div>'


class Examples(dict[str, Any]):
    """The FENs `with` and `without` a concept, which a notebook shows as boards."""

    def _repr_html_(self) -> str:
        owners = self["owners"] or ["This position"] * len(self["with"])
        having = [(fen, f"{owner} has the concept.") for fen, owner in zip(self["with"], owners, strict=True)]
        lacking = [(fen, "This position lacks the concept.") for fen in self["without"]]
        return "".join(
            _html_boards((chess.svg.board(chess.Board(fen)), [caption]) for fen, caption in group)
            for group in (having, lacking)
        )


class ProbeRows(list[Plain]):
    """The result of `probe`: a list with a dictionary for each concept, net, layer and probe."""

    def _repr_html_(self) -> str:
        return _html_table(self)

    def _records(self) -> list[ProbeRow]:
        if not self:
            raise UserError("there are no rows to draw")
        return [ProbeRow.model_validate(row) for row in self]

    def to_frame(self) -> "DataFrame":
        """Returns the rows as a flat pandas table."""
        return frame_of(self)

    def figure(self) -> "Figure":
        """Returns the Matplotlib figure of concept by layer by training step."""
        from testbed.report.probe_sweep import sweep_figure

        return sweep_figure(self._records())

    def save(self, folder: File) -> None:
        """Writes the figure and the numbers into this folder, as `probe --out` does."""
        from testbed.report.probe_sweep import write_sweep

        write_sweep(self._records(), user_path(folder))


class Result(dict[str, Any]):
    """A command's dictionary. A notebook shows its verdict, its main table and its boards."""

    @property
    def tables(self) -> list[str]:
        """The names that `to_frame` accepts, the main one first."""
        lists = {name: rows for name, rows in self.items() if isinstance(rows, list)}
        names = [name for name, rows in lists.items() if all(isinstance(row, dict) for row in rows)]
        return sorted((name for name in names if self[name] or name == "rows"), key=lambda name: name != "rows")

    def to_frame(self, table: str | None = None) -> "DataFrame":
        """Returns one of the result's lists as a flat pandas table, by default the main one."""
        if not self.tables:
            raise UserError("this result has no table; read its values by key")
        if table is not None and table not in self.tables:
            raise UserError(f"this result has no table {table}. {suggestion(table, self.tables)}")
        return frame_of(self[table or self.tables[0]])

    def _repr_html_(self) -> str:
        if "jobs" in self:
            from testbed.report.terminal import forecast_summary

            lines = "\n\n".join(forecast_summary(Forecast.model_validate(dict(self))))
            return f"<pre>{html.escape(lines)}</pre>"
        if "verdict" not in self or "rows" not in self:
            tables = [_html_table(self[name]) for name in self.tables[:1]]
            singles = [
                {"name": name, "value": value} for name, value in self.items() if not isinstance(value, dict | list)
            ]
            return "".join([*tables, _html_table(singles)])
        report = self.get("report") or ", ".join(self.get("reports", ()))
        return "".join(
            [
                f"<pre>{html.escape(self['verdict'])}</pre>",
                _html_table(self["rows"], MAIN_COLUMNS),
                f"<p>{SIGNS}</p>" if any("elo" in row for row in self["rows"]) else "",
                _html_boards(self._boards()[:MOST_BOARDS]),
                f"<p>The whole report is {html.escape(report)}.</p>",
            ]
        )

    def _boards(self) -> list[tuple[str, Sequence[str]]]:
        """Returns the positions in which the nets disagree: those of a diagnosis, or else those from the games."""
        from testbed.report.boards import diagram

        diagrams = [
            diagram(Example.model_validate(example), row["thing"], self["baseline"], self["challenger"])
            for row in self["rows"]
            for example in row.get("examples", ())
        ]
        for explanation in self.get("explained", ()):
            for decision in map(Decision.model_validate, explanation["decisions"]):
                diagrams.append(diagram(decision, explanation["concept"], self["baseline"], decision.name))
        return [(each.svg, each.caption) for each in diagrams]


def displayed(function: Callable[Arguments, Record]) -> Callable[Arguments, Result]:
    """Returns the same function with a dictionary for its result, which shows itself in a notebook."""

    @functools.wraps(function)
    def with_tables(*arguments: Arguments.args, **named: Arguments.kwargs) -> Result:
        return Result(function(*arguments, **named).plain())

    with_tables.__module__ = "testbed.api"  # where pickle looks for it, as when a process pool calls it
    return with_tables
