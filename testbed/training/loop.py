"""The training loop: steps, weight averaging, the loss curve and checkpoints."""

import math
import time
from collections.abc import Callable, Generator
from concurrent.futures import CancelledError
from contextlib import closing
from dataclasses import replace
from functools import partial

import numpy as np

from testbed.base import progress
from testbed.base.errors import UserError
from testbed.base.threads import in_background, stream_map
from testbed.training.batch import Batch, make_batch
from testbed.training.checkpoint import Checkpoint
from testbed.training.optimiser import LOOKAHEAD_STEPS, Backend
from testbed.training.recipe import Recipe
from testbed.training.records import CurvePoint
from testbed.training.samples import SampleStream, TrainingData, are_whole_games
from testbed.training.snapshots import SnapshotTaker

SECONDS_BETWEEN_CHECKPOINTS = 60.0
SECONDS_BETWEEN_VALIDATIONS = 10.0
STEPS_BETWEEN_LOSSES = 200  # reading the losses makes the host wait for a GPU
MOST_BATCH_MAKERS = 6


def batches(
    stream: SampleStream, recipe: Recipe, steps: range, jobs: int
) -> Generator[tuple[Batch, list[int]], None, None]:
    """Yields each step's batch, and the stream's cursor after it. With `jobs`, all of the work is in other threads."""
    drawn = ((stream.next_batch(), recipe.lambda_at(step), stream.cursor) for step in steps)
    batch_of = partial(make_batch, grouped_kings=recipe.grouped_kings)
    made = stream_map(lambda draw: (batch_of(*draw[:2]), draw[2]), drawn, min(jobs, MOST_BATCH_MAKERS))
    return in_background(made, ahead=4) if jobs else made


def example_batch(data: TrainingData) -> Batch:
    """Returns a batch of the recipe's size, which is the same for every net and every resumed run."""
    spread_out = np.linspace(0, len(data.survey) - 1, data.recipe.batch).astype(np.int64)
    return make_batch(data.survey.take(spread_out), grouped_kings=data.recipe.grouped_kings)


class _Occasional:
    """A chore that waits some seconds between its turns, and longer if it would take over 2% of the time."""

    def __init__(self, chore: Callable[[], object], seconds: float) -> None:
        self._chore, self._seconds = chore, seconds
        self._due = time.monotonic() + seconds

    def do_if_due(self) -> None:
        if (started := time.monotonic()) >= self._due:
            self._chore()
            ended = time.monotonic()
            self._due = ended + max(self._seconds, 50 * (ended - started))


class TrainingLoop:
    """Takes `run` forward. The backend has the current weights; `run` gets them when `advance` returns."""

    def __init__(
        self, run: Checkpoint, backend: Backend, data: TrainingData, save: Callable[[Checkpoint], None]
    ) -> None:
        self._run, self._backend, self._recipe, self._save_checkpoint = run, backend, data.recipe, save
        held_out, size = data.validation(), max(data.recipe.batch, 8192)
        self.has_unseen_games = are_whole_games(held_out)
        self.validation_batches = [
            make_batch(held_out[start : start + size], grouped_kings=data.recipe.grouped_kings)
            for start in range(0, len(held_out), size)
        ]

    def _take_losses(self) -> None:
        losses = self._backend.take_losses()
        for number, loss in enumerate(losses, self._run.steps_done - len(losses) + 1):
            if not math.isfinite(loss):
                raise UserError(f"training diverged at step {number}; lower the learning rate")
        self._run.epoch_losses += losses

    def validation_loss(self) -> float | None:
        summed = sum(self._backend.evaluate(batch)[0] * len(batch) for batch in self.validation_batches)
        return summed / sum(map(len, self.validation_batches)) if self.validation_batches else None

    def _show(self, task: progress.Task, validation_loss: float | None) -> None:
        if validation_loss is not None:
            epoch = self._recipe.epoch_of(self._run.steps_done - 1) + 1
            held_out = "held-out games" if self.has_unseen_games else "held-out positions"
            task.details = [f"epoch {epoch} of {self._recipe.all_epochs}: loss {validation_loss:.5f} on {held_out}"]

    def _save(self) -> None:
        self._take_losses()
        self._save_checkpoint(replace(self._run, state=self._backend.state()))

    def _end_epoch(self, task: progress.Task) -> None:
        run, validation_loss = self._run, self.validation_loss()
        self._take_losses()
        samples, training_loss = run.steps_done * self._recipe.batch, float(np.mean(run.epoch_losses))
        run.curve.append(CurvePoint(samples=samples, training_loss=training_loss, validation_loss=validation_loss))
        run.epoch_losses = []
        self._show(task, validation_loss)

    def _step(self, batch: Batch, task: progress.Task) -> None:
        run, recipe = self._run, self._recipe
        self._backend.step(batch, run.steps_done + 1, recipe.learning_rate_at(run.steps_done), recipe.king_decay)
        run.steps_done += 1
        if run.steps_done % LOOKAHEAD_STEPS == 0 and recipe.is_averaged(run.steps_done):
            run.averaged += 1
            self._backend.add_to_average(run.averaged)
        if recipe.epoch_of(run.steps_done) > recipe.epoch_of(run.steps_done - 1):
            self._end_epoch(task)
        elif run.steps_done % STEPS_BETWEEN_LOSSES == 0:
            self._take_losses()

    def advance(
        self, stream: SampleStream, last_step: int, label: str, loader_jobs: int, snapshots: SnapshotTaker | None = None
    ) -> None:
        """`stream` stands at the run's cursor. If the work is cancelled, a checkpoint is saved first."""
        run, size = self._run, self._recipe.batch
        with (
            closing(batches(stream, self._recipe, range(run.steps_done, last_step), loader_jobs)) as coming,
            progress.task(label, last_step * size, "samples", run.steps_done * size) as task,
        ):
            saving = _Occasional(self._save, SECONDS_BETWEEN_CHECKPOINTS)
            validating = _Occasional(lambda: self._show(task, self.validation_loss()), SECONDS_BETWEEN_VALIDATIONS)
            try:
                for batch, cursor in coming:
                    self._step(batch, task)
                    run.cursor = cursor
                    if snapshots and snapshots.is_due(run.steps_done):
                        self._take_losses()  # so that a divergence is reported as one
                        snapshots.take(run.steps_done, self._backend.state().weights)
                    saving.do_if_due()
                    validating.do_if_due()
                    task.advance(size)
            except CancelledError:  # raised only between steps, unlike KeyboardInterrupt
                self._save()
                raise
        self._take_losses()
        run.state = self._backend.state()
