"""What an experiment prints when it ends, and what `--dry-run`, `status` and `compare` print about one."""

from collections.abc import Iterator

from testbed.base.progress import duration, paragraph
from testbed.experiment.comparison import ComparedRuns, RunRow
from testbed.experiment.costs import Step
from testbed.experiment.explained_folder import StoredExplanation
from testbed.experiment.forecast import Forecast
from testbed.experiment.methods.erasure import METHOD as ERASURE
from testbed.experiment.planned.findings import StudyFindings
from testbed.experiment.planned.plan import StudyPlan
from testbed.experiment.pooling import PooledRow, PooledStudy
from testbed.experiment.results import AutoencoderResults, Results
from testbed.experiment.status import Status
from testbed.report.net_tables import erasure_table
from testbed.report.pages import study_verdict
from testbed.report.parts import Explained
from testbed.report.ratings import GAME_COLUMNS, Line
from testbed.report.sections import autoencoder, conduct, costs, drops, link, misjudging, prices, probes, stakes
from testbed.report.table import Columns, Table, interval, number, r_with_interval, tabulate
from testbed.report.verdict import caveats


def experiment_summary(results: Results) -> Iterator[str]:
    """Yields all that comes before the verdict, which is printed last so that it stays in sight."""
    tables = [
        drops.drops_table(results),
        costs.costs_table(results.contrasts),
        drops.noise_floor_table(results),
        drops.targeted_table(results),
        probes.loss_table(results),
        *link.tables_of(results),
        erasure_table(ERASURE.records_in(results)),
    ]
    yield from _texts(tables)
    yield "\n".join(dict.fromkeys(paragraph(score.message) for score in results.probes if score.message))
    yield from map(paragraph, caveats(results))


def explanation_tables(stored: StoredExplanation) -> list[str]:
    explained = Explained([stored], stored.baseline)
    makers = (stakes.split_table, stakes.excess_table, conduct.conduct_table, misjudging.misjudgement_table)
    return _texts([make(explained) for make in makers])


def study_summary(plan: StudyPlan, findings: StudyFindings) -> Iterator[str]:
    if findings.importance:
        contrasts = findings.importance.contrasts
        table = prices.prices_table(findings.prices) if findings.prices else costs.costs_table(contrasts)
        yield table.text()
        yield paragraph(table.note)
    yield str(study_verdict(plan, findings))


def _texts(tables: list[Table]) -> list[str]:
    return [table.text() for table in tables if table.cells]


def autoencoder_summary(results: AutoencoderResults) -> list[str]:
    run = results.autoencoder
    return [autoencoder.epoch_table(run).text(), *map(paragraph, autoencoder.verdicts(run))]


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
    columns: Columns[Line] = {"Net": lambda line: line.name, "Match": lambda line: line.limit, **GAME_COLUMNS}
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
    if (erasure := comparison.erasure_link) and erasure.r is not None:
        r = r_with_interval(erasure.r, erasure.r_low, erasure.r_high)
        yield f"Over {erasure.points} concepts, the drop from erasure goes with the drop from retraining at r = {r}."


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
        costs.costs_table(study.contrasts),
        *link.link_tables(study.link, "presence", beside_the_papers=False)[:1],
    ]
    return _texts(tables)
