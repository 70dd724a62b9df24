"""A table: raw records for CSV and JSON, and worded columns for the terminal, HTML and LaTeX."""

import csv
import io
import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from testbed.stats.estimate import Estimate

Row = TypeVar("Row")

# A row for CSV and JSON: unrounded values under plain names.
Exported = Mapping[str, str | int | float | None]

# Each heading, and how a row is worded under it.
Columns = Mapping[str, Callable[[Row], str]]

MISSING = "n/a"

_LATEX = str.maketrans(
    {letter: f"\\{letter}" for letter in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "±": r"$\pm$",
        "×": r"$\times$",
    }
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}"}
)


def number(value: float | None, form: str = ".1f") -> str:
    return MISSING if value is None else format(value, "z" + form if form[0] == "." else form.replace("+", "+z"))


def plus_minus(value: float | None, error: float | None, form: str = ".1f") -> str:
    return number(value, form) + ("" if value is None or error is None else f" ± {number(error, form)}")


def p_value(p: float | None) -> str:
    return "< 0.001" if p is not None and p < 0.001 else number(p, ".3f")


def interval(low: float | None, high: float | None, form: str = ".1f") -> str:
    if low is None and high is None:
        return "unbounded"
    if low is None or high is None:
        return f"below {number(high, form)}" if low is None else f"above {number(low, form)}"
    return f"{number(low, form)} to {number(high, form)}"


def with_interval(figure: Estimate | None, form: str = ".1f") -> str:
    return f"{number(figure.value, form)} ({interval(figure.low, figure.high, form)})" if figure else number(None)


def r_with_interval(r: float | None, low: float | None, high: float | None) -> str:
    return number(None) if r is None else f"{number(r, '.2f')} ({interval(low, high, '.2f')})"


def exported(name: str, figure: Estimate | None) -> Exported:
    return {name: figure.value, f"{name}_low": figure.low, f"{name}_high": figure.high} if figure else {}


@dataclass(frozen=True)
class Table:
    """A table in all its forms, as `tabulate` makes it."""

    name: str  # of its files
    title: str
    columns: Sequence[str]
    cells: Sequence[Sequence[str]]
    records: Sequence[Exported]
    note: str = ""
    labels: int = 1  # the number of columns that are words, and so aligned left

    def text(self) -> str:
        rows = [list(self.columns), *self.cells]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = [
            "  ".join(cell.ljust(widths[n]) if n < self.labels else cell.rjust(widths[n]) for n, cell in enumerate(row))
            for row in rows
        ]
        return "\n".join([self.title, *(line.rstrip() for line in lines)])

    def markdown(self) -> str:
        rule = ["---"] * self.labels + ["--:"] * (len(self.columns) - self.labels)
        return "\n".join(f"| {' | '.join(row)} |" for row in [self.columns, rule, *self.cells])

    def csv(self) -> str:
        text = io.StringIO()
        writer = csv.DictWriter(text, list(dict.fromkeys(key for record in self.records for key in record)))
        writer.writeheader()
        for record in self.records:
            # A spreadsheet would run such text as a formula.
            writer.writerow(
                {k: f"'{v}" if isinstance(v, str) and v[:1] in tuple("=+-@\t\r") else v for k, v in record.items()}
            )
        return text.getvalue()

    def latex(self) -> str:
        """Headings are broken into lines, and a table that is still too wide shrinks to the text's width."""
        stacked = (
            r"\\".join(line.translate(_LATEX) for line in textwrap.wrap(name, 12, break_long_words=False))
            for name in self.columns
        )
        head = " & ".join(rf"\shortstack{{{name}}}" for name in stacked)
        body = "".join(" & ".join(cell.translate(_LATEX) for cell in row) + " \\\\\n" for row in self.cells)
        alignment = "l" * self.labels + "r" * (len(self.columns) - self.labels)
        return (
            "% This needs \\usepackage{graphicx}.\n"
            "\\noindent\\resizebox{\\ifdim\\width>\\linewidth\\linewidth\\else\\width\\fi}{!}{%\n"
            f"\\begin{{tabular}}{{{alignment}}}\n\\hline\n{head} \\\\\n\\hline\n{body}\\hline\n\\end{{tabular}}}}%\n"
        )


def tabulate(
    name: str,
    title: str,
    rows: Sequence[Row],
    columns: Columns[Row],
    export: Callable[[Row], Exported] | None = None,
    note: str = "",
    labels: int = 1,
) -> Table:
    """Returns a table of these rows. One that is only printed needs no `export`."""
    cells = [[word(row) for word in columns.values()] for row in rows]
    records = [export(row) for row in rows] if export else []
    return Table(name, title, list(columns), cells, records, note, labels)
