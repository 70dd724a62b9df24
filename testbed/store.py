"""Files that are whole or absent, locks, content hashes, and versioned JSON."""

import fcntl
import hashlib
import itertools
import json
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from testbed import progress
from testbed.errors import BadFile, UserError
from testbed.machine import cache_folder

Json = dict[str, Any]

VERSION = 1  # of every JSON file
HEAD_MB = 1024


def user_path(name: str | Path) -> Path:
    if not str(name).strip():
        raise UserError("the name of a file is empty")
    return Path(name).expanduser()


def _remove_abandoned_drafts(path: Path) -> None:
    """A draft whose lock is free belongs to a process that was killed."""
    for draft in path.parent.glob(f".{key_of(path.name)}.*.part"):
        with suppress(OSError), draft.open("rb+") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if draft.stat().st_size:  # an empty one may be just about to be locked
                draft.unlink()


@contextmanager
def atomic_write(path: Path, *, durable: bool = True) -> Iterator[BinaryIO]:
    """The file appears under its name only once it is complete."""
    if path.is_dir():
        raise BadFile(path, "is a folder, so a file cannot be written there")
    draft = path.with_name(f".{key_of(path.name)}.{os.urandom(6).hex()}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        _remove_abandoned_drafts(path)
        with draft.open("wb") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield file
            file.flush()
            if durable:
                os.fsync(file.fileno())
            draft.replace(path)
    except OSError as error:
        if error.filename and not Path(error.filename).is_relative_to(path.parent):
            raise
        raise BadFile(path, f"cannot be written: {error.strerror}") from error
    finally:
        with suppress(OSError):
            draft.unlink()


def check_writable(path: Path) -> None:
    """Fails now rather than after the work is done."""
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if path.is_dir():
        raise BadFile(path, "is a folder, so a file cannot be written there")
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise BadFile(path, f"cannot be written: {folder} is not a folder that you may write to")


def other_than(out: Path, source: Path | None) -> Path:
    if source and source.exists() and out.exists() and out.samefile(source):
        raise BadFile(out, "is the input too, and would be lost; choose another name")
    return out


_held = threading.local()


@contextmanager
def locked(path: Path, busy: str = "") -> Iterator[None]:
    """Holds a lock that dies with the process. Waits for it, or fails with `busy` if that is given."""
    held: set[Path] = _held.__dict__.setdefault("paths", set())
    if path in held:
        yield
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if busy:
                raise UserError(busy) from None
            progress.note(f"Waiting for another job that is making {path.stem}")
            fcntl.flock(file, fcntl.LOCK_EX)
        held.add(path)
        try:
            yield
        finally:
            held.remove(path)


def key_of(*inputs: object) -> str:
    """A short name for whatever is made from these plain values."""
    return hashlib.sha256(json.dumps(inputs, sort_keys=True).encode()).hexdigest()[:16]


def sha256_of(path: Path, most_mb: int | None = None) -> str:
    digest = hashlib.sha256()
    size = most_mb or path.stat().st_size >> 20
    with path.open("rb") as file, progress.task(f"Hashing {path.name}", size, "MB", brief=True) as task:
        for block in itertools.islice(iter(lambda: file.read(1 << 20), b""), most_mb):
            digest.update(block)
            task.advance()
    return digest.hexdigest()


def _stamp(path: Path) -> str:
    """Changes whenever the file is touched."""
    status = path.stat()
    return key_of(str(path.resolve()), status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def quick_identity(path: Path) -> str:
    """The hash. A huge file, of which only the start is ever read, goes by that start and its size."""
    if (size := path.stat().st_size) <= HEAD_MB << 20:
        return remembered_sha256(path)
    return key_of(size, remembered_sha256(path, HEAD_MB))


def remembered_sha256(path: Path, most_mb: int | None = None) -> str:
    """Hashes a large file once, for as long as the file system says it is untouched."""
    if path.stat().st_size < 1 << 24:
        return sha256_of(path, most_mb)
    memo = cache_folder() / "hashes" / f"{_stamp(path)}{most_mb or ''}"
    with suppress(OSError):
        if len(digest := memo.read_text()) == 64:
            return digest
    digest = sha256_of(path, most_mb)
    with suppress(BadFile), atomic_write(memo, durable=False) as file:
        file.write(digest.encode())
    return digest


def write_json(path: Path, content: Json) -> None:
    with atomic_write(path) as file:
        file.write(json.dumps({"version": VERSION, **content}, indent=1, allow_nan=False).encode() + b"\n")


def check_version(path: Path, found: object, newest: int = VERSION) -> None:
    if not isinstance(found, int) or found < 1:
        raise BadFile(path, f"needs a format version, which is a whole number such as {newest}")
    if found > newest:
        raise BadFile(path, f"has format version {found}, but this release reads up to {newest}; upgrade it")


def read_json(path: Path) -> Json:
    if path.parent.is_file():
        raise BadFile(path.parent, "is a file, but a run's folder is needed")
    try:
        content = json.loads(path.read_bytes())
    except OSError as error:
        raise BadFile(path, f"cannot be read: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise BadFile(path, f"is not valid JSON: {error}") from error
    check_version(path, content.get("version") if isinstance(content, dict) else None)
    return {key: value for key, value in content.items() if key != "version"}
