"""A planned study's three figures."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from testbed.experiment.findings import is_significant
from testbed.experiment.planned.depth import DepthSeries
from testbed.experiment.planned.importance import DoseCurve, Importance
from testbed.experiment.planned.measures import Measure
from testbed.experiment.planned.prediction import Prediction, Target, TargetFindings
from testbed.explaining.records import Measured
from testbed.report.drawing import BLACK, COLOURS, GREY, canvas, look, with_legend
from testbed.report.planned.tables import by_excess
from testbed.report.planned.words import MEASURE_TITLES, TARGET_TITLES, predictor_title
from testbed.stats.dose import cost_of_dose


def _bars(figures: Sequence[Measured]) -> tuple[list[float], list[list[float]]]:
    """The values, and how far their intervals reach down and up."""
    reaches = [[each.value - each.low for each in figures], [each.high - each.value for each in figures]]
    return [each.value for each in figures], reaches


def draw_doses(importance: Importance) -> Figure:
    figure, (total, at_stake) = canvas(9, rows=2, sharex=True)
    for place, row in enumerate(by_excess(importance), 1):
        if drop := row.outcomes.get("drop"):
            _numbered_point(total, row.removed_share, drop.own, place, is_significant(drop.p_holm))
        if part := row.outcomes.get("at_stake"):
            _numbered_point(at_stake, row.removed_share, part.excess, place, is_significant(part.p_holm))
    if importance.curve:
        _draw_curve(total, importance.curve, max(row.removed_share for row in importance.concepts))
    at_stake.axhline(0, color="black", linewidth=0.8)
    for panel, label in ((total, "Elo drop"), (at_stake, "Excess at stake, in Elo")):
        panel.set(ylabel=label, xlim=(0, None))
    at_stake.set(xlabel="Training data removed")
    at_stake.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return with_legend(figure)


def _numbered_point(panel: Axes, share: float, figure: Measured, place: int, stands_out: bool) -> None:
    colour = COLOURS[1 if stands_out else 0]
    label = "Differs from its dose" if stands_out else "Not shown to differ"
    panel.plot([share, share], [figure.low, figure.high], color=colour, linewidth=0.5, alpha=0.5)
    panel.plot(share, figure.value, "s" if stands_out else "o", color=colour, markersize=10, label=label, zorder=3)
    panel.text(share, figure.value, str(place), color="white", fontsize=6.5, ha="center", va="center_baseline")


def _draw_curve(panel: Axes, curve: DoseCurve, largest_share: float) -> None:
    doses = [control.removed_share for control in curve.controls]
    shares = np.linspace(0, max(largest_share, *doses))
    line = cost_of_dose(shares, curve.at_no_dose, curve.per_halving.value)
    panel.plot(shares, line, color="black", linewidth=1, label="Line through the controls")
    drops = _bars([control.drop for control in curve.controls])
    panel.errorbar(doses, *drops, ls="", label="Random controls", zorder=4, **look(BLACK, marker="D", elinewidth=1))


def draw_predictors(by_target: Mapping[Target, TargetFindings]) -> Figure:
    of_drop = by_target["drop"].predictions
    figure, (*panels, partial) = canvas(1.6 + 0.27 * len(of_drop), columns=len(by_target) + 1, sharey=True)
    for panel, (target, findings) in zip(panels, by_target.items(), strict=True):
        for place, each in enumerate(findings.predictions):
            _draw_r(panel, place, (each.r, each.r_low, each.r_high), each.p_holm, each.leave_one_out_error)
        if findings.ceiling:
            panel.axvline(findings.ceiling.r, color=COLOURS[GREY], ls="--", linewidth=1, label="Ceiling")
        _frame(panel, TARGET_TITLES[target], "the mean", _error_of_mean(findings.predictions))
    additions = [each.beyond_frequency for each in of_drop]
    for place, (each, added) in enumerate(zip(of_drop, additions, strict=True)):
        if added:
            ends = (added.r, added.r_low, added.r_high)
            _draw_r(partial, place, ends, each.beyond_frequency_p_holm, added.error_of_both)
    _frame(partial, "Drop, given frequency", "frequency", next((a.error_of_known for a in additions if a), None))
    panels[0].set_yticks(range(len(of_drop)), [predictor_title(each.predictor) for each in of_drop], fontsize=8)
    panels[0].set_ylim(len(of_drop) - 0.5, -0.5)
    return with_legend(figure)


def _error_of_mean(predictions: Sequence[Prediction]) -> float | None:
    return max(predictions, key=lambda each: each.points).error_of_mean


def _draw_r(
    panel: Axes, place: int, ends: tuple[float | None, float | None, float | None], p: float | None, error: float | None
) -> None:
    r, low, high = ends
    if r is None or low is None or high is None or p is None:
        return
    stands_out = is_significant(p)
    label = "p below 0.05 after Holm's correction" if stands_out else "Not significant"
    panel.errorbar(r, place, xerr=[[r - low], [high - r]], ls="", label=label, **look(int(stands_out), elinewidth=1))
    panel.text(1.5, place, f"{error:.1f}", fontsize=8, ha="right", va="center")


def _frame(panel: Axes, title: str, rival: str, rivals_error: float | None) -> None:
    """The space to the right of r = 1 is for the errors."""
    panel.axvline(0, color="black", linewidth=0.8)
    panel.set_title(title, fontsize=9)
    panel.set(xlim=(-1, 1.5), xticks=[-1, 0, 1])
    panel.grid(False, axis="y")
    panel.set_xlabel("r" if rivals_error is None else f"r, and error\n({rival}: {rivals_error:.1f})", fontsize=8)


def draw_depths(by_measure: Mapping[Measure, list[DepthSeries]]) -> Figure:
    figure, panels = canvas(3.6, columns=len(by_measure), sharex=True)
    concepts = list(dict.fromkeys(series.concept for own in by_measure.values() for series in own))
    for panel, (measure, own) in zip(panels, by_measure.items(), strict=True):
        for series in own:
            index = concepts.index(series.concept)
            depths = np.array(list(series.by_depth)) + 0.3 * (index - (len(concepts) - 1) / 2)
            style = look(index, elinewidth=0.8, linewidth=1)
            panel.errorbar(depths, *_bars(list(series.by_depth.values())), label=series.concept, **style)
        panel.axhline(0, color="black", linewidth=0.8)
        panel.set(xlabel="Depth", ylabel=MEASURE_TITLES[measure])
        panel.locator_params("x", integer=True, steps=[1, 2, 10], nbins=10)
    return with_legend(figure)
