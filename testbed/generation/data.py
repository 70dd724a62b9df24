"""The default training data: games, and walks from them that the official net labels."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from testbed.base import progress
from testbed.base.job import Job, Workplace
from testbed.base.records import Record
from testbed.board.positions import Positions, join
from testbed.engine.install import Stockfish, get_engine, official_net
from testbed.formats.files import check_output, write_positions
from testbed.generation.playouts import play_outs
from testbed.generation.selfplay import self_play
from testbed.generation.settings import GENERATOR_VERSION, Generation
from testbed.generation.walks import label_walks
from testbed.nnue.inference import Evaluator
from testbed.nnue.netfile import read_net

# A narrow net strays into the positions that narrow nets misjudge. player.toml says how this one is made.
NARROW_PLAYER = Path(__file__).with_name("player.npz")
DATA_FILE = "generated.binpack"


def generate_data(
    stockfish: Stockfish, settings: Generation, out: Path, jobs: int, *, keep_earlier: bool = False
) -> int:
    """Writes generated training data to `out`, and returns the number of positions written."""
    check_output(out)
    official = Evaluator(read_net(official_net(stockfish)))

    def label(game: Positions) -> Positions:
        return label_walks(official, game, settings)

    def blocks() -> Iterator[Positions]:
        if settings.candidates:
            player = Evaluator(read_net(NARROW_PLAYER)) if settings.player == "narrow" else official
            batches = play_outs(player, settings.seed, settings.games, settings.candidates, label, jobs)
        else:
            batches = self_play(
                stockfish, official, "training", settings.seed, settings.games, settings.depth, label, jobs
            )
        with closing(batches), progress.task("Generating data", settings.games, "games") as task:
            for games in batches:
                yield join(games)
                task.advance(len(games))

    return write_positions(out, blocks(), keep_earlier=keep_earlier)


class DataSpec(Record):
    """What decides generated data."""

    generator: int
    settings: Generation

    @staticmethod
    def of(settings: Generation) -> "DataSpec":
        return DataSpec(generator=GENERATOR_VERSION, settings=settings)


class DataSize(Record):
    positions: int


@dataclass(frozen=True, kw_only=True)
class GenerateData(Job[DataSize]):
    CACHE_NAME = "data"

    label: str = "the generated data"
    generator: int = GENERATOR_VERSION
    settings: Generation

    def run(self, place: Workplace) -> DataSize:
        return DataSize(positions=generate_data(get_engine(), self.settings, place.folder / DATA_FILE, place.cores))
