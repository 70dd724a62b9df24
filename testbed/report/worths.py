"""What nets give to concepts, and what an edit did, in the terminal and on a page."""

from collections.abc import Sequence
from functools import partial

from matplotlib.figure import Figure

from testbed.base.records import flat
from testbed.report.drawing import canvas, floats, look, with_legend
from testbed.report.page import Page
from testbed.report.parts import Part, Plot, Verdict
from testbed.report.sections.worth import NO_OWNER, amount, pawns_of, with_ends
from testbed.report.table import Columns, Table, number, tabulate
from testbed.worth.measuring import PHASES
from testbed.worth.records import Edit, Phase, Unit, Worth, Worths

TITLES: dict[Unit, str] = {
    "pawns": "Pawns for the side that has it, beyond counting material",
    "share": "The share by which a lead shrinks, for concepts that no side owns",
}
WORTH_FILES = (
    *(f"tables/{name}.{form}" for name in (*TITLES, "differences") for form in ("csv", "json", "tex")),
    *(f"figures/{unit}.{form}" for unit in TITLES for form in ("svg", "pdf")),
)
MOST_NAMED = 3
METHOD = (
    "In a level position, some moves give a side the concept and others do not. Its worth is the difference between "
    "the net's values after them, once winning captures are played out and material is counted 1-3-3-5-9. "
    "For a concept that comes with a trade, such as rook_pair, the figure leans on that count. The 95% intervals "
    "cover the choice of games. A worth is the net's opinion, and only games show whether it is right."
)


def _measured(found: Worths, unit: Unit) -> list[Worth]:
    """Returns the rows in the order of the first net's worths."""
    rows = [row for row in found.rows if row.unit == unit and row.worth is not None]
    first = {row.concept: -(row.worth or 0) for row in reversed(rows)}
    return sorted(rows, key=lambda row: (first[row.concept], row.concept))


def _surest_first(rows: Sequence[Worth]) -> list[Worth]:
    """Sorts by how far an interval stays from zero."""
    measured = [row for row in rows if row.worth is not None]
    return sorted(measured, key=lambda row: -max(row.worth_low or 0, -(row.worth_high or 0)))


def worth_tables(found: Worths) -> list[Table]:
    def in_phase(phase: Phase, row: Worth) -> str:
        return number(figure.value if (figure := row.by_phase[phase]) else None, "+.2f")

    columns: Columns[Worth] = {
        "Concept": lambda row: row.concept,
        "Net": lambda row: row.net,
        "Worth (95%)": with_ends,
        **{phase.capitalize(): partial(in_phase, phase) for phase in PHASES},
        "Positions": lambda row: f"{row.positions:,}",
    }
    note = "An opening has at least 27 men on the board, and an endgame at most 14."
    tables = [tabulate(unit, title, _measured(found, unit), columns, flat, note, 2) for unit, title in TITLES.items()]
    title = f"Pawns more than {found.rows[0].net} gives, with the surest difference first"
    tables.append(tabulate("differences", title, _surest_first(found.differences), columns, flat, note, 2))
    return [table for table in tables if table.cells]


def worth_verdict(found: Worths) -> Verdict:
    net, measured = found.rows[0].net, _measured(found, "pawns") or _measured(found, "share")
    own = [row for row in measured if row.net == net]
    largest = sorted(own, key=lambda row: -abs(row.worth or 0))[:MOST_NAMED]
    named = ", ".join(f"{row.concept} {amount(row.worth or 0, row.unit)}" for row in largest)
    answer = f"Beyond counting material, {net} gives {named}."
    notes = pawns_of(found.pawn_units)
    if missing := dict.fromkeys(row.concept for row in found.rows if row.worth is None):
        cause = f"too few moves{f' in {found.source}' if found.source else ''} change it, or it is only material"
        notes.insert(0, f"Not measured, because {cause}: {', '.join(missing)}.")
    if turning := dict.fromkeys(row.concept for row in found.rows if row.changes_sign):
        notes.append(f"One figure hides that the sign changes with the phase of the game: {', '.join(turning)}.")
    notes += [NO_OWNER] if _measured(found, "share") else []
    notes += [f"Warning: {warning}" for warning in found.warnings]
    differing = [row for row in _surest_first(found.differences) if (row.worth_low or 0) * (row.worth_high or 0) > 0]
    gaps = "; ".join(f"{row.net} gives {row.concept} {with_ends(row)}" for row in differing[:MOST_NAMED])
    lines = {"Compared": f"Beyond what {net} does, {gaps}."} if gaps else {}
    return Verdict(answer if largest else "No worth could be measured.", lines, notes)


def _draw(rows: Sequence[Worth]) -> Figure:
    nets, concepts = list(dict.fromkeys(row.net for row in rows)), list(dict.fromkeys(row.concept for row in rows))
    figure, (panel,) = canvas(1.3 + len(concepts) * (0.12 + 0.08 * len(nets)))
    for index, net in enumerate(nets):
        own = [row for row in rows if row.net == net]
        worths, lows, highs = (floats([getattr(row, f"worth{end}") for row in own]) for end in ("", "_low", "_high"))
        places = [concepts.index(row.concept) + 0.7 * ((index + 0.5) / len(nets) - 0.5) for row in own]
        panel.errorbar(worths, places, xerr=[worths - lows, highs - worths], ls="", label=net, **look(index))
    panel.axvline(0, color="black", linewidth=0.8)
    panel.set_yticks(range(len(concepts)), concepts)
    panel.set(xlabel="Pawns" if rows[0].unit == "pawns" else "Share of a lead", ylim=(len(concepts) - 0.5, -0.5))
    return with_legend(figure)


def worth_page(found: Worths) -> Page:
    note = "Bars are 95% intervals. A concept whose bar crosses zero may count for nothing."
    plots: list[Part] = [
        Plot(unit, title, partial(_draw, rows), note)
        for unit, title in TITLES.items()
        if (rows := _measured(found, unit))
    ]
    nets = " and ".join(dict.fromkeys(row.net for row in found.rows))
    sections: list[tuple[str, Sequence[Part]]] = [("The worths", plots), ("By phase of the game", worth_tables(found))]
    return Page(
        f"What are concepts worth to {nets}?",
        found.source or "generated games",
        worth_verdict(found),
        [],
        sections,
        [METHOD],
    )


def edit_verdict(edit: Edit) -> Verdict:
    before, after, aim = (amount(each, edit.unit) for each in (edit.before, edit.after, edit.aim))
    answer = f"The net gave {edit.concept} {before}, and now gives it {after}."
    if not edit.reached:
        answer += f" It cannot hold the change to {aim}; more --samples may bring it nearer."
    moved = ", ".join(f"{name} by {change:+.2f}" for name, change in edit.moved.items())
    lines = {
        "Elsewhere": f"Level positions without it typically changed by {edit.elsewhere:.2f} pawns.",
        "Also moved": f"In pawns, {moved}." if moved else "No other built-in concept, measurably.",
    }
    return Verdict(answer, lines, [])
