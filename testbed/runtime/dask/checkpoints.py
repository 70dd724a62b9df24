"""Carries a job's checkpoints between its worker and the coordinator, so that it outlives the worker."""

import time
from pathlib import Path

from testbed.base import progress
from testbed.base.errors import BadFile
from testbed.base.job import checkpoints_in
from testbed.runtime.dask import worker_jobs
from testbed.runtime.dask.worker_pool import Slot, WorkerPool

SECONDS_BETWEEN_LOOKS = 5.0
PAUSE_PER_SECOND_FETCHING = 10  # a wide net's checkpoint is large, and all pass through the one coordinator


class CheckpointCarrier:
    """Carries the checkpoints of one attempt at a job. The coordinator keeps them where a local run has them."""

    def __init__(self, workers: WorkerPool, folder: Path) -> None:
        self._workers = workers
        self._folder = folder
        self._due = 0.0
        self.has_fetched = False

    def send(self, slot: Slot, remote_folder: Path) -> None:
        for path in checkpoints_in(self._folder):
            self._workers.send_to(slot, path, remote_folder / path.name)
        self._workers.call(slot, worker_jobs.mark_checkpoints_known, remote_folder)
        self._due = time.monotonic() + SECONDS_BETWEEN_LOOKS

    def fetch_if_due(self, slot: Slot, remote_folder: Path) -> None:
        """Fetches the checkpoints that the running job has written since the last time."""
        started = time.monotonic()
        if started < self._due:
            return
        try:
            copies = self._workers.call_aside(slot, worker_jobs.copy_new_checkpoints, remote_folder)
            for copy, size in copies.items():
                self._workers.fetch(slot, copy, size, self._folder / copy.name)
                self.has_fetched = True
        except (OSError, BadFile) as error:  # the job itself is unharmed, and will write another
            progress.warn(f"a checkpoint could not be fetched from {slot.address}: {error}")
        ended = time.monotonic()
        self._due = ended + max(SECONDS_BETWEEN_LOOKS, PAUSE_PER_SECOND_FETCHING * (ended - started))

    def remove(self) -> None:
        for path in checkpoints_in(self._folder):
            path.unlink()
