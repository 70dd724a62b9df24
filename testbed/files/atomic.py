"""Files that are whole or absent."""

import fcntl
import filecmp
import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from testbed.base.errors import BadFile
from testbed.files.aside import set_aside


def _draft_prefix(path: Path) -> str:
    """Returns a hash, because the name itself may be too long to add to."""
    return hashlib.sha256(os.fsencode(path.name)).hexdigest()[:16]


def _remove_abandoned_drafts(path: Path) -> None:
    """A draft whose lock is free belongs to a process that was killed."""
    for draft in path.parent.glob(f".{_draft_prefix(path)}.*.part"):
        with suppress(OSError), draft.open("rb+") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if draft.stat().st_size:  # an empty one may be just about to be locked
                draft.unlink()


@contextmanager
def atomic_write(path: Path, *, durable: bool = True, keep_earlier: bool = False) -> Iterator[BinaryIO]:
    """The file appears under its name only once it is complete.

    `keep_earlier` is for a path that the user has named. A file with other content that is there is then set aside.
    """
    if path.is_dir():
        raise BadFile(path, "is a folder, so a file cannot be written there")
    draft = path.with_name(f".{_draft_prefix(path)}.{os.urandom(6).hex()}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        _remove_abandoned_drafts(path)
        with draft.open("wb") as file:
            with suppress(OSError):  # where there are no locks, no draft is ever taken for abandoned
                fcntl.flock(file, fcntl.LOCK_EX)
            yield file
            file.flush()
            if durable:
                os.fsync(file.fileno())
            if keep_earlier and path.exists() and not filecmp.cmp(draft, path, shallow=False):
                set_aside(path)
            draft.replace(path)
    except OSError as error:
        if error.filename and not Path(error.filename).is_relative_to(path.parent):
            raise
        raise BadFile(path, f"cannot be written: {error.strerror}") from error
    finally:
        with suppress(OSError):
            draft.unlink()
