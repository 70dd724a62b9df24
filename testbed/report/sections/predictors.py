"""What predicts the importance of a planned study's concepts."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import assert_never

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from testbed.experiment.planned.findings import StudyFindings
from testbed.experiment.planned.prediction import PAPERS_BEST, Prediction, Predictor, Target, TargetFindings
from testbed.probing.settings import probe_title
from testbed.report.drawing import COLOURS, GREY, canvas, look, with_legend
from testbed.report.parts import Part, Plot, Section
from testbed.report.table import MISSING, Columns, Exported, Table, number, p_value, r_with_interval, tabulate
from testbed.stats.estimate import is_significant

TARGET_TITLES: dict[Target, str] = {"drop": "Elo drop", "excess": "Beyond controls", "excess_at_stake": "Around it"}


def _parts(findings: StudyFindings) -> list[Part]:
    if not (prediction := findings.prediction):
        return []
    note = (
        "Bars are 95% intervals. Beside each is its error in Elo for a concept that was left out of the fit. The "
        "ceiling is the r that a perfect predictor would reach against our noisy targets."
    )
    return [
        Plot("predictors", "The predictors side by side", partial(draw_predictors, prediction), note),
        predictors_table(prediction),
    ]


SECTION = Section("What predicts it", _parts, tables=("predictors",), figures=("predictors",))


def answer(findings: StudyFindings) -> str:
    """A plan with hypotheses has its own tests of the predictors, so this gives no second answer beside them."""
    return _what_predicts(findings.prediction) if findings.prediction and not findings.hypotheses else ""


def predictor_title(predictor: Predictor) -> str:
    probe = probe_title(predictor.probe) if predictor.probe else ""
    settings = "paper's labels" if predictor.probing == "paper" else "as in a gauntlet"
    match predictor.kind:
        case "readable":
            return f"{probe} reads it ({settings})"
        case "lost":
            return f"{probe} loses it ({settings})"
        case "frequency":
            return "Frequency"
        case "extra_error":
            return "Extra error on its positions"
        case "erasure":
            return "Erasure against its control"
        case _:
            assert_never(predictor.kind)


def _r(prediction: Prediction) -> str:
    return f"r = {r_with_interval(prediction.r, prediction.r_low, prediction.r_high)}"


def _predicting(predictions: Sequence[Prediction]) -> str:
    named = [f"{predictor_title(each.predictor)}, {_r(each)}" for each in predictions if is_significant(each.p_holm)]
    return "; ".join(named) or "none"


def _what_predicts(by_target: dict[Target, TargetFindings]) -> str:
    of_drop, of_excess = by_target["drop"].predictions, by_target["excess"].predictions
    if all(each.r is None for each in of_excess):
        return "There are too few concepts to say what predicts importance."
    sentences = []
    for each in of_drop:
        if each.predictor == PAPERS_BEST and each.r is not None and each.p is not None:
            outcome = "confirmed" if each.r > 0 and is_significant(each.p) else "not confirmed"
            sentences.append(
                f"The paper's claim is {outcome}: what the neural probe loses goes with the Elo drop at {_r(each)}, "
                f"with p {'' if each.p < 0.001 else '= '}{p_value(each.p)}."
            )
    adding = [predictor_title(each.predictor) for each in of_drop if is_significant(each.beyond_frequency_p_holm)]
    at_stake = by_target["excess_at_stake"].predictions
    sentences += [
        f"Allowing for the number tested, these predict the drop beyond the controls: {_predicting(of_excess)}.",
        f"These add to frequency alone: {'; '.join(adding) or 'none'}.",
        f"In an exploratory test, these predict its part around the concept: {_predicting(at_stake)}.",
    ]
    if ceiling := by_target["excess"].ceiling:
        reach = r_with_interval(ceiling.r, ceiling.r_low, ceiling.r_high)
        sentences.append(f"Our own noise would hold a perfect predictor to r = {reach}.")
    return " ".join(sentences)


def predictors_table(by_target: Mapping[Target, TargetFindings]) -> Table:
    rows = [(target, each) for target, findings in by_target.items() for each in findings.predictions]

    def added(prediction: Prediction) -> str:
        addition = prediction.beyond_frequency
        return r_with_interval(addition.r, addition.r_low, addition.r_high) if addition else MISSING

    def export(row: tuple[Target, Prediction]) -> Exported:
        target, prediction = row
        figures = prediction.model_dump(exclude={"by_concept", "predictor", "beyond_frequency"})
        addition = vars(prediction.beyond_frequency) if prediction.beyond_frequency else {}
        beyond = {f"beyond_frequency_{name}": value for name, value in addition.items()}
        return {"target": target, "predictor": predictor_title(prediction.predictor), **figures, **beyond}

    columns: Columns[tuple[Target, Prediction]] = {
        "Target": lambda row: TARGET_TITLES[row[0]],
        "Predictor": lambda row: predictor_title(row[1].predictor),
        "r (95%)": lambda row: r_with_interval(row[1].r, row[1].r_low, row[1].r_high),
        "Holm's p": lambda row: p_value(row[1].p_holm),
        "By rank": lambda row: number(row[1].rank_r, ".2f"),
        "Error": lambda row: number(row[1].leave_one_out_error),
        "Of the mean": lambda row: number(row[1].error_of_mean),
        "Given frequency": lambda row: added(row[1]),
        "Its Holm's p": lambda row: p_value(row[1].beyond_frequency_p_holm),
    }
    note = (
        "The errors are in Elo, for a concept that was left out of the fit: of a straight line, and of the plain mean."
    )
    return tabulate("predictors", "What predicts importance", rows, columns, export, note, labels=2)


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
