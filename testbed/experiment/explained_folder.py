"""What `explain` adds to a finished run or match: a folder for each concept, which leaves the run as it is."""

from collections.abc import Mapping

from testbed.concepts.catalogue import Concept, define
from testbed.experiment.explanation import question_about
from testbed.experiment.results import Results
from testbed.experiment.run_folder import RunFolder
from testbed.experiment.shipped import ShippedNets
from testbed.explaining.explain import Question, explain
from testbed.explaining.records import Explanation, TrainingNoise
from testbed.explaining.searching import SearchAll
from testbed.files.hashes import sha256_of
from testbed.files.versioned import StoredRecord
from testbed.matches.folder import MatchFolder

EXPLANATION_FILE = "explanation.json"


class StoredExplanation(Explanation, StoredRecord):
    """explanation.json."""

    baseline: str
    games: dict[str, str]  # the SHA-256 of each PGN file that it explains
    is_smoke: bool = False  # the games are those of a smoke run


class ExplainedRun:
    """A run's ordinary matches, with what its results say of their players. A plain match has no results."""

    def __init__(self, folder: RunFolder) -> None:
        self.folder = folder
        self.results = Results.read(folder.results_file) if folder.results_file.exists() else None
        self.matches: list[MatchFolder] = folder.matches(self.results.provenance.settings.seeds if self.results else 1)

    @property
    def definitions(self) -> Mapping[str, str]:
        """Of the concepts that were removed."""
        return {concept.name: concept.definition for concept in self.results.concepts} if self.results else {}

    @property
    def training_noise(self) -> TrainingNoise | None:
        """It is known for the recipe of the shipped nets."""
        trainings = self.results.training if self.results else None
        study = ShippedNets().study_of(trainings[0].identity) if trainings else None
        return study.explanation_noise if study else None

    def game_hashes(self) -> dict[str, str]:
        return {self.folder.name_of(match.pgn_file): sha256_of(match.pgn_file) for match in self.matches}

    def explain(self, concept: Concept, search: SearchAll, noise: TrainingNoise | None) -> StoredExplanation:
        """Judges every challenger on the concept."""
        ratings = self.matches[0].ratings()
        if self.results:
            question = question_about(concept, self.results.arms)
        else:
            question = Question(concept, [row.name for row in ratings.rows], {})
        (explanation,) = explain(self.matches, [question], search, noise)
        stored = StoredExplanation(**explanation.given(), baseline=ratings.baseline, games=self.game_hashes())
        return stored.model_copy(update={"is_smoke": True}) if self.results and self.results.is_smoke else stored

    def derive_again(self, stored: StoredExplanation, search: SearchAll) -> StoredExplanation:
        return self.explain(define(stored.concept, stored.definition), search, stored.training_noise)
