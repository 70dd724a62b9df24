"""A planned study's page, and what its command prints."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from testbed.base.progress import paragraph
from testbed.experiment.planned.design import Design
from testbed.experiment.planned.findings import Findings
from testbed.experiment.planned.folder import StudyFolder
from testbed.experiment.run_folder import PAGE, RunFolder
from testbed.report.page import Page, files_of, numbered
from testbed.report.parts import Part, Plot
from testbed.report.planned import figures, tables
from testbed.report.planned.words import answers

STUDY_REPORT_FILES = (
    PAGE,
    *(f"tables/{name}.{form}" for name in ("concepts", "predictors", "depth") for form in ("csv", "json", "tex")),
    *(f"figures/{name}.{form}" for name in ("doses", "predictors", "depth") for form in ("svg", "pdf")),
)

SMOKE = "This is a smoke test, so its numbers mean nothing."


def write_study_report(folder: StudyFolder) -> Path:
    """Draws the report from the stored findings, and returns the path of its page."""
    run = RunFolder(folder.path)
    run.store_report(files_of(study_page(folder)), STUDY_REPORT_FILES)
    return run.page_file


def study_page(folder: StudyFolder) -> Page:
    design, findings = folder.design(), Findings.read(folder.findings_file)
    sections: list[tuple[str, list[Part]]] = []
    if importance := findings.importance:
        note = "The numbers are those of the table. Bars are 95% intervals."
        doses = Plot("doses", "Each concept against its dose", partial(figures.draw_doses, importance), note)
        sections.append(("Which concepts matter", [tables.concepts_table(importance), doses]))
    if prediction := findings.prediction:
        note = (
            "Bars are 95% intervals. Beside each is its error in Elo for a concept that was left out of the fit. The "
            "ceiling is the r that a perfect predictor would reach against our noisy targets."
        )
        links = Plot("predictors", "The predictors side by side", partial(figures.draw_predictors, prediction), note)
        sections.append(("What predicts it", [links, tables.predictors_table(prediction)]))
    if (in_depth := findings.in_depth) and in_depth["drop"]:
        note = "Bars are 95% intervals for the games alone."
        depths = Plot("depth", "The three measures against depth", partial(figures.draw_depths, in_depth), note)
        sections.append(("Whether depth changes it", [depths, tables.depth_table(in_depth)]))
    return Page(
        f"A planned study of {len(design.concepts)} concepts",
        f"{findings.games:,} games",
        list(answers(findings)),
        [SMOKE] * design.settings.smoke,
        numbered(sections),
        _method(design),
        None,
        None,
    )


def _method(design: Design) -> list[str]:
    settings, terms = design.settings, design.terms
    doses = ", ".join(f"{dose:.0%}" for dose in terms.doses)
    return [
        f"Nets of width {settings.training.width} were trained on {settings.training.samples:,} samples, with "
        f"{settings.seeds} seeds. Each played the regular net of its seed {settings.match.games:,} times at depth "
        f"{design.depth} (adjudication: {settings.match.adjudicate}). The controls lost {doses} of their games at "
        "random. The total of games also counts those of erased nets and of any further depths.",
        "design.json has every setting and definition, and findings.json every figure. The analysis is the one that "
        "docs/study/plan.md describes.",
    ]


def study_summary(design: Design, findings: Findings) -> Iterator[str]:
    yield from map(paragraph, [SMOKE] * design.settings.smoke)
    yield from map(paragraph, answers(findings))
    if findings.importance:
        table = tables.concepts_table(findings.importance)
        yield table.text()
        yield paragraph(table.note)
