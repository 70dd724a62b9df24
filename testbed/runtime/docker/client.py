"""The connection to a Docker engine, what that engine can do, and its refusals in our words."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import requests
import urllib3

import docker
from testbed.base import machine
from testbed.base.errors import UserError
from testbed.base.spelling import spelled

Client = Any  # the SDK has no type annotations


def no_gpu_remedy() -> str:
    return f"Docker has no GPU to give. Install NVIDIA's Container Toolkit, or use {spelled('--device=cpu')}"


def _remedy(reply: str) -> str | None:
    """Returns what the user can do about this refusal of the engine, if we know."""
    if "bind source path does not exist" in reply:
        return (
            "the Docker engine cannot see your folders. It may be on another machine, as with a remote context, or "
            "outside the dev container that you are in. Run this where the engine is, or leave out "
            f"{spelled('--runtime=docker')}"
        )
    if "Minimum memory limit" in reply:
        return "TESTBED_CONTAINER_MB is too small; it counts megabytes"
    if any(sign in reply for sign in ("could not select device driver", "nvidia-container", "CDI device")):
        return no_gpu_remedy()
    return None


@contextmanager
def explained(doing: str) -> Iterator[None]:
    """Turns the SDK's failures into messages."""
    try:
        yield
    except (docker.errors.DockerException, requests.RequestException, urllib3.exceptions.HTTPError) as error:
        reply = str(getattr(error, "explanation", None) or error)
        remedy = _remedy(reply)
        raise UserError(f"{doing}: {remedy} ({reply})" if remedy else f"{doing}: {reply}") from error


def connect() -> Client:
    address = os.environ.get("DOCKER_HOST") or "its default socket"
    try:
        client = docker.from_env(max_pool_size=4 * machine.cores() + 8)
        client.ping()
    except (docker.errors.DockerException, requests.RequestException) as error:
        if "Permission denied" in str(error):
            raise UserError(
                f"you may not use the Docker engine at {address}; join the group `docker`, or use rootless Docker"
            ) from error
        raise UserError(
            f"no Docker engine answers at {address}; start one, or leave out {spelled('--runtime=docker')} to use "
            "plain processes"
        ) from error
    return client


@dataclass(frozen=True)
class EngineFacts:
    """The engine may live in a virtual machine that is smaller than this one."""

    cores: int
    memory_mb: int
    is_rootless: bool
    has_selinux: bool
    limits_cpu: bool
    limits_memory: bool

    @staticmethod
    def of(client: Client) -> "EngineFacts":
        with explained("the Docker engine could not be asked about itself"):
            info = client.info()
        security = " ".join(info.get("SecurityOptions") or ())
        return EngineFacts(
            cores=info["NCPU"],
            memory_mb=info["MemTotal"] >> 20,
            is_rootless="name=rootless" in security or bool(info.get("Rootless")),  # as Podman 4.3 says it
            has_selinux="name=selinux" in security,
            limits_cpu=info.get("CpuCfsQuota", True),
            limits_memory=info.get("MemoryLimit", True),
        )
