"""Whether depth changes what a concept of a planned study costs."""

from collections.abc import Mapping

from testbed.base.records import flat
from testbed.experiment.planned.depth import DepthSeries, Loss
from testbed.experiment.planned.findings import StudyFindings
from testbed.report.parts import Part, Section
from testbed.report.table import Columns, Exported, Table, p_value, tabulate, with_interval
from testbed.stats.estimate import is_significant

MEASURE_TITLES: dict[Loss, str] = {
    "drop": "Elo drop",
    "at_stake": "Its part around the concept",
    "shunning": "Avoiding it, in games per hundred",
}


def _parts(findings: StudyFindings) -> list[Part]:
    return [depth_table(findings.in_depth)] if findings.in_depth and findings.in_depth["drop"] else []


SECTION = Section("Whether depth changes it", _parts, tables=("depth",))


def answer(findings: StudyFindings) -> str:
    if not findings.in_depth or not findings.in_depth["drop"]:
        return ""
    sentences = map(_in_depth, findings.in_depth["drop"])
    return " ".join([*sentences, "A slope rests mostly on the depths with the most games."])


def _in_depth(series: DepthSeries) -> str:
    outcome = "changes" if is_significant(series.per_ply_p_holm) else "is not shown to change"
    sentence = f"Depth {outcome} the drop for `{series.concept}`: {with_interval(series.per_ply)} Elo for each ply."
    if series.at_papers_depths:
        sentence += f" At the paper's depths it is {with_interval(series.at_papers_depths)}."
    if series.change:
        sentence += f" That differs from the drop at the study's depth by {with_interval(series.change)}."
    return sentence


def depth_table(by_measure: Mapping[Loss, list[DepthSeries]]) -> Table:
    rows = [(measure, series) for measure, own in by_measure.items() for series in own]

    def export(row: tuple[Loss, DepthSeries]) -> Exported:
        return {"measure": row[0], **flat(row[1])}

    columns: Columns[tuple[Loss, DepthSeries]] = {
        "Concept": lambda row: row[1].concept,
        "Measure": lambda row: MEASURE_TITLES[row[0]],
        "Depths": lambda row: ", ".join(map(str, row[1].by_depth)),
        "For each ply": lambda row: with_interval(row[1].per_ply, ".2f"),
        "Holm's p": lambda row: p_value(row[1].per_ply_p_holm),
        "Mean at depths 14 to 16": lambda row: with_interval(row[1].at_papers_depths),
        "Its change from the main depth": lambda row: with_interval(row[1].change),
    }
    note = (
        "The intervals are 95%. A depth is left out of a row "
        "if its games are too few to give that measure. No controls played at the further depths, so these are drops "
        "and not costs. Holm's correction is over the concepts, for each measure by itself. "
        "The answer rests on the Elo drop alone."
    )
    return tabulate("depth", "What depth changes", rows, columns, export, note, labels=3)
