"""What could make a planned study's figures mislead, and whether a blind diagnosis finds each concept."""

from collections.abc import Sequence

from testbed.base.records import Plain, flat
from testbed.experiment.findings import Contrast
from testbed.experiment.planned.findings import ConceptCheck, StudyFindings
from testbed.report.parts import Part, Section
from testbed.report.sections.costs import by_cost, title_of
from testbed.report.table import MISSING, Columns, Table, number, tabulate, with_interval


def _parts(findings: StudyFindings) -> list[Part]:
    if not (findings.checks and findings.importance):
        return []
    checks = findings.checks
    return [
        concepts_table(checks.concepts, findings.importance.contrasts),
        shams_table(checks.shams),
        probes_table(checks.concepts),
    ]


SECTION = Section("Checks", _parts, tables=("checks", "shams", "larger_probes"))


def concepts_table(checks: Sequence[ConceptCheck], contrasts: Sequence[Contrast]) -> Table:
    costs = {each.concept: each for each in by_cost(contrasts)}
    rows = sorted(checks, key=lambda each: list(costs).index(each.concept))

    def leanest(each: ConceptCheck) -> str:
        return f"{each.leanest_input.name}: {each.leanest_input.share_left:.0%}" if each.leanest_input else MISSING

    columns: Columns[ConceptCheck] = {
        "Concept": lambda each: title_of(costs[each.concept]),
        "Cost (95%)": lambda each: with_interval(costs[each.concept].cost),
        "Seeds diagnosed": lambda each: MISSING if each.named_first is None else str(each.named_first),
        "Net ignored": lambda each: number(each.net_ignored, ".0%"),
        "Input with least data left": leanest,
    }
    note = (
        "A seed is diagnosed if `diagnose`, which is not told where to look, names the removed concept first. The "
        "engine ignores any net in that share of the concept's positions, which hides part of the harm."
    )
    return tabulate("checks", "Each concept beside its cost", rows, columns, flat, note)


def shams_table(shams: Sequence[Contrast]) -> Table:
    columns: Columns[Contrast] = {
        "Concept": lambda each: each.concept,
        "Sham": lambda each: each.references[0].partition("_")[2],
        "Over whole games": lambda each: with_interval(each.cost),
    }
    note = "A sham means nothing in chess, but starves an input as its concept does. The intervals are 95%."
    return tabulate("shams", "How much more Elo a concept costs than its sham", shams, columns, flat, note, labels=2)


def probes_table(probes: Sequence[ConceptCheck]) -> Table:
    rows = [
        {"concept": each.concept, "per_class": size, "lost": lost}
        for each in probes
        for size, lost in each.lost.items()
    ]
    columns: Columns[Plain] = {
        "Concept": lambda row: row["concept"],
        "Positions of each class": lambda row: f"{row['per_class']:,}",
        "Accuracy lost": lambda row: number(row["lost"], ".4f"),
    }
    return tabulate("larger_probes", "Whether more positions change what the neural probe loses", rows, columns, flat)
