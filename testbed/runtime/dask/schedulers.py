"""Starts or joins a Dask cluster. One that we start listens on loopback, or else requires mutual TLS."""

import logging
import math
import signal
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Any

import dask
from distributed import Client, LocalCluster
from pydantic import Field

from testbed.base import machine
from testbed.base.errors import BadFile, UserError, quoted
from testbed.base.kernels import AVX2_SETTINGS
from testbed.base.settings import Settings
from testbed.files.paths import with_home
from testbed.files.reading import read_toml
from testbed.runtime.dask import tls
from testbed.runtime.dask.slurm_commands import require_commands
from testbed.runtime.dask.slurm_jobs import SlurmJobs
from testbed.runtime.dask.worker_pool import WorkerPool

SECONDS_TO_CONNECT = 15

# Without the dashboard's routes, the HTTP port that Dask always opens serves nothing.
_QUIET = {
    "distributed.scheduler.http.routes": [],
    "distributed.scheduler.worker-ttl": "60s",
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "500ms",  # the default wakes each process 50 times a second
    "distributed.admin.system-monitor.interval": "5s",
    "distributed.scheduler.work-stealing": False,
    "distributed.admin.system-monitor.gil.enabled": False,
}
_NO_DASHBOARD = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
_NO_WORKER_DASHBOARD = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
_PRELOADS = ["--preload", tls.__name__, "--preload-nanny", tls.__name__]


class SlurmDescription(Settings):
    jobs: int = Field(1, ge=1)  # SLURM jobs kept in the queue
    slurm: dict[str, Any]  # arguments of dask_jobqueue.SLURMCluster


def _read_description(path: Path) -> SlurmDescription:
    content = read_toml(path)
    try:
        description = SlurmDescription.checked(content)
    except UserError as error:
        raise BadFile(path, str(error)) from None
    if refused := description.slurm.keys() & {"security", "protocol"}:
        raise BadFile(path, f"cannot set {min(refused)}: a cluster that the testbed starts always requires mutual TLS")
    for name in ("cores", "processes"):
        count = description.slurm.get(name, 1)
        if not isinstance(count, int) or count < 1:
            raise BadFile(path, f"{name} must be a whole number from 1 up, but is {quoted(str(count))}")
    if description.slurm.get("processes", 1) > description.slurm.get("cores", math.inf):
        raise BadFile(path, "has more processes than cores, but each process needs a core")
    return description


def _slurm_scheduler(path: Path, description: SlurmDescription) -> Any:
    """Returns a running SLURMCluster without jobs. It provides the scheduler, the certificate and the jobs' scripts."""
    on_ctrl_c = signal.getsignal(signal.SIGINT)
    from dask_jobqueue import SLURMCluster

    # That import makes Ctrl-C end the process with status 0, before a match could store its rating.
    if signal.getsignal(signal.SIGINT) is not on_ctrl_c:
        signal.signal(signal.SIGINT, on_ctrl_c)

    options = {"shared_temp_directory": str(Path.cwd()), **description.slurm, "n_workers": 0}
    try:
        options["scheduler_options"] = {**options.get("scheduler_options", {}), **_NO_DASHBOARD}
        options["worker_extra_args"] = [*options.get("worker_extra_args", ()), *_NO_WORKER_DASHBOARD, *_PRELOADS]
        # A job inherits our environment, but its node may lack AVX2. The preload sets these again if it has it.
        options["job_script_prologue"] = [f"unset {' '.join(AVX2_SETTINGS)}", *options.get("job_script_prologue", ())]
        return SLURMCluster(**options, security=True)
    except (TypeError, ValueError, RuntimeError, OSError) as error:
        raise BadFile(path, f"does not describe a SLURM cluster: {error}") from error


def _job_script(cluster: Any, worker_name: str) -> str:
    address = cluster.scheduler.contact_address or cluster.scheduler.address
    job = cluster.job_cls(address, name=worker_name, **cluster.new_spec["options"])
    return f"{job.job_script()}\n"


def _worker_names(cluster: Any) -> set[str]:
    workers = list(cluster.scheduler_info["workers"].values())  # a copy, because another thread changes them
    return {str(worker["name"]) for worker in workers}


def _client(target: Any, where: str) -> Any:
    try:
        return Client(target, timeout=SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise UserError(f"no Dask scheduler answers at {where}: {error}") from error


def _connect_to_slurm(path: Path, stack: ExitStack) -> WorkerPool:
    description = _read_description(path)
    require_commands()
    cluster = stack.enter_context(_slurm_scheduler(path, description))
    jobs = SlurmJobs(path, description.jobs, partial(_job_script, cluster), partial(_worker_names, cluster))
    stack.enter_context(closing(jobs))
    jobs.start()
    client = stack.enter_context(_client(cluster, str(path)))
    return WorkerPool(client, jobs.check)


def _local_cluster(jobs: int | None) -> Any:
    return LocalCluster(
        n_workers=machine.workers(jobs, 1000),
        threads_per_worker=1,
        host="127.0.0.1",
        memory_limit=0,
        silence_logs=logging.CRITICAL,
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
    )


def connect(where: str, jobs: int | None, stack: ExitStack) -> WorkerPool:
    """Connects to the cluster at `where`: `local`, a scheduler's address, or the path of a SLURM description."""
    tls.clear_errors_on_closing()
    stack.enter_context(dask.config.set(_QUIET))
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    target: Any = where
    if where == "local":
        target = stack.enter_context(_local_cluster(jobs))
    elif ":" not in where or Path(where).is_file():
        path = with_home(where)
        if not path.exists():
            raise UserError(
                f"{quoted(where)} is not a cluster: give `local`, a scheduler's address, or a SLURM description"
            )
        return _connect_to_slurm(path, stack)
    return WorkerPool(stack.enter_context(_client(target, where)))
