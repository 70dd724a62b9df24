"""Keeps a card busy: batches are copied ahead from pinned memory, and a step is one replay of a CUDA graph."""

import gc
import itertools
import threading
from contextlib import ExitStack
from dataclasses import dataclass

import torch
from torch import Tensor

from testbed.training.batch import Batch
from testbed.training.cuda.kernel_backend import KernelBackend
from testbed.training.optimiser import State, StepSettings
from testbed.training.torch_backend import BatchTensors

STEPS_AHEAD = 8

# Starting a recording empties torch's memory cache on every card, which would break another thread's recording.
_recording = threading.Lock()


class _StepInput:
    """A batch and its step's settings in one block of memory, which travels in one copy."""

    def __init__(self, samples: int, device: str) -> None:
        # Each part starts at a multiple of its type's size.
        sizes = [4 * len(StepSettings._fields), 128 * samples, 4 * samples, samples]
        self.bytes = torch.empty(sum(sizes), dtype=torch.uint8, device=device, pin_memory=device == "cpu")
        settings, features, targets, pieces = self.bytes.split(sizes)
        self.settings = settings.view(torch.float32)
        self.batch = BatchTensors(features.view(torch.int16).view(samples, 2, 32), pieces, targets.view(torch.float32))


class _Transfer:
    """One step's input on its way to the card."""

    def __init__(self, samples: int, device: str) -> None:
        self.pinned, self.on_card = _StepInput(samples, "cpu"), _StepInput(samples, device)
        # NumPy's copy stays in this thread, where torch's would wake a pool that competes with the loader.
        self._settings = self.pinned.settings.numpy()
        self._batch = Batch(*(tensor.numpy() for tensor in self.pinned.batch))
        self.arrived = torch.cuda.Event()
        self.used = torch.cuda.Event(blocking=True)

    def send(self, batch: Batch, settings: StepSettings, stream: torch.cuda.Stream) -> None:
        self.used.synchronize()  # waits only while the host is STEPS_AHEAD ahead of the card
        self._settings[:] = settings
        self._batch.features[:] = batch.features
        self._batch.pieces[:] = batch.pieces
        self._batch.targets[:] = batch.targets
        with torch.cuda.stream(stream):
            self.on_card.bytes.copy_(self.pinned.bytes, non_blocking=True)
            self.arrived.record()


@dataclass(frozen=True)
class _RecordedStep:
    graph: torch.cuda.CUDAGraph
    loss: Tensor  # which each replay overwrites


class GraphBackend(KernelBackend):
    """Every step takes a batch of `samples`. Use it in the thread that made it, whose current card it sets."""

    def __init__(self, state: State, width: int, device: str, samples: int, king_sets: int) -> None:
        torch.cuda.set_device(device)
        super().__init__(state, width, device, king_sets)
        self._input = _StepInput(samples, device)
        self._transfers = itertools.cycle([_Transfer(samples, device) for _ in range(STEPS_AHEAD)])
        self._copying = torch.cuda.Stream()
        self._recorded: _RecordedStep | None = None
        # The buffers may reuse memory that queued work still reads, and the copies run on another stream.
        torch.cuda.current_stream().synchronize()

    def _record(self) -> _RecordedStep:
        graph = torch.cuda.CUDAGraph()
        with _recording, ExitStack() as afterwards:
            if gc.isenabled():  # a recording fails if an earlier graph is collected during it (pytorch#161037)
                gc.disable()
                afterwards.callback(gc.enable)
            with torch.cuda.graph(graph, stream=torch.cuda.Stream(), capture_error_mode="thread_local"):
                loss = self._learn(self._input.batch, self._input.settings)
        return _RecordedStep(graph, loss)

    def step(self, batch: Batch, number: int, learning_rate: float, king_decay: float) -> None:
        transfer = next(self._transfers)
        transfer.send(batch, StepSettings.of(number, learning_rate, king_decay), self._copying)
        transfer.arrived.wait()
        self._input.bytes.copy_(transfer.on_card.bytes)
        transfer.used.record()
        if self._recorded:
            self._recorded.graph.replay()
            self._losses.append(self._recorded.loss.clone())
        else:
            # The first step compiles the kernels, which cannot happen during a recording.
            self._losses.append(self._learn(self._input.batch, self._input.settings))
            self._recorded = self._record()
