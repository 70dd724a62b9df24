"""The commands that look at runs without changing them."""

from typing import Annotated

from typer import Argument

from testbed.cli.options import AsJson, show
from testbed.files.paths import user_path


def status(run: Annotated[str, Argument(metavar="DIR", help="A run's folder.")], as_json: AsJson = False) -> None:
    """Show how far a running or stopped run has come."""
    from testbed.experiment.run_folder import RunFolder
    from testbed.experiment.status import status_of
    from testbed.report.runs import status_summary

    found = status_of(RunFolder(user_path(run)))
    show(found.plain(), as_json, lambda: status_summary(found))


def compare(
    runs: Annotated[list[str], Argument(metavar="DIR...", help="Folders of runs or matches.")], as_json: AsJson = False
) -> None:
    """Set runs side by side, and pool those that differ only in seed or concept."""
    from testbed.experiment.comparison import compare
    from testbed.report.runs import comparison_summary

    found = compare([user_path(run) for run in runs])
    show(found.plain(), as_json, lambda: comparison_summary(found))
