"""Tries a GPU before days are spent on it: is it right, is it repeatable, and can the loader feed it?"""

import tempfile
import time
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
import torch

from testbed.base.records import Record
from testbed.training import speed
from testbed.training.agreement import Disagreement, disagreement
from testbed.training.batch import Batch, make_batch
from testbed.training.checkpoint import Checkpoint
from testbed.training.cpu_backend import CpuBackend
from testbed.training.cuda.cards import reserved_card
from testbed.training.cuda.choice import checked_backend, kernel_backend
from testbed.training.devices import Device
from testbed.training.loop import TrainingLoop
from testbed.training.optimiser import State
from testbed.training.samples import SampleStream, TrainingData
from testbed.training.torch_backend import TorchBackend
from testbed.training.trainer import identity_of

REPEATED_STEPS = 100
INTERRUPTED_AT = 37  # between two of Lookahead's steps
TIMED_SECONDS = 10


class GpuFindings(Record):
    card: str
    cores: int
    uses_kernels: bool  # and not the fallback
    against_cpu: Disagreement
    agrees_with_cpu: bool
    same_net_twice: bool
    resumes_exactly: bool
    samples_per_second: float  # of real training, with the loader and the loss curve
    step_samples_per_second: float  # with batches that are ready
    loader_samples_per_second: float
    waiting_share: float  # of the card's time
    passed: bool  # all of the checks above


class _Trials:
    """Short trainings on one card, through the loop that real ones use."""

    def __init__(self, data: TrainingData, device: str, cores: int, example: Batch) -> None:
        self._data, self._cores, self._width = data, cores, data.recipe.width
        king_sets = data.recipe.king_sets
        chosen = checked_backend(self.start().state, self._width, device, example, king_sets)
        self.uses_kernels = type(chosen) is not TorchBackend
        kind = partial(kernel_backend, samples=len(example), king_sets=king_sets) if self.uses_kernels else TorchBackend
        self.backend = partial(kind, width=self._width, device=device)

    def start(self) -> Checkpoint:
        return Checkpoint(State.at_start(self._width, 1, self._data.recipe.lively_start))

    def train(self, run: Checkpoint, last_step: int, label: str, *, loader_first: bool = False) -> float:
        """Returns the seconds that it took. `loader_first` leaves out the loader's start, and with it one batch."""
        loop = TrainingLoop(run, self.backend(run.state), self._data, save=lambda _: None)
        with closing(SampleStream(self._data, 1, None, run.cursor, self._cores)) as stream:
            if loader_first:
                stream.next_batch()
            started = time.perf_counter()
            loop.advance(stream, last_step, label, self._cores)
            return time.perf_counter() - started

    def weights(self, run: Checkpoint, label: str) -> np.ndarray:
        self.train(run, REPEATED_STEPS, label)
        return run.state.weights

    def interrupted(self) -> Checkpoint:
        """Returns a run that has been through a checkpoint file."""
        self.train(run := self.start(), INTERRUPTED_AT, "Training up to a checkpoint")
        with tempfile.TemporaryDirectory() as folder:
            path, identity = Path(folder) / "checkpoint", identity_of([], self._data.recipe, 1)
            run.save(path, identity)
            return Checkpoint.load(path, identity)


def check_gpu(data: TrainingData, device: Device, cores: int) -> GpuFindings:
    recipe = data.recipe
    with closing(SampleStream(data, 1, None, jobs=cores)) as stream:
        ready = [make_batch(stream.next_batch(), grouped_kings=recipe.grouped_kings) for _ in range(8)]
    with reserved_card(device) as card:
        trials = _Trials(data, f"cuda:{card}", cores, ready[0])
        on_cpu = partial(CpuBackend, width=recipe.width, king_sets=recipe.king_sets)
        against_cpu = disagreement(trials.backend, on_cpu, recipe.width, ready[0], recipe.king_sets)
        first = trials.weights(trials.start(), "Training a net")
        again = trials.weights(trials.start(), "Training it again")
        resumed = trials.weights(trials.interrupted(), "Resuming")

        step_rate = speed.step_rate(trials.backend(trials.start().state), ready, TIMED_SECONDS / 2)
        loader_rate = speed.loader_rate(data, cores, TIMED_SECONDS / 2)
        steps = 1 + int(TIMED_SECONDS * min(step_rate, loader_rate) / recipe.batch)
        rate = steps * recipe.batch / trials.train(trials.start(), steps, "Timing real training", loader_first=True)
    same_twice, resumes = np.array_equal(first, again), np.array_equal(first, resumed)
    return GpuFindings(
        card=torch.cuda.get_device_name(card),
        cores=cores,
        uses_kernels=trials.uses_kernels,
        against_cpu=against_cpu,
        agrees_with_cpu=against_cpu.is_rounding,
        same_net_twice=same_twice,
        resumes_exactly=resumes,
        samples_per_second=rate,
        step_samples_per_second=step_rate,
        loader_samples_per_second=loader_rate,
        waiting_share=max(0.0, 1 - rate / step_rate),
        passed=trials.uses_kernels and against_cpu.is_rounding and same_twice and resumes,
    )
