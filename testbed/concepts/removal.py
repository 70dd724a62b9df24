"""What a restricted net never sees: a concept, a part of it, or its random control."""

from dataclasses import dataclass, replace

import numpy as np

from testbed.base import seeds
from testbed.base.records import Record
from testbed.board.positions import BUCKETS, Mask, Positions, buckets
from testbed.concepts.catalogue import Concept


class RemovalIdentity(Record):
    """What decides a removal."""

    definition: str
    share: float
    control: bool


@dataclass(frozen=True)
class Removal:
    """A filter that marks the positions to leave out of training.

    A partial removal and the control both draw once for each game, so they take whole stretches of it.
    """

    concept: Concept
    share: float = 1.0
    is_control: bool = False
    seed: int = 0
    frequency_by_bucket: tuple[float, ...] = ()

    def matched_to(self, sample: Positions) -> "Removal":
        """Returns a copy that knows the concept's frequency in each bucket of this sample.

        A control needs that to remove as much from each phase of the game as the concept does.
        """
        phase = buckets(sample)
        having = np.bincount(phase, self.concept(sample), BUCKETS)
        return replace(self, frequency_by_bucket=tuple(having / np.bincount(phase, minlength=BUCKETS).clip(1)))

    def __call__(self, positions: Positions) -> Mask:
        if self.is_control:
            shares = self.share * np.array(self.frequency_by_bucket)[buckets(positions)]
            return np.asarray(seeds.lottery(positions["game"], self.seed, "control", self.concept.definition) < shares)
        holds = self.concept(positions)
        if self.share < 1:
            holds = holds & (seeds.lottery(positions["game"], self.seed, "partial removal") < self.share)
        return holds

    @property
    def identity(self) -> RemovalIdentity:
        """What identifies this removal in the cache.

        A Python function has no text, so it gets a random identity and its results are never reused.
        """
        definition = self.concept.definition or f"function {np.random.default_rng().bytes(8).hex()}"
        return RemovalIdentity(definition=definition, share=self.share, control=self.is_control)

    def __str__(self) -> str:
        part = self.concept.name if self.share == 1 else f"{self.share:.0%} of {self.concept.name}"
        return f"a random match for {part}" if self.is_control else part
