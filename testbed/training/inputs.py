"""Makes users' training files ready for reading in any order."""

from collections.abc import Sequence
from pathlib import Path

from testbed.base import progress
from testbed.base.machine import cache_folder
from testbed.files.hashes import remembered_sha256
from testbed.files.locks import locked
from testbed.files.reading import is_compressed
from testbed.files.versioned import StoredRecord
from testbed.formats import binpack
from testbed.formats.files import READER_VERSION, PositionFile, training_file, write_positions


class _Conversion(StoredRecord):
    """The file beside a converted one. A binpack that is cut between two chunks is valid, so only a hash tells."""

    sha256: str
    reader: int = 0


def as_binpacks(paths: Sequence[Path]) -> dict[str, Path]:
    """Returns uncompressed binpacks by their hash, so a file named twice counts once.

    Other forms are converted once.
    """
    files = [training_file(path) for path in paths]
    ready = {}
    for file in files:
        if file.format == ".binpack" and not is_compressed(file.path):
            binpack.list_chunks(file.path)  # finds a cut-off file before the slow hashing
            path = file.path
        else:
            path = _converted(file)
        ready[remembered_sha256(path)] = path.absolute()
    return dict(sorted(ready.items()))


def _converted(file: PositionFile) -> Path:
    path = cache_folder() / "data" / f"{file.path.name[:100]}.{remembered_sha256(file.path)[:16]}.binpack"
    record_file = path.with_suffix(".json")
    with locked(path.with_suffix(".lock")):
        record = _Conversion.read_if_sound(record_file)
        if (
            not record
            or record.reader != READER_VERSION
            or not path.exists()
            or record.sha256 != remembered_sha256(path)
        ):
            progress.note(f"Converting {file.path} to {path}")
            write_positions(path, file)
            _Conversion(sha256=remembered_sha256(path), reader=READER_VERSION).write(record_file)
    return path
