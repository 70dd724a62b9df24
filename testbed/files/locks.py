"""Locks between threads and between processes."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from testbed.base import progress
from testbed.base.errors import UserError
from testbed.base.threads import stop_if_cancelled


def _should_give_up() -> bool:
    """The check that filelock makes between attempts. Only cancelling ends the wait, and that raises."""
    stop_if_cancelled()
    return False


def _lock_at(path: Path) -> BaseFileLock:
    # filelock counts a thread's nested holds on the lock object, so each path must have only one.
    return FileLock(path.absolute(), is_singleton=True, preserve_lock_file=True)


@contextmanager
def locked(path: Path, busy: str = "") -> Iterator[None]:
    """Holds the lock at `path`. If another has it, waits, or fails with the message `busy` if that is given.

    A thread may take a lock that it already holds. The lock dies with the process, and its file stays as it is.
    """
    lock = _lock_at(path)
    try:
        hold = lock.acquire(blocking=False)
    except Timeout:
        if busy:
            raise UserError(busy) from None
        hold = None
    if hold is None:
        progress.note(f"Waiting for another job that is making {path.stem}")
        hold = lock.acquire(cancel_check=_should_give_up)
    with hold:
        yield


@contextmanager
def locked_if_free(path: Path) -> Iterator[bool]:
    """Holds the lock at `path` unless another has it, and says which."""
    try:
        hold = _lock_at(path).acquire(blocking=False)
    except Timeout:
        hold = None
    with hold or nullcontext():
        yield hold is not None
