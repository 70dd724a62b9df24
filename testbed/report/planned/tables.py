"""A planned study's tables."""

from collections.abc import Callable, Mapping

from testbed.experiment.findings import is_significant
from testbed.experiment.planned.depth import DepthSeries
from testbed.experiment.planned.importance import ConceptRow, Importance
from testbed.experiment.planned.measures import Measure
from testbed.experiment.planned.prediction import Prediction, Target, TargetFindings
from testbed.explaining.records import Measured
from testbed.report.planned.words import (
    MEASURE_TITLES,
    TARGET_TITLES,
    predictor_title,
    r_with_interval,
    with_interval,
)
from testbed.report.table import MISSING, Columns, Exported, Table, number, p_value, plus_minus, tabulate


def by_excess(importance: Importance) -> list[ConceptRow]:
    """The order of the table, whose numbers the figure uses too."""
    return sorted(
        importance.concepts, key=lambda row: -row.outcomes["drop"].excess.value if "drop" in row.outcomes else 0
    )


def _plus_minus(figure: Measured) -> str:
    return plus_minus(figure.value, figure.high - figure.value)


def _exported(name: str, figure: Measured | None) -> Exported:
    return {name: figure.value, f"{name}_low": figure.low, f"{name}_high": figure.high} if figure else {}


def concepts_table(importance: Importance) -> Table:
    rows = by_excess(importance)

    def own(measure: Measure) -> Callable[[ConceptRow], str]:
        return lambda row: _plus_minus(row.outcomes[measure].own) if measure in row.outcomes else MISSING

    def excess(measure: Measure) -> Callable[[ConceptRow], str]:
        def cell(row: ConceptRow) -> str:
            outcome = row.outcomes.get(measure)
            return _plus_minus(outcome.excess) + " *" * is_significant(outcome.p_holm) if outcome else MISSING

        return cell

    def export(row: ConceptRow) -> Exported:
        record: dict[str, str | float | None] = {"concept": row.concept, "removed_share": row.removed_share}
        for measure, outcome in row.outcomes.items():
            record |= _exported(measure, outcome.own)
            record |= _exported(f"{measure}_excess", outcome.excess)
            record |= {f"{measure}_excess_p": outcome.excess.p, f"{measure}_excess_p_holm": outcome.p_holm}
        return record

    columns: Columns[ConceptRow] = {
        "No.": lambda row: str(rows.index(row) + 1),
        "Concept": lambda row: row.concept,
        "Data": lambda row: f"{row.removed_share:.0%}",
        "Elo drop": own("drop"),
        "Excess": excess("drop"),
        "At stake": own("at_stake"),
        "Excess at stake": excess("at_stake"),
        "Excess shunning": excess("shunning"),
    }
    note = (
        "An excess is a figure minus that of losing as much data at random. Shunning is by how many games in a hundred "
        "the restricted net is less often first to have the concept than the regular one. The 95% intervals cover "
        "games and training. A star marks p below 0.05 after Holm's correction within its column."
    )
    return tabulate("concepts", "What each concept is worth", rows, columns, export, note, labels=2)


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


def depth_table(by_measure: Mapping[Measure, list[DepthSeries]]) -> Table:
    rows = [(measure, series) for measure, own in by_measure.items() for series in own]

    def export(row: tuple[Measure, DepthSeries]) -> Exported:
        measure, series = row
        figures = {f"depth_{depth}": figure for depth, figure in series.by_depth.items()}
        summaries = {"per_ply": series.per_ply, "at_papers_depths": series.at_papers_depths, "change": series.change}
        ends = [_exported(name, figure) for name, figure in (summaries | figures).items()]
        return {"concept": series.concept, "measure": measure} | {key: end[key] for end in ends for key in end}

    columns: Columns[tuple[Measure, DepthSeries]] = {
        "Concept": lambda row: row[1].concept,
        "Measure": lambda row: MEASURE_TITLES[row[0]],
        "Depths": lambda row: ", ".join(map(str, row[1].by_depth)),
        "For each ply": lambda row: with_interval(row[1].per_ply, ".2f"),
        "Holm's p": lambda row: p_value(row[1].per_ply_p_holm),
        "Mean at depths 14 to 16": lambda row: with_interval(row[1].at_papers_depths),
        "Its change from the main depth": lambda row: with_interval(row[1].change),
    }
    note = (
        "The same nets play at every depth, so the 95% intervals cover the games alone. A depth is left out of a row "
        "if its games are too few to give that measure. No controls played at the further depths. Holm's correction is "
        "over the concepts, for each measure by itself, and only the Elo drop has a planned test."
    )
    return tabulate("depth", "What depth changes", rows, columns, export, note, labels=3)
