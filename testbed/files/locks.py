"""Locks between threads and between processes."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from filelock import AcquireReturnProxy, BaseFileLock, FileLock, SoftFileLock, Timeout

from testbed.base import progress
from testbed.base.errors import UserError
from testbed.base.threads import stop_if_cancelled

# What flock says on a file system that lacks it, as some Lustre and NFS mounts do. A file then stands for the lock.
WITHOUT_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)


def _should_give_up() -> bool:
    """Returns the check that filelock makes between attempts. Only cancelling ends the wait, and that raises."""
    stop_if_cancelled()
    return False


def _free_lock(path: Path) -> "AcquireReturnProxy[Any] | BaseFileLock":
    """Takes the lock and returns the hold on it, or returns the lock itself if another has it."""
    # filelock counts a thread's nested holds on the lock object, so each path must have only one.
    lock: BaseFileLock = FileLock(path.absolute(), is_singleton=True, preserve_lock_file=True)
    try:
        try:
            return lock.acquire(blocking=False)
        except OSError as error:
            if error.errno not in WITHOUT_LOCKS:
                raise
        lock = SoftFileLock(f"{path.absolute()}.held", is_singleton=True)
        return lock.acquire(blocking=False)
    except Timeout:
        return lock


@contextmanager
def locked(path: Path, busy: str = "") -> Iterator[None]:
    """Holds the lock at `path`. If another has it, waits, or fails with the message `busy` if that is given.

    A thread may take a lock that it already holds. The lock dies with the process, and its file stays as it is.
    """
    hold = _free_lock(path)
    if isinstance(hold, BaseFileLock):
        remedy = f"; if none is left, remove {hold.lock_file}" if isinstance(hold, SoftFileLock) else ""
        if busy:
            raise UserError(busy + remedy)
        progress.note(f"Waiting for another job that is making {path.stem}{remedy}")
        hold = hold.acquire(cancel_check=_should_give_up)
    with hold:
        yield


@contextmanager
def locked_if_free(path: Path) -> Iterator[bool]:
    """Holds the lock at `path` unless another has it, and says which."""
    hold = _free_lock(path)
    is_ours = not isinstance(hold, BaseFileLock)
    with hold if is_ours else nullcontext():
        yield is_ours
