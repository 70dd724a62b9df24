"""How a net is trained. The defaults are those of nnue-pytorch in December 2022."""

import math

from pydantic import Field

from testbed.base.settings import Settings
from testbed.nnue.architecture import KING_BUCKETS
from testbed.training.king_groups import KING_GROUPS

# Part of the cache key: raise it whenever the same recipe would give another net.
TRAINER_VERSION = 2


class Recipe(Settings):
    width: int = Field(1024, ge=2, le=1024, multiple_of=2)
    """Neurons in the first layer: even, and at most 1024."""
    samples: int = Field(100_000_000, ge=1)
    """Positions shown to the net in all, after skipping."""
    epochs: int = Field(1, ge=1)
    """The samples are shared out among these."""
    batch: int = Field(16384, ge=1, le=1 << 20)
    """Samples in one step."""
    learning_rate: float = Field(8.75e-4, gt=0, le=1)
    """The rate of the first epoch."""
    gamma: float = Field(0.992, gt=0, le=1)
    """The rate is multiplied by this after each epoch."""
    start_lambda: float = Field(1.0, ge=0, le=1)
    """The weight of the score against the game's result, at the start."""
    end_lambda: float = Field(1.0, ge=0, le=1)
    """The same at the end."""

    random_skipping: int = Field(3, ge=0, le=1000)
    """One entry is kept in this many plus one."""
    skip_tactical: bool = True
    """Skip checks and captures."""
    skip_by_result: bool = True
    """Skip entries whose score does not fit the result."""
    skip_by_piece_count: bool = True
    """Even out the phases of the game."""
    shuffle_buffer: int = Field(1 << 20, ge=1, le=1 << 26)
    """Samples that are shuffled together."""

    held_out_games: float = Field(0.02, ge=0, le=0.5)
    """The share of games that is kept for validation."""
    validation_samples: int = Field(100_000, ge=1, le=10_000_000)
    """How many of their positions are used."""

    # Not in the original recipe.
    lively_start: bool = False
    """The first layer starts in the middle of its range, so that fewer neurons stay dead."""
    grouped_kings: bool = False
    """Neighbouring king squares share their weights."""
    king_decay: float = Field(0.0, ge=0, le=50)
    """Weight decay for the rows of each king square, which overfit first."""
    average_last: float = Field(0.0, ge=0, le=1)
    """The last share of training whose weights are averaged."""
    paired: bool = False
    """A restricted net gets the regular net's batches, with the gaps filled."""
    light_skipping: bool = False
    """Drop fewer entries at random, in the same proportions."""
    more_epochs: int = Field(0, ge=0)
    """Further epochs of the same length."""

    @property
    def king_sets(self) -> int:
        """How many sets of first-layer weights are trained."""
        return KING_GROUPS if self.grouped_kings else KING_BUCKETS

    @property
    def all_epochs(self) -> int:
        return self.epochs + self.more_epochs

    @property
    def _first_steps(self) -> int:
        """The number of steps that `samples` take. Those of `more_epochs` follow them."""
        return math.ceil(self.samples / self.batch)

    @property
    def steps(self) -> int:
        return self._first_step_of(self.all_epochs)

    def _first_step_of(self, epoch: int) -> int:
        return -(-epoch * self._first_steps // self.epochs)

    def epoch_of(self, step: int) -> int:
        """Returns the epoch of a step. Both count from 0."""
        return step * self.epochs // self._first_steps

    def learning_rate_at(self, step: int) -> float:
        return self.learning_rate * self.gamma ** self.epoch_of(step)

    def lambda_at(self, step: int) -> float:
        return (
            self.start_lambda
            + (self.end_lambda - self.start_lambda) * min(self.epoch_of(step), self.epochs) / self.epochs
        )

    def is_averaged(self, steps_done: int) -> bool:
        """With `more_epochs` only the last epoch counts, so the net does not depend on where training once ended."""
        if self.more_epochs and steps_done <= self._first_step_of(self.all_epochs - 1):
            return False
        return steps_done > (1 - self.average_last) * self.steps
