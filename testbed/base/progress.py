"""Progress, notes and warnings on standard error: live on a terminal, plain lines elsewhere."""

import json
import logging
import os
import sys
import textwrap
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from testbed.base.threads import stop_if_cancelled

if TYPE_CHECKING:
    from rich.console import RenderableType
    from rich.live import Live

SECONDS_BETWEEN_LINES = 20
LINE_WIDTH = 100

# Gets every note, for a run's log file. It does not pass them on, because they are on standard error already.
LOG = logging.getLogger("testbed")
LOG.setLevel(logging.INFO)
LOG.propagate = False


def duration(seconds: float) -> str:
    for unit, size in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:,.{int(seconds < 10 * size)}f} {unit}"
    return f"{seconds:.0f} s"


def paragraph(text: str) -> str:
    """Returns the text wrapped for a terminal."""
    return textwrap.fill(text, LINE_WIDTH, break_long_words=False, break_on_hyphens=False)


@dataclass(eq=False)
class Task:
    label: str
    total: int
    unit: str
    done: int = 0
    details: list[str] = field(default_factory=list)
    status: str = ""

    def __post_init__(self) -> None:
        self._done_before = self.done
        self._started = self._shown = time.monotonic()

    def advance(self, amount: int = 1) -> None:
        stop_if_cancelled()
        with _display.lock:
            self.done += amount
            if time.monotonic() - self._shown >= _display.interval and self.done != self.total:
                self.show()

    def show(self) -> None:
        self.status = self.running_status()
        self._shown = time.monotonic()
        _display.update(self)

    def running_status(self) -> str:
        rate = (self.done - self._done_before) / max(time.monotonic() - self._started, 1e-9)
        share = f" of {self.total:,}" if self.total else ""
        count = f"{self.done:,}{share} {self.unit}"
        if not rate:
            return count
        left = f", {duration((self.total - self.done) / rate)} left" if self.total > self.done else ""
        return f"{count}, {rate:,.{0 if rate >= 100 else 2}f}/s{left}"

    def final_status(self) -> str:
        share = f" of {self.total:,}" if self.done < self.total else ""
        return f"{self.done:,}{share} {self.unit}, took {duration(time.monotonic() - self._started)}"


class _Lines:
    interval: float = SECONDS_BETWEEN_LINES

    def __init__(self) -> None:
        self.lock = threading.RLock()

    def say(self, text: str) -> None:
        """Writes a line, if it can. Work must not fail because nobody reads about its progress."""
        if sys.stderr is None:
            return
        with suppress(OSError):
            sys.stderr.write(text + "\n")
            sys.stderr.flush()

    def update(self, task: Task) -> None:
        self.say("\n  ".join([f"{task.label}: {task.status}", *task.details]))

    def remove(self, task: Task) -> None:
        """Lines that were printed stay."""


class _Terminal(_Lines):
    interval = 0.25

    def __init__(self) -> None:
        super().__init__()
        self._tasks: dict[Task, None] = {}
        self._live: Live | None = None

    def _render(self) -> "RenderableType":
        from rich.console import Group
        from rich.progress_bar import ProgressBar
        from rich.table import Table
        from rich.text import Text

        parts: list[RenderableType] = []
        for task in self._tasks:
            row = Table.grid(padding=(0, 1))
            row.add_row(Text(task.label), ProgressBar(task.total or None, task.done, 16), Text(task.status))
            parts += [row, *(Text(f"  {line}") for line in task.details)]
        return Group(*parts)

    def update(self, task: Task) -> None:
        from rich.console import Console
        from rich.live import Live

        self._tasks[task] = None
        if self._live is None:
            console = Console(stderr=True, force_terminal=True)
            self._live = Live(console=console, transient=True, auto_refresh=False, redirect_stdout=False)
            self._live.start()
        self._live.update(self._render(), refresh=True)

    def remove(self, task: Task) -> None:
        self._tasks.pop(task, None)
        if self._live and not self._tasks:
            self._live.stop()
            self._live = None


class _Events(_Lines):
    """A display that sends JSON events, for a job in a container whose host shows the progress."""

    interval = 0.5

    def _send(self, **event: object) -> None:
        super().say(json.dumps(event))

    def say(self, text: str) -> None:
        self._send(say=text)

    def update(self, task: Task) -> None:
        self._send(task=[task.label, task.total, task.unit, task.done, task.details, task.status])

    def remove(self, task: Task) -> None:
        self._send(remove=task.label)


def _has_terminal() -> bool:
    """In the container of docker/run standard error is a pipe, and that script says if it leads to a terminal."""
    return bool(sys.stderr and (sys.stderr.isatty() or os.environ.get("TESTBED_TERMINAL")))


_display = _Terminal() if _has_terminal() else _Lines()
_relayed: dict[str, Task] = {}


def send_events() -> None:
    global _display
    _display = _Events()


def relay(event: dict[str, Any]) -> None:
    """Shows an event from a process that called `send_events`."""
    with _display.lock:
        if "say" in event:
            note(event["say"])
        elif "task" in event:
            mirror = _relayed.setdefault(event["task"][0], Task(*event["task"]))
            mirror.done, mirror.details, mirror.status = event["task"][3:]
            if time.monotonic() - mirror._shown >= _display.interval:
                mirror._shown = time.monotonic()
                _display.update(mirror)
        elif finished := _relayed.pop(event.get("remove", ""), None):
            _display.remove(finished)


def note(text: str) -> None:
    LOG.info(text)
    with _display.lock:
        _display.say(text)


_gathered: list[list[str]] = []


def warn(text: str) -> None:
    for warnings in _gathered:
        warnings.append(text)
    note(f"warning: {text}")


@contextmanager
def gathering_warnings() -> Iterator[list[str]]:
    """Yields a list that gets every warning too, for a result to carry."""
    warnings: list[str] = []
    _gathered.append(warnings)
    try:
        yield warnings
    finally:
        _gathered.pop()


@contextmanager
def task(label: str, total: int, unit: str, done: int = 0, *, brief: bool = False) -> Iterator[Task]:
    """Yields a step of `total` units (0 if unknown). A brief one says nothing unless it turns out long."""
    current = Task(label, total, unit, done)

    def break_silence() -> None:
        """A single unit can take minutes, and the command would seem to hang."""
        with _display.lock:
            if not current.status and not patience.finished.is_set():
                current.show()

    patience = threading.Timer(SECONDS_BETWEEN_LINES, break_silence)
    patience.daemon = True
    if brief:
        patience.start()
    else:
        note(f"{label}: {total:,} {unit}" + (f", {done:,} already done" if done else ""))
    try:
        yield current
    finally:
        with _display.lock:
            patience.cancel()
            _display.remove(current)
    if not brief:
        note(f"{label}: {current.final_status()}")
