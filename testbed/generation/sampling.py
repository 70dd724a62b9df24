"""The sample of positions that nets are probed on."""

from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from testbed.base import progress, seeds
from testbed.base.job import Job, Workplace
from testbed.base.records import Plain, Record
from testbed.board.games import inferred_games
from testbed.board.positions import Positions, join
from testbed.engine.install import get_engine, official_net
from testbed.formats.files import READER_VERSION, PositionFile
from testbed.formats.sampling import sample_positions, write_sample
from testbed.generation.data import NARROW_PLAYER
from testbed.generation.playouts import play_outs
from testbed.generation.selfplay import self_play
from testbed.generation.settings import GENERATOR_VERSION
from testbed.nnue.inference import Evaluator
from testbed.nnue.netfile import read_net

SAMPLE_FILE = "positions.npz"
SAMPLE_DEPTH = 3
CANDIDATES = 12  # moves that a playout chooses among
PLIES_APART = 5  # odd, so that both sides are to move
FEWEST_PER_KNOWN_GAME = 3  # with fewer positions to a game on average, the file does not really tell its games


class SampleSize(Record):
    positions: int
    games: int
    skipped: dict[str, int] | None = None  # games or lines of the file, by cause

    @property
    def skip_warnings(self) -> list[str]:
        causes = (self.skipped or {}).items()
        return [f"{count:,} skipped in the file of positions ({why.replace('_', ' ')})" for why, count in causes]


def holding_mb(sample: Path) -> int:
    """Returns the memory for a job to work on a whole sample. Choosing and sorting hold it up to three times over."""
    return (3 * sample.stat().st_size) >> 20


def count_games(positions: Positions) -> int:
    return len(set(positions["game"].tolist()))


@dataclass(frozen=True, kw_only=True)
class SamplePositions(Job[SampleSize]):
    """Draws distinct positions from a file, or else from generated games."""

    CACHE_NAME = "positions"
    READS_FILES_IN_PART = True

    file: Path | None
    count: int
    seed: int

    @staticmethod
    def of(file: Path | None, count: int, seed: int) -> "SamplePositions":
        if file:
            PositionFile(file)  # refuses a missing or foreign file
        label = f"the sample of {file.name}" if file else "the generated positions"
        return SamplePositions(label=label, file=file, count=count, seed=seed)

    @property
    def memory_mb(self) -> int:
        return 1000 + self.count // 2000

    def cache_settings(self) -> Plain:
        settings = {"count": self.count, "seed": self.seed, "generator": None if self.file else GENERATOR_VERSION}
        if self.file:
            settings["reader"] = READER_VERSION
        return settings

    def run(self, place: Workplace) -> SampleSize:
        sample, skipped = self._from_file(self.file, place.cores) if self.file else (self._generated(place.cores), {})
        write_sample(place.folder / SAMPLE_FILE, sample)
        return SampleSize(positions=len(sample), games=count_games(sample), skipped=skipped)

    def _from_file(self, path: Path, cores: int) -> tuple[Positions, dict[str, int]]:
        file = PositionFile(path, cores)
        with closing(iter(file)) as blocks:
            sample = sample_positions(blocks, self.count, self.seed)
        for line in file.skip_summary():
            progress.warn(f"{path}: {line}")
        # A list of positions names no games, and shuffled training data seems to start one at nearly every entry.
        if len(sample) < FEWEST_PER_KNOWN_GAME * count_games(sample):
            sample["game"] = inferred_games(sample)
        return sample, dict(file.skipped)

    def _generated(self, cores: int) -> Positions:
        def counted(games: list[Positions]) -> Positions:
            block = join(games)
            task.advance(min(len(block), self.count - task.done))
            return block

        played = self._games(cores)
        with closing(played), progress.task("Generating games to probe on", self.count, "positions") as task:
            return sample_positions(map(counted, played), self.count, self.seed, oversampling=1)

    def _games(self, cores: int) -> Generator[list[Positions], None, None]:
        """Returns self-play games from openings of their own, so no net has trained on them."""
        stockfish = get_engine()
        official = Evaluator(read_net(official_net(stockfish)))
        return self_play(stockfish, official, "probing", self.seed, 10**9, SAMPLE_DEPTH, lambda game: game, cores)


@dataclass(frozen=True, kw_only=True)
class SampleManyGames(SamplePositions):
    """Takes a few positions from each of many quick games. An autoencoder would learn fewer games by heart."""

    def cache_settings(self) -> Plain:
        return super().cache_settings() | {"plies_apart": PLIES_APART}

    def _games(self, cores: int) -> Generator[list[Positions], None, None]:
        def thinned(game: Positions) -> Positions:
            return game[len(game) % PLIES_APART :: PLIES_APART].copy()

        player = Evaluator(read_net(NARROW_PLAYER))
        return play_outs(player, seeds.derive(self.seed, "many games"), 10**9, CANDIDATES, thinned, cores)


def autoencoders_sample(file: Path | None, count: int, seed: int) -> SamplePositions:
    if file:
        return SamplePositions.of(file, count, seed)
    return SampleManyGames(label="the generated positions", file=None, count=count, seed=seed)
