"""What could make a planned study's figures mislead, and whether a blind diagnosis finds each concept."""

from collections.abc import Sequence

from testbed.experiment.planned.checks import Checks, ConceptCheck, ProbeCheck, ShamCheck
from testbed.experiment.planned.findings import StudyFindings
from testbed.experiment.planned.importance import Importance
from testbed.report.parts import Part, Section
from testbed.report.sections.doses import by_excess
from testbed.report.table import MISSING, Columns, Exported, Table, exported, number, tabulate, with_interval


def _parts(findings: StudyFindings) -> list[Part]:
    if not (findings.checks and findings.importance):
        return []
    checks = findings.checks
    return [concepts_table(checks, findings.importance), shams_table(checks.shams), probes_table(checks.probes)]


SECTION = Section("Checks", _parts, tables=("checks", "shams", "larger_probes"))


def concepts_table(checks: Checks, importance: Importance) -> Table:
    by_concept = {each.concept: each for each in checks.concepts}
    rows = [by_concept[row.concept] for row in by_excess(importance) if row.concept in by_concept]
    excesses = {row.concept: row.outcomes["drop"].excess for row in importance.concepts if "drop" in row.outcomes}

    def leanest(each: ConceptCheck) -> str:
        return f"{each.leanest_input.name}: {each.leanest_input.share_left:.0%}" if each.leanest_input else MISSING

    def export(each: ConceptCheck) -> Exported:
        share_left = each.leanest_input.share_left if each.leanest_input else None
        return {**each.model_dump(exclude={"leanest_input"}), "leanest_input_share_left": share_left}

    columns: Columns[ConceptCheck] = {
        "Concept": lambda each: each.concept,
        "Elo beyond random loss": lambda each: with_interval(excesses.get(each.concept)),
        "Seeds diagnosed": lambda each: MISSING if each.named_first is None else str(each.named_first),
        "Net ignored": lambda each: number(each.net_ignored, ".0%"),
        "Input with least data left": leanest,
    }
    note = (
        "A seed is diagnosed if `diagnose`, which is not told where to look, names the removed concept first. The "
        "engine ignores any net in that share of the concept's positions, which hides part of the harm."
    )
    return tabulate("checks", "Each concept beside its cost", rows, columns, export, note)


def shams_table(shams: Sequence[ShamCheck]) -> Table:
    def export(each: ShamCheck) -> Exported:
        figures = (exported(loss, figure) for loss, figure in each.beyond_sham.items())
        return {"concept": each.concept, "sham": each.sham} | {key: x for own in figures for key, x in own.items()}

    columns: Columns[ShamCheck] = {
        "Concept": lambda each: each.concept,
        "Sham": lambda each: each.sham,
        "Over whole games": lambda each: with_interval(each.beyond_sham.get("drop")),
        "In the moves around each": lambda each: with_interval(each.beyond_sham.get("at_stake")),
    }
    note = "A sham means nothing in chess, but starves an input as its concept does. The intervals are 95%."
    return tabulate("shams", "How much more Elo a concept costs than its sham", shams, columns, export, note, labels=2)


def probes_table(probes: Sequence[ProbeCheck]) -> Table:
    rows = [(each.concept, size, lost) for each in probes for size, lost in each.lost.items()]
    columns: Columns[tuple[str, int, float]] = {
        "Concept": lambda row: row[0],
        "Positions of each class": lambda row: f"{row[1]:,}",
        "Accuracy lost": lambda row: number(row[2], ".4f"),
    }
    return tabulate(
        "larger_probes",
        "Whether more positions change what the neural probe loses",
        rows,
        columns,
        lambda row: dict(zip(("concept", "per_class", "lost"), row, strict=True)),
    )
