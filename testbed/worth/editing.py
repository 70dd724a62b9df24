"""Fine-tunes a net on its own values, moved where a concept holds. docs/methods.md explains the method."""

from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from testbed.base import progress
from testbed.base.errors import BadFile, UserError
from testbed.base.records import Record
from testbed.base.threads import stop_if_cancelled
from testbed.files.archives import read_arrays, read_header, write_arrays
from testbed.nnue.architecture import FEATURES, Net
from testbed.training import model
from testbed.training.cpu_backend import CpuBackend
from testbed.training.model import Floats
from testbed.training.optimiser import State
from testbed.worth.lessons import BATCH, Lessons

KIND = "edit"
EPOCHS = 6
LEARNING_RATE = 0.006
FIRST_AIM = 1.15  # times the change, because a net learns less than it is shown
MOST_AIM = 2.5
MOST_STRETCH = 1.5  # beyond this, other positions change more than the concept is worth
SETTLING_TRIES = 4


class _Progress(Record):
    epochs: int = 0
    aim: float = FIRST_AIM


@dataclass(frozen=True)
class Editor:
    net: Net
    start: Floats  # its weights
    lessons: Lessons
    samples: int

    def edited(self, change: float, reached: Callable[[Net], float], checkpoint: Path, label: str, cores: int) -> Net:
        """`reached` says which share of the change a net has, on unseen games. Without a change this makes the twin."""
        width, steps = self.net.width, max(1, self.samples // BATCH // EPOCHS)
        state = State.with_weights(model.zeros(width), width)
        state.weights[:] = state.slow[:] = self.start
        learning = {
            name: array[FEATURES * model.padded(width) :] for name, array in vars(state).items() if array is not None
        }
        done = _resumed(checkpoint, learning)
        with (
            closing(CpuBackend(state, width, cores, frozen_kings=True)) as backend,
            progress.task(label, EPOCHS * steps, "steps", done.epochs * steps) as task,
        ):
            while done.epochs < EPOCHS:
                for step in range(done.epochs * steps, (done.epochs + 1) * steps):
                    stop_if_cancelled()
                    rate = LEARNING_RATE * min(1, 0.02 + 1.3 * (1 - step / (EPOCHS * steps)))
                    backend.step(self.lessons.batch(step, done.aim * change), step + 1, rate, 0)
                    task.advance()
                aim = done.aim
                if change and done.epochs + 1 in range(EPOCHS // 2, EPOCHS):  # earlier, it is still catching up
                    aim = float(np.clip(aim + 1 - reached(self._stretched(state.weights, 1)), 0.5, MOST_AIM))
                done = _Progress(epochs=done.epochs + 1, aim=aim)
                write_arrays(checkpoint, KIND, done, learning)
        return self._settled(state.weights, reached) if change else self._stretched(state.weights, 1)

    def _stretched(self, weights: Floats, factor: float) -> Net:
        """Returns the net that lies so many times as far from the start as these weights."""
        try:
            stretched = self.start + np.float32(factor) * (weights - self.start)
            return model.quantise(stretched, self.net.width, self.net.description)
        except UserError:
            raise UserError("this net cannot hold the change, because its weights would not fit a net file") from None

    def _settled(self, weights: Floats, reached: Callable[[Net], float]) -> Net:
        """The worth moves almost in proportion to the weights, so stretching their change closes the last gap."""
        factor = 1.0
        for _ in range(SETTLING_TRIES):
            share = reached(net := self._stretched(weights, factor))
            if abs(share - 1) < 0.02 or share <= 0 or (factor == MOST_STRETCH and share < 1):
                break
            factor = min(factor / share, MOST_STRETCH)
        return net


def _resumed(checkpoint: Path, learning: dict[str, Floats]) -> _Progress:
    """Fills the arrays from the checkpoint. Without a sound one, the edit starts again."""
    with suppress(BadFile):
        done, stored = read_header(checkpoint, KIND, _Progress), read_arrays(checkpoint, KIND)
        for name, array in learning.items():
            array[:] = stored[name]
        progress.note(f"Going on with the edit after epoch {done.epochs}")
        return done
    return _Progress()
