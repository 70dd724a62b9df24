"""SLURM's three commands for submitting, listing and cancelling jobs."""

import os
import re
import shutil
import subprocess
from collections.abc import Collection
from dataclasses import dataclass

from testbed.base.errors import UserError, quoted

SECONDS_TO_ANSWER = 120
ENDED_STATES = {
    "BOOT_FAIL",
    "CANCELLED",
    "COMPLETED",
    "COMPLETING",
    "DEADLINE",
    "FAILED",
    "NODE_FAIL",
    "OUT_OF_MEMORY",
    "PREEMPTED",
    "TIMEOUT",
}


class SlurmError(UserError):
    """One of SLURM's commands failed. The message has what it said."""


@dataclass(frozen=True)
class JobId:
    number: str
    cluster: str | None  # SLURM names it only at a site with several


@dataclass(frozen=True)
class JobStatus:
    state: str  # such as PENDING, RUNNING or TIMEOUT
    reason: str  # such as Priority


FORGOTTEN = JobStatus("COMPLETED", "None")  # SLURM stops listing a job some minutes after its end


def require_commands() -> None:
    for name in ("sbatch", "squeue", "scancel"):
        if not shutil.which(name):
            raise UserError(f"{name} is not on PATH; run this on the cluster's login node")


def _output_of(command: list[str], script: str = "") -> str:
    # These variables are the user's own filters, which could hide our jobs.
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("SQUEUE_", "SCANCEL_"))}
    try:
        result = subprocess.run(
            command,
            input=script,
            env=environment,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=SECONDS_TO_ANSWER,
            check=False,
            start_new_session=True,  # Ctrl-C must not cut off an sbatch, whose job we could then not cancel
        )
    except subprocess.TimeoutExpired:
        raise SlurmError(f"{command[0]} did not answer in {SECONDS_TO_ANSWER} seconds") from None
    except OSError as error:
        raise SlurmError(f"{command[0]} could not be run: {error.strerror}") from None
    if result.returncode:
        complaint = "; ".join(result.stderr.strip().splitlines())
        raise SlurmError(complaint or f"{command[0]} ended with status {result.returncode}")
    return result.stdout


def _cluster_flags(jobs: Collection[JobId]) -> list[str]:
    clusters = sorted({job.cluster for job in jobs if job.cluster})
    return [f"--clusters={','.join(clusters)}"] if clusters else []


def submit(script: str) -> JobId:
    # A job that ends is replaced by us. If SLURM queued it again too, there would be two.
    answer = _output_of(["sbatch", "--parsable", "--no-requeue"], script)
    found = re.search(r"^(?:Submitted batch job )?(\d+)(?:;(\S+))?$", answer, re.MULTILINE)
    if not found:
        raise SlurmError(f"sbatch answered {quoted(answer)}, which has no job number")
    return JobId(number=found[1], cluster=found[2])


def statuses(jobs: Collection[JobId]) -> dict[JobId, JobStatus]:
    # By user, because asking by number fails for a job that SLURM has forgotten.
    command = ["squeue", "--noheader", "--all", "--states=all", f"--user={os.getuid()}", "--format=%i|%T|%r"]
    listing = _output_of([*command, *_cluster_flags(jobs)])
    rows = re.findall(r"^(\d+)\|(\w+)\|(.*)$", listing, re.MULTILINE)
    listed = {number: JobStatus(state, reason) for number, state, reason in rows}
    return {job: listed.get(job.number, FORGOTTEN) for job in jobs}


def cancel(jobs: Collection[JobId]) -> None:
    if jobs:
        _output_of(["scancel", "--quiet", *_cluster_flags(jobs), *(job.number for job in jobs)])
