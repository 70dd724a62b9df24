"""What is recorded of a net's training."""

from testbed.base.records import Record
from testbed.concepts.removal import RemovalIdentity
from testbed.files.versioned import StoredRecord
from testbed.training.recipe import Recipe


class TrainingIdentity(Record):
    """What decides a net, but for rounding, which differs between devices."""

    trainer: int
    data: list[str]  # SHA-256 of each file
    recipe: Recipe
    seed: int
    without: RemovalIdentity | None
    init: str | None = None  # SHA-256 of the net that it started from


class CurvePoint(Record):
    """The losses at the end of an epoch."""

    samples: int
    training_loss: float
    validation_loss: float | None


class TrainingRecord(StoredRecord):
    """The file beside a trained net."""

    identity: TrainingIdentity
    device: str
    sha256: str
    removed_share: float
    curve: list[CurvePoint]
    loss_before: float | None = None  # the validation loss of the net that it started from
    unseen_games: bool = False  # whether the validation loss is known to be from games that it was not trained on
    warnings: tuple[str, ...] = ()
