"""The command for a study that follows a plan."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from testbed.cli.options import AsJson, Cluster, Folder, Jobs, Where, listed, show
from testbed.files.paths import optional_path, user_path


def planned_study(
    plan: Annotated[str, Argument(metavar="PLAN", help="A TOML file, such as docs/study/plan.toml.")],
    only: Annotated[
        str | None,
        Option(metavar="PART,...", help="Parts by name, or controls, concepts, depths or none. Default: all."),
    ] = None,
    out: Folder = None,
    jobs: Jobs = None,
    runtime: Where = "local",
    cluster: Cluster = None,
    as_json: AsJson = False,
) -> None:
    """Test many concepts against controls by dose, and find what predicts their importance."""
    from testbed.commands.planned_study import planned_study
    from testbed.experiment.planned.folder import StudyFolder
    from testbed.report.planned.page import study_summary
    from testbed.runtime.choice import RuntimeChoice

    found = planned_study(user_path(plan), listed(only), optional_path(out), RuntimeChoice(runtime, cluster, jobs))
    design = StudyFolder(Path(found.folder)).design()
    show(found.plain(), as_json, lambda: [*study_summary(design, found), f"Report: {found.report}"])
