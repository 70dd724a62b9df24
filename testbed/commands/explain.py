"""The command that explains a finished run or match."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from testbed.base import progress
from testbed.base.errors import BadFile, UserError
from testbed.base.records import Record
from testbed.concepts.catalogue import Concept, built_in, find_concepts
from testbed.experiment.explained_folder import EXPLANATION_FILE, ExplainedRun, StoredExplanation
from testbed.experiment.run_folder import SEARCHES, RunFolder
from testbed.experiment.searches import RuntimeSearches
from testbed.explaining.records import ExplainedRow
from testbed.files.paths import check_writable
from testbed.report.page import REPORT_FILES, explanation_page, files_of
from testbed.report.verdict import explanation_verdict
from testbed.runtime.choice import RuntimeChoice


class Explanations(Record):
    rows: list[ExplainedRow]
    verdict: str  # a paragraph for each concept
    explained: list[StoredExplanation]
    reports: list[str]


def explain(
    path: Path, names: Sequence[str], definitions: Mapping[str, str], out: Path | None, where: RuntimeChoice
) -> Explanations:
    """Without names, it takes the concepts that are defined, or else those that the run removed."""
    folder = RunFolder(path)
    if not folder.match().ratings_file.is_file():
        raise BadFile(path, "is not the folder of a run or a match with rated games")
    run, parent = ExplainedRun(folder), out or folder.explained
    concepts = _concepts(run, names, definitions)
    check_writable(parent / concepts[0].name / EXPLANATION_FILE)

    explained, reports, failures = [], [], []
    with where.opened() as runtime:
        for concept in concepts:
            search = RuntimeSearches(runtime)
            stored = run.explain(concept, search, run.training_noise)
            if stored.rows:
                explained.append(stored)
                reports.append(str(_store(RunFolder(parent / concept.name), stored, search)))
            if stored.message:
                failures.append(stored.message)
    if not explained:
        raise UserError(f"{path}: {' '.join(failures)}")
    for failure in failures:
        progress.warn(failure)
    return Explanations(
        rows=[row for each in explained for row in each.rows],
        verdict="\n\n".join(explanation_verdict(each) for each in explained),
        explained=explained,
        reports=reports,
    )


def _concepts(run: ExplainedRun, names: Sequence[str], definitions: Mapping[str, str]) -> list[Concept]:
    """A name means what it meant in the run, unless the command defines it."""
    catalogue = {name: concept.definition for name, concept in built_in().items()}
    own = {name: text for name, text in run.definitions.items() if text != catalogue.get(name)}
    return find_concepts(names or definitions or run.definitions, {**own, **definitions})


def _store(folder: RunFolder, stored: StoredExplanation, search: RuntimeSearches) -> Path:
    records = {EXPLANATION_FILE: stored.as_bytes(), SEARCHES: search.stored().as_bytes()}
    folder.store_report(files_of(explanation_page(stored)) | records, [*REPORT_FILES, *records])
    return folder.page_file
