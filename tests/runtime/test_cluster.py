"""Real Dask schedulers and worker processes, all on loopback."""

import os
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest
from distributed import Client

from testbed import api
from testbed.base.errors import UserError
from testbed.runtime.dask import worker_pool
from testbed.runtime.dask.schedulers import connect
from tests.helpers import finish, lines_in, refusal, run, slow, start, wait_until

DASK = [sys.executable, "-m", "dask"]
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture
def cluster(stockfish, official, tmp_path):
    """A scheduler's address, and a function that adds a worker with a folder of its own."""
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    address, quiet = f"tcp://127.0.0.1:{port}", {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    processes = [subprocess.Popen([*DASK, "scheduler", "--port", str(port), *LOOPBACK], **quiet)]

    def join(engine=stockfish.path):
        (home := tmp_path / f"worker{len(processes)}").mkdir()
        command = [*DASK, "worker", address, "--nthreads", "1", "--no-nanny", "--local-directory", home, *LOOPBACK]
        processes.append(subprocess.Popen(command, cwd=home, env=os.environ | {"STOCKFISH": str(engine)}, **quiet))
        return processes[-1]

    yield address, join
    for process in processes:
        process.kill()
        process.wait()


@slow
def test_workers_may_join_and_die_and_the_games_equal_a_local_runs(cluster, rival, narrow, book, tmp_path):
    (address, join), journal = cluster, Path("out/pairs.log")
    command = ["match", "official", rival, narrow, "--book", book, "--depths", 2, "--games", 40, "--out"]
    doomed, process = join(), start(*command, "out", "--cluster", address)
    wait_until(lambda: lines_in(journal) > 2)
    engines = psutil.Process(doomed.pid).children(recursive=True)
    doomed.kill()
    join()
    status, _, err = finish(process)
    assert status == 0 and "was lost; another takes over" in err
    run(*command, "calm")
    assert Path("out/games.pgn").read_bytes() == Path("calm/games.pgn").read_bytes() and lines_in(journal) == 40
    assert len({path.name for path in tmp_path.glob("worker2/**/*.nnue")}) == 3
    wait_until(lambda: not [each for each in engines if each.is_running() and each.status() != psutil.STATUS_ZOMBIE])


@slow
def test_a_worker_with_another_build_of_the_engine_is_refused(cluster, stockfish, tmp_path):
    address, join = cluster
    with Path(shutil.copy(stockfish.path, tmp_path)).open("ab") as file:
        file.write(b"another build")
    join(tmp_path / stockfish.path.name)
    assert "has another build of the engine" in refusal("match", "classical", "classical", "--cluster", address)


@slow
def test_a_gauntlet_with_an_own_concept_equals_a_local_one(data, tiny_profile, tmp_path):
    command = [
        "gauntlet",
        "--define",
        "mine=(white.knights >= 2) != (black.knights >= 2)",
        *("--profile", tiny_profile, "--data", data, "--positions", data, "--depths", 1),
        "--out",
    ]
    apart = run(
        *command,
        "apart",
        "--cluster",
        "local",
        "--jobs",
        2,
        env=os.environ | {"TESTBED_CACHE": str(tmp_path / "cache")},
    )
    here = run(*command, "here")
    assert all(apart[key] == here[key] for key in ("rows", "probes", "training", "concepts"))


def test_a_local_cluster_listens_on_loopback_alone():
    with ExitStack() as stack:
        connect("local", 1, stack).client.wait_for_workers(1)
        family = [psutil.Process(), *psutil.Process().children(recursive=True)]
        listening = {
            c.laddr.ip
            for each in family
            if each.status() != psutil.STATUS_ZOMBIE
            for c in each.net_connections()
            if c.status == "LISTEN"
        }
    assert listening == {"127.0.0.1"}


@pytest.fixture
def slurm(tmp_path, monkeypatch):
    """A description, and an sbatch that runs its script here."""
    commands = {
        "sbatch": "cat >job.sh; setsid bash job.sh >job.log 2>&1 & echo $! | tee job.number",
        "squeue": 'echo "$(cat job.number)|RUNNING|None"',
        "scancel": 'kill -s KILL -- "-$2"',
    }
    for name, text in commands.items():
        (tmp_path / name).write_text(f"#!/bin/bash\n{text}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    Path("slurm.toml").write_text(
        'jobs = 1\n[slurm]\ncores = 1\nmemory = "2GB"\nqueue = "chess"\nscheduler_options = { host = "127.0.0.1" }\n'
        'worker_extra_args = ["--host", "127.0.0.1"]\n'
    )
    return "slurm.toml"


def test_a_slurm_cluster_plays_the_same_games(slurm, stockfish, book):
    match = {"book": book, "depths": [1], "games": 4}
    assert (
        api.match("classical", "official", out="a", cluster=slurm, **match)["rows"]
        == api.match("classical", "official", **match)["rows"]
    )
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    assert "#SBATCH -p chess" in Path("job.sh").read_text() and "tls://127.0.0.1" in Path("job.sh").read_text()
    assert "unset OPENBLAS_CORETYPE" in Path("job.sh").read_text()  # which would crash a node without AVX2


def test_a_slurm_cluster_refuses_a_client_without_its_certificate(slurm):
    with ExitStack() as stack:
        address = connect(slurm, None, stack).client.scheduler.address
        assert address.startswith("tls://")
        with pytest.raises(OSError, match=r"Timed out|reset by peer|closed"):
            Client(address.replace("tls", "tcp"), timeout=1)
    Path(slurm).write_text("[slurm]\nsecurity = false\n")
    assert "always requires mutual TLS" in refusal("match", "classical", "classical", "--cluster", slurm)


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ("cores = 1\nprocesses = 2", "more processes than cores"),
        ("cores = 0", "cores must be a whole number from 1 up"),
        ('cores = 1\nscheduler_options = "none"', "does not describe a SLURM cluster"),
    ],
)
def test_a_description_that_cannot_work_is_refused(slurm, settings, complaint):
    Path(slurm).write_text(f'[slurm]\nmemory = "2GB"\n{settings}\n')
    with ExitStack() as stack, pytest.raises(UserError, match=f"slurm.toml: .*{complaint}"):
        connect(slurm, None, stack)


def test_a_worker_with_other_code_is_refused(monkeypatch):
    call = worker_pool._Call(abs, (-1,))
    assert call() == 1
    monkeypatch.setattr(worker_pool, "source_hash", lambda: "other")
    with pytest.raises(UserError, match="another version"):
        call()
