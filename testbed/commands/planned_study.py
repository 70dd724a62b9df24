"""Runs a planned study, or what is left of it, and analyses what there is."""

from collections.abc import Sequence
from pathlib import Path

from testbed.base.errors import UserError, quoted, suggestion
from testbed.experiment.inputs import check_inputs
from testbed.experiment.plan import RUNS
from testbed.experiment.planned.design import Design, Part, read_plan
from testbed.experiment.planned.findings import Findings, findings_of
from testbed.experiment.planned.folder import StudyFolder
from testbed.experiment.planned.running import make_parts
from testbed.files.locks import locked
from testbed.report.planned.page import write_study_report
from testbed.runtime.choice import RuntimeChoice


class ReportedStudy(Findings):
    folder: str
    report: str


def planned_study(plan_file: Path, only: Sequence[str] | None, out: Path | None, where: RuntimeChoice) -> ReportedStudy:
    design, plan = read_plan(plan_file)
    parts = design.parts if only is None else _chosen(design, only)
    folder = StudyFolder(out or RUNS / f"planned-{design.key[:8]}")
    with where.opened() as runtime:
        check_inputs(plan, runtime)
        folder.claim(design)
        folder.results(design)  # finds a damaged part before hours of work, not after
        make_parts(design, plan, parts, runtime, folder)
    with locked(folder.shared_lock):
        findings = findings_of(design, folder.results(design))
        findings.write(folder.findings_file)
        page = write_study_report(folder)
    return ReportedStudy(**findings.given(), folder=str(folder.path), report=str(page))


def _chosen(design: Design, names: Sequence[str]) -> list[Part]:
    by_name = {part.name: [part] for part in design.parts} | {
        "controls": design.dose_parts,
        "concepts": [part for part in design.parts if part.has_predictors],
        "depths": design.depth_parts,
        "none": [],
    }
    for name in names:
        if name not in by_name:
            raise UserError(f"{quoted(name)} is not a part of this study. {suggestion(name, by_name)}")
    return [part for name in names for part in by_name[name]]
