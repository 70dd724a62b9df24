"""What each concept costs beyond its references. Every command that finds a cost shows it in these words and forms."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from testbed.base.records import flat
from testbed.experiment.findings import Answer, Contrast, Description, DoseCurve, Findings, SeedRow
from testbed.experiment.method import Method
from testbed.experiment.results import Results
from testbed.report.drawing import BLACK, COLOURS, GREY, bars, canvas, look, with_legend
from testbed.report.parts import Part, Plot, Section
from testbed.report.table import MISSING, Columns, Table, number, p_value, tabulate, with_interval
from testbed.stats.dose import halvings

PICTURE = "verdict"
LIKE_SHARE = 0.15  # a control lost as much data if its share is within this part of the concept's

NOT_A_COST = (
    "The loss around a concept says where points went, and is not its cost. "
    "It misses what a net pays to keep the concept off the board."
)


def _parts(results: Results) -> list[Part]:
    return cost_parts(results, results.provenance.seeds)


def cost_parts(findings: Findings, seeds: Sequence[int]) -> list[Part]:
    tables: list[Part] = [costs_table(findings.contrasts), _seeds_table(findings.contrasts, seeds)]
    if not findings.curve:
        return tables
    note = (
        "A concept has a cost if it lies above the controls. The numbers are the table's, and bars are 95% intervals."
    )
    draw = partial(_draw_doses, findings.contrasts, findings.curve)
    return [*tables, Plot("doses", "Each concept's drop against the data that it takes", draw, note)]


def _seeds_table(contrasts: Sequence[Contrast], seeds: Sequence[int]) -> Table:
    columns: Columns[SeedRow] = {
        "Concept": lambda row: row.concept,
        "Seed": lambda row: str(row.seed),
        "Cost": lambda row: number(row.cost),
        "Elo drop": lambda row: number(row.drop),
    }
    rows = [row for each in contrasts for row in each.seed_rows(seeds)]
    return tabulate(
        "by_seed", "Each seed's cost", rows, columns, flat, "Seeds differ by the luck of games and training."
    )


SECTION = Section("The cost, over whole games", _parts, tables=("controls", "by_seed"), figures=("doses", PICTURE))


def title_of(contrast: Contrast) -> str:
    return f"{contrast.concept} (a sham)" if contrast.is_sham else contrast.concept


def reference_of(contrasts: Sequence[Contrast], method: Method[Any]) -> str:
    """Says what the concepts are compared with. It claims "as much" only where that is so."""
    if all(each.is_against_the_baseline for each in contrasts):
        return f"the {method.baseline} net, which is its own control"
    shares = [(each.removed_share, each.reference_share) for each in contrasts]
    unlike = [theirs for own, theirs in shares if own is not None and theirs and abs(theirs - own) > LIKE_SHARE * own]
    if not unlike:
        return method.control
    return f"losing {unlike[0]:.1%} of the data at random" if len(contrasts) == 1 else "losing data at random"


def answer_for_several(contrasts: Sequence[Contrast], method: Method[Any]) -> str:
    tested, reference = [each for each in by_cost(contrasts) if each.cost], reference_of(contrasts, method)
    if not tested:
        return "This run cannot say what the concepts cost: that takes controls, and enough games."

    def listed(answer: Answer) -> str:
        return ", ".join(title_of(each) for each in tested if each.answer == answer)

    among = f"Of {len(tested)} concepts tested" if len(tested) > 1 else "Of one concept tested"
    sentences = [f"{among}, {method.treatment} none is shown to cost more than {reference}."]
    if listed("costs"):
        sentences = [f"{among}, {method.treatment} these costs more than {reference}: {listed('costs')}."]
    if listed("gains"):
        sentences.append(f"For these it costs less: {listed('gains')}.")
    if undecided := [each.high or 0 for each in tested if each.answer == "undecided"]:
        sentences.append(f"An undecided concept could still cost up to {number(max(*undecided, 0))} Elo.")
    return " ".join(sentences)


def by_cost(contrasts: Sequence[Contrast]) -> list[Contrast]:
    """Returns the order of the table, whose numbers the figure uses too."""
    return sorted(contrasts, key=lambda each: -(each.extra_drop or 0))


def costs_table(contrasts: Sequence[Contrast]) -> Table:
    rows = by_cost(contrasts)

    def described(name: Description) -> Callable[[Contrast], str]:
        return lambda row: number(row.described[name].excess.value) if name in row.described else MISSING

    columns: dict[str, Callable[[Contrast], str]] = {
        "No.": lambda row: str(rows.index(row) + 1),
        "Concept": title_of,
        "Answer": lambda row: row.answer,
        "Cost (95%)": lambda row: with_interval(row.cost),
        "Holm's p": lambda row: p_value(row.p_holm),
        "Elo drop": lambda row: number(row.drop.value if row.drop else None),
    }
    note = "The cost is the Elo drop beyond the control's, from all games. Its p allows for the number of concepts."
    if any(row.direct for row in rows):
        columns["Head to head"] = lambda row: number(row.direct.value if row.direct else None)
        note += " The cost joins the drop in games against the control with the difference of their drops."
    if any(row.removed_share is not None for row in rows):
        columns["Data"] = lambda row: number(row.removed_share, ".1%")
        columns["Control's"] = lambda row: number(row.reference_share, ".1%")
        note += " The data is the share that was removed from the training."
    if any(row.described for row in rows):
        columns |= {"Around it": described("at_stake"), "Avoids it": described("shunning")}
        note += (
            " The last two columns are also beyond the control: the Elo lost around the concept, and in how many fewer "
            f"games of a hundred the net gets it first. {NOT_A_COST}"
        )
    return tabulate("controls", "What each concept costs", rows, columns, flat, note, labels=3)


def picture(contrasts: Sequence[Contrast]) -> Plot | None:
    """Returns the picture beside a verdict, which has the very figures on which the answer rests."""
    if not (known := [each for each in by_cost(contrasts) if each.cost]):
        return None
    note = "Bars are 95% intervals. A bar that crosses zero could be luck."
    if len(known) > 1:
        note += " The verdict also allows for the number of concepts that were tested."
    return Plot(PICTURE, "Extra Elo lost", partial(_draw_costs, known), note)


def _draw_costs(contrasts: Sequence[Contrast]) -> Figure:
    figure, (panel,) = canvas(1.5 + 0.3 * len(contrasts))
    costs, margins = bars([each.cost for each in contrasts if each.cost])
    panel.errorbar(costs, range(len(costs)), xerr=margins, ls="", label="All games", **look(1, markersize=6))
    for place, seeds in enumerate(each.by_seed or [] for each in contrasts):
        if len(seeds) > 1:
            panel.plot(seeds, [place + 0.25] * len(seeds), "o", color=COLOURS[GREY], markersize=3, label="One seed")
    panel.axvline(0, color="black", linewidth=0.8)
    panel.set_yticks(range(len(costs)), list(map(title_of, contrasts)))
    panel.set(xlabel="Elo drop beyond the control's", ylim=(len(costs) - 0.4, -0.6))
    return with_legend(figure)


def _draw_doses(contrasts: Sequence[Contrast], curve: DoseCurve) -> Figure:
    figure, (panel,) = canvas(5)
    for place, row in enumerate(by_cost(contrasts), 1):
        if row.drop and (share := row.removed_share) is not None:
            is_decided = row.answer != "undecided"
            colour, label = COLOURS[int(is_decided)], "Differs from the controls" if is_decided else "Undecided"
            panel.plot([share, share], [row.drop.low, row.drop.high], color=colour, linewidth=0.5, alpha=0.5)
            panel.plot(share, row.drop.value, "os"[is_decided], color=colour, markersize=10, label=label, zorder=3)
            panel.text(
                share, row.drop.value, str(place), color="white", fontsize=6.5, ha="center", va="center_baseline"
            )
    doses = [control.removed_share for control in curve.controls]
    if curve.has_slope:
        shares = np.linspace(0, max(*doses, *(row.removed_share or 0 for row in contrasts)))
        line = curve.at_no_dose + curve.per_halving.value * halvings(shares)
        panel.plot(shares, line, color="black", linewidth=1, label="Line through the controls")
    else:
        panel.axhline(curve.mean, color="black", linewidth=1, label="Mean of the controls")
    drops = bars([control.drop for control in curve.controls])
    panel.errorbar(doses, *drops, ls="", label="Random controls", zorder=4, **look(BLACK, marker="D", elinewidth=1))
    panel.set(xlabel="Training data removed", ylabel="Elo drop", xlim=(0, None))
    panel.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return with_legend(figure)
