"""Where a job's result is kept: in a folder named after the job's kind, settings and input files."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Generic

from pydantic import JsonValue, ValidationError

from testbed.base import machine
from testbed.base.errors import BadFile
from testbed.base.job import Job, Output
from testbed.base.records import Record
from testbed.files.archives import content_sha256
from testbed.files.hashes import key_of, quick_identity, remembered_sha256, seal_of
from testbed.files.versioned import StoredRecord

RESULT = "result.json"


class ImageSource(Record):
    """What a container image was built from, and where it can be had."""

    tag: str
    base: str | None = None  # with its digest
    digests: list[str] | None = None  # its names in registries


class RuntimeFacts(Record):
    runtime: str
    images: dict[str, str] | None = None  # the id of each kind of container image
    image_sources: dict[str, ImageSource] | None = None


class MadeWith(RuntimeFacts):
    """What made a cached result, which may be other software or another runtime than today's."""

    software: dict[str, str]


def merged_makers(*by_kind: Mapping[str, Sequence[MadeWith]]) -> dict[str, list[MadeWith]]:
    """Returns for each kind of job all that has made its results, each once."""
    merged: dict[str, list[MadeWith]] = {}
    for kind, makers in (entry for each in by_kind for entry in each.items()):
        known = merged.setdefault(kind, [])
        known += [maker for maker in makers if maker not in known]
    return merged


class _StoredResult(StoredRecord):
    files: dict[str, str]  # SHA-256 of each file that the job left
    made_with: MadeWith
    result: JsonValue
    seal: str = ""


@dataclass(frozen=True)
class Finished(Generic[Output]):
    output: Output
    folder: Path  # has the job's files
    made_with: MadeWith


def folder_of(job: Job[Output]) -> Path:
    identify = quick_identity if job.READS_FILES_IN_PART else content_sha256
    hashes = {name: identify(path) for name, path in job.files.items()}
    return machine.cache_folder() / job.CACHE_NAME / key_of(job.VERSION, job.cache_settings(), hashes)


def _seal(stored: _StoredResult, folder: Path) -> str:
    """The folder's name is part of it, so that another job's result does not pass for this one's."""
    return seal_of(stored.plain() | {"folder": folder.name})


def cached(job: Job[Output]) -> Finished[Output] | None:
    """Returns the job's result, or None unless it has finished and its files are intact."""
    folder = folder_of(job)
    try:
        stored = _StoredResult.read(folder / RESULT)
        # The releases wrote no seal. Their nets and data took long to make, and have hashes of their own.
        if stored.seal != _seal(stored, folder) and (stored.seal or not stored.files):
            return None
        if any(remembered_sha256(folder / name) != sha256 for name, sha256 in stored.files.items()):
            return None
        return Finished(job.output_from(stored.result), folder, stored.made_with)
    except (BadFile, OSError, ValidationError):
        return None


def store(finished: Finished[Output]) -> None:
    files = [path for path in sorted(finished.folder.iterdir()) if path.name != RESULT and path.name[0] != "."]
    hashes = {path.name: remembered_sha256(path) for path in files}
    stored = _StoredResult(files=hashes, made_with=finished.made_with, result=finished.output.plain())
    stored.model_copy(update={"seal": _seal(stored, finished.folder)}).write(finished.folder / RESULT)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Yields a folder for a job that is not cached.

    It is in the cache, which a Docker engine can be expected to see.
    """
    parent = machine.cache_folder() / "scratch"
    parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=parent) as folder:
        yield Path(folder)
