"""A match that a runtime is asked to play. Unlike a job it is not cached: it resumes from its own folder."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from testbed.base.job import WithFiles
from testbed.base.software import software
from testbed.engine.install import get_engine
from testbed.formats.openings import openings_for
from testbed.generation.book import generated_openings
from testbed.matches.folder import MatchFolder
from testbed.matches.match import ALONE, PairRunner, Stage, run_match
from testbed.matches.pairs import play_locally
from testbed.matches.ratings import MatchResult
from testbed.matches.settings import MatchSettings
from testbed.runtime.cache import MadeWith, RuntimeFacts
from testbed.runtime.played_with import note_playing


@dataclass(frozen=True, kw_only=True)
class MatchRequest(WithFiles):
    nets: dict[str, Path | None]  # the first is the baseline; None is the hand-written evaluation
    settings: MatchSettings
    book: Path | None = None  # without one the openings are generated
    part: int = 0  # each part of a study has openings of its own
    stage: Stage = ALONE

    def play(self, folder: Path, workers: int, where: RuntimeFacts, runner: PairRunner = play_locally) -> MatchResult:
        def run_noted(*arguments: Any) -> int:
            """A match calls its runner only if there are games to play."""
            made_with = MadeWith(**where.set_fields(), software=software())
            note_playing(folder, made_with, has_games=MatchFolder(folder).has_games)
            return runner(*arguments)

        games = self.settings.games
        from_book = openings_for(self.book, games, self.part) if self.book else None
        stockfish = get_engine()
        openings = from_book or generated_openings(games // 2, self.part)
        return run_match(stockfish, self.nets, openings, self.settings, folder, workers, run_noted, self.stage)
