"""What an experiment prints when it ends."""

from collections.abc import Iterator

from testbed.base.progress import paragraph
from testbed.experiment.explained_folder import StoredExplanation
from testbed.experiment.methods.erasure import METHOD as ERASURE
from testbed.experiment.planned.findings import StudyFindings
from testbed.experiment.planned.plan import StudyPlan
from testbed.experiment.results import AutoencoderResults, Results
from testbed.report.net_tables import erasure_table
from testbed.report.pages import study_verdict
from testbed.report.parts import Explained
from testbed.report.sections import autoencoder, conduct, costs, drops, link, misjudging, prices, probes, stakes
from testbed.report.table import Table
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
