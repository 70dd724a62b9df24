"""Whole experiments: gauntlets, studies, planned studies and the autoencoder.

The report's modules are imported late, because Matplotlib takes half a second to load.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from testbed.api import functions
from testbed.api.arguments import ConceptLike, File
from testbed.base.defaults import PROFILE
from testbed.base.errors import UserError
from testbed.base.progress import paragraph
from testbed.base.records import Record
from testbed.experiment.autoencoder import run_autoencoder
from testbed.experiment.costs import step
from testbed.experiment.design import RUNS, Design, Kind, gauntlet_design
from testbed.experiment.findings import Contrast
from testbed.experiment.forecast import Forecast, forecast
from testbed.experiment.inputs import check_inputs
from testbed.experiment.planned.findings import StudyFindings, findings_of
from testbed.experiment.planned.folder import StudyFolder
from testbed.experiment.planned.plan import StudyPlan, read_plan
from testbed.experiment.planned.running import make_parts
from testbed.experiment.profile import Profile
from testbed.experiment.profile_files import note_deep_settings
from testbed.experiment.request import Request
from testbed.experiment.results import AutoencoderResults, Results
from testbed.experiment.run import run
from testbed.experiment.run_folder import PAGE, RunFolder
from testbed.explaining.records import ExplainedRow
from testbed.files.locks import locked
from testbed.files.mounts import check_lasting
from testbed.files.paths import optional_path
from testbed.runtime.cache import scratch_folder
from testbed.runtime.choice import RuntimeChoice
from testbed.runtime.local import Runtime
from testbed.training.inputs import as_binpacks
from testbed.worth.records import Worth


class ReportedExperiment(Results):
    verdict: str
    warnings: list[str]
    explanation: list[ExplainedRow]  # the rows of all that `explained` has
    games_reused: int
    folder: str
    report: str


class Unplayed(Record):
    """The answer if no concept has a worth to take away."""

    unplayed: list[Worth]
    verdict: str
    games: int
    rows: tuple[()]
    contrasts: tuple[()]


class ReportedStudy(StudyFindings):
    contrasts: list[Contrast]  # those of `importance`
    folder: str
    report: str


class ReportedAutoencoder(AutoencoderResults):
    folder: str
    report: str


def gauntlet(
    *concepts: ConceptLike,
    profile: File | None = None,
    out: File | None = None,
    jobs: int | None = None,
    runtime: str = "local",
    cluster: str | None = None,
    dry_run: bool = False,
    **changes: object,
) -> ReportedExperiment | Unplayed | Forecast:
    """Trains nets with and without each concept, plays and probes them, and writes a report.

    `changes` override the profile's settings. With `dry_run` it only lists its jobs and their cost.

    >>> result = api.gauntlet("bishop_pair", match={"games": 1000})  # doctest: +SKIP
    >>> print(result["verdict"])  # doctest: +SKIP
    """
    return run_experiment("gauntlet", concepts, profile, out, changes, RuntimeChoice(runtime, cluster, jobs), dry_run)


def study(
    *concepts: ConceptLike,
    profile: File | None = None,
    out: File | None = None,
    jobs: int | None = None,
    runtime: str = "local",
    cluster: str | None = None,
    dry_run: bool = False,
    **changes: object,
) -> ReportedExperiment | Unplayed | Forecast:
    """Runs a gauntlet of several concepts, by default of the paper's six.

    >>> api.study(seeds=3, dry_run=True).to_frame("jobs")  # doctest: +SKIP
    """
    return run_experiment("study", concepts, profile, out, changes, RuntimeChoice(runtime, cluster, jobs), dry_run)


def run_experiment(
    kind: Kind,
    concepts: Sequence[ConceptLike],
    profile: File | None,
    out: File | None,
    changes: dict[str, Any],
    where: RuntimeChoice,
    dry_run: bool,
) -> ReportedExperiment | Unplayed | Forecast:
    for name in sorted(changes.keys() & {"games", "depths", "adjudicate"}):  # which the command line has as flags
        raise UserError(f'{name} belongs to the match, so give it as match={{"{name}": {changes[name]!r}}}')

    def request_for(given: Sequence[ConceptLike]) -> Request:
        names, own = functions.names_and_definitions(given)
        definitions = (changes.get("define") or {}) | own
        return Request(kind, names, profile, changes | {"define": definitions}, optional_path(out))

    request = request_for(concepts)
    if not any(map(functions.is_function, concepts)):
        return _dry_run(request, where) if dry_run else _experiment(request, where)
    if where.is_in_containers or where.cluster:
        raise UserError("a Python function cannot be sent to a container or a cluster; write it with api.define")
    design, runtime = request.design(), Runtime(where.jobs)
    check_inputs(design, None)
    labelling = sum(
        functions.state_cost(each, design, runtime.slots(1)) for each in concepts if functions.is_function(each)
    )
    if dry_run:  # of a new folder, because only the labels could tell whether the run in `out` has this function
        expected = _dry_run(replace(request, out=None), where)
        jobs = [*expected.jobs, step("labelling the data", labelling * expected.cores, 0, 0)]
        return expected.model_copy(update={"jobs": jobs, "seconds": expected.seconds + labelling})
    labelled = [
        functions.labelled_for(each, design, runtime) if functions.is_function(each) else each for each in concepts
    ]
    return _experiment(request_for(labelled), where)


def _experiment(request: Request, where: RuntimeChoice) -> ReportedExperiment | Unplayed:
    from testbed.report.page import REPORT_FILES, write_report
    from testbed.report.pages import run_page
    from testbed.report.sections.worth import too_small
    from testbed.report.verdict import ThisUser, caveats, verdict

    design = request.design()
    check_lasting((request.out or RUNS) / PAGE)  # before the data is read, which can take an hour
    with where.opened() as runtime:
        check_inputs(design, runtime)
        as_binpacks(design.profile.data_files)  # finds damage within them
        unplayed = [row for row in design.method.worths(design.profile, design.concepts, runtime) if row.is_negligible]
        left = [each for each in design.concepts if each.name not in {row.concept for row in unplayed}]
        if not left:
            answer = "\n\n".join(paragraph(too_small(row)) for row in unplayed)
            return Unplayed(unplayed=unplayed, verdict=answer, games=0, rows=(), contrasts=())
        design, folder = request.placed(gauntlet_design(design.profile, left, design.kind))
        note_deep_settings(design.profile)
        results, games_reused = run(design, runtime, folder, REPORT_FILES, unplayed)
    user = ThisUser(str(folder.path), where.flags, _next_seconds(design, results, folder, where))
    return ReportedExperiment(
        **results.set_fields(),
        verdict=str(verdict(results, user)),
        explanation=[row for each in results.explained for row in each.rows],
        warnings=caveats(results),
        games_reused=games_reused,
        folder=str(folder.path),
        report=str(write_report(run_page(results, folder.manifest()), folder)),
    )


def _next_seconds(design: Design, results: Results, folder: RunFolder, where: RuntimeChoice) -> float | None:
    """Returns the time of the run that the verdict suggests: the real one after a smoke run, or a larger one."""
    if design.method.nets_are_given:
        return None
    if results.is_smoke:
        changes = {"define": design.profile.define, "method": design.method.name, "net": design.profile.net}
        real = Request(design.kind, [concept.name for concept in design.concepts], PROFILE, changes, None).design()
        with scratch_folder() as unused:
            return forecast(real, Runtime(where.jobs), RunFolder(unused)).seconds
    if not results.to_settle:
        return None
    larger = design.profile.before_spreading.changed(seeds=results.to_settle.seeds, spread=1)
    return forecast(gauntlet_design(larger, design.concepts, design.kind), Runtime(where.jobs), folder).seconds


def _dry_run(request: Request, where: RuntimeChoice) -> Forecast:
    """Starts no container and no cluster, so the cores are this machine's unless `where` names a number."""
    design = request.design()
    check_inputs(design, None)
    design, folder = request.placed(design)
    return forecast(design, Runtime(where.jobs), folder)


def planned_study(
    plan_file: Path, only: Sequence[str] | None, out: Path | None, where: RuntimeChoice
) -> tuple[StudyPlan, ReportedStudy]:
    """Makes the parts that are asked for and missing, and analyses all that there are."""
    from testbed.report.page import write_report
    from testbed.report.pages import study_page

    plan, profile = read_plan(plan_file)
    parts = plan.parts if only is None else plan.parts_named(only)
    folder = StudyFolder(out or RUNS / f"planned-{plan.key[:8]}")
    with where.opened() as runtime:
        check_inputs(plan.design(plan.parts[0], profile), runtime)
        folder.claim(plan)
        make_parts(plan, profile, parts, runtime, folder)
    with locked(folder.shared_lock):
        findings = findings_of(plan, folder.parts(plan))
        findings.write(folder.findings_file)
        page = write_report(study_page(plan, findings), folder)
    contrasts = findings.importance.contrasts if findings.importance else []
    return plan, ReportedStudy(**findings.set_fields(), contrasts=contrasts, folder=str(folder.path), report=str(page))


def autoencoder(profile: Profile, out: Path | None, where: RuntimeChoice) -> ReportedAutoencoder:
    from testbed.report.page import REPORT_FILES, write_report
    from testbed.report.pages import run_page

    with where.opened() as runtime:
        results, folder = run_autoencoder(profile, runtime, out, REPORT_FILES)
    page = write_report(run_page(results, folder.manifest()), folder)
    return ReportedAutoencoder(**results.set_fields(), folder=str(folder.path), report=str(page))
