"""Sets runs side by side, and pools those that belong together."""

from collections.abc import Sequence
from pathlib import Path

from testbed.base.errors import BadFile
from testbed.base.records import Record
from testbed.base.settings import differences
from testbed.experiment.pooling import Conditions, PooledRow, PooledStudy, Run, pooled_study
from testbed.experiment.results import Results
from testbed.experiment.run_folder import RunFolder
from testbed.matches.ratings import Performance


class RunRow(Performance):
    """One challenger in one run."""

    run: str
    name: str
    baseline: str
    limits: list[str]
    seeds: int


class Study(PooledStudy):
    differences: list[str]  # from the first study, which keep the two apart


class Comparison(Record):
    runs: list[RunRow]
    studies: list[Study]
    rows: list[PooledRow]  # those of all studies


def compare(paths: Sequence[Path]) -> Comparison:
    """Plain matches are shown, but never pooled."""
    side_by_side: list[RunRow] = []
    groups: list[tuple[Conditions, list[Run]]] = []
    for folder in map(RunFolder, {path.resolve(): path for path in paths}.values()):
        results = _results(folder)
        side_by_side += _rows(folder, results)
        if results:
            conditions = Conditions.of(results)
            if conditions not in (known for known, _ in groups):
                groups.append((conditions, []))
            next(runs for known, runs in groups if known == conditions).append(Run(folder, results))
    studies = [
        Study(**pooled_study(runs).given(), differences=differences(groups[0][0], conditions))
        for conditions, runs in groups
    ]
    return Comparison(runs=side_by_side, studies=studies, rows=[row for study in studies for row in study.rows])


def _results(folder: RunFolder) -> Results | None:
    """None for a plain match."""
    if not folder.match().ratings_file.is_file():
        raise BadFile(folder.path, "is not the folder of a run or a match with rated games")
    if not folder.plan_file.exists() and not folder.results_file.exists():
        return None
    if not folder.has_results_of_its_plan:
        raise BadFile(folder.path, "has not finished; the command that started it carries on")
    results = Results.read(folder.results_file)
    if problem := results.inconsistency():
        raise BadFile(folder.results_file, f"is damaged: {problem}")
    return results


def _rows(folder: RunFolder, results: Results | None) -> list[RunRow]:
    ratings = folder.match().ratings()
    return [
        RunRow(
            **row.given(Performance),
            run=str(folder.path),
            name=row.name,
            baseline=ratings.baseline,
            limits=ratings.settings.limits,
            seeds=results.provenance.settings.seeds if results else 1,
        )
        for row in (results.rows if results else ratings.rows)
    ]
