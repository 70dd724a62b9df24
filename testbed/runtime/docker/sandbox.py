"""What a container is allowed: its files, its cards, its cores and its memory."""

import itertools
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from docker.types import DeviceRequest, LogConfig, Mount

from testbed.base.errors import BadFile, UserError, quoted
from testbed.runtime.docker.client import EngineFacts
from testbed.training.devices import Device

MEMORY_VARIABLE = "TESTBED_CONTAINER_MB"


@dataclass(frozen=True)
class Sandbox:
    cores: int
    memory_mb: int
    writable: Path | None = None
    readable: Mapping[Path, Path] = field(default_factory=dict)  # each path inside, and what is behind it
    device: Device = "cpu"

    def host_config(self, engine: EngineFacts) -> dict[str, object]:
        """Returns the arguments of the SDK's `create_host_config`."""
        limits = {"mem_limit": self.memory_mb << 20, "memswap_limit": self.memory_mb << 20}
        places = [(self.writable, self.writable, False)] if self.writable else []
        places += [(inside, source, True) for inside, source in self.readable.items()]
        form, mount = ("binds", _labelled_mount) if engine.has_selinux else ("mounts", _mount)
        return {
            form: [mount(inside, source, read_only) for inside, source, read_only in places],
            **(limits if engine.limits_memory else {}),
            "nano_cpus": min(self.cores, engine.cores) * 10**9 if engine.limits_cpu else None,
            "device_requests": None if self.device == "cpu" else [_cards(self.device)],
            # It would hide a folder that is mounted there. Triton needs to load what it compiles in it.
            "tmpfs": {} if self.writable == Path("/tmp") else {"/tmp": "mode=1777,exec"},
            "read_only": True,
            "network_mode": "none",
            "cap_drop": ["ALL"],
            "security_opt": ["no-new-privileges"],
            "init": True,
            "log_config": LogConfig(type="json-file"),
        }


def _mount(inside: Path, source: Path, read_only: bool) -> object:
    return Mount(str(inside), str(source), "bind", read_only)


def _labelled_mount(inside: Path, source: Path, read_only: bool) -> object:
    """Only the older form of a mount can ask for SELinux's label. It is the shared one, as jobs share inputs."""
    if ":" in f"{inside}{source}":
        raise BadFile(inside, "cannot be mounted under SELinux, because its path has a colon")
    if Path.home().resolve().is_relative_to(source):
        raise BadFile(inside, "holds your home, which SELinux must not label for containers; use a subfolder")
    return f"{source}:{inside}:{'ro' if read_only else 'rw'},z"


def chosen_memory_mb() -> int | None:
    text = os.environ.get(MEMORY_VARIABLE, "").strip()
    if text and not re.fullmatch(r"0*[1-9][0-9]{0,8}", text):
        raise UserError(f"{MEMORY_VARIABLE} must be a whole number of megabytes, such as 4096, but is {quoted(text)}")
    return int(text) if text else None


def _cards(device: Device) -> DeviceRequest:
    """Inside, these are the only cards, so the job there asks for plain `cuda`."""
    listed, number = os.environ.get("CUDA_VISIBLE_DEVICES"), device.partition(":")[2]
    if listed is None:
        cards = [str(int(number))] if number else None
    else:
        # CUDA stops at the first entry that names no card, such as -1.
        cards = list(itertools.takewhile(re.compile(r"[0-9]+$|GPU-|MIG-").match, map(str.strip, listed.split(","))))
        cards = cards[int(number) :][:1] if number else cards
        if not cards:
            raise UserError(f"there is no device {device}, because CUDA_VISIBLE_DEVICES is {quoted(listed)}")
    if cards is None:
        return DeviceRequest(count=-1, capabilities=[["gpu"]])
    return DeviceRequest(device_ids=cards, capabilities=[["gpu"]])
