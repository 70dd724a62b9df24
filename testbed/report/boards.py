"""Draws a board on which two nets disagree because of a concept, and says what to see in it."""

import chess
import chess.pgn
import chess.svg

from testbed.explaining.records import Example
from testbed.report.drawing import COLOURS
from testbed.report.parts import Diagram
from testbed.report.table import number

BASELINE_COLOUR, CHALLENGER_COLOUR, MARK_COLOUR = COLOURS[0], COLOURS[1], "#F0E442"


def boards_note(baseline: str, challenger: str) -> str:
    return (
        "These are typical disagreements, and not the largest. Yellow marks the men that make up the concept. "
        f"The blue arrow is the move of {baseline}, and the orange one that of {challenger}. Here each net looks only "
        "one move ahead, and at the captures that follow. Values are in pawns for White."
    )


def _choice(example: Example, board: chess.Board, moves: dict[str, chess.Move], concept: str) -> list[str]:
    """`moves` has the move of the net that brings the concept about, and then the other's."""
    (taker, taking), (avoider, avoiding) = moves.items()
    outcome = f"{example.owner} gets {concept}" if example.owner else f"{concept} arises"
    return [
        f"{taker} plays {board.variation_san([taking])}, and {outcome}.",
        f"{avoider} avoids that with {board.variation_san([avoiding])}.",
    ]


def _valuation(example: Example, concept: str, baseline: str, challenger: str) -> list[str]:
    return [
        f"{example.owner or 'This position'} has {concept}.",
        f"{baseline} says {number(example.baseline_value, '+.2f')}, "
        f"and {challenger} says {number(example.challenger_value, '+.2f')}.",
    ]


def diagram(example: Example, concept: str, baseline: str, challenger: str, pgn: str | None = None) -> Diagram:
    board, arrows = chess.Board(example.fen), []
    if example.played and example.baselines_move:
        own, theirs = chess.Move.from_uci(example.played), chess.Move.from_uci(example.baselines_move)
        for move, colour in ((theirs, BASELINE_COLOUR), (own, CHALLENGER_COLOUR)):
            arrows.append(chess.pgn.Arrow(move.from_square, move.to_square, color=f"{colour}cc"))
        moves = [(challenger, own), (baseline, theirs)]
        caption = _choice(example, board, dict(moves if example.taken_by == "challenger" else moves[::-1]), concept)
    else:
        caption = _valuation(example, concept, baseline, challenger)
    svg = chess.svg.board(board, arrows=arrows, fill=dict.fromkeys(example.marked, f"{MARK_COLOUR}cc"))
    return Diagram(svg, example.fen, caption, pgn)
