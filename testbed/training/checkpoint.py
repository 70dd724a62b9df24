"""Everything needed to go on training exactly as if nothing had happened."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from testbed.base.errors import BadFile, NewerFormat
from testbed.base.records import Record
from testbed.base.settings import differences, refuse_changes
from testbed.files.archives import read_arrays, read_header, write_arrays
from testbed.training import model
from testbed.training.optimiser import State
from testbed.training.records import CurvePoint, TrainingIdentity

KIND = "checkpoint"


class _Progress(Record):
    steps_done: int
    cursor: tuple[int, int, int, int]
    epoch_losses: list[float]
    curve: list[CurvePoint]
    averaged: int
    loss_before: float | None = None


class _Header(Record):
    identity: TrainingIdentity
    progress: _Progress


def identity_in(checkpoint: Path) -> TrainingIdentity | None:
    """Returns the identity in a checkpoint, or None if the file is missing or its header is damaged."""
    try:
        return read_header(checkpoint, KIND, _Header).identity
    except NewerFormat:
        raise
    except BadFile:
        return None


@dataclass
class Checkpoint:
    state: State
    steps_done: int = 0
    cursor: Sequence[int] = (0, 0, 0, 0)  # of the stream of samples
    epoch_losses: list[float] = field(default_factory=list)  # of each step since the last epoch ended
    curve: list[CurvePoint] = field(default_factory=list)
    averaged: int = 0  # how many sets of weights the state's average has
    loss_before: float | None = None  # of the net that it started from, on the held-out positions

    def save(self, path: Path, identity: TrainingIdentity) -> None:
        progress = _Progress(**{name: getattr(self, name) for name in _Progress.model_fields})
        arrays = {name: array for name, array in vars(self.state).items() if array is not None}
        write_arrays(path, KIND, _Header(identity=identity, progress=progress), arrays)

    @classmethod
    def load(cls, path: Path, identity: TrainingIdentity) -> Self:
        """Raises BadFile if the file is damaged, and UserError if it is another training's."""
        header = read_header(path, KIND, _Header)
        refuse_changes(f"{path} is from a run", differences(header.identity, identity))
        arrays = read_arrays(path, KIND)
        try:
            aligned = {name: model.zeros(identity.recipe.width) for name in arrays}
            for name, array in arrays.items():
                aligned[name][:] = array
            state = State(**aligned)
        except (TypeError, ValueError) as error:
            raise BadFile(path, f"is damaged: {error}") from error
        return cls(state, **header.progress.set_fields())
