"""The commands that make a run with a report, and `verify`."""

from pathlib import Path

from testbed.base.errors import BadFile
from testbed.base.records import Record
from testbed.experiment.autoencoder import run_autoencoder
from testbed.experiment.forecast import Forecast, forecast
from testbed.experiment.inputs import check_inputs
from testbed.experiment.planned.folder import StudyFolder
from testbed.experiment.planned.verify import audit_study
from testbed.experiment.profile import Profile
from testbed.experiment.profile_files import note_deep_settings
from testbed.experiment.request import Request
from testbed.experiment.results import AutoencoderResults, Results
from testbed.experiment.run import run_experiment
from testbed.experiment.run_folder import RunFolder
from testbed.experiment.spreading import spread_games
from testbed.experiment.verify import audit_run
from testbed.explaining.records import ExplainedRow
from testbed.report.checking import audit_explained, audit_report, audit_study_report
from testbed.report.page import REPORT_FILES, write_report
from testbed.report.planned.page import write_study_report
from testbed.report.verdict import verdict
from testbed.runtime.choice import RuntimeChoice
from testbed.runtime.local import Runtime
from testbed.training.inputs import as_binpacks


class ReportedExperiment(Results):
    verdict: str
    explanation: list[ExplainedRow]  # the rows of all that `explained` has
    games_reused: int
    folder: str
    report: str


class ReportedAutoencoder(AutoencoderResults):
    folder: str
    report: str


class Verification(Record):
    ok: bool
    files: int
    games_replayed: int
    problems: list[str]
    images: list[str] | None = None  # the ids of those in which it was verified


def experiment(request: Request, where: RuntimeChoice) -> ReportedExperiment:
    plan = request.plan()
    with where.opened() as runtime:
        check_inputs(plan, runtime)
        as_binpacks(plan.profile.data_files)  # finds damage within them
        plan, folder = request.placed(plan)
        note_deep_settings(plan.profile)
        done = run_experiment(spread_games(plan), runtime, folder, REPORT_FILES)
    page = write_report(folder)
    return ReportedExperiment(
        **done.results.given(),
        verdict=verdict(done.results),
        explanation=[row for each in done.results.explained or () for row in each.rows],
        games_reused=done.games_reused,
        folder=str(folder.path),
        report=str(page),
    )


def dry_run(request: Request, where: RuntimeChoice) -> Forecast:
    """Starts no container and no cluster, so the cores are this machine's unless `where` names a number."""
    plan = request.plan()
    check_inputs(plan, None)
    plan, folder = request.placed(plan)
    return forecast(spread_games(plan), Runtime(where.jobs), folder)


def autoencoder(profile: Profile, out: Path | None, where: RuntimeChoice) -> ReportedAutoencoder:
    with where.opened() as runtime:
        results, folder = run_autoencoder(profile, runtime, out, REPORT_FILES)
    return ReportedAutoencoder(**results.given(), folder=str(folder.path), report=str(write_report(folder)))


def report(run: Path) -> Path:
    study = StudyFolder(run)
    return write_study_report(study) if study.has_study else write_report(RunFolder(run))


def verify(run: Path, games: int | None, where: RuntimeChoice) -> Verification:
    folder, study, jobs = RunFolder(run), StudyFolder(run), where.jobs
    if where.is_in_containers:
        from testbed.experiment.recorded_images import verify_in_recorded_images  # which imports Docker's SDK

        if study.has_study:
            raise BadFile(run, "is a planned study, whose parts may have many images; leave out --runtime docker")
        by_image = verify_in_recorded_images(folder, games, jobs)
        return Verification(
            ok=all(found["ok"] for found in by_image.values()),
            files=max(found["files"] for found in by_image.values()),
            games_replayed=min(found["games_replayed"] for found in by_image.values()),
            problems=list(dict.fromkeys(problem for found in by_image.values() for problem in found["problems"])),
            images=list(by_image),
        )
    if study.has_study:
        audit = audit_study(study, games, jobs)
        audit_study_report(audit, study)
    else:
        audit = audit_run(folder, games, jobs)
        audit_report(audit, folder)
        audit_explained(audit, folder, games)
    problems = list(dict.fromkeys(audit.problems))
    return Verification(ok=not problems, files=len(audit.files), games_replayed=audit.games_replayed, problems=problems)
