"""What else changed in the nets: their piece values, their loss on other concepts, and their training."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from matplotlib.figure import Figure

from testbed.experiment import side_figures
from testbed.experiment.arms import main_arms
from testbed.experiment.methods.retraining import METHOD as RETRAINING
from testbed.experiment.results import Results
from testbed.report.drawing import MARKERS, canvas, floats, look, with_legend
from testbed.report.parts import Part, Plot, Section
from testbed.report.table import Exported, Table, exported, number, tabulate

MOST_LABELLED = 12  # concepts across, for the cells of the figure to have room for their numbers


def _parts(results: Results) -> list[Part]:
    bars_cover = "Bars are 95% intervals over the seeds."
    if len(results.provenance.seeds) == 1:
        bars_cover = "One seed cannot show how far these differ by luck, so there are no bars."
    parts: list[Part] = [
        Plot(
            "figure4_piece_values",
            f"How the piece values differ from the {results.baseline} net's",
            partial(_draw_piece_values, results),
            f"Each net's evaluation is regressed on the differences in material. {bars_cover} "
            "In the paper's Figure 4, the second bishop "
            "lost value without bishop_pair, the second knight gained without knight_pair, and the queen lost about "
            "half a pawn without queen.",
        ),
        piece_values_table(results),
        Plot(
            "collateral",
            "Harm to other concepts",
            partial(_draw_collateral, results),
            "The restricted net's extra loss against the official net's values, on unseen positions with "
            "each concept. In brackets, the share of those positions that also have the removed concept.",
        ),
    ]
    if RETRAINING.records_in(results):
        note = "The held-out positions include the concepts. Controls are left out."
        parts.append(Plot("training_curves", "Training curves", partial(_draw_training, results), note))
    return parts


SECTION = Section(
    "What else changed in the nets",
    _parts,
    tables=("piece_values",),
    figures=("figure4_piece_values", "collateral", "training_curves"),
)


def _controls(results: Results) -> set[str]:
    return {arm.name for arm in results.arms if arm.is_control}


def piece_values_table(results: Results) -> Table:
    by_net = {each.net: side_figures.piece_values(results, each.net) for each in results.appraisals}

    def value(piece: str) -> Callable[[str], str]:
        return lambda net: number(figure.value if (figure := by_net[net][piece]) else None, ".2f")

    def export(net: str) -> Exported:
        return {"net": net} | {key: x for piece, own in by_net[net].items() for key, x in exported(piece, own).items()}

    pieces = {piece.capitalize(): value(piece) for piece in by_net[results.baseline]}
    return tabulate("piece_values", "Piece values in pawns", list(by_net), {"Net": str, **pieces}, export)


def _draw_piece_values(results: Results) -> Figure:
    by_net = {arm.name: side_figures.piece_changes(results, arm.name) for arm in results.arms}
    if len(by_net) > len(MARKERS):
        by_net = {net: terms for net, terms in by_net.items() if net not in _controls(results)}
    figure, (panel,) = canvas(3.4 + 0.05 * len(by_net))
    for index, (net, terms) in enumerate(by_net.items()):
        places = np.arange(len(terms)) + 0.6 * ((index + 0.5) / len(by_net) - 0.5)
        values, errors = (
            floats([getattr(term, name, None) for term in terms.values()]) for name in ("value", "half_width")
        )
        panel.errorbar(
            places, values, errors if len(results.provenance.seeds) > 1 else None, ls="", label=net, **look(index + 1)
        )
        panel.set_xticks(range(len(terms)), [piece.capitalize() for piece in terms])
    panel.axhline(0, color="black", linewidth=0.8)
    panel.set(ylabel="Difference in pawns")
    return with_legend(figure)


def _draw_collateral(results: Results) -> Figure:
    """A cell's colour and first number are the extra loss, and its second number is the overlap."""
    arms, others = main_arms(results.rows), list(results.concepts[0].overlap)
    extra = 1000 * np.array(
        [floats([side_figures.extra_loss(results, arm.name, other) for other in others]) for arm in arms.values()]
    )
    figure, (panel,) = canvas(2.2 + 0.5 * len(arms))
    largest = max(float(np.abs(np.nan_to_num(extra)).max()), 0.1)
    image = panel.imshow(extra, cmap="PuOr_r", vmin=-largest, vmax=largest, aspect="auto")
    has_room = len(others) <= MOST_LABELLED
    for (row, column), value in np.ndenumerate(extra) if has_room else ():
        shared = results.concepts[row].overlap[others[column]]
        text = "n/a" if math.isnan(value) or shared is None else f"{value:+z.2f}\n({shared:.0%})"
        colour = "white" if abs(value) > 0.75 * largest else "black"
        panel.text(column, row, text, ha="center", va="center", fontsize=8, color=colour)
    panel.grid(False)
    panel.set_xticks(range(len(others)), others, rotation=25 if has_room else 70, ha="right")
    panel.set_yticks(range(len(arms)), list(arms))
    panel.set(xlabel="On positions with this concept", ylabel="Concept removed")
    figure.colorbar(image, label="Extra loss, in thousandths")
    return figure


def _draw_training(results: Results) -> Figure:
    records = [record for record in RETRAINING.records_in(results) if record.net not in _controls(results)]
    nets = list(dict.fromkeys(record.net for record in records))
    figure, (seen, unseen) = canvas(3.8 + 0.05 * len(nets), 1, 2, sharey=True)
    for record in records:
        millions = [point.samples / 1e6 for point in record.curve]
        style = look(nets.index(record.net), label=record.net, linewidth=1, markevery=max(1, len(millions) // 10))
        seen.errorbar(millions, floats([point.training_loss for point in record.curve]), **style)
        unseen.errorbar(millions, floats([point.validation_loss for point in record.curve]), **style)
    unseen.set(title="Held-out positions", xlabel="Millions of samples")
    seen.set(title="Training samples", xlabel="Millions of samples", ylabel="Loss", ylim=(0, None))
    return with_legend(figure)
