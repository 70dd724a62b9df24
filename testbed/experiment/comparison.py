"""Sets runs side by side, and pools those that belong together."""

from collections.abc import Sequence
from pathlib import Path

from testbed.base.errors import BadFile
from testbed.base.records import Record
from testbed.base.settings import Settings, differences
from testbed.engine.install import EngineBuild
from testbed.experiment.deriving import derive_results, replicates_of
from testbed.experiment.findings import Contrast
from testbed.experiment.link import ErasureLink, Link
from testbed.experiment.pooling import PooledRow, PooledStudy, Run, pooled_study
from testbed.experiment.profile import StudySettings
from testbed.experiment.results import Observed
from testbed.experiment.rows import drops_of
from testbed.experiment.run_folder import RunFolder
from testbed.matches.ratings import Performance

# These say which nets a run has and how many games, but not what a net or a game is.
_FREE_TO_DIFFER = (
    *("name", "description", "concepts", "define", "seed", "seeds", "spread", "controls", "remove", "direct"),
    *("device", "retrain", "targeted", "deep", "autoencoder"),
)


class Conditions(Settings):
    """All that two runs must share to be pooled."""

    settings: StudySettings
    engine: EngineBuild
    data: list[str]
    book: str | None
    positions: str
    net: str | None  # that the others were made from

    @staticmethod
    def of(observed: Observed) -> "Conditions":
        run = observed.provenance
        shared = {name: value for name, value in run.settings.plain().items() if name not in _FREE_TO_DIFFER}
        return Conditions(
            settings=StudySettings.checked(shared | {"match": run.settings.match.changed(games=2)}),
            engine=run.engine,
            data=[file.sha256 for file in run.data],
            book=run.book.sha256 if run.book else None,
            # The settings decide a generated sample. The hash that a stored run has of it may depend on its Python.
            positions=run.positions.sha256 if run.positions.name else f"{run.positions.games} generated games",
            net=run.nets[0][observed.baseline] if observed.method.takes_a_net else None,
        )


class RunRow(Performance):
    """One challenger in one run."""

    run: str
    name: str
    baseline: str
    limits: list[str]
    seeds: int


class Study(PooledStudy):
    method: str
    differences: list[str]  # from the first study, which keep the two apart


class ComparedRuns(Record):
    runs: list[RunRow]
    studies: list[Study]
    rows: list[PooledRow]  # those of all studies
    contrasts: list[Contrast]  # likewise
    erasure_link: ErasureLink | None  # if one study erased and one retrained


def compare(paths: Sequence[Path]) -> ComparedRuns:
    """Plain matches are shown, but never pooled."""
    side_by_side: list[RunRow] = []
    groups: list[tuple[Conditions, list[Run]]] = []
    for folder in map(RunFolder, {path.resolve(): path for path in paths}.values()):
        if not folder.match().ratings_file.is_file():
            raise BadFile(folder.path, "is not the folder of a run or a match with rated games")
        observed = folder.observed() if folder.is_of_an_experiment else None
        side_by_side += _rows(folder, observed)
        if observed:
            conditions = Conditions.of(observed)
            if conditions not in (known for known, _ in groups):
                groups.append((conditions, []))
            next(runs for known, runs in groups if known == conditions).append(
                Run(folder.path, observed, replicates_of(observed, folder))
            )
    studies = [
        Study(**pooled_study(runs).set_fields(), method=own.settings.method, differences=differences(groups[0][0], own))
        for own, runs in groups
    ]
    rows = [row for study in studies for row in study.rows]
    contrasts = [contrast for study in studies for contrast in study.contrasts]
    return ComparedRuns(
        runs=side_by_side, studies=studies, rows=rows, contrasts=contrasts, erasure_link=_erasure_link(studies)
    )


def _rows(folder: RunFolder, observed: Observed | None) -> list[RunRow]:
    ratings = folder.match().ratings()
    return [
        RunRow(
            **row.set_fields(Performance),
            run=str(folder.path),
            name=row.name,
            baseline=ratings.baseline,
            limits=ratings.settings.limits,
            seeds=observed.provenance.settings.seeds if observed else 1,
        )
        for row in (derive_results(observed, folder, None).rows if observed else ratings.rows)
    ]


def _erasure_link(studies: Sequence[Study]) -> ErasureLink | None:
    """Returns how well the drop from erasing a concept predicts the drop from retraining without all of it."""
    erased, retrained = ([study for study in studies if study.method == method] for method in ("erase", "retrain"))
    if len(erased) != 1 or len(retrained) != 1:
        return None
    whole = [row for row in retrained[0].rows if row.share == 1]
    return ErasureLink(**Link.between(drops_of(erased[0].rows), drops_of(whole)).set_fields(), against="retraining")
