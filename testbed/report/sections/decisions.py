"""Boards from the games, on which the nets disagree because of the concept."""

from testbed.report.boards import boards_note, diagram
from testbed.report.parts import Boards, Explained, ExplainingSection, Part


def _parts(explained: Explained) -> list[Part]:
    parts: list[Part] = []
    for each in explained.explanations:
        for name in dict.fromkeys(decision.name for decision in each.decisions):
            own = (decision for decision in each.decisions if decision.name == name)
            diagrams = [diagram(decision, each.concept, explained.baseline, name, decision.pgn) for decision in own]
            title = f"Where {name} and {explained.baseline} disagree about {each.concept}"
            parts.append(Boards(title, diagrams, boards_note(explained.baseline, name)))
    return parts


SECTION = ExplainingSection("What that looks like on the board", _parts)
