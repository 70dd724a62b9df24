"""The cached work of a diagnosis: its positions with the official net's values, and a blind diagnosis."""

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from testbed.base import progress, seeds
from testbed.base.job import Job, Workplace
from testbed.base.records import Record
from testbed.board.positions import Positions, join
from testbed.concepts.catalogue import ConceptText, catalogue
from testbed.diagnosing.diagnose import diagnose
from testbed.engine.install import official_net
from testbed.formats.sampling import read_sample, write_sample
from testbed.generation.data import NARROW_PLAYER
from testbed.generation.playouts import play_outs
from testbed.generation.sampling import CANDIDATES, SAMPLE_FILE, SampleSize, count_games
from testbed.generation.settings import GENERATOR_VERSION
from testbed.generation.walks import labelled_near
from testbed.nnue.inference import Evaluator
from testbed.nnue.netfile import read_net
from testbed.sources.source import NetSource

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


class FirstFinding(Record):
    """The strongest difference between two nets. Both fields are None if nothing stands out."""

    concept: str | None
    name: str | None  # in a player's words


@dataclass(frozen=True, kw_only=True)
class DiagnoseNets(Job[FirstFinding]):
    CACHE_NAME = "diagnosed"
    IMAGE = "trainer"
    VERSION = 2

    baseline: Path
    challenger: Path
    official: Path
    positions: Path  # with the official net's values
    own_concepts: list[ConceptText]  # which are looked at beside the built-in ones

    def run(self, place: Workplace) -> FirstFinding:
        found = diagnose(
            NetSource("the baseline", read_net(self.baseline)),
            NetSource("the challenger", read_net(self.challenger)),
            read_sample(self.positions),
            list(catalogue(dict(self.own_concepts)).values()),
            Evaluator(read_net(self.official)),
            jobs=place.cores,
        )
        first = next((row for row in found.rows if row.stands_out), None)
        return FirstFinding(concept=first.concept if first else None, name=first.name if first else None)
