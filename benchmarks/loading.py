"""The loader, against nnue-pytorch's of December 2022."""

import ctypes
import os
from pathlib import Path

from benchmarks.bench import Bench, rate_of, say
from testbed.base import machine
from testbed.experiment.profile_files import load_profile
from testbed.training import speed
from testbed.training.recipe import Recipe
from testbed.training.samples import TrainingData

PAPER = load_profile("paper").training
RECIPES = {
    "no skipping": Recipe(random_skipping=0, skip_tactical=False, skip_by_result=False, skip_by_piece_count=False),
    "paper's skipping": PAPER.changed(light_skipping=False),
    "paper's, light": PAPER,
}


def _upstream_rate(loader: Path, data: Path, recipe: Recipe) -> float:
    """With the least threads that it will use."""
    library = ctypes.CDLL(str(loader))
    library.create_sparse_batch_stream.restype = library.fetch_next_sparse_batch.restype = ctypes.c_void_p
    flag = ctypes.c_bool
    skipping = flag(recipe.skip_tactical), recipe.random_skipping, flag(recipe.skip_by_result)
    arguments = b"HalfKAv2_hm^", 1, bytes(data), recipe.batch, flag(True), *skipping, 0
    stream = ctypes.c_void_p(library.create_sparse_batch_stream(*arguments))

    def step() -> int:
        library.destroy_sparse_batch(ctypes.c_void_p(library.fetch_next_sparse_batch(stream)))
        return recipe.batch

    rate = rate_of(step)
    library.destroy_sparse_batch_stream(stream)
    return rate


def loading(bench: Bench) -> None:
    """Samples a second from a binpack to ready batches. Ours are shuffled too; upstream's are not."""
    data = bench.training_data()
    if data.stat().st_size < 1 << 24:
        (bench.folder / "repeated.binpack").write_bytes(data.read_bytes() * 16)
        data = bench.folder / "repeated.binpack"
    cores = os.sched_getaffinity(0)
    for label, recipe in RECIPES.items():
        samples = TrainingData([data], recipe)
        os.sched_setaffinity(0, {min(cores)})
        ours = speed.loader_rate(samples, 0, 8)
        figures = f"{ours:,.0f}"
        if bench.loader:
            theirs = _upstream_rate(bench.loader, data, recipe)
            figures += f" against upstream's {theirs:,.0f}: {ours / theirs:.1f} times"
        os.sched_setaffinity(0, cores)
        say(f"{label}, one core", figures)
        on_all = speed.loader_rate(samples, machine.cores(), 8)
        say(f"{label}, {machine.cores()} cores", f"{on_all:,.0f}: {on_all / ours:.2f} times one core")
