"""What a job gets on a worker: its checkpoints and its cores. The workers run in this process, on loopback."""

import threading
from concurrent.futures import CancelledError
from contextlib import closing
from dataclasses import dataclass

import pytest
from distributed import LocalCluster

from testbed.base import machine
from testbed.base.errors import EngineFault, UserError
from testbed.base.job import Job, Workplace, checkpoints_in
from testbed.base.records import Record
from testbed.base.threads import cancellable_pool, stop_if_cancelled
from testbed.files.atomic import atomic_write
from testbed.runtime import cache
from testbed.runtime.dask import checkpoints, cluster, worker_jobs, worker_pool
from testbed.training.net_files import NetFiles
from tests.helpers import wait_until

started, stopped = [], []


class Seen(Record):
    steps: int = 0
    cores: int = 0


@dataclass(frozen=True, kw_only=True)
class Count(Job[Seen]):
    """Adds a step to its checkpoint, and then waits to be stopped. It ends if it starts with enough steps."""

    CACHE_NAME = "counted"

    steps: int = 0
    saves: bool = True

    def run(self, place: Workplace) -> Seen:
        checkpoint = NetFiles(place.folder / "net.npz").checkpoint
        done = int(checkpoint.read_text()) if checkpoint.exists() else 0
        if done == self.steps:
            checkpoint.unlink(missing_ok=True)
            return Seen(steps=done, cores=place.cores)
        if self.saves:
            with atomic_write(checkpoint) as file:
                file.write(b"%d" % (done + 1))
        started.append(done)
        try:
            wait_until(stop_if_cancelled)
        except CancelledError:
            stopped.append(done)
        raise EngineFault("the engine was ended along with its worker")


@pytest.fixture
def dask(tmp_path, monkeypatch):
    monkeypatch.setenv("TESTBED_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(checkpoints, "SECONDS_BETWEEN_LOOKS", 0)
    monkeypatch.setattr(worker_jobs, "SECONDS_BETWEEN_LOOKS", 0.02)
    monkeypatch.setattr(worker_pool, "SECONDS_BETWEEN_POLLS", 0.05)
    monkeypatch.setattr(cluster, "MOST_LOSSES", 2)
    started.clear()
    stopped.clear()
    loopback = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    folders = {"local_directory": tmp_path, "scheduler_kwargs": {"dashboard": False}}
    with LocalCluster(n_workers=1, threads_per_worker=3, processes=False, **loopback, **folders) as dask:
        yield dask


@pytest.fixture
def runtime(dask):
    with closing(cluster.Cluster(dask.scheduler_address)) as runtime:
        yield runtime


@pytest.fixture
def background(runtime):
    """A thread for the coordinator, and the event that does to it what Ctrl-C would."""
    interrupted = threading.Event()
    with cancellable_pool(1, interrupted) as pool:
        yield pool, interrupted
        interrupted.set()


def replace_worker(dask):
    (worker,) = dask.workers.values()
    dask.sync(worker.close)
    dask.workers.clear()
    dask.sync(dask._correct_state)


def wait_for_checkpoint(job, steps):
    wait_until(lambda: [path.read_text() for path in checkpoints_in(cache.folder_of(job))] == [str(steps)])


def test_a_job_that_makes_progress_outlives_any_number_of_workers(dask, runtime, background):
    job = Count(steps=2)
    running = background[0].submit(runtime.run_one, job)
    for steps in (1, 2):
        wait_for_checkpoint(job, steps)
        replace_worker(dask)
    finished = running.result()
    assert started == [0, 1] and finished.output.steps == 2
    assert [path.name for path in finished.folder.iterdir()] == [cache.RESULT]


def test_a_job_that_loses_workers_without_progress_is_given_up(dask, runtime, background):
    running = background[0].submit(runtime.run_one, Count(steps=1, saves=False))
    wait_until(lambda: len(started) == 1)
    replace_worker(dask)
    wait_until(lambda: len(started) == 2)
    replace_worker(dask)
    with pytest.raises(UserError, match="2 workers were lost"):
        running.result()


def test_an_interrupted_job_stops_on_its_worker_and_the_next_command_resumes_it(runtime, background):
    (pool, interrupted), job = background, Count(steps=1)
    running = pool.submit(runtime.run_one, job)
    wait_for_checkpoint(job, 1)
    interrupted.set()
    with pytest.raises(CancelledError):
        running.result()
    wait_until(lambda: stopped)
    assert runtime.run_one(job).output.steps == 1 and started == [0]


def test_a_gpu_job_has_all_its_workers_cores_and_any_other_job_one(runtime, tmp_path, monkeypatch):
    def cores_of(device):
        return runtime.perform(Count(device=device), Workplace(tmp_path, 1)).output.cores

    monkeypatch.delenv("SLURM_CPUS_PER_TASK", raising=False)
    monkeypatch.setattr(machine, "cores", lambda: 16)
    assert (cores_of("cpu"), cores_of("cuda")) == (1, 16)
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "8")
    assert cores_of("cuda") == 8
    monkeypatch.setattr(machine, "cores", lambda: 2)
    assert cores_of("cuda") == 3


def test_a_job_records_its_workers_software(runtime, monkeypatch):
    monkeypatch.setattr(worker_jobs, "software", lambda: {"torch": "2.6"})
    assert runtime.run_one(Count()).made_with.software == {"torch": "2.6"}
    assert cache.cached(Count()).made_with == runtime.made_with["counted"][0]


def test_two_gpu_jobs_never_share_a_worker(runtime):
    workers = runtime._workers
    assert len(workers.take_worker()) == 3
    assert not workers.take_worker() and not workers.take_slots(1)
