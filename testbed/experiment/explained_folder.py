"""What `explain` adds to a finished run or match: a folder for each concept, which leaves the run as it is."""

from collections.abc import Mapping

from pydantic import ConfigDict

from testbed.concepts.catalogue import Concept
from testbed.experiment.arms import controls_of
from testbed.experiment.deriving import stored_results
from testbed.experiment.run_folder import RunFolder
from testbed.explaining.explain import explanation_of
from testbed.explaining.judging import Question, judge
from testbed.explaining.records import UNKNOWN_NOISE, Explanation
from testbed.explaining.searching import SearchAll
from testbed.files.hashes import sha256_of
from testbed.files.versioned import StoredRecord
from testbed.matches.folder import MatchFolder

EXPLANATION_FILE = "explanation.json"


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
    """explanation.json."""


class ExplainedRun:
    """A run's ordinary matches, with what its results say of their players. A plain match has no results."""

    def __init__(self, folder: RunFolder) -> None:
        self.folder = folder
        self.results = stored_results(folder) if folder.results_file.exists() else None
        self.matches: list[MatchFolder] = folder.matches(self.results.provenance.settings.seeds if self.results else 1)

    @property
    def definitions(self) -> Mapping[str, str]:
        """Of the concepts that were removed."""
        return {concept.name: concept.definition for concept in self.results.concepts} if self.results else {}

    def game_hashes(self) -> dict[str, str]:
        return {self.folder.name_of(match.pgn_file): sha256_of(match.pgn_file) for match in self.matches}

    def explain(self, concept: Concept, search: SearchAll) -> StoredExplanation:
        """Judges every challenger on the concept."""
        ratings, results = self.matches[0].ratings(), self.results
        if results:
            question = Question(concept, self.matches, [arm.name for arm in results.arms], controls_of(results.arms))
        else:
            question = Question(concept, self.matches, [row.name for row in ratings.rows])
        (judged,) = judge([question], search)
        return StoredExplanation(
            **explanation_of(judged, results.noise if results else UNKNOWN_NOISE, search).given(),
            baseline=ratings.baseline,
            games=self.game_hashes(),
            is_smoke=bool(results and results.is_smoke),
        )
