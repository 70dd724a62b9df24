"""The commands that look at runs that exist."""

from typing import Annotated

from typer import Argument, Option

from testbed.base.errors import UserError
from testbed.cli.options import AsJson, Jobs, show

Run = Annotated[str, Argument(metavar="DIR", help="A run's folder.")]

MOST_PROBLEMS_SHOWN = 10


def status(run: Run, as_json: AsJson = False) -> None:
    """Show how far a running or stopped run has come."""
    from testbed.api import runs
    from testbed.report.terminal import status_summary

    found = runs.status(run)
    show(found.plain(), as_json, status_summary(found))


def compare(
    folders: Annotated[list[str], Argument(metavar="DIR...", help="Folders of runs or matches.")],
    as_json: AsJson = False,
) -> None:
    """Set runs side by side, and pool those that differ only in seed or concept."""
    from testbed.api import runs
    from testbed.report.terminal import comparison_summary

    found = runs.compare(*folders)
    show(found.plain(), as_json, comparison_summary(found))


def report(run: Run, as_json: AsJson = False) -> None:
    """Draw a run's report again from its stored games and measurements."""
    from testbed.api import runs

    page = runs.report(run)
    show({"report": str(page)}, as_json, [f"Report: {page}"])


def verify(
    run: Run,
    games: Annotated[int, Option(min=0, help="How many games of each match to replay.")] = 20,
    everything: Annotated[bool, Option("--all", help="Replay every game.")] = False,
    jobs: Jobs = None,
    runtime: Annotated[
        str, Option(metavar="local|docker", help="With this machine's engine, or in the image that the run recorded.")
    ] = "local",
    as_json: AsJson = False,
) -> None:
    """Check a run's hashes and ratings, and replay its games."""
    from testbed.api import runs

    found = runs.verify(run, None if everything else games, jobs, runtime)
    if as_json or found.ok:
        place = f" in the image {' and in '.join(found.images)}" if found.images else ""
        sound = f"{run} verifies{place}: {found.files} files were checked, and {found.games_replayed:,} games replayed."
        unchecked = "\n  - ".join(["This did not check:", *found.unchecked]) if found.unchecked else ""
        show(found.plain(), as_json, [sound, unchecked])
    if problems := found.problems:
        more = [f"and {len(problems) - MOST_PROBLEMS_SHOWN:,} more"] if len(problems) > MOST_PROBLEMS_SHOWN else []
        raise UserError("\n  ".join([f"{run} does not verify:", *problems[:MOST_PROBLEMS_SHOWN], *more]))
