"""What `--dry-run`, `status` and `compare` print."""

from collections.abc import Iterator

from testbed.base.progress import duration, paragraph
from testbed.experiment.comparison import ComparedRuns, RunRow
from testbed.experiment.costs import Step
from testbed.experiment.forecast import Forecast
from testbed.experiment.pooling import PooledRow, PooledStudy
from testbed.experiment.status import Status
from testbed.report.ratings import COUNT_COLUMNS, ELO_COLUMNS, Line
from testbed.report.sections.costs import costs_table
from testbed.report.sections.link import link_tables
from testbed.report.table import Columns, interval, number, r_with_interval, tabulate


def forecast_summary(forecast: Forecast) -> Iterator[str]:
    columns: Columns[Step] = {
        "Job": lambda step: step.name,
        "State": lambda step: "cached" if step.cached else "to do",
        "On one core": lambda step: "" if step.cached else duration(step.core_seconds),
    }
    yield tabulate("", f"The run would go to {forecast.folder}", forecast.jobs, columns, labels=2).text()
    yield paragraph(
        f"Expect roughly {duration(forecast.seconds)} on {forecast.cores} cores, {forecast.disk_mb:,.0f} MB more on "
        f"disk, and at most {forecast.memory_mb:,} MB of memory. These come from the rates in benchmarks/README.md, "
        "and not from timing this machine."
    )


def status_summary(status: Status) -> Iterator[str]:
    planned = f" of {status.games_planned:,}" if status.games_planned else ""
    yield f"The run is {status.state}, with {status.games_done:,}{planned} games played."
    lines = [Line(row.name, match.folder, row) for match in status.matches for row in match.rows if row.games]
    columns: Columns[Line] = {
        "Net": lambda line: line.name,
        "Match": lambda line: line.limit,
        **COUNT_COLUMNS,
        **ELO_COLUMNS,
    }
    if lines:
        title = "Ratings" if status.state == "finished" else "Ratings so far. To stop because of them would bias them"
        yield tabulate("", title, lines, columns, labels=2).text()
    if status.log:
        yield "\n".join(["The end of its log:", *status.log])


def comparison_summary(comparison: ComparedRuns) -> Iterator[str]:
    columns: Columns[RunRow] = {
        "Run": lambda row: row.run,
        "Net": lambda row: row.name,
        "Against": lambda row: row.baseline,
        "Limits": lambda row: ", ".join(row.limits),
        **_DROP,
    }
    yield tabulate("", "Each run by itself", comparison.runs, columns, labels=4).text()
    for study in comparison.studies:
        if study.differences:
            apart = f"{', '.join(study.runs)} cannot be pooled with {comparison.studies[0].runs[0]}"
            yield paragraph(f"{apart}: {'; '.join(study.differences)}.")
        if len(study.runs) > 1:
            yield from _pooled(study)
    if (link := comparison.erasure_link) and link.r is not None:
        r = r_with_interval(link.r, link.r_low, link.r_high)
        yield f"Over {link.points} concepts, the drop from erasure goes with the drop from retraining at r = {r}."


_DROP: Columns[RunRow | PooledRow] = {
    "Seeds": lambda row: str(row.seeds),
    "Games": lambda row: f"{row.games:,}",
    "Elo drop": lambda row: number(row.drop),
    "95% interval": lambda row: interval(row.drop_low, row.drop_high),
}


def _pooled(study: PooledStudy) -> list[str]:
    drops: Columns[PooledRow] = {"Net": lambda row: row.name, **_DROP}
    tables = [
        tabulate("", f"Pooled, with each seed once: {', '.join(study.runs)}", study.rows, drops),
        costs_table(study.contrasts),
        *link_tables(study.link, "presence", beside_the_papers=False)[:1],
    ]
    return [table.text() for table in tables if table.cells]
