"""The concepts themselves: how often they occur, in which phases of the game, and what they look like."""

from collections.abc import Sequence
from functools import partial

import chess
import chess.svg
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from testbed.base.records import flat
from testbed.board.positions import BUCKETS, pieces_in
from testbed.experiment.records import ConceptSurvey
from testbed.experiment.results import Results
from testbed.report.drawing import canvas, floats, look, with_legend
from testbed.report.parts import Boards, Diagram, Part, Plot, Section
from testbed.report.table import Columns, Table, number, tabulate


def _parts(results: Results) -> list[Part]:
    title, note = "In which phases of the game the concept occurs", "As the paper's Figure 2, with 95% intervals."
    return [
        Plot("figure2_frequency", title, partial(_draw, results), note),
        _table(results),
        *_examples(results.concepts),
    ]


SECTION = Section("The concepts", _parts, tables=("concepts",), figures=("figure2_frequency",))


def _table(results: Results) -> Table:
    columns: Columns[ConceptSurvey] = {
        "Concept": lambda concept: concept.name,
        "Definition": lambda concept: concept.definition,
        "Of positions": lambda concept: number(concept.share, ".1%"),
        "Net ignored": lambda concept: number(concept.net_ignored, ".0%"),
    }
    note = (
        "With lopsided material Stockfish 15.1 uses its hand-written evaluation, which hides part of the harm. "
        "The last column is that share of up to 500 of the concept's positions."
    )
    return tabulate("concepts", "How often each concept occurs", results.concepts, columns, flat, note, labels=2)


def _examples(concepts: Sequence[ConceptSurvey]) -> list[Boards]:
    """Boards with and without a single concept, or one board for each of several."""
    diagrams = []
    for concept in concepts:
        if not (examples := concept.examples):
            continue
        owners = examples.owners or ["This position"] * len(examples.having)
        having = [
            _diagram(fen, f"{owner} has {concept.name}.") for fen, owner in zip(examples.having, owners, strict=True)
        ]
        lacking = [_diagram(fen, f"This position does not have {concept.name}.") for fen in examples.lacking]
        diagrams += having + lacking if len(concepts) == 1 else having[:1]
    note = "These are drawn at random from the positions that were probed."
    return [Boards("Examples", diagrams, note)] if diagrams else []


def _diagram(fen: str, caption: str) -> Diagram:
    board = chess.Board(fen)
    return Diagram(chess.svg.board(board), fen, [caption, f"{chess.COLOR_NAMES[board.turn].capitalize()} is to move."])


def _draw(results: Results) -> Figure:
    concepts = results.concepts
    figure, (panel,) = canvas(3.8 + 0.05 * len(concepts))
    for index, concept in enumerate(concepts):
        places = np.arange(BUCKETS) + 0.3 * ((index + 0.5) / len(concepts) - 0.5)
        panel.errorbar(
            places, floats(concept.by_bucket), floats(concept.error_by_bucket), label=concept.name, **look(index)
        )
    labels = [f"{bucket}\n({pieces_in(bucket)})" for bucket in range(BUCKETS)]
    panel.set_xticks(range(BUCKETS), labels)
    panel.yaxis.set_major_formatter(PercentFormatter(1))
    panel.set(xlabel="Bucket (pieces on the board)", ylabel="Share of positions", ylim=(0, None))
    return with_legend(figure)
