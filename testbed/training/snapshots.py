"""Nets kept on the way through a training, in a folder with an index that says which step each is from."""

import numbers
from collections.abc import Sequence
from pathlib import Path

from testbed.base.errors import BadFile, UserError
from testbed.base.records import Record
from testbed.files.aside import set_aside
from testbed.files.hashes import sha256_of
from testbed.files.versioned import StoredRecord
from testbed.nnue.architecture import Net
from testbed.nnue.netfile import write_net
from testbed.training.model import Floats, finished_net
from testbed.training.records import TrainingIdentity

INDEX = "snapshots.json"
MOST_SNAPSHOTS = 1000


class Snapshot(Record):
    step: int  # batches learnt from
    samples: int
    sha256: str


class SnapshotIndex(StoredRecord):
    """The file that lists a folder's snapshots, in the order of their steps."""

    identity: TrainingIdentity
    snapshots: list[Snapshot]


def snapshot_file(folder: Path, step: int) -> Path:
    return folder / f"step-{step:09}.npz"


def is_intact(folder: Path, snapshot: Snapshot) -> bool:
    path = snapshot_file(folder, snapshot.step)
    return path.is_file() and sha256_of(path) == snapshot.sha256


def log_spaced_steps(last: int, count: int) -> list[int]:
    """Returns so many different steps from 1 to `last`, each the same factor after the one before.

    One alone is `last`.
    """
    most = min(last, MOST_SNAPSHOTS)
    if not isinstance(count, numbers.Integral) or not 0 <= count <= most:
        raise UserError(f"snapshots must be from 0 to {most:,} for a training of {last:,} steps, but is {count}")
    if count < 2:
        return [last] * count
    steps = [1]
    for left in range(count - 1, 0, -1):
        # Early steps crowd together, so the factor is worked out anew from each one.
        factor = (last / steps[-1]) ** (1 / left)
        steps.append(max(round(steps[-1] * factor), steps[-1] + 1))
    return steps


class SnapshotTaker:
    """Keeps one training's nets at these steps. Those that an interrupted run has left are kept too."""

    def __init__(self, folder: Path, identity: TrainingIdentity, steps: Sequence[int]) -> None:
        self._folder = folder
        self._identity = identity
        self._index = SnapshotIndex.read_if_sound(folder / INDEX)
        ours = self._index.snapshots if self._index and self._index.identity == identity and steps else []
        self._taken = {snapshot.step: snapshot for snapshot in ours if is_intact(folder, snapshot)}
        self.missing = set(steps) - self._taken.keys()

    def set_others_aside(self) -> None:
        """Renames a folder that would pass for this training's, or whose files this training would write over."""
        is_in_the_way = self._index.identity != self._identity if self._index else bool(self.missing)
        if is_in_the_way:
            set_aside(self._folder)

    def is_due(self, step: int) -> bool:
        """Says whether a snapshot is due. That of the last step is not, because it is the finished net."""
        return step in self.missing and step < self._identity.recipe.steps

    def take(self, step: int, weights: Floats) -> None:
        description = f"Step {step} of a training with the NNUE concept testbed".encode()
        self._keep(step, finished_net(weights, self._identity.recipe, description))

    def finish(self, net: Net) -> None:
        if self._identity.recipe.steps in self.missing:
            self._keep(self._identity.recipe.steps, net)

    def _keep(self, step: int, net: Net) -> None:
        path = snapshot_file(self._folder, step)
        write_net(path, net)
        self._taken[step] = Snapshot(step=step, samples=step * self._identity.recipe.batch, sha256=sha256_of(path))
        in_order = [self._taken[taken] for taken in sorted(self._taken)]
        SnapshotIndex(identity=self._identity, snapshots=in_order).write(self._folder / INDEX)


def listed_snapshots(folder: Path) -> dict[Path, Snapshot]:
    """Returns the snapshots that a folder's index lists, by their files. Empty if it has no index."""
    if not (folder / INDEX).exists():
        return {}
    return {snapshot_file(folder, each.step): each for each in SnapshotIndex.read(folder / INDEX).snapshots}


def snapshot_in(path: Path) -> Snapshot | None:
    """Returns which snapshot this file is. None for any other net."""
    return listed_snapshots(path.parent).get(path) if path.match("step-*.npz") else None


def check_intact(path: Path, snapshot: Snapshot) -> None:
    if not is_intact(path.parent, snapshot):
        raise BadFile(path, f"is missing, or is not the net that {INDEX} lists; the same `train` makes it again")
