"""The positions from which an edit learns. They need no teacher, because their targets are the net's own values."""

from contextlib import closing
from dataclasses import dataclass, replace

import numpy as np

from testbed.base import progress, seeds
from testbed.base.threads import stream_map
from testbed.board.positions import Positions, for_white, join, piece_counts
from testbed.concepts.catalogue import Concept
from testbed.generation.walks import labelled_near
from testbed.nnue.architecture import INTERNAL_PAWN, Net
from testbed.nnue.inference import Evaluator
from testbed.stats.sample_mean import Floats
from testbed.training.batch import NET_SPREAD, Batch, expected_result, make_batch
from testbed.worth.choices import Effort, find_choices, generated_games

BATCH = 4096
OF_CHOICES = 1200  # of a batch; these differ in the concept and in little else, so they show where it holds
SAMPLES_FROM_A_GAME = 250
CHOICES_FROM_A_GAME = 20


@dataclass(frozen=True)
class Lessons:
    positions: Positions  # first the ordinary ones, and then the outcomes of choices; each with the net's value
    ordinary: int
    shifts: Floats  # what each value gains if the concept's worth grows by one
    seed: int

    @staticmethod
    def of(net: Net, concept: Concept, samples: int, seed: int, jobs: int) -> "Lessons":
        evaluator, count, games = Evaluator(net), samples // SAMPLES_FROM_A_GAME, []
        with (
            closing(generated_games(seed, "edit", count, jobs)) as played,
            progress.task("Generating positions", count, "games") as task,
        ):
            for block in played:
                games.append(block)
                task.advance(len(np.unique(block["game"])))
        ordinary = join(list(stream_map(lambda block: labelled_near(evaluator, block, 1, 2), games, jobs)))
        outcomes = find_choices([concept], games, Effort(samples // 30, CHOICES_FROM_A_GAME, count), jobs).outcomes
        outcomes["score"] = evaluator.values(outcomes).clip(-30_000, 30_000)
        positions = join([ordinary, outcomes])
        size = for_white(positions) * np.int16(INTERNAL_PAWN) if concept.has_owner else -positions["score"]
        return Lessons(
            positions, len(ordinary), size.astype(np.float64) * concept.balance(positions).astype(np.float64), seed
        )

    def batch(self, step: int, amount: float) -> Batch:
        """Returns the batch of that step, with targets in which the concept is worth so much more."""
        luck, every = seeds.stream(self.seed, "lessons", step), len(self.positions)
        choices = luck.integers(self.ordinary if every > self.ordinary else 0, every, OF_CHOICES)
        places = np.concatenate([luck.integers(self.ordinary, size=BATCH - OF_CHOICES), choices])
        places = places[np.argsort(piece_counts(self.positions.take(places)), kind="stable")]  # as a batch is sorted
        positions = self.positions.take(places)
        targets = expected_result(positions["score"] + amount * self.shifts[places], NET_SPREAD)
        return replace(make_batch(positions), targets=targets)
