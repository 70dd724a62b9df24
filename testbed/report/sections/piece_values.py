"""What the nets think the pieces are worth."""

from collections.abc import Callable
from functools import partial

import numpy as np
from matplotlib.figure import Figure

from testbed.experiment import side_figures
from testbed.experiment.results import Results
from testbed.report.drawing import MARKERS, canvas, floats, look, with_legend
from testbed.report.parts import Part, Plot, Section
from testbed.report.table import Exported, Table, exported, number, tabulate


def _parts(results: Results) -> list[Part]:
    note = "A piece's value has changed only if its 95% bar, which covers the seeds, misses zero and the control's."
    if len(results.provenance.seeds) == 1:
        note = "One seed cannot show how far these differ by luck, so there are no bars."
    note += (
        " In the paper's Figure 4, the second bishop lost value without bishop_pair, the second knight gained without "
        "knight_pair, and the queen lost about half a pawn without queen."
    )
    title = f"How the piece values differ from the {results.baseline} net's"
    return [
        Plot("figure4_piece_values", title, partial(_draw_piece_values, results), note),
        piece_values_table(results),
    ]


SECTION = Section("Piece values", _parts, tables=("piece_values",), figures=("figure4_piece_values",))


def piece_values_table(results: Results) -> Table:
    by_net = {each.net: side_figures.piece_values(results, each.net) for each in results.appraisals}

    def value(piece: str) -> Callable[[str], str]:
        return lambda net: number(figure.value if (figure := by_net[net][piece]) else None, ".2f")

    def export(net: str) -> Exported:
        return {"net": net} | {key: x for piece, own in by_net[net].items() for key, x in exported(piece, own).items()}

    pieces = {piece.capitalize(): value(piece) for piece in by_net[results.baseline]}
    return tabulate(
        "piece_values",
        "Piece values in pawns, from a regression on the differences in material",
        list(by_net),
        {"Net": str, **pieces},
        export,
    )


def _draw_piece_values(results: Results) -> Figure:
    has_room_for_controls = len(results.arms) <= len(MARKERS)
    nets = [arm.name for arm in results.arms if has_room_for_controls or not arm.is_control]
    by_net = {net: side_figures.piece_changes(results, net) for net in nets}
    figure, (panel,) = canvas(3.4 + 0.05 * len(by_net))
    for index, (net, terms) in enumerate(by_net.items()):
        places = np.arange(len(terms)) + 0.6 * ((index + 0.5) / len(by_net) - 0.5)
        values, errors = (
            floats([getattr(term, name, None) for term in terms.values()]) for name in ("value", "half_width")
        )
        panel.errorbar(
            places, values, errors if len(results.provenance.seeds) > 1 else None, ls="", label=net, **look(index + 1)
        )
        panel.set_xticks(range(len(terms)), [piece.capitalize().replace(" ", "\n") for piece in terms])
    panel.axhline(0, color="black", linewidth=0.8)
    panel.set(ylabel="Difference in pawns")
    return with_legend(figure, 3)
