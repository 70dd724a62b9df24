"""Keeps a number of SLURM jobs in the queue, each of which runs some workers.

Dask's `adapt` is not used. It goes by the workers that leave, so it never replaces a job with several workers or
one that ends before its worker joins. It also submits in the background, where a refusal reaches nobody.
"""

import itertools
import threading
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

from testbed.base import progress
from testbed.base.errors import BadFile, UserError
from testbed.runtime.dask import slurm_commands
from testbed.runtime.dask.slurm_commands import JobId, JobStatus, SlurmError

SECONDS_BETWEEN_LOOKS = 1.0  # at the workers, which costs SLURM nothing
MOST_SECONDS_BETWEEN_QUERIES = 60.0  # of SLURM, whose controller all users share
SECONDS_BEFORE_GIVING_UP_A_JOB = 300.0  # which still runs, but has lost all its workers
MOST_FALSE_STARTS = 5


@dataclass
class _Submitted:
    """A job in SLURM's queue."""

    name: str  # of its worker; several workers add -0, -1 and so on
    last_seen: float | None = None  # when one of its workers was last in the cluster

    def has_worker_among(self, names: Collection[str]) -> bool:
        return any(name == self.name or name.startswith(f"{self.name}-") for name in names)


class SlurmJobs:
    """The jobs of one cluster. After `start`, a thread replaces those that end, until `close` cancels them."""

    def __init__(
        self, description: Path, count: int, script_for: Callable[[str], str], worker_names: Callable[[], set[str]]
    ) -> None:
        self._description = description
        self._count = count
        self._script_for = script_for
        self._worker_names = worker_names
        self._names = (f"job{number}" for number in itertools.count(1))
        self._jobs: dict[JobId, _Submitted] = {}
        self._false_starts = 0  # jobs that ended without a worker, since a worker last joined
        self._reasons_told: set[str] = set()
        self._failure: Exception | None = None
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)

    def start(self) -> None:
        try:
            self._fill_queue()
        except SlurmError as error:
            raise BadFile(self._description, f"SLURM did not take its job: {error}") from None
        self._thread.start()

    def check(self) -> None:
        """Raises the reason why no worker will come, if there is one."""
        if self._failure:
            raise self._failure

    def close(self) -> None:
        self._closing.set()
        if self._thread.is_alive():
            self._thread.join()
        try:
            slurm_commands.cancel(self._jobs)
        except SlurmError as error:
            numbers = " ".join(job.number for job in self._jobs)
            progress.warn(f"SLURM's jobs {numbers} could not be cancelled: {error}")

    def _fill_queue(self) -> None:
        while len(self._jobs) < self._count and not self._closing.is_set():
            name = next(self._names)
            job = slurm_commands.submit(self._script_for(name))
            self._jobs[job] = _Submitted(name)

    def _watch(self) -> None:
        try:
            self._replace_jobs_until_closed()
        except Exception as error:  # `check` raises it in the thread that waits for workers
            self._failure = error

    def _replace_jobs_until_closed(self) -> None:
        """Asks SLURM only while a job lacks workers: soon after a change, and then less and less often."""
        working: set[JobId] = set()
        pause = SECONDS_BETWEEN_LOOKS
        last_query = time.monotonic()
        while not self._closing.wait(SECONDS_BETWEEN_LOOKS):
            were_working = working
            working = self._look_at_workers()
            if working != were_working:
                pause = SECONDS_BETWEEN_LOOKS
            if len(working) == self._count or time.monotonic() - last_query < pause:
                continue
            try:
                self._drop_ended_jobs(working)
                self._fill_queue()
            except SlurmError as error:  # a controller that is busy or restarting must not end a run of days
                progress.warn(f"SLURM will be asked again, after this: {error}")
            last_query = time.monotonic()
            pause = min(2 * pause, MOST_SECONDS_BETWEEN_QUERIES)

    def _look_at_workers(self) -> set[JobId]:
        """Notes which jobs have a worker in the cluster now, and returns them."""
        names = self._worker_names()
        working = {job for job, submitted in self._jobs.items() if submitted.has_worker_among(names)}
        for job in working:
            if self._jobs[job].last_seen is None:
                self._false_starts = 0
            self._jobs[job].last_seen = time.monotonic()
        return working

    def _drop_ended_jobs(self, working: set[JobId]) -> None:
        for job, status in slurm_commands.statuses(self._jobs.keys() - working).items():
            last_seen = self._jobs[job].last_seen
            if status.state in slurm_commands.ENDED_STATES:
                del self._jobs[job]
                if last_seen is None and status.state not in ("CANCELLED", "PREEMPTED"):
                    self._count_false_start(job, status, is_cluster_empty=not working)
                progress.note(f"SLURM's job {job.number} has ended ({status.state}); another takes its place")
            elif status.state == "PENDING":
                self._tell_reason(job, status.reason)
            elif last_seen is not None and time.monotonic() - last_seen > SECONDS_BEFORE_GIVING_UP_A_JOB:
                slurm_commands.cancel([job])

    def _count_false_start(self, job: JobId, status: JobStatus, *, is_cluster_empty: bool) -> None:
        self._false_starts += 1
        if self._false_starts >= MOST_FALSE_STARTS and is_cluster_empty:
            raise UserError(
                f"{self._description}: {self._false_starts} SLURM jobs in a row ended before their workers joined. "
                f"The last was {job.number} ({status.state}); its log is slurm-{job.number}.out, "
                "or in `log_directory` if that is set"
            )

    def _tell_reason(self, job: JobId, reason: str) -> None:
        """Says each reason once. SLURM also accepts jobs that can never start, and only the reason shows that."""
        if reason != "None" and reason not in self._reasons_told:
            self._reasons_told.add(reason)
            progress.note(f"SLURM's job {job.number} waits in the queue, with the reason {reason}")
