"""Which concepts of a planned study cost more than losing data at random."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from testbed.experiment.planned.findings import StudyFindings
from testbed.experiment.planned.importance import ConceptRow, DoseCurve, Importance
from testbed.experiment.planned.measures import Loss
from testbed.report.drawing import BLACK, COLOURS, bars, canvas, look, with_legend
from testbed.report.parts import Part, Plot, Section
from testbed.report.table import MISSING, Columns, Exported, Table, exported, plus_minus, tabulate, with_interval
from testbed.stats.dose import halvings
from testbed.stats.estimate import Estimate, is_significant


def _parts(findings: StudyFindings) -> list[Part]:
    if not (importance := findings.importance):
        return []
    note = "The numbers are those of the table. Bars are 95% intervals."
    return [
        concepts_table(importance),
        Plot("doses", "Each concept against the data that it takes", partial(draw_doses, importance), note),
    ]


SECTION = Section("Which concepts matter", _parts, tables=("concepts",), figures=("doses",))


def answer(findings: StudyFindings) -> str:
    return _which_matter(findings.importance) if findings.importance else ""


def _listed(names: Sequence[str]) -> str:
    return ", ".join(names) or "none"


def _which_matter(importance: Importance) -> str:
    def beyond(measure: Loss, sign: int) -> list[str]:
        outcomes = [(row.concept, row.outcomes[measure]) for row in importance.concepts if measure in row.outcomes]
        return [
            f"`{concept}` {with_interval(outcome.excess)}"
            for concept, outcome in sorted(outcomes, key=lambda named: -sign * named[1].excess.value)
            if is_significant(outcome.p_holm) and sign * outcome.excess.value > 0
        ]

    sentences = [
        "Allowing for the number of concepts tested, these cost more Elo than losing as much data at "
        f"random: {_listed(beyond('drop', 1))}.",
        f"By the sharper test on the moves around the concept, these do: {_listed(beyond('at_stake', 1))}.",
    ]
    if any("beyond_share" in row.outcomes for row in importance.concepts):
        sentences.append(f"For these, those moves lose more than their share: {_listed(beyond('beyond_share', 1))}.")
    if cheaper := beyond("drop", -1):
        sentences.append(f"These cost less Elo than the controls: {_listed(cheaper)}.")
    if importance.curve:
        sentences.append(f"Halving the data at random costs {with_interval(importance.curve.per_halving)} Elo.")
    return " ".join(sentences)


def by_excess(importance: Importance) -> list[ConceptRow]:
    """Returns the order of the table, whose numbers the figure uses too."""
    return sorted(
        importance.concepts, key=lambda row: -row.outcomes["drop"].excess.value if "drop" in row.outcomes else 0
    )


def _plus_minus(figure: Estimate) -> str:
    return plus_minus(figure.value, figure.high - figure.value)


def concepts_table(importance: Importance) -> Table:
    rows = by_excess(importance)

    def own(measure: Loss) -> Callable[[ConceptRow], str]:
        return lambda row: _plus_minus(row.outcomes[measure].own) if measure in row.outcomes else MISSING

    def excess(measure: Loss) -> Callable[[ConceptRow], str]:
        def cell(row: ConceptRow) -> str:
            outcome = row.outcomes.get(measure)
            return _plus_minus(outcome.excess) + " *" * is_significant(outcome.p_holm) if outcome else MISSING

        return cell

    def export(row: ConceptRow) -> Exported:
        record: dict[str, str | float | None] = {"concept": row.concept, "removed_share": row.removed_share}
        for measure, outcome in row.outcomes.items():
            record |= exported(measure, outcome.own)
            record |= exported(f"{measure}_excess", outcome.excess)
            record |= {f"{measure}_excess_p": outcome.excess.p, f"{measure}_excess_p_holm": outcome.p_holm}
        return record

    columns: Columns[ConceptRow] = {
        "No.": lambda row: str(rows.index(row) + 1),
        "Concept": lambda row: row.concept,
        "Data": lambda row: f"{row.removed_share:.0%}",
        "Elo drop": own("drop"),
        "Beyond controls": excess("drop"),
        "Around it": own("at_stake"),
        "Around it, beyond controls": excess("at_stake"),
        "Avoids it": excess("shunning"),
    }
    note = (
        "The controls lost data at random. The last column says in how many fewer games of a hundred the restricted "
        "net gets the concept first than the regular one, beyond the controls. The 95% intervals cover "
        "games and training. A star marks p below 0.05 after Holm's correction within its column."
    )
    return tabulate("concepts", "What each concept is worth", rows, columns, export, note, labels=2)


def draw_doses(importance: Importance) -> Figure:
    figure, (total, at_stake) = canvas(9, rows=2, sharex=True)
    for place, row in enumerate(by_excess(importance), 1):
        if drop := row.outcomes.get("drop"):
            _numbered_point(total, row.removed_share, drop.own, place, is_significant(drop.p_holm))
        if part := row.outcomes.get("at_stake"):
            _numbered_point(at_stake, row.removed_share, part.excess, place, is_significant(part.p_holm))
    if importance.curve:
        _draw_curve(total, importance.curve, max(row.removed_share for row in importance.concepts))
    at_stake.axhline(0, color="black", linewidth=0.8)
    for panel, label in ((total, "Elo drop"), (at_stake, "Drop around the concept, beyond the controls")):
        panel.set(ylabel=label, xlim=(0, None))
    at_stake.set(xlabel="Training data removed")
    at_stake.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return with_legend(figure)


def _numbered_point(panel: Axes, share: float, figure: Estimate, place: int, stands_out: bool) -> None:
    colour = COLOURS[1 if stands_out else 0]
    label = "Differs from the controls" if stands_out else "Not shown to differ"
    panel.plot([share, share], [figure.low, figure.high], color=colour, linewidth=0.5, alpha=0.5)
    panel.plot(share, figure.value, "s" if stands_out else "o", color=colour, markersize=10, label=label, zorder=3)
    panel.text(share, figure.value, str(place), color="white", fontsize=6.5, ha="center", va="center_baseline")


def _draw_curve(panel: Axes, curve: DoseCurve, largest_share: float) -> None:
    doses = [control.removed_share for control in curve.controls]
    shares = np.linspace(0, max(largest_share, *doses))
    if curve.has_slope:
        line = curve.at_no_dose + curve.per_halving.value * halvings(shares)
        panel.plot(shares, line, color="black", linewidth=1, label="Line through the controls")
    else:
        panel.axhline(curve.mean, color="black", linewidth=1, label="Mean of the controls")
    drops = bars([control.drop for control in curve.controls])
    panel.errorbar(doses, *drops, ls="", label="Random controls", zorder=4, **look(BLACK, marker="D", elinewidth=1))
