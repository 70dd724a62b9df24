"""Content hashes, and the short names made from them."""

import hashlib
import itertools
import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from testbed.base import progress
from testbed.base.errors import BadFile
from testbed.base.machine import cache_folder
from testbed.files.atomic import atomic_write

HEAD_MB = 1024


def key_of(*inputs: object) -> str:
    """Returns a short name for whatever is made from these plain values."""
    return hashlib.sha256(json.dumps(inputs, sort_keys=True).encode()).hexdigest()[:16]


def seal_of(content: Mapping[str, object]) -> str:
    """Returns a hash of a file's other fields. Stored among them as `seal`, it shows an edit."""
    return key_of({name: value for name, value in content.items() if name != "seal"})


def sha256_of(path: Path, most_mb: int | None = None) -> str:
    digest = hashlib.sha256()
    size = most_mb or path.stat().st_size >> 20
    with path.open("rb") as file, progress.task(f"Hashing {path.name}", size, "MB", brief=True) as task:
        for block in itertools.islice(iter(lambda: file.read(1 << 20), b""), most_mb):
            digest.update(block)
            task.advance()
    return digest.hexdigest()


def _stamp(path: Path) -> str:
    """Returns a key that changes whenever the file is touched."""
    status = path.stat()
    return key_of(str(path.resolve()), status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def quick_identity(path: Path) -> str:
    """Returns the file's hash. A huge file, of which only the start is ever read, goes by that start and its size."""
    size = path.stat().st_size
    if size <= HEAD_MB << 20:
        return remembered_sha256(path)
    return key_of(size, remembered_sha256(path, HEAD_MB))


def remembered_sha256(path: Path, most_mb: int | None = None) -> str:
    """Hashes a large file once, for as long as the file system says it is untouched."""
    if path.stat().st_size < 1 << 24:
        return sha256_of(path, most_mb)
    return remembered(f"{_stamp(path)}{most_mb or ''}", lambda: sha256_of(path, most_mb))


def remembered(key: str, compute_sha256: Callable[[], str]) -> str:
    """Returns the hash that the cache has under this key, and computes it if there is none."""
    memo = cache_folder() / "hashes" / key
    with suppress(OSError):
        digest = memo.read_text()
        if len(digest) == 64:
            return digest
    digest = compute_sha256()
    with suppress(BadFile), atomic_write(memo, durable=False) as file:
        file.write(digest.encode())
    return digest
