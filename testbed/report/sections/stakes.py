"""Where the points went: each net's Elo drop, split into the part at stake and the rest."""

from functools import partial

import numpy as np
from matplotlib.figure import Figure

from testbed.explaining.records import Excess, ExplainedRow
from testbed.report.drawing import canvas, look, with_legend
from testbed.report.parts import Explained, ExplainingSection, How, Part, Plot
from testbed.report.table import Columns, Exported, Table, interval, number, p_value, tabulate


def _parts(explained: Explained) -> list[Part]:
    scales = ", ".join(f"{each.scale:.1f} pawns for {each.concept}" for each in explained.explanations)
    method = (
        "The moves around a concept are those made while it is on the board, and each side's two moves before. A "
        "concept that goes again within two moves does not count. The official net values the positions before and "
        "after these moves. It searches as far as the players did, and at least to depth 6. A curve that is fitted to "
        f"the results turns its values into expected scores: a score of 73% takes a lead of {scales}. What a net loses "
        "in between is its drop around the concept. That is a part of the whole drop, and not a second Elo. A net "
        "that is weaker everywhere loses in these moves too, so only the part beyond an even spread says where a loss "
        "lies."
    )
    if any(each.excesses for each in explained.explanations):
        method += " Only the difference from a control says whether removing the concept cost anything."
    return [
        Plot("at_stake", "The Elo drop around the concept, and elsewhere", partial(_draw, explained)),
        split_table(explained),
        excess_table(explained),
        How(method),
    ]


SECTION = ExplainingSection(
    "Did that cost points, and where?", _parts, tables=("excess_at_stake", "at_stake"), figures=("at_stake",)
)


def _drop(name: str, gain: float, low: float, high: float) -> Exported:
    """Returns a gain and its interval as a drop, which is how the report gives every Elo."""
    return {name: -gain, f"{name}_low": -high, f"{name}_high": -low}


def split_table(explained: Explained) -> Table:
    columns: Columns[ExplainedRow] = {
        "Net": lambda row: row.name,
        "Concept": lambda row: row.concept,
        "Moves around it": lambda row: number(row.plies_share, ".0%"),
        "Elo drop": lambda row: number(-row.elo),
        "Around it (95%)": lambda row: f"{number(-row.at_stake)} ({interval(-row.at_stake_high, -row.at_stake_low)})",
        "Beyond an even spread (95%)": lambda row: (
            f"{number(-row.beyond_share)} ({interval(-row.beyond_share_high, -row.beyond_share_low)})"
        ),
        "Elsewhere (95%)": lambda row: (
            f"{number(-row.elsewhere)} ({interval(-row.elsewhere_high, -row.elsewhere_low)})"
        ),
    }

    def export(row: ExplainedRow) -> Exported:
        return {
            **{"net": row.name, "concept": row.concept, "plies_share": row.plies_share, "drop": -row.elo},
            **_drop("drop_at_stake", row.at_stake, row.at_stake_low, row.at_stake_high),
            **_drop("drop_elsewhere", row.elsewhere, row.elsewhere_low, row.elsewhere_high),
            **_drop("drop_beyond_share", row.beyond_share, row.beyond_share_low, row.beyond_share_high),
        }

    rows = [row for each in explained.explanations for row in each.rows]
    first = explained.explanations[0]
    luck = "the games and of training" if first.seeds > 1 or first.training_noise.at_stake else "the games alone"
    note = (
        "The drops around the concept and elsewhere add up to the whole drop. With an even spread, the "
        f"drop would fall on all moves alike. The intervals cover the luck of {luck}."
    )
    return tabulate("at_stake", f"Where the points went, against {explained.baseline}", rows, columns, export, note, 2)


def excess_table(explained: Explained) -> Table:
    lines = [(each.concept, excess) for each in explained.explanations for excess in each.excesses]
    columns: Columns[tuple[str, Excess]] = {
        "Net": lambda line: line[1].name,
        "Concept": lambda line: line[0],
        "Around it": lambda line: number(-line[1].at_stake.value),
        "95% interval": lambda line: interval(-line[1].at_stake.high, -line[1].at_stake.low),
        "p": lambda line: p_value(line[1].at_stake.p),
        "Elsewhere (95%)": lambda line: (
            f"{number(-line[1].elsewhere.value)} ({interval(-line[1].elsewhere.high, -line[1].elsewhere.low)})"
        ),
    }

    def export(line: tuple[str, Excess]) -> Exported:
        concept, excess = line
        at_stake, elsewhere = excess.at_stake, excess.elsewhere
        return {
            **{"net": excess.name, "concept": concept, "p": at_stake.p},
            **_drop("extra_drop_at_stake", at_stake.value, at_stake.low, at_stake.high),
            **_drop("extra_drop_elsewhere", elsewhere.value, elsewhere.low, elsewhere.high),
        }

    covers_training = all(excess.covers_training for _, excess in lines)
    note = f"The intervals cover the luck of the games{' and of training' if covers_training else ' alone'}."
    return tabulate("excess_at_stake", "The Elo drop beyond the control's", lines, columns, export, note, labels=2)


def _draw(explained: Explained) -> Figure:
    rows = [row for each in explained.explanations for row in each.rows]
    figure, (panel,) = canvas(1.1 + 0.55 * len(rows))
    parts = {
        "Around the concept": [(row.at_stake, row.at_stake_low, row.at_stake_high) for row in rows],
        "Elsewhere": [(row.elsewhere, row.elsewhere_low, row.elsewhere_high) for row in rows],
    }
    for index, (label, gains) in enumerate(parts.items()):
        drops, highs, lows = -np.array(gains).T
        heights = np.arange(len(rows)) + 0.3 * (index - 0.5)
        panel.errorbar(drops, heights, xerr=[drops - lows, highs - drops], ls="", label=label, **look(2 + index))
    panel.axvline(0, color="black", linewidth=0.8)
    panel.set_yticks(range(len(rows)), [row.name for row in rows])
    panel.set(xlabel="Elo drop, with its 95% interval", ylim=(len(rows) - 0.5, -0.5))
    return with_legend(figure)
