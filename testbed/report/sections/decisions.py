"""The costliest decisions, as boards."""

import chess
import chess.pgn
import chess.svg

from testbed.explaining.records import Decision
from testbed.explaining.searching import DECIDED
from testbed.report.drawing import COLOURS
from testbed.report.parts import Boards, Diagram, Explained, ExplainingSection, Part
from testbed.report.table import number

OUTCOMES = {0.0: "lost", 0.5: "drew", 1.0: "won"}


def _parts(explained: Explained) -> list[Part]:
    note = (
        f"Orange is the move played, and blue is the move of {explained.baseline}. The values are those of the "
        "official net after each move, at depth 12 or as far as the players searched, in pawns for the side that "
        "moves. These are picked extremes, not typical moves, and every net has some: they are the worst moves just "
        "before the concept came or went, in the games that lost most at stake."
    )
    parts: list[Part] = []
    for each in explained.explanations:
        for name in dict.fromkeys(decision.name for decision in each.decisions):
            own = [_diagram(decision, explained.baseline) for decision in each.decisions if decision.name == name]
            parts.append(Boards(f"The costliest decisions of {name} about {each.concept}", own, note))
    return parts


SECTION = ExplainingSection("The costliest decisions", _parts)


def _value(pawns: float) -> str:
    if abs(pawns) * 100 >= DECIDED:
        return "winning" if pawns > 0 else "losing"
    return number(pawns, "+.1f")


def _diagram(decision: Decision, baseline: str) -> Diagram:
    board = chess.Board(decision.fen)
    played, baselines = chess.Move.from_uci(decision.played), chess.Move.from_uci(decision.baselines_move)
    arrows = [
        chess.pgn.Arrow(move.from_square, move.to_square, color=f"{colour}cc")
        for move, colour in ((baselines, COLOURS[0]), (played, COLOURS[1]))
    ]
    caption = [
        f"{chess.COLOR_NAMES[board.turn].capitalize()} played {board.variation_san([played])} "
        f"({_value(decision.value_played)}), and {OUTCOMES[decision.result]}.",
        f"{baseline} plays {board.variation_san([baselines])} ({_value(decision.value_baselines)}).",
    ]
    return Diagram(chess.svg.board(board, orientation=board.turn, arrows=arrows), decision.fen, caption, decision.pgn)
