"""A real SLURM on loopback, which `make test-slurm` starts with with-slurm.sh."""

import os
import re
import signal
import subprocess
from pathlib import Path

import psutil
import pytest

from tests.helpers import ROOT, finish, lines_in, read_json, refusal, run, start, wait_until

pytestmark = pytest.mark.skipif(
    not os.environ.get("TESTBED_TEST_SLURM"), reason="needs SLURM's daemons; `make test-slurm` starts them"
)

MATCH = ["match", "classical", "classical", "--depths", 1, "--games", 2]
PATIENCE = 400  # seconds


def described(*lines, queue="chess", cores=1):
    Path("slurm.toml").write_text(
        f'[slurm]\nqueue = "{queue}"\ncores = {cores}\nprocesses = {cores}\nmemory = "6GB"\n'
        f'local_directory = "{Path.cwd()}/workers"\nscheduler_options = {{ host = "127.0.0.1" }}\n'
        'worker_extra_args = ["--host", "127.0.0.1", "--preload", "tests.stand_ins.held_worker"]\n' + "\n".join(lines)
    )
    return ["--cluster", "slurm.toml"]


def queued_jobs():
    listing = subprocess.check_output(["squeue", "--noheader", "--states=pending,running", "--format=%i"], text=True)
    return listing.split()


def held_jobs(work):
    held = Path(f"{work}.held")
    return held.read_text().split() if held.exists() else []


def files_of(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_slurm_listens_on_loopback_alone():
    folder = Path(os.environ["SLURM_CONF"]).parent
    daemons = [psutil.Process(int((folder / f"{name}.pid").read_text())) for name in ("slurmctld", "slurmd")]
    listening = [c.laddr.ip for daemon in daemons for c in daemon.net_connections() if c.status == "LISTEN"]
    assert listening == ["127.0.0.1", "127.0.0.1"]


@pytest.mark.parametrize(
    ("queue", "line", "complaint"),
    [("absent", "", "invalid partition specified: absent"), ("chess", 'walltime = "soon"', "Invalid --time")],
)
def test_a_job_that_slurm_refuses_is_an_error_in_the_description(stockfish, queue, line, complaint):
    error = refusal(*MATCH, *described(line, queue=queue))
    assert error.startswith("error: slurm.toml: SLURM did not take its job") and complaint in error


def test_jobs_that_fail_before_their_workers_join_stop_the_run(stockfish):
    error = refusal(*MATCH, *described('job_script_prologue = ["echo no such module; exit 1"]'))
    assert "5 SLURM jobs in a row ended before their workers joined" in error
    assert Path(re.search(r"slurm-\d+\.out", error)[0]).read_text() == "no such module\n"
    assert not queued_jobs()


def test_a_job_that_cannot_start_is_explained_and_ctrl_c_cancels_it(stockfish):
    process = start(*MATCH, *described('walltime = "10:00:00"'))
    assert any("with the reason PartitionTimeLimit" in line for line in process.stderr)
    process.send_signal(signal.SIGINT)
    assert finish(process)[0] == 130
    assert not queued_jobs()


def test_a_study_whose_jobs_are_cancelled_and_time_out_gives_the_files_of_a_local_one(stockfish, tmp_path):
    profile = ROOT / "tests/stored/v1/profile.toml"
    study = ["study", "bishop_pair", "--profile", profile, "--games", 12, "--out"]
    Path("training.hold").touch()
    Path("games.hold").touch()
    cache = tmp_path / "cache"
    environment = os.environ | {"TESTBED_CACHE": str(cache), "PYTHONPATH": str(ROOT)}
    process = start(*study, "apart/run", *described(cores=2), env=environment)

    def wait_for(condition):
        wait_until(lambda: condition() or process.poll() is not None, PATIENCE)
        assert process.poll() is None, finish(process)

    def checkpoints():
        return {path: path.stat().st_mtime_ns for path in cache.glob("trained/*/*.checkpoint")}

    # Both workers of the first job are training when it is cancelled.
    wait_for(lambda: len(held_jobs("training")) == 2 and len(checkpoints()) == 2)
    first_checkpoints = checkpoints()
    subprocess.run(["scancel", held_jobs("training")[0]], check=True)

    # The second job gets further, and then reaches its time limit.
    wait_for(lambda: len(held_jobs("training")) == 4 and len(checkpoints().items() - first_checkpoints.items()) == 2)
    second = held_jobs("training")[-1]
    subprocess.run(["scontrol", "update", f"JobId={second}", "EndTime=now+1"], check=True)
    wait_for(lambda: second not in queued_jobs() and queued_jobs())
    Path("training.hold").unlink()

    # The third is cancelled in the middle of the match.
    wait_for(lambda: held_jobs("games") and lines_in(Path("apart/run/pairs.log")))
    third = held_jobs("games")[0]
    subprocess.run(["scancel", third], check=True)
    wait_for(lambda: third not in queued_jobs() and queued_jobs())
    Path("games.hold").unlink()

    status, _, err = finish(process)
    assert status == 0, err
    assert not queued_jobs() and not checkpoints()
    assert "DUE TO TIME LIMIT" in Path(f"slurm-{second}.out").read_text()
    resumed = [
        re.findall(r"samples, ([\d,]+) already done", Path(f"slurm-{job}.out").read_text()) for job in (second, third)
    ]
    assert "832" in resumed[0] and resumed[1]

    run(*study, "here/run")
    apart, here = files_of(Path("apart/run")), files_of(Path("here/run"))
    assert apart.keys() == here.keys() >= {"games.pgn", "searches.json", "nets/regular.npz"}
    # These record the runtime, how fast it was, and the order in which the games ended.
    may_differ = {"manifest.json", "results.json", "report.json", "report.html", "pairs.log", "about/run.log"}
    assert {name for name in here if apart[name] != here[name]} <= may_differ
    assert sorted(apart["pairs.log"].splitlines()) == sorted(here["pairs.log"].splitlines())
    untimed = [read_json(f"{side}/run/results.json") for side in ("apart", "here")]
    assert untimed[0] == untimed[1]
    assert run("verify", "apart/run")["ok"]
