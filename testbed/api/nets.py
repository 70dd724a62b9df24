"""Looking into nets from Python."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from testbed.api.arguments import File
from testbed.base import machine
from testbed.board.positions import Positions
from testbed.engine.nets import load_net
from testbed.files.paths import optional_path, user_path
from testbed.formats.sampling import read_sample
from testbed.generation.sampling import SAMPLE_FILE, SamplePositions, SampleSize
from testbed.nnue.architecture import Net
from testbed.nnue.inference import Evaluator
from testbed.probing.settings import ProbeSettings, Tap
from testbed.probing.taps import Tapped, Untrained
from testbed.runtime.cache import Finished
from testbed.runtime.local import Runtime
from testbed.training import net_files
from testbed.training.recipe import Recipe


def save_net(net: Net, path: File) -> None:
    """Writes a net as .nnue for the engine, or as compact .npz.

    >>> api.save_net(api.load_net("regular"), "regular.nnue")
    """
    net_files.save_net(user_path(path), net)


def untrained_net(width: int = 1024, seed: int = 1, lively_start: bool = False) -> Untrained:
    """Returns the net that a training with these settings starts from, for `activations` and `probe`.

    >>> start_of_the_shipped_nets = api.untrained_net(256, lively_start=True)
    """
    return Untrained(Recipe.checked({"width": width}).width, seed, lively_start)


def load_positions(path: File | None = None, count: int = 100_000, seed: int = 1, jobs: int | None = None) -> Positions:
    """Returns up to `count` distinct positions from PGN, EPD or training data, or else from generated games.

    >>> positions = api.load_positions(count=12_000)
    """
    return read_sample(sample_file(optional_path(path), count, seed, Runtime(jobs)).folder / SAMPLE_FILE)


def sample_file(path: Path | None, count: int, seed: int, runtime: Runtime) -> Finished[SampleSize]:
    ProbeSettings.checked({"sample": count, "seed": seed})
    return runtime.run_one(SamplePositions.of(path, count, seed))


def evaluate(net: Net | File, positions: Positions) -> NDArray[np.int32]:
    """Returns the net's values for the side to move, in units of which 361 are a pawn.

    >>> pawns = api.evaluate("regular", positions) / 361
    """
    return Evaluator(net if isinstance(net, Net) else load_net(net)).values(positions)


def activations(
    net: Net | Untrained | File, positions: Positions, tap: Tap = "layer_a", jobs: int | None = None
) -> NDArray[np.float32]:
    """Returns a layer's values, with one row for each position.

    >>> api.activations("regular", positions[:10]).shape
    (10, 128)
    """
    return Tapped(load_net(net) if isinstance(net, File) else net, tap)(positions, machine.workers(jobs))
