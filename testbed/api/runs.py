"""Looking at runs that exist: their state, their reports, their soundness, and several side by side.

The report's modules are imported late, because Matplotlib takes half a second to load.
"""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from testbed.api.arguments import File
from testbed.api.display import frame_of
from testbed.base.errors import BadFile
from testbed.base.records import Record
from testbed.experiment import comparison
from testbed.experiment.deriving import stored_results
from testbed.experiment.explained_folder import EXPLANATION_FILE, RANKING_FOLDER
from testbed.experiment.manifest import AutoencoderManifest
from testbed.experiment.planned.findings import stored_findings
from testbed.experiment.planned.folder import StudyFolder
from testbed.experiment.results import AutoencoderResults
from testbed.experiment.run_folder import RunFolder
from testbed.experiment.status import Status, status_of
from testbed.experiment.verifying.audit import Audit
from testbed.experiment.verifying.parts import audit_study
from testbed.experiment.verifying.runs import audit_explanation, audit_run
from testbed.files.paths import user_path
from testbed.runtime.choice import RuntimeChoice

if TYPE_CHECKING:
    from pandas import DataFrame


class Verification(Record):
    ok: bool
    files: int
    games_replayed: int
    problems: list[str]
    unchecked: list[str]
    images: list[str] | None = None  # the ids of those in which it was verified


def status(run: File) -> Status:
    """Says how far a run has come.

    >>> api.status("runs/NAME")["games_done"]  # doctest: +SKIP
    """
    return status_of(RunFolder(user_path(run)))


def tables(run: File) -> dict[str, "DataFrame"]:
    """Opens a finished gauntlet or study as the pandas tables `costs`, `by_seed`, `drops`, `worths` and `probes`.

    >>> api.tables("runs/NAME")["by_seed"]  # doctest: +SKIP
    """
    found = stored_results(RunFolder(user_path(run)))
    by_seed = [row for each in found.contrasts for row in each.seed_rows(found.provenance.seeds)]
    rows: dict[str, Sequence[Record]] = {"costs": found.contrasts, "by_seed": by_seed, "drops": found.rows}
    rows |= {"worths": found.worths, "probes": found.probes}
    return {name: frame_of(row.plain() for row in own) for name, own in rows.items()}


def compare(*runs: File) -> comparison.ComparedRuns:
    """Sets runs side by side, and pools those that differ only in seed or concept.

    >>> api.compare("runs/FIRST", "runs/SECOND").to_frame()  # doctest: +SKIP
    """
    return comparison.compare([user_path(run) for run in runs])


def report(run: File) -> Path:
    """Derives a run's figures again, draws its report, and returns the path of the page."""
    from testbed.report.page import write_report
    from testbed.report.pages import run_page, study_page

    folder = StudyFolder(user_path(run))
    if folder.has_study:
        return write_report(study_page(folder.plan(), stored_findings(folder)), folder)
    is_autoencoder = isinstance(folder.sound_manifest(), AutoencoderManifest)
    results = AutoencoderResults.read(folder.results_file) if is_autoencoder else stored_results(folder)
    return write_report(run_page(results, folder.manifest()), folder)


def verify(run: File, games: int | None = 20, jobs: int | None = None, runtime: str = "local") -> Verification:
    """Checks a run, and replays that many games of each match, or all for None.

    >>> api.verify("runs/NAME")["problems"]  # doctest: +SKIP
    []
    """
    path = user_path(run)
    if RuntimeChoice(runtime, jobs=jobs).is_in_containers:
        return _verify_in_images(path, games, jobs)
    audit = Audit(games, jobs)
    _audit(audit, path)
    return Verification(
        ok=not audit.problems,
        files=len(audit.files),
        games_replayed=audit.games_replayed,
        problems=list(dict.fromkeys(audit.problems)),
        unchecked=list(dict.fromkeys(audit.unchecked)),
    )


def _audit(audit: Audit, path: Path) -> None:
    from testbed.report.checking import audit_report
    from testbed.report.pages import explanation_page, run_page, study_page

    folder = StudyFolder(path)
    if folder.has_study:
        findings = audit_study(audit, folder)
        audit_report(audit, folder, partial(study_page, folder.plan(), findings) if findings else None)
        return
    results = audit_run(audit, folder)
    if folder.results_file.exists():
        audit_report(audit, folder, partial(run_page, results, folder.manifest()) if results else None)
    if (folder.explained / RANKING_FOLDER).exists():
        audit.unchecked.append(f"the ranking of concepts in {folder.explained / RANKING_FOLDER}")
    for file in sorted(folder.explained.glob(f"*/{EXPLANATION_FILE}")):
        with audit.noting_damage():
            explanation = audit_explanation(audit, folder, file)
            audit_report(audit, RunFolder(file.parent), partial(explanation_page, explanation) if explanation else None)


def _verify_in_images(path: Path, games: int | None, jobs: int | None) -> Verification:
    from testbed.experiment.verifying.in_images import verify_in_recorded_images  # which imports Docker's SDK

    if StudyFolder(path).has_study:
        raise BadFile(path, "is a planned study, whose parts may have many images; leave out --runtime docker")
    by_image = verify_in_recorded_images(RunFolder(path), games, jobs)

    def of_all(key: str) -> list[str]:
        return list(dict.fromkeys(line for found in by_image.values() for line in found.get(key, ())))

    return Verification(
        ok=all(found["ok"] for found in by_image.values()),
        files=max(found["files"] for found in by_image.values()),
        games_replayed=min(found["games_replayed"] for found in by_image.values()),
        problems=of_all("problems"),
        unchecked=of_all("unchecked"),
        images=list(by_image),
    )
