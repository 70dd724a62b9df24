"""Finding how two nets differ."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from testbed.api import games as playing
from testbed.api.arguments import ConceptLike, File
from testbed.api.functions import names_and_definitions
from testbed.api.sources import open_sources
from testbed.base import progress
from testbed.base.errors import UserError
from testbed.board.positions import Positions
from testbed.concepts.catalogue import catalogue, find_concepts, warnings_about
from testbed.concepts.catalogue import define as define_concept
from testbed.diagnosing import diagnose as diagnosing
from testbed.diagnosing.jobs import JudgePositions
from testbed.diagnosing.records import Diagnosis, StoredDiagnosis
from testbed.engine.install import official_net
from testbed.experiment.design import RUNS, folder_title
from testbed.experiment.run_folder import RunFolder
from testbed.experiment.searches import RuntimeSearches
from testbed.explaining.explain import explanation_of
from testbed.explaining.judging import Question, judge
from testbed.explaining.records import UNKNOWN_NOISE
from testbed.files.hashes import key_of, quick_identity
from testbed.files.paths import optional_path
from testbed.formats.sampling import MOST_POSITIONS, read_sample
from testbed.generation.sampling import SAMPLE_FILE, SamplePositions
from testbed.matches.settings import MatchSettings
from testbed.nnue.inference import Evaluator
from testbed.nnue.netfile import read_net
from testbed.runtime.local import Runtime
from testbed.sources.source import Source

DIAGNOSIS_FILE = "diagnosis.json"
SMALLEST_SAMPLE = 10_000
OF_NETS, OF_OTHERS = 1_000_000, 200_000  # positions by default
DEPTH = 4
MOST_PLAYED_OUT = 3  # findings


class ReportedDiagnosis(Diagnosis):
    verdict: str
    report: str


def diagnose(
    baseline: File,
    challenger: File,
    *concepts: ConceptLike,
    positions: File | None = None,
    games: int = 0,
    define: Mapping[str, str] | None = None,
    sample: int | None = None,
    out: File | None = None,
    jobs: int | None = None,
) -> ReportedDiagnosis:
    """Finds what the challenger misjudges, or values differently from the baseline. With `games` the two also play.

    It looks at the built-in concepts, at any that are given, and at pieces on regions of the board.
    `uci:PATH` or `table:FILE` may replace a net.

    >>> api.diagnose("regular", "without_bishop_pair")["rows"][0]["concept"]  # doctest: +SKIP
    'bishop_pair'
    """
    from testbed.report.diagnosis import diagnosis_verdict  # late, because Matplotlib takes half a second to load

    names, own = names_and_definitions(concepts)
    definitions = {**(define or {}), **own}
    candidates = [*catalogue(definitions).values()]
    # This refuses a typo, and warns of what may not be meant.
    doubts = warnings_about(find_concepts([*names, *definitions], definitions)) if names or definitions else []
    source, runtime = optional_path(positions), Runtime(jobs)
    with progress.gathering_warnings() as warnings:
        nets = open_sources([baseline, challenger], runtime)
    if sample is None:
        sample = OF_NETS if all(each.evaluator for each in nets) else OF_OTHERS
    _check_sizes(nets, games, sample)
    key = key_of([each.identity for each in nets], source and quick_identity(source), sample, definitions)
    title = folder_title("-".join(each.name for each in nets))
    folder = RunFolder(optional_path(out) or RUNS / f"diagnosis-{title}-{key[:8]}")
    earlier = StoredDiagnosis.read_if_sound(folder.path / DIAGNOSIS_FILE)
    folder.refuse_other_results(DIAGNOSIS_FILE, are_the_same=bool(earlier and earlier.inputs == key))

    judged, skips = _judged_positions(runtime, source, sample)
    official = Evaluator(read_net(official_net()))
    found = diagnosing.diagnose(
        nets[0], nets[1], judged, candidates, official, source.name if source else None, runtime.slots(1)
    )
    found = found.model_copy(update={"warnings": (*warnings, *doubts, *skips)})
    played = RunFolder(folder.path / "games")
    has_played = (folder.path / DIAGNOSIS_FILE).exists() and played.match().ratings_file.exists()
    if not has_played or not found.rows:
        _store(found, key, folder)  # before the games, which take far longer
    if games and not found.rows:
        progress.note("No games are played, because there is no finding to test")
    elif games:
        playing.match(baseline, challenger, out=played.path, jobs=jobs, depths=[DEPTH], games=games, hash=1)
    if (games or has_played) and found.rows:
        found = _with_games(found, played, runtime)
        _store(found, key, folder)
    verdict = diagnosis_verdict(found, str(challenger))
    return ReportedDiagnosis(**found.set_fields(), verdict=str(verdict), report=str(folder.page_file))


def positions_for_diagnosis(positions: File | None = None, sample: int | None = None) -> Positions:
    """Returns the positions that a table must have, for `diagnose` with these arguments.

    >>> fens = api.to_fens(api.positions_for_diagnosis())  # doctest: +SKIP
    """
    _check_sizes([], 0, count := OF_OTHERS if sample is None else sample)
    return _judged_positions(Runtime(), optional_path(positions), count)[0]


def _check_sizes(nets: Sequence[Source], games: int, sample: int) -> None:
    if not SMALLEST_SAMPLE <= sample <= MOST_POSITIONS:
        raise UserError(f"sample must be from {SMALLEST_SAMPLE:,} to {MOST_POSITIONS:,}, but is {sample:,}")
    if games:
        MatchSettings.checked({"games": games})
        for each in (each for each in nets if each.has_own_pawn):
            raise UserError(f"{each.name} is no net of Stockfish 15.1, so it cannot play here; leave out the games")


def _judged_positions(runtime: Runtime, source: Path | None, count: int) -> tuple[Positions, list[str]]:
    """Returns the positions, and a warning for each cause for which a part of their file was skipped."""
    drawn = runtime.run_one(SamplePositions.of(source, count, 1)) if source else None
    judged = runtime.run_one(JudgePositions(sample=drawn.folder / SAMPLE_FILE if drawn else None, count=count))
    positions = read_sample(judged.folder / SAMPLE_FILE)
    diagnosing.check_enough(positions, str(source or f"--sample {count}"))
    return positions, drawn.output.skip_warnings if drawn else []


def _with_games(found: Diagnosis, played: RunFolder, runtime: Runtime) -> Diagnosis:
    """The findings were chosen without these games, so the games are a fair test of them."""
    tested = [row for row in found.rows if row.stands_out][:MOST_PLAYED_OUT] or found.rows[:1]
    questions = [
        Question(define_concept(row.concept, row.definition), [played.match()], [found.challenger]) for row in tested
    ]
    search, rows, warnings = RuntimeSearches(runtime), list(found.rows), list(found.warnings)
    if not found.has_judge:
        warnings.append("the official net values the moves of the games, so it may favour itself in where points went")
    for place, judged in enumerate(judge(questions, search)):
        explanation = explanation_of(judged, UNKNOWN_NOISE, search)
        if explanation.rows:
            rows[place] = rows[place].model_copy(update={"games": explanation.rows[0]})
        else:
            warnings.append(explanation.message)
    return found.model_copy(update={"rows": rows, "warnings": tuple(warnings)})


def _store(found: Diagnosis, inputs: str, folder: RunFolder) -> None:
    from testbed.report.diagnosis import DIAGNOSIS_FILES, diagnosis_page
    from testbed.report.page import files_of

    files = {DIAGNOSIS_FILE: StoredDiagnosis(**found.set_fields(), inputs=inputs).as_bytes()} | files_of(
        diagnosis_page(found)
    )
    folder.store_report(files, [*files, *DIAGNOSIS_FILES])
