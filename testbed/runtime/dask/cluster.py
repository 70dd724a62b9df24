"""Runs jobs and games on Dask workers. The coordinator alone keeps results, so workers may come and go."""

import itertools
import threading
import time
import uuid
import warnings
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from testbed.base import progress
from testbed.base.errors import UserError
from testbed.base.job import Job, Output, Workplace, checkpoints_in
from testbed.base.threads import cancellable_pool, stop_if_cancelled
from testbed.files.hashes import remembered_sha256
from testbed.formats.openings import Opening
from testbed.matches.pairs import Lineup, Pair, Pairing
from testbed.matches.ratings import MatchResult
from testbed.runtime.cache import Finished, MadeWith, RuntimeFacts
from testbed.runtime.dask import worker, worker_jobs
from testbed.runtime.dask.checkpoints import CheckpointCarrier
from testbed.runtime.dask.schedulers import connect
from testbed.runtime.dask.worker_pool import Slot, WorkerLost
from testbed.runtime.local import Runtime
from testbed.runtime.match_request import MatchRequest
from testbed.training.devices import Device

MOST_SLOTS = 4096
MOST_LOSSES = 5  # of one piece of work with no new checkpoint, before it is taken for the cause
SECONDS_PER_BATCH = 1.0  # hides the scheduler's delay, and is all that a lost worker costs

Batch = list[tuple[Pairing, Opening]]

# Files are sent on purpose, in pieces.
warnings.filterwarnings("ignore", "Sending large graph")


def _count_loss(losses: Counter[object], work: object, lost: WorkerLost) -> None:
    losses[work] += 1
    if losses[work] == MOST_LOSSES:
        raise UserError(f"{MOST_LOSSES} workers were lost during {work}; do they have enough memory and wall time?")
    progress.warn(f"the worker {lost} was lost; another takes over its work")


class Cluster(Runtime):
    def __init__(self, where: str, jobs: int | None = None) -> None:
        super().__init__(jobs)
        with ExitStack() as stack:
            self._workers = connect(where, jobs, stack)
            self._stack = stack.pop_all()

    @property
    def facts(self) -> RuntimeFacts:
        return RuntimeFacts(runtime="cluster")

    def check_device(self, device: Device) -> None:
        """The workers may not have started yet, so the first training finds out."""

    def slots(self, memory_mb: int) -> int:
        return max(1, sum(self._workers.present().values()))

    def cards(self, device: Device) -> int:
        """Returns the number of graphics cards, taken to be one for each worker."""
        return max(1, len(self._workers.present()))

    def share_out(self, jobs: Sequence[Job[Output]]) -> tuple[int, int]:
        return min(len(jobs), 512), 1

    def play(self, match: MatchRequest, folder: Path) -> MatchResult:
        return match.play(folder, MOST_SLOTS, self.facts, self._play_pairs)

    def _cores_for(self, job: Job[Output], slot: Slot) -> int:
        """A GPU job has its worker to itself, and loads its data with all the worker's cores."""
        if not job.needs_gpu:
            return 1
        return self._workers.call(slot, worker_jobs.own_cores, self._workers.workers_on_machine(slot))

    def _perform_at(
        self, slot: Slot, job: Job[Output], folder: Path, checkpoints: CheckpointCarrier
    ) -> Finished[Output]:
        workers = self._workers
        sent = job.relocated(lambda path: workers.send(slot, path, remembered_sha256(path)))
        remote = Workplace(workers.call(slot, worker_jobs.make_folder), self._cores_for(job, slot))
        if checkpoints_in(folder):
            progress.note(f"Resuming {job} from its checkpoint")
        checkpoints.send(slot, remote.folder)
        keep_checkpoints = partial(checkpoints.fetch_if_due, slot, remote.folder)
        output: Output
        output, files, software = workers.call(slot, worker_jobs.perform, sent, remote, meanwhile=keep_checkpoints)
        for remote_path, file_size in files.items():
            workers.fetch(slot, remote_path, file_size, folder / remote_path.name)
        with suppress(WorkerLost):  # the result is here by now
            workers.call(slot, worker_jobs.discard, remote.folder)
        checkpoints.remove()
        return Finished(output, folder, MadeWith(**self.facts.set_fields(), software=software))

    def _wait_for_slots(self, job: Job[Output]) -> list[Slot]:
        """Returns the slots that the job occupies. It runs in the first."""
        while True:
            stop_if_cancelled()
            slots = self._workers.take_worker() if job.needs_gpu else self._workers.take_slots(1)
            if slots:
                return slots
            time.sleep(0.1)

    def perform(self, job: Job[Output], place: Workplace) -> Finished[Output]:
        if job.READS_FILES_IN_PART and job.files:  # sending the file would take longer than reading it here
            return super().perform(job, place)
        losses = Counter[object]()
        while True:
            slots = self._wait_for_slots(job)
            checkpoints = CheckpointCarrier(self._workers, place.folder)
            try:
                return self._perform_at(slots[0], job, place.folder, checkpoints)
            except WorkerLost as lost:
                if checkpoints.has_fetched:  # a long training may outlast any number of wall times
                    losses.clear()
                _count_loss(losses, str(job), lost)
            finally:
                self._workers.release(*slots)

    def _play_pairs(
        self,
        lineup: Lineup,
        pairings: Iterator[tuple[Pairing, Opening]],
        record: Callable[[Pairing, Pair], None],
        _: int,
    ) -> int:
        workers = self._workers
        match = uuid.uuid4().hex
        engine_sha256 = remembered_sha256(lineup.binary)

        def play(slot: Slot, batch: Batch) -> tuple[list[Pair], int, float]:
            players = {name: lineup.players[name] for name in {lineup.baseline, *(p.challenger for p, _ in batch)}}
            for name, player in players.items():
                if player.file:
                    players[name] = replace(player, file=workers.send(slot, player.file, player.sha256))
            started = time.monotonic()
            played = workers.call(
                slot, worker.play_batch, match, slot.thread, replace(lineup, players=players), engine_sha256, batch
            )
            return *played, time.monotonic() - started

        running: dict[Future[tuple[list[Pair], int, float]], tuple[Slot, Batch]] = {}
        waiting: deque[Batch] = deque()

        def next_batch(most: int) -> Batch:
            """Returns a batch that is waiting for a worker, or else up to `most` new pairings."""
            return waiting.popleft() if waiting else list(itertools.islice(pairings, most))

        losses = Counter[object]()
        faults = 0
        batch_size = 1
        cancelled = threading.Event()
        pool = cancellable_pool(MOST_SLOTS, cancelled)
        try:
            while True:
                for slot in workers.take_slots(MOST_SLOTS):
                    if batch := next_batch(batch_size):
                        running[pool.submit(play, slot, batch)] = slot, batch
                    else:
                        workers.release(slot)
                if not running:
                    batch = next_batch(1)
                    if not batch:
                        return faults
                    waiting.appendleft(batch)
                    time.sleep(0.2)
                for future in wait(running, 0.5, FIRST_COMPLETED).done:
                    slot, batch = running.pop(future)
                    workers.release(slot)
                    try:
                        pairs, new_faults, seconds = future.result()
                    except WorkerLost as lost:
                        _count_loss(losses, batch[0][0], lost)
                        waiting.append(batch)
                        continue
                    faults += new_faults
                    batch_size = max(1, min(2 * batch_size, round(SECONDS_PER_BATCH * len(batch) / seconds)))
                    for (pairing, _opening), pair in zip(batch, pairs, strict=True):
                        record(pairing, pair)
        finally:
            cancelled.set()
            pool.shutdown()
            for slot, _batch in running.values():
                workers.release(slot)
            with suppress(OSError, RuntimeError, AttributeError):
                workers.client.run(worker.close_engines, match, on_error="ignore", callback_timeout=10)

    def close(self) -> None:
        self._stack.close()
