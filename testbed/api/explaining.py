"""Explaining the games of a run, of a match, or of any runner's PGN."""

import itertools
from collections.abc import Mapping, Sequence
from pathlib import Path

from testbed.api.arguments import ConceptLike, File
from testbed.api.functions import names_and_definitions
from testbed.base import progress
from testbed.base.errors import BadFile, UserError, quoted
from testbed.base.records import Record
from testbed.concepts.catalogue import Concept, built_in, catalogue, find_concepts
from testbed.concepts.functions import store_labels
from testbed.experiment.design import RUNS, folder_title
from testbed.experiment.explained_folder import (
    EXPLANATION_FILE,
    RANKING_FILE,
    RANKING_FOLDER,
    ExplainedGames,
    StoredExplanation,
)
from testbed.experiment.run_folder import SEARCHES, RunFolder
from testbed.experiment.searches import RuntimeSearches
from testbed.explaining.ranking import RankedConcept
from testbed.explaining.records import ExplainedRow
from testbed.files.aside import set_aside
from testbed.files.hashes import key_of
from testbed.files.paths import check_writable, optional_path, user_path
from testbed.runtime.choice import RuntimeChoice

MOST_IN_DETAIL = 2  # of the ranked concepts; the referee takes longer for one than the ranking does for all


class Explanations(Record):
    baseline: str
    rows: list[ExplainedRow]
    verdict: str  # one for each concept, or one for the ranking
    explained: list[StoredExplanation]
    reports: list[str]  # of each concept
    warnings: list[str]

    # Only where no concept was named.
    ranking: list[RankedConcept] | None = None
    report: str | None = None


def explain(
    run: File,
    *concepts: ConceptLike,
    baseline: str | None = None,
    out: File | None = None,
    jobs: int | None = None,
    runtime: str = "local",
    cluster: str | None = None,
) -> Explanations:
    """Shows where the players of a run, a match or a PGN file lost their points. Without concepts it ranks them all.

    In a file, `baseline` names the player to compare with.

    >>> api.explain("games.pgn", "passed_pawn", baseline="Base")  # doctest: +SKIP
    """
    names, definitions = names_and_definitions(concepts)
    where = RuntimeChoice(runtime, cluster, jobs)
    return explain_named(user_path(run), names, definitions, baseline, optional_path(out), where)


def explain_named(
    path: Path,
    names: Sequence[str],
    definitions: Mapping[str, str],
    baseline: str | None,
    out: Path | None,
    where: RuntimeChoice,
) -> Explanations:
    from testbed.report.page import files_of  # late, because Matplotlib takes half a second to load
    from testbed.report.ranking import ranking_page, ranking_verdict
    from testbed.report.verdict import explanation_verdict

    games, usual_out = _games_in(path, baseline)
    parent, known = out or usual_out, _definitions(games, definitions)
    wanted = names or definitions or games.definitions
    concepts = find_concepts(wanted, known) if wanted else []
    check_writable(parent / (concepts[0].name if concepts else RANKING_FOLDER) / EXPLANATION_FILE)
    ranking = None if names or definitions else games.rank(list(catalogue(known).values()))
    if ranking and not concepts:
        if not ranking.rows:
            raise UserError(
                f"{path}: no player can be ranked against {games.baseline}; play more games, or name a concept"
            )
        first = [row.concept for row in ranking.rows if row.stands_out] or [ranking.rows[0].concept]
        concepts = find_concepts(list(dict.fromkeys(first))[:MOST_IN_DETAIL], known)

    explained, reports, failures = _explain_each(games, concepts, parent, where)
    is_about_the_ranking = bool(ranking) and not games.definitions
    if not explained and not is_about_the_ranking:
        raise UserError(f"{path}: {' '.join(failures)}")
    for failure in failures:
        progress.warn(failure)
    found = Explanations(
        baseline=games.baseline,
        rows=[row for each in explained for row in each.rows],
        verdict="\n\n".join(str(explanation_verdict(each)) for each in explained),
        explained=explained,
        reports=reports,
        warnings=list(
            dict.fromkeys(itertools.chain(failures, *(each.warnings for each in [*explained, ranking] if each)))
        ),
    )
    if not ranking or not ranking.rows:
        return found
    verdict = str(ranking_verdict(ranking, explained)) if is_about_the_ranking else found.verdict
    folder = RunFolder(parent / RANKING_FOLDER)
    _store(folder, files_of(ranking_page(ranking, explained)) | {RANKING_FILE: ranking.as_bytes()}, RANKING_FILE)
    return found.model_copy(update={"verdict": verdict, "ranking": ranking.rows, "report": str(folder.page_file)})


def _games_in(path: Path, baseline: str | None) -> tuple[ExplainedGames, Path]:
    """Returns the games, and where their explanations go by default."""
    if path.is_file():
        games = ExplainedGames.of_pgn(path, baseline)
        title = folder_title(path.name.partition(".")[0])
        return games, RUNS / f"explained-{title}-{key_of(games.hashes, games.baseline)[:8]}"
    folder = RunFolder(path)
    if not folder.match().ratings_file.is_file():
        raise BadFile(path, "is neither a PGN file nor the folder of a run or a match with rated games")
    games = ExplainedGames.of_run(folder)
    if baseline not in (None, games.baseline):
        raise BadFile(
            path, f"has the baseline {games.baseline}, and not {quoted(baseline)}; give its games.pgn for another"
        )
    return games, folder.explained


def _definitions(games: ExplainedGames, given: Mapping[str, str]) -> dict[str, str]:
    """A name means what it meant in the run, unless the command defines it."""
    usual = {name: concept.definition for name, concept in built_in().items()}
    return {name: text for name, text in games.definitions.items() if text != usual.get(name)} | dict(given)


def _explain_each(
    games: ExplainedGames, concepts: Sequence[Concept], parent: Path, where: RuntimeChoice
) -> tuple[list[StoredExplanation], list[str], list[str]]:
    """Returns the explanations that have rows, their pages, and why rows are missing."""
    from testbed.report.page import files_of
    from testbed.report.pages import explanation_page

    explained, reports, failures = [], [], []
    with where.opened() as runtime:
        search = RuntimeSearches(runtime)
        for concept in concepts:
            search.start_new_record()
            stored = games.explain(concept, search)
            if stored.rows:
                folder = RunFolder(parent / concept.name)
                records = {EXPLANATION_FILE: stored.as_bytes(), SEARCHES: search.stored().as_bytes()}
                _store(folder, files_of(explanation_page(stored)) | records, EXPLANATION_FILE)
                store_labels(stored.definition, folder.path)
                explained.append(stored)
                reports.append(str(folder.page_file))
            if stored.message:
                failures.append(stored.message)
    return explained, reports, failures


def _store(folder: RunFolder, files: Mapping[str, bytes], record: str) -> None:
    """Keeps an earlier explanation that says anything else, under another name."""
    earlier = folder.path / record
    if earlier.is_file() and earlier.read_bytes() != files[record]:
        set_aside(folder.path)
    elif folder.report_record_file.exists() and not earlier.is_file():
        raise BadFile(folder.path, "holds other results, which would be lost; choose another --out")
    folder.store_report(files, files)
