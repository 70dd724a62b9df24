"""Where the points went: each net's Elo drop, split into the part at stake and the rest."""

from testbed.base.records import flat
from testbed.explaining.records import Excess, ExplainedRow
from testbed.report.parts import Explained, ExplainingSection, Part
from testbed.report.sections.costs import NOT_A_COST
from testbed.report.table import Columns, Table, interval, number, tabulate, with_interval


def _parts(explained: Explained) -> list[Part]:
    scales = ", ".join(f"{each.scale:.1f} pawns for {each.concept}" for each in explained.explanations)
    method = (
        "The moves around a concept are those made while it is on the board, and each side's two moves before. A "
        "concept that goes again within two moves does not count. The official net values the positions before and "
        f"after these moves. It searches at {' and '.join(explained.explanations[0].referee)}. "
        "A curve that is fitted to "
        f"the results turns its values into expected scores: a score of 73% takes a lead of {scales}. What a net loses "
        "in between is its drop around the concept. That is a part of the whole drop, and not a second Elo. A net "
        "that is weaker everywhere loses in these moves too, so only the part beyond an even spread says where a loss "
        "lies."
    )
    return [NOT_A_COST, split_table(explained), excess_table(explained), method]


SECTION = ExplainingSection("Where the points went", _parts, tables=("excess_at_stake", "at_stake"))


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

    rows = [row for each in explained.explanations for row in each.rows]
    first = explained.explanations[0]
    luck = "the games and of training" if first.seeds > 1 or first.training_noise.at_stake else "the games alone"
    note = (
        "The drops around the concept and elsewhere add up to the whole drop. With an even spread, the "
        f"drop would fall on all moves alike. The intervals cover the luck of {luck}."
    )
    return tabulate("at_stake", f"Where the points went, against {explained.baseline}", rows, columns, flat, note, 2)


def excess_table(explained: Explained) -> Table:
    rows = [excess for each in explained.explanations for excess in each.excesses]
    columns: Columns[Excess] = {
        "Net": lambda row: row.name,
        "Around it (95%)": lambda row: with_interval(-row.at_stake),
        "Elsewhere (95%)": lambda row: with_interval(-row.elsewhere),
        "Change in who has it first (95%)": lambda row: with_interval(row.first_held, "+.1%"),
    }
    covers_training = all(row.covers_training for row in rows)
    note = f"The intervals cover the luck of the games{' and of training' if covers_training else ' alone'}."
    return tabulate("excess_at_stake", "Where it lost more than its control", rows, columns, flat, note)
