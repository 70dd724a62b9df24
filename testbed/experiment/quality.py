"""Measurements on the sample of positions: how well a net evaluates them, and how often a concept holds."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from testbed.base.job import Job, Workplace
from testbed.base.records import Record
from testbed.board.positions import Positions, in_check
from testbed.concepts.catalogue import ConceptText
from testbed.concepts.examples import Examples, find_examples
from testbed.concepts.frequency import Frequency, frequency, overlap
from testbed.concepts.starving import LeanestInput, leanest_input
from testbed.engine.install import get_engine
from testbed.formats.sampling import at_most, read_sample
from testbed.generation.sampling import holding_mb
from testbed.matches.fallback import ignores_net
from testbed.nnue.inference import Evaluator
from testbed.nnue.netfile import read_net
from testbed.probing.piece_values import piece_changes, piece_values
from testbed.probing.records import PieceValue
from testbed.training.batch import DATA_SPREAD, LOSS_EXPONENT, NET_SPREAD, expected_result

FALLBACK_SAMPLE = 500  # positions of each concept
MOST_EVALUATED = 300_000


def _evaluable(positions: Positions, most: int, purpose: str) -> Positions:
    """Returns some of the positions that are not in check. The engine evaluates no others."""
    return at_most(positions.compress(~in_check(positions)), most, 0, purpose)


class NetQuality(Record):
    """A net's piece values, and its training loss against the official net's values."""

    piece_values: list[PieceValue]
    piece_changes: list[PieceValue]  # from the baseline's values
    loss: float
    loss_by_concept: dict[str, float | None]  # on the positions in which each concept holds


@dataclass(frozen=True, kw_only=True)
class MeasureQuality(Job[NetQuality]):
    CACHE_NAME = "appraised"
    VERSION = 2
    IMAGE = "trainer"

    net: Path
    baseline: Path
    official: Path
    positions: Path
    concepts: list[ConceptText]

    @property
    def memory_mb(self) -> int:
        return 700 + holding_mb(self.positions)

    def run(self, place: Workplace) -> NetQuality:
        positions = _evaluable(read_sample(self.positions), MOST_EVALUATED, "evaluable")
        values = Evaluator(read_net(self.net)).values(positions)
        labels = Evaluator(read_net(self.official)).values(positions)
        losses = np.abs(expected_result(values, NET_SPREAD) - expected_result(labels, DATA_SPREAD)) ** LOSS_EXPONENT
        masks = {concept.name: concept.parsed()(positions) for concept in self.concepts}
        return NetQuality(
            piece_values=piece_values(positions, values),
            piece_changes=piece_changes(positions, values, Evaluator(read_net(self.baseline)).values(positions)),
            loss=float(losses.mean()),
            loss_by_concept={
                name: float(losses[holds].mean()) if holds.any() else None for name, holds in masks.items()
            },
        )


class Occurrence(Frequency):
    """How often a concept holds, what it overlaps with, and how often the engine then ignores its net."""

    net_ignored: float | None
    overlap: dict[str, float | None]
    examples: Examples | None
    leanest_input: LeanestInput | None = None


@dataclass(frozen=True, kw_only=True)
class SurveyConcept(Job[Occurrence]):
    CACHE_NAME = "surveyed"
    VERSION = 2

    positions: Path
    concept: ConceptText
    others: list[ConceptText]
    examples: int = 3  # with the concept, and as many without

    @property
    def memory_mb(self) -> int:
        return 700 + holding_mb(self.positions)

    def run(self, place: Workplace) -> Occurrence:
        concept, positions = self.concept.parsed(), read_sample(self.positions)
        having = _evaluable(positions.compress(concept(positions)), FALLBACK_SAMPLE, "fallback")
        return Occurrence(
            **frequency(concept, positions).set_fields(),
            net_ignored=float(ignores_net(get_engine(), having).mean()) if len(having) else None,
            leanest_input=leanest_input(positions, concept(positions)),
            overlap={other.name: overlap(concept, other.parsed(), positions) for other in self.others},
            examples=find_examples(concept, positions, self.examples),
        )
