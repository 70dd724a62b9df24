"""The price list of a study of edits: what the net gives each concept, and what ignoring that costs."""

from collections.abc import Sequence
from dataclasses import replace

from testbed.base.records import flat
from testbed.experiment.planned.findings import StudyFindings
from testbed.experiment.planned.prices import Price
from testbed.report.parts import Part, Section
from testbed.report.sections import costs
from testbed.report.sections.worth import amount
from testbed.report.table import Columns, Table, number, tabulate, with_interval


def _parts(findings: StudyFindings) -> list[Part]:
    if not findings.prices:
        return []
    picture = costs.picture(findings.importance.contrasts if findings.importance else [])
    return [*([replace(picture, name="prices")] if picture else []), prices_table(findings.prices)]


SECTION = Section("The price list", _parts, tables=("prices",), figures=("prices",))


def prices_table(prices: Sequence[Price]) -> Table:
    columns: Columns[Price] = {
        "Concept": lambda row: row.concept + " (a sham)" * row.is_sham,
        "Worth": lambda row: amount(row.worth.worth or 0, row.worth.unit),
        "Left of it": lambda row: number(row.left, ".2f"),
        "Cost (95%)": lambda row: "no games" if row.left is None else with_interval(row.cost),
        "By a parabola": lambda row: with_interval(row.by_parabola),
        "Games saved": lambda row: f"{number(row.games_saved, '.0f')}-fold" if row.games_saved else "",
    }
    note = (
        "A concept has no games if its mean worth is too small to take away. The parabola goes through the drops after "
        "two large shifts of the worth. To be as precise as direct play it needs so many times fewer games. "
        "That saves nothing unless the two agree."
    )
    rows = sorted(prices, key=lambda row: (row.cost is None, -row.cost.value if row.cost else 0))
    return tabulate("prices", "What each concept is worth, in pawns and in Elo", rows, columns, flat, note)
