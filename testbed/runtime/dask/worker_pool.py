"""A cluster's workers, which come and go. A call goes to one worker, and fails if that is lost."""

import asyncio
import threading
import time
import uuid
from collections.abc import Callable
from concurrent.futures import CancelledError, wait
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import distributed
from distributed.comm import get_address_host

from testbed.base import progress
from testbed.base.errors import UserError
from testbed.base.software import source_hash
from testbed.base.threads import stop_if_cancelled
from testbed.files.atomic import atomic_write
from testbed.files.hashes import sha256_of
from testbed.files.reading import zstd
from testbed.runtime.dask import worker

Result = TypeVar("Result")

SECONDS_BETWEEN_POLLS = 0.5
SECONDS_BEFORE_WAITING_NOTE = 20
SECONDS_TO_LEAVE = 3.0  # from the failure of a dying worker's work until the scheduler misses the worker
WORTH_LOOKING_FOR = 256 << 20  # bytes; a larger file is looked for on a shared disk before it is sent


class Slot(NamedTuple):
    """One thread of one worker."""

    address: str
    thread: int


class WorkerLost(Exception):
    """A worker died, timed out or left. Its work goes to another."""


class WorkerPool:
    def __init__(self, client: Any, check_supply: Callable[[], None] = lambda: None) -> None:
        self.client = client  # Dask's
        self._check_supply = check_supply  # raises if it is known that no more workers will come
        self._lock = threading.Lock()
        self._threads: dict[str, int] = {}
        self._taken: set[Slot] = set()
        self._polled = 0.0
        self._seen = time.monotonic()
        self._sending: dict[str, threading.Lock] = {}
        self._sent: dict[tuple[str, str, str], Path] = {}

    def present(self) -> dict[str, int]:
        """Returns each worker's number of threads."""
        self._check_supply()
        with self._lock:
            if time.monotonic() - self._polled > SECONDS_BETWEEN_POLLS:
                try:
                    self._threads = self.client.nthreads()
                except (OSError, AttributeError, RuntimeError) as error:
                    raise UserError(
                        "the Dask scheduler is gone; start it again, and the same command carries on"
                    ) from error
                self._polled = time.monotonic()
                self._forget_files_of_lost_workers()
                if self._threads:
                    self._seen = self._polled
                elif self._polled - self._seen > SECONDS_BEFORE_WAITING_NOTE:
                    progress.note("Waiting for workers to join the cluster")
                    self._seen = self._polled + 280
            return self._threads

    def _forget_files_of_lost_workers(self) -> None:
        """Where workers have fixed ports, a new one gets the address of a lost one, but not its files."""
        for key in list(self._sent):
            if key[0] not in self._threads:
                del self._sent[key]

    def workers_on_machine(self, slot: Slot) -> int:
        """Returns how many workers the slot's machine has, with its own."""
        host = get_address_host(slot.address)
        addresses = {slot.address, *self.present()}
        return sum(get_address_host(address) == host for address in addresses)

    def take_worker(self) -> list[Slot]:
        """Returns all the slots of one idle worker, or none."""
        present = self.present()
        with self._lock:
            busy = {slot.address for slot in self._taken}
            for address, threads in present.items():
                if address not in busy:
                    slots = [Slot(address, thread) for thread in range(threads)]
                    self._taken.update(slots)
                    return slots
        return []

    def take_slots(self, most: int) -> list[Slot]:
        present = self.present()
        with self._lock:
            slots = (Slot(address, thread) for address, threads in present.items() for thread in range(threads))
            free = [slot for slot in slots if slot not in self._taken][:most]
            self._taken.update(free)
            return free

    def release(self, *slots: Slot) -> None:
        with self._lock:
            self._taken.difference_update(slots)

    def call(
        self, slot: Slot, function: Callable[..., Result], *arguments: Any, meanwhile: Callable[[], None] | None = None
    ) -> Result:
        """Calls the function in the slot's thread. While that runs, `meanwhile` is called here, again and again."""
        # Wrapped, because Dask would take our tuples and lists apart in search of tasks.
        future = self.client.submit(
            _Call(function, arguments), key=f"testbed-{uuid.uuid4().hex}", workers=[slot.address]
        )
        finished = threading.Event()
        future.add_done_callback(lambda _: finished.set())
        try:
            while True:
                try:
                    if finished.wait(SECONDS_BETWEEN_POLLS):
                        result: Result = future.result(timeout=SECONDS_BETWEEN_POLLS)
                        return result
                except TimeoutError:
                    pass
                except (distributed.KilledWorker, distributed.client.FutureCancelledError, CancelledError) as error:
                    raise WorkerLost(slot.address) from error
                except Exception:
                    self._raise_if_leaving(slot)
                    raise
                self._raise_if_gone(slot)
                if meanwhile:
                    meanwhile()
        finally:
            future.release()

    def call_aside(self, slot: Slot, function: Callable[..., Result], *arguments: Any) -> Result:
        """Calls the function in an extra thread of the worker, so that it does not wait for a job in the slot."""
        call = _Call(function, arguments)
        request = self.client.run(_in_extra_thread, call, workers=[slot.address], asynchronous=True)
        answer = asyncio.run_coroutine_threadsafe(request, self.client.loop.asyncio_loop)
        try:
            while not wait([answer], SECONDS_BETWEEN_POLLS).done:
                self._raise_if_gone(slot)
        finally:
            answer.cancel()
        try:
            result: Result = answer.result()[slot.address]
        except Exception:
            self._raise_if_leaving(slot)
            raise
        return result

    def _raise_if_gone(self, slot: Slot) -> None:
        stop_if_cancelled()
        if slot.address not in self.present():
            raise WorkerLost(slot.address)

    def _raise_if_leaving(self, slot: Slot) -> None:
        """Tells a lost worker from failed work. A batch system ends engines and workers in any order."""
        deadline = time.monotonic() + SECONDS_TO_LEAVE
        while time.monotonic() < deadline:
            time.sleep(SECONDS_BETWEEN_POLLS)
            self._raise_if_gone(slot)

    def send(self, slot: Slot, path: Path, sha256: str) -> Path:
        """Sends an input file, once to each worker, and returns where the worker has it."""
        key = slot.address, sha256, path.name
        with self._sending.setdefault(slot.address, threading.Lock()):
            if known_path := self._sent.get(key):
                return known_path
            shared_path = path.absolute() if path.stat().st_size > WORTH_LOOKING_FOR else None
            remote_path, is_there = self.call(slot, worker.find_file, sha256, path.name, shared_path)
            if not is_there:
                self.send_to(slot, path, remote_path, sha256)
            self._sent[key] = remote_path
            return remote_path

    def send_to(self, slot: Slot, path: Path, remote_path: Path, sha256: str | None = None) -> None:
        sha256 = sha256 or sha256_of(path)
        size = path.stat().st_size
        for offset in range(0, max(size, 1), worker.PIECE):  # an empty file is one empty piece
            piece = worker.read_piece(path, offset)
            is_last = offset + worker.PIECE >= size
            self.call(slot, worker.receive_piece, remote_path, sha256, offset, piece, is_last)

    def fetch(self, slot: Slot, remote_path: Path, size: int, local_path: Path) -> None:
        with atomic_write(local_path) as file:
            for offset in range(0, size, worker.PIECE):
                piece = self.call_aside(slot, worker.read_piece, remote_path, offset)
                file.write(zstd.decompress(piece))


async def _in_extra_thread(call: Callable[[], Result]) -> Result:
    """Dask runs this in the worker's event loop, which must stay free to send heartbeats."""
    return await asyncio.to_thread(call)


class _Call:
    """A function with its arguments, which refuses to run on a worker with other code."""

    def __init__(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
        self._function, self._arguments = function, arguments
        self._source = source_hash()

    def __call__(self) -> Any:
        if source_hash() != self._source:
            raise UserError("a worker has another version of the testbed than the coordinator; install the same one")
        return self._function(*self._arguments)
