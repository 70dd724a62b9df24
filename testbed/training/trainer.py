"""Trains one net: resumable, and the same whatever interrupts it."""

import itertools
import math
import time
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import CancelledError
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np

from testbed import progress, store
from testbed.concepts.removal import Removal
from testbed.errors import UserError
from testbed.nnue.netfile import check_net_output, write_net
from testbed.parallel import stream_map
from testbed.store import Json
from testbed.training import model
from testbed.training.batch import Batch, make_batch
from testbed.training.checkpoint import Checkpoint
from testbed.training.optimiser import LOOKAHEAD_STEPS, Backend, State
from testbed.training.recipe import TRAINER_VERSION, Recipe
from testbed.training.samples import SampleStream, TrainingData, checked_removal

Device = Literal["cpu", "cuda"]

SECONDS_BETWEEN_CHECKPOINTS = 60.0
MOST_PASSES = 50


def identity_of(data_hashes: Iterable[str], recipe: Recipe, seed: int, removal: Removal | None = None) -> Json:
    """What decides a net, but for rounding, which differs between devices."""
    return {
        "trainer": TRAINER_VERSION,
        "data": list(data_hashes),
        "recipe": recipe.plain(),
        "seed": seed,
        "without": removal.identity if removal else None,
    }


@dataclass(frozen=True)
class Training:
    """One net to be trained."""

    data: Mapping[str, Path]  # binpacks by their hash
    recipe: Recipe
    seed: int
    removal: Removal | None = None
    device: Device = "cpu"

    @property
    def identity(self) -> Json:
        return identity_of(self.data, self.recipe, self.seed, self.removal)


def training_mb(recipe: Recipe) -> int:
    """Seven copies of the weights and room to export them, a batch's first layer, and the shuffling windows."""
    columns = model.padded(recipe.width)
    return 200 + columns + (8 * columns * recipe.batch + 300 * recipe.shuffle_buffer) // 2**20


def record_file(net: Path) -> Path:
    return net.with_name(f"{net.name}.json")


def check_device(device: Device) -> None:
    if device == "cuda":
        from testbed.training.torch_backend import require_cuda

        require_cuda()


def make_backend(state: State, width: int, device: Device) -> Backend:
    """Imports late: torch and numba each take seconds, and only one is needed."""
    if device == "cuda":
        from testbed.training.torch_backend import TorchBackend

        return TorchBackend(state, width, device)
    from testbed.training.cpu_backend import CpuBackend

    return CpuBackend(state, width)


def _batches(stream: SampleStream, recipe: Recipe, first: int, jobs: int) -> Iterator[tuple[Batch, list[int]]]:
    drawn = ((stream.next_batch(), recipe.lambda_at(step), stream.cursor) for step in range(first, recipe.steps))
    with closing(stream_map(lambda draw: (make_batch(*draw[:2]), draw[2]), drawn, min(jobs, 4))) as batches:
        yield from batches


def _after_step(run: Checkpoint, backend: Backend, recipe: Recipe, validation: list[Batch]) -> None:
    done = run.steps_done
    if done % LOOKAHEAD_STEPS == 0 and done > (1 - recipe.average_last) * recipe.steps:
        run.averaged += 1
        run.average = model.zeros(recipe.width) if run.average is None else run.average
        run.average += (backend.weights() - run.average) / np.float32(run.averaged)
    if recipe.epoch_of(done) > recipe.epoch_of(done - 1):
        summed = sum(backend.evaluate(batch)[0] * len(batch) for batch in validation)
        run.curve.append(
            {
                "samples": done * recipe.batch,
                "training_loss": float(np.mean(run.epoch_losses)),
                "validation_loss": summed / sum(map(len, validation)) if validation else None,
            }
        )
        run.epoch_losses = []


def _optimise(job: Training, data: TrainingData, run: Checkpoint, saved_at: Path, label: str, jobs: int) -> None:
    recipe, identity = job.recipe, job.identity
    backend = make_backend(run.state, recipe.width, job.device)
    held_out, size = data.validation(), max(recipe.batch, 8192)
    validation = [make_batch(held_out[start : start + size]) for start in range(0, len(held_out), size)]
    if not validation:
        progress.warn(f"{data.name} has too few games to hold any out, so there is no validation loss")

    def save() -> None:
        if not job.removal or job.removal.concept.definition:  # a Python function could not be recognised again
            replace(run, state=backend.state()).save(saved_at, identity)

    due = time.monotonic() + SECONDS_BETWEEN_CHECKPOINTS
    with (
        closing(SampleStream(data, job.seed, job.removal, run.cursor, jobs)) as stream,
        progress.task(label, recipe.steps * recipe.batch, "samples", run.steps_done * recipe.batch) as task,
    ):
        try:
            for batch, cursor in _batches(stream, recipe, run.steps_done, jobs):
                loss = backend.step(
                    batch, run.steps_done + 1, recipe.learning_rate_at(run.steps_done), recipe.king_decay
                )
                if not math.isfinite(loss):
                    raise UserError(f"training diverged at step {run.steps_done + 1}; lower the learning rate")
                run.steps_done, run.cursor = run.steps_done + 1, cursor
                run.epoch_losses.append(loss)
                _after_step(run, backend, recipe, validation)
                if (started := time.monotonic()) >= due:
                    save()
                    due = time.monotonic() + max(SECONDS_BETWEEN_CHECKPOINTS, 50 * (time.monotonic() - started))
                task.advance(recipe.batch)
        except CancelledError:  # raised only between steps, unlike KeyboardInterrupt
            save()
            raise
    run.state = backend.state()


def finished_record(job: Training, out: Path) -> Json | None:
    """The record of the net at `out`, if that is this job's net and is intact."""
    if not out.exists() or not record_file(out).exists():
        return None
    record = store.read_json(record_file(out))
    return record if record.get("identity") == job.identity and record.get("sha256") == store.sha256_of(out) else None


def _set_aside(net: Path) -> None:
    names = (net.with_stem(f"{net.stem}.previous{number if number > 1 else ''}") for number in itertools.count(1))
    kept = net.replace(next(name for name in names if not name.exists()))
    if record_file(net).exists():
        record_file(net).replace(record_file(kept))
    progress.note(f"The net that was {net} is now {kept}")


def train(job: Training, out: Path, name: str = "", loader_jobs: int = 0) -> Json:
    """Writes the net and, beside it, the record that this returns."""
    check_net_output(out)
    check_device(job.device)
    recipe, saved_at = job.recipe, out.with_name(f"{out.name}.checkpoint")
    with store.locked(out.with_name(f".{out.name}.lock")):
        if record := finished_record(job, out):
            progress.note(f"Reusing {name or out}")
            return record
        data = TrainingData(list(job.data.values()), recipe)
        removal = checked_removal(data, job.removal)
        removed = float(removal(data.survey).mean()) if removal else 0.0
        if removal and not removed:
            progress.warn(f"{removal} does not occur in a sample of {data.name}, so removing it changes little")
        if (passes := recipe.samples // data.usable_positions) > MOST_PASSES:
            progress.warn(
                f"{data.name} is small: {name or out} sees each position some {passes:,} times, and will overfit"
            )
        if saved_at.exists():
            run = Checkpoint.load(saved_at, job.identity, recipe.width)
        else:
            run = Checkpoint(State.at_start(recipe.width, job.seed, recipe.lively_start))
        _optimise(job, data, run, saved_at, f"Training {name or out.stem}", loader_jobs)

        weights = run.state.weights if run.average is None else run.average
        net = model.quantise(weights, recipe.width, b"Trained with the NNUE concept testbed")
        if out.exists():
            _set_aside(out)
        write_net(out, net)
        record = {
            "identity": job.identity,
            "device": job.device,
            "sha256": store.sha256_of(out),
            "removed_share": removed,
            "curve": run.curve,
        }
        store.write_json(record_file(out), record)
        saved_at.unlink(missing_ok=True)
    return record
