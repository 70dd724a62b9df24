"""Quiet positions with the official net's values, on which two nets are diagnosed."""

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from testbed.base import progress, seeds
from testbed.board.positions import Positions, join
from testbed.engine.install import official_net
from testbed.formats.sampling import read_sample, write_sample
from testbed.generation.data import NARROW_PLAYER
from testbed.generation.playouts import play_outs
from testbed.generation.settings import GENERATOR_VERSION
from testbed.generation.walks import labelled_near
from testbed.jobs.sampling import CANDIDATES, SAMPLE_FILE, SampleSize, count_games
from testbed.nnue.inference import Evaluator
from testbed.nnue.netfile import read_net
from testbed.runtime.job import Job, Workplace

ROOTS_APART = 3  # plies; odd, so that both sides are to move
STEPS = 3  # of a random walk, which parts features that always go together in games


@dataclass(frozen=True, kw_only=True)
class JudgePositions(Job[SampleSize]):
    """Takes the quiet positions of a sample, or else generates so many."""

    CACHE_NAME = "judged"

    label: str = "the positions and their values"
    generator: int = GENERATOR_VERSION
    sample: Path | None
    count: int

    def run(self, place: Workplace) -> SampleSize:
        official = Evaluator(read_net(official_net()))
        judged = (
            labelled_near(official, read_sample(self.sample), 0, 1)
            if self.sample
            else self._generated(official, place.cores)
        )
        write_sample(place.folder / SAMPLE_FILE, judged)
        return SampleSize(positions=len(judged), games=count_games(judged))

    def _generated(self, official: Evaluator, cores: int) -> Positions:
        """The games have a seed of their own, so no net has trained on them."""

        def label(game: Positions) -> Positions:
            return labelled_near(official, game[::ROOTS_APART], 1, STEPS)

        player, blocks = Evaluator(read_net(NARROW_PLAYER)), []
        played = play_outs(player, seeds.derive(0, "diagnosis"), 10**9, CANDIDATES, label, cores)
        with closing(played), progress.task("Generating positions", self.count, "positions") as task:
            while task.done < self.count:
                blocks.append(join(next(played))[: self.count - task.done])
                task.advance(len(blocks[-1]))
        return join(blocks)
