"""What a verification has checked so far, what was wrong, and what it could not check."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from testbed.base.errors import BadFile
from testbed.base.records import first_difference, only_in
from testbed.experiment.searches import RecordedSearches
from testbed.experiment.shipped import ShippedNets
from testbed.explaining.records import TrainingNoise
from testbed.files.hashes import sha256_of
from testbed.files.versioned import StoredRecord
from testbed.matches.folder import MatchFolder
from testbed.matches.replay import check_match


@dataclass
class Audit:
    sample: int | None  # how many games of each match are replayed, and searches repeated; None for all
    jobs: int | None
    files: set[Path] = field(default_factory=set)
    games_replayed: int = 0
    problems: list[str] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)

    @contextmanager
    def noting_damage(self) -> Iterator[None]:
        """A missing or damaged file is a finding, not a failure of the check."""
        try:
            yield
        except BadFile as error:
            self.problems.append(str(error))
        except FileNotFoundError as error:
            self.problems.append(f"{error.filename}: is missing")

    def check_hash(self, path: Path, sha256: str) -> None:
        self.files.add(path)
        if not path.is_file():
            self.problems.append(f"{path}: is missing")
        elif sha256_of(path) != sha256:
            self.problems.append(f"{path}: has changed since it was written")

    def check_equal(self, path: Path, stored: object, right: object, source: str) -> None:
        """`source` says where the right value is from, with its verb."""
        if difference := first_difference(stored, right, source):
            self.problems.append(f"{path}: {difference}")

    def check_derived(self, path: Path, derived: StoredRecord, source: str) -> None:
        """Compares a file with the record that has been derived again for it."""
        stored, right = derived.content_of(path), derived.plain()
        self.check_equal(path, stored, only_in(stored, right), source)
        if absent := sorted(right.keys() - stored.keys()):
            outdated = ", ".join(absent)
            self.unchecked.append(f"the figures in {path} that today's formulas did not give: {outdated}")

    def check_borrowed_noise(self, path: Path, noise: TrainingNoise | None) -> None:
        """Lists borrowed noise as unchecked, unless it is the published study's."""
        study = ShippedNets().study
        if noise and not (study and study.noise == noise):
            cause = "is not that of the study" if study else "cannot be compared here with that of the study"
            self.unchecked.append(f"the training noise that {path} borrows, which {cause} that comes with the nets")

    def check_games(self, match: MatchFolder, sample: int | None) -> None:
        """Rates the match's games again, and replays so many of them."""
        checked = check_match(match, sample, self.jobs)
        self.problems += checked.problems
        self.games_replayed += checked.games_replayed
        if checked.games_replayed < sum(row.games for row in checked.ratings.rows):
            self.unchecked.append("the moves of the games that were not replayed (--all replays every one)")

    def check_searches(self, searches: RecordedSearches, sample: int | None) -> None:
        """Repeats so many of the searches that were asked for."""
        self.problems += searches.problems(sample)
        if sample is not None:
            self.unchecked.append("the official net's values that were not searched again (--all repeats every one)")
