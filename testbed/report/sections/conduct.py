"""How the nets play: who gets the concept first and keeps it, and boards on which they disagree about it."""

from typing import NamedTuple

from testbed.explaining.records import Conduct, ExplainedRow
from testbed.report.boards import boards_note, diagram
from testbed.report.parts import Boards, Explained, ExplainingSection, Part
from testbed.report.table import Columns, Exported, Table, number, tabulate

FIRST_BOARDS = 3


class _Line(NamedTuple):
    """One side of a challenger's games."""

    row: ExplainedRow
    net: str
    opponent: str
    first_held: int
    conduct: Conduct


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
        "A side gets the concept if it then keeps it for two moves, or to the game's end. One that no side owns counts "
        "for the side whose move brought it about. "
        "The concept is given up if it goes before the game ends. A ply is one side's move. The scores are from the "
        "games in which this net got the concept first, and from those in which its opponent did."
    )
    return tabulate("conduct", "What each side does with the concept", lines, columns, export, note, labels=3)


def _boards(explained: Explained, which: slice) -> list[Part]:
    parts: list[Part] = []
    for each in explained.explanations:
        for name in dict.fromkeys(decision.name for decision in each.decisions):
            own = [decision for decision in each.decisions if decision.name == name][which]
            diagrams = [diagram(decision, each.concept, explained.baseline, name, decision.pgn) for decision in own]
            title = f"Where {name} and {explained.baseline} disagree about {each.concept}"
            parts += [Boards(title, diagrams, boards_note(explained.baseline, name))] if diagrams else []
    return parts


BOARDS = ExplainingSection("On the board", lambda explained: _boards(explained, slice(FIRST_BOARDS)))
SECTION = ExplainingSection(
    "Who gets the concept",
    lambda explained: [conduct_table(explained), *_boards(explained, slice(FIRST_BOARDS, None))],
    tables=("conduct",),
)
