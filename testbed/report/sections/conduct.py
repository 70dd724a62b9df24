"""How the nets play: who gets the concept first, who keeps it, and how they score with it."""

from functools import partial
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from testbed.explaining.records import Conduct, Excess, ExplainedRow
from testbed.report.drawing import COLOURS, canvas, with_legend
from testbed.report.parts import Explained, ExplainingSection, Part, Plot
from testbed.report.table import Columns, Exported, Table, interval, number, p_value, tabulate


class _Line(NamedTuple):
    """One side of a challenger's games."""

    row: ExplainedRow
    net: str
    opponent: str
    first_held: int
    conduct: Conduct


def _parts(explained: Explained) -> list[Part]:
    note = "A side gets the concept if it then keeps it for two moves, or to the game's end."
    if not all(each.has_owner for each in explained.explanations):
        note += " A concept that belongs to neither side counts for the side whose move brought it about."
    return [
        Plot("first_held", "Who has the concept first", partial(_draw, explained), note),
        change_table(explained),
        conduct_table(explained),
    ]


SECTION = ExplainingSection(
    "Do the nets play differently?", _parts, tables=("change_of_play", "conduct"), figures=("first_held",)
)


def change_table(explained: Explained) -> Table:
    lines = [(each.concept, excess) for each in explained.explanations for excess in each.excesses]
    columns: Columns[tuple[str, Excess]] = {
        "Net": lambda line: line[1].name,
        "Concept": lambda line: line[0],
        "Change": lambda line: number(line[1].first_held.value, "+.1%"),
        "95% interval": lambda line: interval(line[1].first_held.low, line[1].first_held.high, "+.1%"),
        "p": lambda line: p_value(line[1].first_held.p),
    }

    def export(line: tuple[str, Excess]) -> Exported:
        concept, excess = line
        change = excess.first_held
        ends = {"change_low": change.low, "change_high": change.high}
        return {"net": excess.name, "concept": concept, "change": change.value, **ends, "p": change.p}

    note = (
        f"A net's lead is the share of games in which it gets the concept first, minus the {explained.baseline} net's "
        "share. The change is that lead minus the control's."
    )
    return tabulate("change_of_play", "The change in play, beyond the control's", lines, columns, export, note, 2)


def conduct_table(explained: Explained) -> Table:
    lines = []
    for row in (row for each in explained.explanations for row in each.rows):
        lines.append(_Line(row, row.name, explained.baseline, row.first_held.challenger, row.challenger))
        lines.append(_Line(row, explained.baseline, row.name, row.first_held.baseline, row.baseline))
    columns: Columns[_Line] = {
        "Net": lambda line: line.net,
        "Against": lambda line: line.opponent,
        "Concept": lambda line: line.row.concept,
        "Has it first": lambda line: f"{line.first_held:,}",
        "Times it gets it": lambda line: f"{line.conduct.entered:,}",
        "Given up": lambda line: f"{line.conduct.given_up:,}",
        "Plies kept": lambda line: number(line.conduct.mean_plies),
        "Score with": lambda line: number(line.conduct.score_with, ".1%"),
        "Score against": lambda line: number(line.conduct.score_against, ".1%"),
    }

    def export(line: _Line) -> Exported:
        players = {"net": line.net, "opponent": line.opponent, "concept": line.row.concept}
        return {**players, "games": line.row.games, "first_held": line.first_held, **line.conduct.plain()}

    note = (
        "The concept is given up if it goes before the game ends. A ply is one side's move. The scores are from the "
        "games in which this net got the concept first, and from those in which its opponent did."
    )
    return tabulate("conduct", "What each side does with the concept", lines, columns, export, note, labels=3)


def _draw(explained: Explained) -> Figure:
    rows = [row for each in explained.explanations for row in each.rows]
    figure, (panel,) = canvas(1.1 + 0.55 * len(rows))
    sides = {
        "This net": [row.first_held.challenger / row.games for row in rows],
        f"Its opponent, {explained.baseline}": [row.first_held.baseline / row.games for row in rows],
    }
    for index, (label, shares) in enumerate(sides.items()):
        heights = np.arange(len(rows)) + 0.38 * (index - 0.5)
        bars = panel.barh(heights, shares, 0.36, label=label, color=COLOURS[1 - index])
        panel.bar_label(bars, [f"{share:.1%}" for share in shares], padding=3)
    panel.set_yticks(range(len(rows)), [row.name for row in rows])
    panel.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    panel.set(xlabel="Games in which it gets the concept first", ylim=(len(rows) - 0.5, -0.5))
    panel.margins(x=0.08)
    return with_legend(figure)
