"""How a Dask worker runs a job: in a folder of its own, from which the coordinator fetches what it needs."""

import os
import shutil
import threading
import uuid
from concurrent.futures import wait
from contextlib import suppress
from pathlib import Path
from typing import Any

from distributed import get_worker

from testbed.base import machine
from testbed.base.job import Job, Output, Workplace, checkpoints_in
from testbed.base.software import software
from testbed.base.threads import cancellable_pool
from testbed.runtime.dask.worker import home

COPIES = ".copies"  # in a job's folder: its checkpoints as the coordinator last asked for them
SECONDS_BETWEEN_LOOKS = 0.5


def make_folder() -> Path:
    folder = home() / uuid.uuid4().hex
    (folder / COPIES).mkdir(parents=True)
    return folder


def discard(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)


def own_cores(workers_on_machine: int) -> int:
    """Returns the cores of a job that has this worker to itself: one for each thread, or its share of the
    machine if more.
    """
    usable = machine.cores()
    if allotted := os.environ.get("SLURM_CPUS_PER_TASK"):  # not every SLURM confines a job to its cores
        usable = min(usable, int(allotted))
    threads: int = get_worker().state.nthreads
    return max(threads, usable // workers_on_machine)


def _is_wanted(worker: Any, key: str) -> bool:
    """Says whether anybody still waits for that task. Dask marks an abandoned one, but cannot stop it."""
    task = worker.state.tasks.get(key)
    return task is not None and task.state != "cancelled" and worker.status.name not in ("closing", "closed")


def perform(job: Job[Output], place: Workplace) -> tuple[Output, dict[Path, int], dict[str, str]]:
    """Runs a job, and returns its output, the sizes of the files that it left, and this worker's software.

    The job stops if its coordinator does. A training would otherwise keep the worker busy for days.
    """
    worker = get_worker()
    key = worker.get_current_task()
    cancelled = threading.Event()
    try:
        with cancellable_pool(1, cancelled) as pool:
            running = pool.submit(job.run, place)
            while not wait([running], SECONDS_BETWEEN_LOOKS).done:
                if not _is_wanted(worker, key):
                    cancelled.set()
        output = running.result()
    except BaseException:
        discard(place.folder)
        raise
    sizes = {path: path.stat().st_size for path in place.folder.iterdir() if path.name[0] != "."}
    return output, sizes, software()


def _version_of(status: os.stat_result) -> str:
    return f"{status.st_ino} {status.st_mtime_ns} {status.st_size}"


def _version_file(checkpoint: Path) -> Path:
    """Returns the file that says which version of the checkpoint the coordinator has."""
    return checkpoint.parent / COPIES / f".{checkpoint.name}.version"


def mark_checkpoints_known(folder: Path) -> None:
    """Notes that the checkpoints now in the folder came from the coordinator, which need not fetch them."""
    for checkpoint in checkpoints_in(folder):
        _version_file(checkpoint).write_text(_version_of(checkpoint.stat()))


def copy_new_checkpoints(folder: Path) -> dict[Path, int]:
    """Returns a copy of each checkpoint that the coordinator lacks, with its size.

    The coordinator fetches a file in pieces, between which the job might replace the original.
    """
    copies = {}
    for checkpoint in checkpoints_in(folder):
        # A job that has just ended has removed its checkpoint.
        with suppress(FileNotFoundError), checkpoint.open("rb") as original:
            status = os.fstat(original.fileno())
            known = _version_file(checkpoint)
            if known.exists() and known.read_text() == _version_of(status):
                continue
            copy = folder / COPIES / checkpoint.name
            with copy.open("wb") as file:
                shutil.copyfileobj(original, file)
            known.write_text(_version_of(status))
            copies[copy] = status.st_size
    return copies
