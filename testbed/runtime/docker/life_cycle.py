"""One container, from its creation to its removal."""

import json
import os
import socket
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from http import HTTPStatus
from pathlib import Path
from typing import Any

import docker
from testbed.base import machine, progress
from testbed.base.errors import UserError
from testbed.base.owner import OWNER_VARIABLE, SECONDS_BETWEEN_LOOKS
from testbed.base.spelling import spelled
from testbed.base.threads import stop_if_cancelled
from testbed.files.hashes import key_of
from testbed.files.locks import locked
from testbed.runtime.docker.client import Client, EngineFacts, explained
from testbed.runtime.docker.sandbox import MEMORY_VARIABLE, Sandbox, chosen_memory_mb

RUN_LABEL = "nnue-testbed.run"
JOB_LABEL = "nnue-testbed.job"
SECONDS_TO_SAVE = 60
KILLED = 137

# A line of a container's output that is a JSON object.
Event = dict[str, Any]


def label_of(path: Path) -> str:
    return key_of(socket.gethostname(), str(path.resolve()))


@dataclass(frozen=True)
class ContainerTask:
    name: str  # for messages
    image: str  # its id
    command: Sequence[str]
    sandbox: Sandbox
    claim: Path  # what it works on; two containers never have the same
    is_answer: Callable[[Event], bool]
    speaks_plainly: bool = False  # its progress comes as lines of text, and not as events


@dataclass(frozen=True)
class Answer:
    event: Event
    memory_warning: str  # empty unless the engine says that the limit killed a process
    memory_mb: int
    interruption: BaseException | None  # what made us stop it


class _Listener(threading.Thread):
    """Shows a container's progress, and keeps its answer and its last words."""

    def __init__(self, container: Any, task: ContainerTask) -> None:
        super().__init__(daemon=True)
        self._container = container
        self._container_task = task
        self.answer: Event | None = None
        self.last_words: deque[str] = deque(maxlen=8)
        self.has_ended = threading.Event()
        self._has_failed = False

    def _hear_text(self, text: str) -> None:
        """Holds back an error, because we report it ourselves. It may arrive before the answer or after it."""
        self._has_failed |= text.startswith("error: ")
        if self._container_task.speaks_plainly and not self._has_failed:
            progress.note(text)
        else:
            self.last_words.append(text.removeprefix("error: "))

    def _hear(self, line: bytes) -> None:
        event = None
        with suppress(ValueError):
            event = json.loads(line)
        if not isinstance(event, dict):
            self._hear_text(line.decode(errors="replace"))
        elif self._container_task.is_answer(event):
            self.answer = event
        else:
            progress.relay(event)

    def run(self) -> None:
        rest = b""
        try:
            with explained("its output was cut off"):
                for frame in self._container.logs(stream=True, follow=True):
                    *lines, rest = (rest + frame).split(b"\n")  # a frame is not a line
                    for line in lines:
                        self._hear(line)
        except (UserError, OSError) as error:
            self.last_words.append(str(error))
        finally:
            self.has_ended.set()


@contextmanager
def _owning(path: Path) -> Iterator[None]:
    """Gives the signs of life that a container looks for. Waits while another process owns the same work."""
    has_ended = threading.Event()

    def keep_touching() -> None:
        while not has_ended.wait(SECONDS_BETWEEN_LOOKS):
            with suppress(OSError):
                os.utime(path)

    with locked(path):
        threading.Thread(target=keep_touching, daemon=True).start()
        try:
            yield
        finally:
            has_ended.set()


def memory_remedy(memory_mb: int) -> str:
    return f"its limit is {memory_mb:,} MB; lower {spelled('--jobs')}, or raise {MEMORY_VARIABLE}"


class Launcher:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._memory_mb = chosen_memory_mb()
        self.engine = EngineFacts.of(client)
        self.run_label = ""
        for limit, is_possible in (("CPU", self.engine.limits_cpu), ("memory", self.engine.limits_memory)):
            if not is_possible:
                progress.warn(f"this Docker engine cannot limit a container's {limit}, so ours run without that limit")

    def remove_labelled(self, label: str, value: str) -> None:
        with explained("containers could not be removed"):
            for found in self._client.api.containers(all=True, filters={"label": f"{label}={value}"}):
                try:
                    self._client.api.remove_container(found["Id"], force=True)
                except docker.errors.APIError as error:
                    # Somebody else has removed it, or is doing so.
                    if error.status_code not in (HTTPStatus.NOT_FOUND, HTTPStatus.CONFLICT):
                        raise

    def run(self, task: ContainerTask) -> Answer:
        """Raises if the container ends without an answer."""
        job = label_of(task.claim)
        owner = machine.cache_folder().resolve() / "containers" / job
        readable = {**task.sandbox.readable, owner: owner}
        sandbox = replace(task.sandbox, readable=readable, memory_mb=self._memory_mb or task.sandbox.memory_mb)
        with _owning(owner):
            self.remove_labelled(JOB_LABEL, job)  # a killed run may have left one
            try:
                with explained(f"the container of {task.name} failed"):
                    container = self._create(task, sandbox, job, owner)
                    container.start()
                    return _answer_of(container, task, sandbox.memory_mb)
            finally:
                # By label, because a request to create that timed out may still have made one.
                self.remove_labelled(JOB_LABEL, job)

    def _create(self, task: ContainerTask, sandbox: Sandbox, job: str, owner: Path) -> Any:
        """Creates the container with the SDK's lower level, because the upper one misreads a mount that has a label."""
        api, (program, *arguments) = self._client.api, task.command
        created = api.create_container(
            task.image,
            arguments,
            entrypoint=[program],
            # Under a rootless engine, the container's root is the caller.
            user="0:0" if self.engine.is_rootless else f"{os.getuid()}:{os.getgid()}",
            environment={OWNER_VARIABLE: str(owner), "OPENBLAS_NUM_THREADS": "1"},  # as `testbed` itself sets
            labels={RUN_LABEL: self.run_label, JOB_LABEL: job},
            host_config=api.create_host_config(**sandbox.host_config(self.engine)),
        )
        return self._client.containers.get(created["Id"])


def _answer_of(container: Any, task: ContainerTask, memory_mb: int) -> Answer:
    listener, interruption = _Listener(container, task), None
    listener.start()
    try:
        while not listener.has_ended.wait(0.1):
            stop_if_cancelled()
    except (KeyboardInterrupt, CancelledError) as stop:
        interruption = stop
        with suppress(docker.errors.APIError):
            container.kill("SIGINT")
        if not listener.has_ended.wait(SECONDS_TO_SAVE) or not listener.answer:
            raise

    subject = f"the container of {task.name}"
    state: dict[str, object] = {"ExitCode": KILLED}  # unless it is still there
    with suppress(docker.errors.NotFound):
        container.reload()
        state = container.attrs["State"]
    memory_warning = f"{subject} ran out of memory: {memory_remedy(memory_mb)}" if state.get("OOMKilled") else ""
    if listener.answer:
        return Answer(listener.answer, memory_warning, memory_mb, interruption)
    if memory_warning:
        raise UserError(memory_warning)
    if state["ExitCode"] == KILLED or state.get("Status") == "removing":
        raise UserError(f"{subject} was killed or removed from outside; the same command carries on")
    raise UserError("\n  ".join([f"{subject} ended with code {state['ExitCode']} and no result", *listener.last_words]))
