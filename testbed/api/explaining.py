"""Explaining a finished run or match."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from testbed.api.arguments import File, names_and_definitions
from testbed.base import progress
from testbed.base.errors import BadFile, UserError
from testbed.base.records import Record
from testbed.concepts.catalogue import Concept, built_in, find_concepts
from testbed.experiment.explained_folder import EXPLANATION_FILE, ExplainedRun, StoredExplanation
from testbed.experiment.run_folder import SEARCHES, RunFolder
from testbed.experiment.searches import RuntimeSearches
from testbed.explaining.records import ExplainedRow
from testbed.files.paths import check_writable, optional_path, user_path
from testbed.runtime.choice import RuntimeChoice


class Explanations(Record):
    rows: list[ExplainedRow]
    verdict: str  # one for each concept
    explained: list[StoredExplanation]
    reports: list[str]


def explain(
    run: File,
    *concepts: str | Concept,
    out: File | None = None,
    jobs: int | None = None,
    runtime: str = "local",
    cluster: str | None = None,
) -> Explanations:
    """Explains the games of a run or a match, by default on the run's own concepts."""
    names, definitions = names_and_definitions(concepts)
    return explain_named(user_path(run), names, definitions, optional_path(out), RuntimeChoice(runtime, cluster, jobs))


def explain_named(
    path: Path, names: Sequence[str], definitions: Mapping[str, str], out: Path | None, where: RuntimeChoice
) -> Explanations:
    """Without names, it takes the concepts that are defined, or else those that the run removed."""
    from testbed.report.verdict import explanation_verdict  # late, because Matplotlib takes half a second to load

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
            stored = run.explain(concept, search)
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
        verdict="\n\n".join(str(explanation_verdict(each)) for each in explained),
        explained=explained,
        reports=reports,
    )


def _concepts(run: ExplainedRun, names: Sequence[str], definitions: Mapping[str, str]) -> list[Concept]:
    """A name means what it meant in the run, unless the command defines it."""
    catalogue = {name: concept.definition for name, concept in built_in().items()}
    own = {name: text for name, text in run.definitions.items() if text != catalogue.get(name)}
    return find_concepts(names or definitions or run.definitions, {**own, **definitions})


def _store(folder: RunFolder, stored: StoredExplanation, search: RuntimeSearches) -> Path:
    from testbed.report.page import REPORT_FILES, files_of
    from testbed.report.pages import explanation_page

    records = {EXPLANATION_FILE: stored.as_bytes(), SEARCHES: search.stored().as_bytes()}
    folder.store_report(files_of(explanation_page(stored)) | records, [*REPORT_FILES, *records])
    return folder.page_file
