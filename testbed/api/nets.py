"""Looking into nets from Python."""

import numpy as np
from numpy.typing import NDArray

from testbed.api.arguments import ConceptLike, File, as_concept
from testbed.base import machine
from testbed.base.records import Plain
from testbed.board.positions import Positions
from testbed.commands import nets
from testbed.engine.nets import load_net
from testbed.files.paths import optional_path, user_path
from testbed.nnue.architecture import Net
from testbed.nnue.inference import Evaluator
from testbed.probing.settings import Tap
from testbed.probing.taps import Tapped, Untrained
from testbed.training import net_files
from testbed.training.recipe import Recipe


def _subject(net: Net | Untrained | File) -> Net | Untrained:
    return load_net(net) if isinstance(net, File) else net


def save_net(net: Net, path: File) -> None:
    """Writes a net: as .nnue for the engine, or as compact .npz."""
    net_files.save_net(user_path(path), net)


def untrained_net(width: int = 1024, seed: int = 1, lively_start: bool = False) -> Untrained:
    """The net that a training with these settings starts from, for `activations` and `probe`."""
    return Untrained(Recipe.checked({"width": width}).width, seed, lively_start)


def load_positions(path: File | None = None, count: int = 100_000, seed: int = 1, jobs: int | None = None) -> Positions:
    """Up to `count` distinct positions from PGN, EPD or training data, or else from generated games."""
    return nets.load_positions(optional_path(path), count, seed, jobs)


def evaluate(net: Net | File, positions: Positions) -> NDArray[np.int32]:
    """The engine's raw values, in internal units for the side to move."""
    return Evaluator(net if isinstance(net, Net) else load_net(net)).values(positions)


def activations(
    net: Net | Untrained | File, positions: Positions, tap: Tap = "layer_a", jobs: int | None = None
) -> NDArray[np.float32]:
    """A layer's values, with one row for each position."""
    return Tapped(_subject(net), tap)(positions, machine.workers(jobs))


def erase(
    net: Net | File,
    concept: ConceptLike,
    positions: Positions,
    out: File,
    control: File | None = None,
    seed: int = 1,
    jobs: int | None = None,
) -> Plain:
    """Writes the net without the concept, and its random control if asked. Returns what probes read in them."""
    return nets.erase(net, as_concept(concept), positions, user_path(out), optional_path(control), seed, jobs).plain()
