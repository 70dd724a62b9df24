"""The trainer and its loader, against nnue-pytorch."""

import ctypes
import itertools
import os
import sys
from contextlib import closing
from pathlib import Path

import numpy as np

from benchmarks.bench import Bench, cost_of, rate_of, say
from testbed import machine
from testbed.parallel import stream_map
from testbed.training.batch import make_batch
from testbed.training.optimiser import State
from testbed.training.recipe import Recipe
from testbed.training.samples import SampleStream, TrainingData
from testbed.training.trainer import Device, make_backend

BATCH = Recipe().batch
NO_SKIPPING = Recipe(random_skipping=0, skip_tactical=False, skip_by_result=False, skip_by_piece_count=False)


def _training_rate(stream: SampleStream, width: int, device: Device) -> float:
    backend, numbers = make_backend(State.at_start(width, 1), width, device), itertools.count(1)

    def step() -> int:
        backend.step(make_batch(stream.next_batch()), next(numbers), 1e-3, 0)
        return BATCH

    return rate_of(step, 6)


def trainer(bench: Bench) -> None:
    """Samples a second on one core, in batches of 16,384. Ours includes its loading; the peer's does not."""
    import torch

    with closing(SampleStream(TrainingData([bench.training_data()], NO_SKIPPING), 1, None)) as stream:
        np.savez(bench.folder / "batch.npz", **vars(make_batch(stream.next_batch())))
        for width in (32, 128, 1024):
            ours = _training_rate(stream, width, "cpu")
            figures = f"{ours:,.0f}"
            if bench.nnue_pytorch:
                command = [
                    sys.executable,
                    "-m",
                    "benchmarks.peer_trainer",
                    bench.nnue_pytorch,
                    width,
                    bench.folder / "batch.npz",
                ]
                peer = cost_of(command, bench.folder, {"PYTHONPATH": ":".join([str(Path.cwd()), *sys.path])})
                theirs = float(peer.output.split()[-1])
                figures += f" against nnue-pytorch's {theirs:,.0f}: {ours / theirs:.1f} times"
            if torch.cuda.is_available():
                figures += f"; CUDA {_training_rate(stream, width, 'cuda') / ours:.1f} times our CPU rate"
            say(f"width {width}", figures)


def _upstream_rate(loader: Path, data: Path, skipping: bool) -> float:
    """With the least threads that it will use, pinned to one core."""
    library = ctypes.CDLL(str(loader))
    library.create_sparse_batch_stream.restype = library.fetch_next_sparse_batch.restype = ctypes.c_void_p
    flag = ctypes.c_bool
    arguments = b"HalfKAv2_hm^", 1, bytes(data), BATCH, flag(True), flag(skipping), 3 * skipping, flag(skipping), 0
    stream = ctypes.c_void_p(library.create_sparse_batch_stream(*arguments))

    def step() -> int:
        library.destroy_sparse_batch(ctypes.c_void_p(library.fetch_next_sparse_batch(stream)))
        return BATCH

    rate = rate_of(step)
    library.destroy_sparse_batch_stream(stream)
    return rate


def _our_rate(data: Path, recipe: Recipe, jobs: int) -> float:
    with (
        closing(SampleStream(TrainingData([data], recipe), 1, None, jobs=jobs)) as stream,
        closing(stream_map(make_batch, (stream.next_batch() for _ in itertools.count()), jobs)) as batches,
    ):
        # Whole shuffling windows, since one is filled at a time.
        return rate_of(lambda: sum(map(len, itertools.islice(batches, recipe.shuffle_buffer // BATCH))), 4)


def loading(bench: Bench) -> None:
    """Samples a second from a binpack to ready batches. Ours are shuffled too; upstream's are not."""
    content = bench.training_data().read_bytes() if bench.training_data().stat().st_size < 1 << 24 else b""
    data = bench.folder / "repeated.binpack" if content else bench.training_data()
    if content:
        data.write_bytes(content * 16)
    cores = os.sched_getaffinity(0)
    for label, recipe in (("no skipping", NO_SKIPPING), ("default skipping", Recipe())):
        os.sched_setaffinity(0, {min(cores)})
        ours = _our_rate(data, recipe, 0)
        theirs = _upstream_rate(bench.loader, data, recipe.skip_tactical) if bench.loader else None
        os.sched_setaffinity(0, cores)
        say(
            f"{label}, one core",
            f"{ours:,.0f}" + (f" against upstream's {theirs:,.0f}: {ours / theirs:.1f} times" if theirs else ""),
        )
        say(
            f"{label}, {machine.cores()} cores", f"{_our_rate(data, recipe, machine.cores()) / ours:.2f} times one core"
        )
