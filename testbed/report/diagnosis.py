"""What a diagnosis says, in the terminal and on its page."""

import textwrap
from collections.abc import Iterator
from functools import partial

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from testbed.base.spelling import spelled
from testbed.concepts.catalogue import built_in
from testbed.concepts.functions import is_stand_in
from testbed.diagnosing.records import Diagnosis, Finding
from testbed.explaining.records import ExplainedRow
from testbed.report.boards import boards_note, diagram
from testbed.report.drawing import COLOURS, GREY, canvas
from testbed.report.page import Page
from testbed.report.parts import Boards, Part, Plot, Verdict
from testbed.report.sections.worth import pawns_of
from testbed.report.table import Columns, Exported, Table, interval, number, tabulate
from testbed.report.verdict import where_the_points_went

NOTABLE_SCALE = 0.05
ROOM_FOR_A_FINDING = 3  # times the least share that stands out; about what a missing concept explains at least

DIAGNOSIS_FILES = (
    *(f"tables/{name}.{form}" for name in ("findings", "in_games") for form in ("csv", "json", "tex")),
    *(f"figures/findings.{form}" for form in ("svg", "pdf")),
)


def _shift(row: Finding) -> str:
    if row.shift is None:
        return ""
    return f"{number(row.shift, '+.2f')} ({interval(row.shift_low, row.shift_high, '+.2f')})"


def findings_table(found: Diagnosis) -> Table:
    columns: Columns[Finding] = {
        "Finding": lambda row: row.name,
        "Positions": lambda row: number(row.share, ".1%"),
        "Shift in pawns (95%)": _shift,
        "Share of the gap (95%)": lambda row: (
            f"{row.explains:.1%} ({interval(max(row.explains_low, 0), row.explains_high, '.1%')})"
        ),
        "Stands out": lambda row: "yes" if row.stands_out else "no",
    }

    def export(row: Finding) -> Exported:
        return row.model_dump(exclude={"covers", "examples", "games"}) | {"covers": " ".join(row.covers)}

    note = (
        f"The shift is how much more {found.challenger} gives the side that has the thing than {found.baseline} does. "
        "A misjudgement can go both ways, so it need have no shift. "
        "A finding explains a share of the squared gap between the two nets' values. "
        f"It stands out if even the low end of that share is above {found.least_share:.1%}, and it is not tiny."
    )
    return tabulate(
        "findings", f"How {found.challenger} differs from {found.baseline}", found.rows, columns, export, note
    )


def games_table(found: Diagnosis) -> Table:
    columns: Columns[ExplainedRow] = {
        "Concept": lambda row: row.concept,
        "Has it first": lambda row: number(row.first_held.challenger / row.games, ".0%"),
        f"{found.baseline} has it first": lambda row: number(row.first_held.baseline / row.games, ".0%"),
        "Elo drop": lambda row: number(-row.elo),
        "In the moves around it (95%)": lambda row: (
            f"{number(-row.at_stake)} ({interval(-row.at_stake_high, -row.at_stake_low)})"
        ),
        "Beyond an even spread (95%)": lambda row: (
            f"{number(-row.beyond_share)} ({interval(-row.beyond_share_high, -row.beyond_share_low)})"
        ),
    }

    def export(row: ExplainedRow) -> Exported:
        figures = row.model_dump(include={"concept", "games", "elo", "at_stake", "beyond_share"})
        return figures | {"challenger_first": row.first_held.challenger, "baseline_first": row.first_held.baseline}

    rows = [row.games for row in found.rows if row.games]
    return tabulate("in_games", f"How {found.challenger} fares in games", rows, columns, export)


def _lines(found: Diagnosis, first: Finding) -> dict[str, str]:
    meaning = f"{built_in()[first.concept].meaning}. " if first.is_built_in else ""
    lines = {"Where": f"{meaning}This concerns {first.share:.0%} of the positions."}
    if first.error_ratio:
        lines["Error"] = f"Its squared error there is {first.error_ratio - 1:.0%} above its usual one."
    if others := [row.name for row in found.rows[1:] if row.stands_out]:
        lines["Also"] = f"It {', and '.join(others)}."
    if games := first.games:
        own, theirs = games.first_held.challenger / games.games, games.first_held.baseline / games.games
        lines["Style"] = f"It gets that first in {own:.0%} of the games, and {found.baseline} in {theirs:.0%}."
        lines["Cost"] = where_the_points_went(games)
    return lines


def _notes(found: Diagnosis) -> list[str]:
    sentences = [f"Based on {found.positions:,} quiet positions{f' of {found.source}' if found.source else ''}."]
    sentences.append(f"Where the game is level, the two nets typically differ by {found.typical_gap:.2f} pawns.")
    if abs(found.scale - 1) > NOTABLE_SCALE:
        sentences.append(
            f"The values of {found.challenger} are {found.scale:.2f} times as large throughout, "
            f"so they were first put on the scale of {found.baseline}."
        )
    if not found.has_judge:
        sentences.append("No net here can judge which of the two is right, so nothing is called a misjudgement.")
    return [" ".join(sentences), *pawns_of(found.pawn_units), *(f"Warning: {warning}" for warning in found.warnings)]


def _next_step(row: Finding, found: Diagnosis, net: str | None) -> list[str]:
    """A finding without a shift has no one amount to take back, and only a net of Stockfish 15.1 can be edited."""
    if is_stand_in(row.definition):
        return []
    define = [] if row.is_built_in else [f"--define={row.concept}={row.definition}"]
    if row.shift is None or found.challenger in found.pawn_units or (row.shift_low or 0) <= 0 <= (row.shift_high or 0):
        command = spelled("worth", net or "NET", f"--concepts={row.concept}", *define, portable=not net)
        return [f"To see what it gives this concept, run `{command}`."]
    flags = [f"--concept={row.concept}", *define, f"--by={-row.shift * found.scale:.2f}", "--out=mended.nnue"]
    return [f"To undo that shift, run `{spelled('edit', net or 'NET', *flags, portable=not net)}`."]


def diagnosis_verdict(found: Diagnosis, challenger_file: str | None = None) -> Verdict:
    """A stored page must not depend on where it was made, so it gets no file."""
    if not found.rows and not found.typical_gap:
        return Verdict("The two nets value every position alike.", {}, _notes(found) if found.warnings else [])
    if not found.rows or not (first := found.rows[0]).stands_out:
        nets = f"{found.challenger} and {found.baseline}"
        least = found.least_share
        if least == 1:
            answer = f"Nothing stands out: {nets} are practically the same."
        elif any(row.explains_low <= least and row.explains_high > ROOM_FOR_A_FINDING * least for row in found.rows):
            answer = f"Nothing stands out, but these positions are too few to rule out a difference between {nets}."
        elif found.pawn_units:
            answer = f"Nothing stands out: no one thing explains much of the gap between {nets}."
        else:
            answer = f"Nothing stands out: {nets} differ no more in any one thing than two trainings do."
        return Verdict(answer, {"Nearest": f"It {found.rows[0].name}."} if found.rows else {}, _notes(found))
    notes = [*_notes(found), *_next_step(first, found, challenger_file)]
    return Verdict(f"Compared with {found.baseline}, {found.challenger} {first.name}.", _lines(found, first), notes)


def diagnosis_summary(found: Diagnosis) -> Iterator[str]:
    yield from (table.text() for table in (findings_table(found), games_table(found)) if table.cells)


def _draw(found: Diagnosis) -> Figure:
    figure, (panel,) = canvas(0.9 + 0.4 * len(found.rows))
    colours = [COLOURS[1 if row.stands_out else GREY] for row in found.rows]
    panel.barh(range(len(found.rows)), [row.explains for row in found.rows], 0.6, color=colours)
    panel.set_yticks(range(len(found.rows)), [textwrap.fill(row.name, 36) for row in found.rows])
    panel.xaxis.set_major_formatter(PercentFormatter(1))
    panel.set(xlabel="Share of the nets' disagreement that it explains", ylim=(len(found.rows) - 0.5, -0.5))
    return figure


def _details(found: Diagnosis, row: Finding) -> list[Part]:
    parts: list[Part] = [f"Its definition is {row.definition}."]
    if row.covers:
        parts.append(f"Much the same positions also stood out as {', '.join(row.covers)}.")
    if diagrams := [diagram(example, row.thing, found.baseline, found.challenger) for example in row.examples]:
        parts.append(Boards("Typical positions", diagrams, boards_note(found.baseline, found.challenger)))
    return parts


def diagnosis_page(found: Diagnosis) -> Page:
    plot = Plot("findings", "The strongest findings", partial(_draw, found), "Grey ones do not stand out.")
    details = [(f"It {row.name}", _details(found, row)) for row in found.rows if row.stands_out]
    overview: list[Part] = [plot, findings_table(found), games_table(found)] if found.rows else []
    method = (
        "The findings were searched for in two fifths of the games, and measured in the others. A position counts for "
        "as much as an error in it could change the result. A finding stands out if it explains more than any does "
        "between nets that differ only by their seed. The judge of a misjudgement is Stockfish 15.1's own net, "
        "unless that or a net close to it is one of the two."
    )
    return Page(
        f"How does {found.challenger} differ from {found.baseline}?",
        "diagnosis",
        diagnosis_verdict(found),
        [],
        [*details[:1], ("All findings", overview), *details[1:]],
        [method],
    )
