"""Checks that a run's reports are the ones that its results and games give."""

from collections.abc import Callable
from functools import partial

from testbed.base import progress
from testbed.base.software import source_hash
from testbed.experiment.explained_folder import EXPLANATION_FILE, ExplainedRun, StoredExplanation
from testbed.experiment.planned.folder import StudyFolder
from testbed.experiment.run_folder import PAGE, RunFolder
from testbed.experiment.run_records import ReportFiles
from testbed.experiment.searches import RecordedSearches
from testbed.experiment.verify import Audit
from testbed.report.page import REPORT_FILES, Page, explanation_page, page_of, text_files
from testbed.report.parts import Plot
from testbed.report.planned.page import study_page


def audit_report(audit: Audit, folder: RunFolder) -> None:
    """A report need not have been drawn."""
    present = [name for name in REPORT_FILES if (folder.path / name).exists()]
    if folder.results_file.exists() and (present or folder.report_record_file.exists()):
        with audit.noting_damage():
            _audit_files(audit, folder, lambda: page_of(folder))


def audit_study_report(audit: Audit, study: StudyFolder) -> None:
    folder = RunFolder(study.path)
    if folder.page_file.exists() or folder.report_record_file.exists():
        with audit.noting_damage():
            _audit_files(audit, folder, partial(study_page, study))


def audit_explained(audit: Audit, run: RunFolder, sample: int | None) -> None:
    """Derives again what `explain` has added to the run, and repeats `sample` of its searches."""
    for path in sorted(run.explained.glob(f"*/{EXPLANATION_FILE}")):
        with audit.noting_damage():
            folder, stored = RunFolder(path.parent), StoredExplanation.read(path)
            _audit_files(audit, folder, partial(explanation_page, stored))
            explained = ExplainedRun(run)
            if stored.games != explained.game_hashes():
                progress.warn(f"{folder.path} explains earlier games, and is checked by its hashes alone")
                continue
            search = RecordedSearches(folder.searches_file)
            audit.check_equal(path, stored.plain(), explained.derive_again(stored, search).plain(), "the games give")
            audit.problems += search.problems(sample)


def _audit_files(audit: Audit, folder: RunFolder, draw: Callable[[], Page]) -> None:
    """Checks every file by its hash, and writes the page and the tables again to compare them."""
    record = ReportFiles.read(folder.report_record_file)
    for name, sha256 in record.files.items():
        audit.check_hash(folder.file_named(name), sha256)
    if PAGE not in record.files:
        audit.problems.append(f"{folder.report_record_file}: has no hash of {PAGE}")
    if record.drawn_from:
        audit.check_hash(folder.results_file, record.drawn_from)
    if record.drawn_by != source_hash():
        progress.note(f"Another version of the testbed drew {folder.page_file}, so it is checked by its hashes alone")
    elif not audit.problems:  # else the page would differ for a cause that has been named
        _compare_with_redrawn(audit, folder, draw())


def _compare_with_redrawn(audit: Audit, folder: RunFolder, page: Page) -> None:
    """Figures are taken as they are, since their bytes depend on the machine's fonts and libraries."""
    names = [f"figures/{part.name}.svg" for part in page.parts if isinstance(part, Plot)]
    for name, content in text_files(page, {name: (folder.path / name).read_bytes() for name in names}).items():
        if (folder.path / name).read_bytes() != content:
            audit.problems.append(f"{folder.path / name}: is not what the results give; draw it again")
