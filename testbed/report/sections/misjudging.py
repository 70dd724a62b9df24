"""What the nets misjudge: their static values against the referee's, with and without the concept."""

from typing import NamedTuple

from testbed.base.records import flat
from testbed.explaining.records import ExplainedRow, Misjudgement
from testbed.report.parts import Explained, ExplainingSection
from testbed.report.table import Columns, Exported, Table, number, tabulate, with_interval
from testbed.stats.estimate import Estimate


class _Line(NamedTuple):
    row: ExplainedRow
    kind: str  # with or without
    found: Misjudgement


def _worded(figure: Estimate | None) -> str:
    return with_interval(figure, "+.2f") if figure else ""


def misjudgement_table(explained: Explained) -> Table:
    lines = [
        _Line(row, kind, found)
        for each in explained.explanations
        for row in each.rows
        for kind, found in (("with", row.with_concept), ("without", row.without_concept))
        if found
    ]
    columns: Columns[_Line] = {
        "Net": lambda line: line.row.name,
        "Positions": lambda line: f"{line.found.positions:,} {line.kind} {line.row.concept}",
        "Its error": lambda line: number(line.found.error, ".2f"),
        f"{explained.baseline}'s error": lambda line: number(line.found.baseline_error, ".2f"),
        "Extra error (95%)": lambda line: _worded(line.found.extra_error),
    }
    note = (
        "The error is the mean distance of a net's own value from the official net's search. The positions are "
        "quiet ones from these games, one from each opening, in which neither side is four pawns ahead."
    )
    if any(line.found.holder_shift for line in lines):
        columns = {**columns, "Shift for its owner (95%)": lambda line: _worded(line.found.holder_shift)}
        note += f" The shift is how much more this net gives the side with the concept than {explained.baseline} does."

    def export(line: _Line) -> Exported:
        return {"net": line.row.name, "concept": line.row.concept, "kind": line.kind, **flat(line.found)}

    return tabulate("misjudgement", "Errors against the official net, in pawns", lines, columns, export, note, labels=2)


SECTION = ExplainingSection("What the nets misjudge", lambda each: [misjudgement_table(each)], tables=("misjudgement",))
