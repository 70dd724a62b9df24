"""What `explain` adds to a finished run or match: a folder for each concept, which leaves the run as it is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import ConfigDict

from testbed.base import progress
from testbed.concepts.catalogue import Concept, warnings_about
from testbed.experiment.arms import controls_of
from testbed.experiment.deriving import stored_results, twins_in
from testbed.experiment.results import Results
from testbed.experiment.run_folder import RunFolder
from testbed.explaining.explain import explanation_of
from testbed.explaining.foreign import read_foreign_match
from testbed.explaining.games import Match
from testbed.explaining.judging import Question, judge
from testbed.explaining.ranking import RankedConcept, rank_concepts
from testbed.explaining.records import UNKNOWN_NOISE, Explanation
from testbed.explaining.searching import SearchAll
from testbed.files.hashes import sha256_of
from testbed.files.versioned import StoredRecord

EXPLANATION_FILE = "explanation.json"
RANKING_FOLDER = "all"  # which no concept may be called
RANKING_FILE = "ranking.json"


class AskedAbout(StoredRecord):
    """The part of explanation.json that is read again. The rest is derived anew."""

    FORMAT = "explanation"
    model_config = ConfigDict(extra="ignore")

    concept: str
    definition: str
    baseline: str
    games: dict[str, str]  # the SHA-256 of each PGN file that it explains
    is_smoke: bool = False  # the games are those of a smoke run


class StoredExplanation(Explanation, AskedAbout):
    """The content of explanation.json."""

    warnings: tuple[str, ...] = ()  # about the games and the concept


class StoredRanking(StoredRecord):
    """The content of ranking.json."""

    baseline: str
    games: int
    rows: list[RankedConcept]
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class ExplainedGames:
    """A match for each seed, with what a run's results say of its players. A plain match or a PGN has no results."""

    matches: Sequence[Match]
    baseline: str
    challengers: Sequence[str]
    hashes: dict[str, str]  # the SHA-256 of each PGN file
    results: Results | None = None
    twins: Sequence[Mapping[str, str]] = ()
    warnings: Sequence[str] = ()

    @staticmethod
    def of_run(folder: RunFolder) -> "ExplainedGames":
        results = stored_results(folder) if folder.results_file.exists() else None
        matches = folder.matches(results.provenance.settings.seeds if results else 1)
        ratings = matches[0].ratings()
        challengers = [arm.name for arm in results.arms] if results else [row.name for row in ratings.rows]
        hashes = {folder.name_of(match.pgn_file): sha256_of(match.pgn_file) for match in matches}
        return ExplainedGames(
            matches, ratings.baseline, challengers, hashes, results, twins_in(results, folder) if results else ()
        )

    @staticmethod
    def of_pgn(path: Path, baseline: str | None) -> "ExplainedGames":
        with progress.gathering_warnings() as given:
            match = read_foreign_match(path, baseline)
        warnings = [warning.replace(str(path), path.name) for warning in given]  # a page shows no folders
        return ExplainedGames(
            [match], match.baseline, match.challengers, {path.name: sha256_of(path)}, warnings=warnings
        )

    @property
    def definitions(self) -> Mapping[str, str]:
        """The definitions of the concepts that the run removed."""
        return {concept.name: concept.definition for concept in self.results.concepts} if self.results else {}

    def explain(self, concept: Concept, search: SearchAll) -> StoredExplanation:
        """Judges every challenger on the concept."""
        results = self.results
        controls = controls_of(results.arms) if results else {}
        (judged,) = judge([Question(concept, self.matches, self.challengers, controls, self.twins)], search)
        return StoredExplanation(
            **explanation_of(judged, results.noise if results else UNKNOWN_NOISE, search).set_fields(),
            baseline=self.baseline,
            games=self.hashes,
            warnings=(*self.warnings, *warnings_about([concept])),
            is_smoke=bool(results and results.is_smoke),
        )

    def rank(self, concepts: Sequence[Concept]) -> StoredRanking:
        with progress.gathering_warnings() as unranked:
            rows = rank_concepts(self.matches, concepts)
        games = {row.name: row.games for row in rows}
        return StoredRanking(
            baseline=self.baseline, games=sum(games.values()), rows=rows, warnings=(*self.warnings, *unranked)
        )
