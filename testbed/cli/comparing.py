"""The commands that say how two players differ."""

from typing import Annotated

from typer import Argument, Option

from testbed.base.errors import UserError
from testbed.cli import options
from testbed.cli.options import AsJson, Cluster, Folder, Jobs, PositionsFile, Where, show
from testbed.files.paths import optional_path, user_path


def diagnose(
    baseline: Annotated[str, Argument(help=f"It is {options.SOURCES}.", show_default=False)] = "",
    challenger: Annotated[str, Argument(help="The one to compare with it.", show_default=False)] = "",
    positions: PositionsFile = None,
    games: Annotated[int, Option(min=0, help="Let the nets play so many games, to test the findings.")] = 0,
    define: options.Define = None,
    sample: Annotated[
        int | None, Option(help="The most positions to take. Default: 1,000,000 for two nets, and else 200,000.")
    ] = None,
    write_positions: options.WritePositions = None,
    out: Folder = None,
    jobs: Jobs = None,
    as_json: AsJson = False,
) -> None:
    """Find what one net misjudges, or values differently from another."""
    from testbed.api.diagnosing import diagnose, positions_for_diagnosis
    from testbed.concepts.catalogue import parse_definitions
    from testbed.report.diagnosis import diagnosis_summary

    if write_positions is not None:
        return options.write_wanted(write_positions, positions_for_diagnosis(positions, sample), as_json)
    if not (baseline and challenger):
        raise UserError("name two nets, as in `diagnose regular without_queen`")
    definitions = parse_definitions(define or [])
    found = diagnose(
        baseline, challenger, positions=positions, games=games, define=definitions, sample=sample, out=out, jobs=jobs
    )
    return show(found.plain(), as_json, [*diagnosis_summary(found), found.verdict, f"Report: {found.report}"])


def explain(
    run: Annotated[str, Argument(metavar="DIR|FILE", help="The folder of a run or a match, or any runner's PGN.")],
    concept: Annotated[
        list[str] | None, Option(metavar="NAME", help="Any concept; repeat for more. Default: rank them all.")
    ] = None,
    define: options.Define = None,
    baseline: Annotated[
        str | None, Option(metavar="NAME", help="The player of a PGN to compare with. Default: whoever played most.")
    ] = None,
    out: Annotated[
        str | None, Option(metavar="DIR", help="Gets a folder for each concept. Default: explained/ in the run.")
    ] = None,
    jobs: Jobs = None,
    runtime: Where = "local",
    cluster: Cluster = None,
    as_json: AsJson = False,
) -> None:
    """Show where each player lost its points, how it plays, and what it misjudges."""
    from testbed.api.explaining import explain_named
    from testbed.concepts.catalogue import parse_definitions
    from testbed.report.ranking import MOST_PRINTED, ranking_table
    from testbed.report.terminal import explanation_tables
    from testbed.runtime.choice import RuntimeChoice

    where, definitions = RuntimeChoice(runtime, cluster, jobs), parse_definitions(define or [])
    found = explain_named(user_path(run), concept or [], definitions, baseline, optional_path(out), where)
    blocks = []
    for stored, page in zip(found.explained, found.reports, strict=True):
        blocks += [*explanation_tables(stored), f"Report: {page}"]
    if found.ranking:
        blocks.append(ranking_table(found.ranking[:MOST_PRINTED], found.baseline).text())
    show(found.plain(), as_json, [*blocks, found.verdict, f"Report: {found.report}" if found.report else ""])
