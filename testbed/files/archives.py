"""Named arrays with a versioned JSON header, in NumPy's .npz container. Nothing is ever unpickled."""

import hashlib
import io
import json
import lzma
import shutil
import tempfile
import tokenize
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.npyio import NpzFile
from numpy.typing import NDArray

from testbed.base.errors import BadFile
from testbed.base.records import Plain, Record
from testbed.base.threads import syntax_tree_lock
from testbed.files.atomic import atomic_write
from testbed.files.hashes import remembered, remembered_sha256
from testbed.files.reading import open_source
from testbed.files.versioned import Kind, check_version, checked

Arrays = dict[str, NDArray[Any]]
VERSION = 1
_ZIP_MAGIC = b"PK\x03\x04"
_MOST_BYTES_TO_UNPACK = 1 << 30  # more than any net or sample has

# What NumPy and zipfile raise for a file that is not what it claims to be.
_DAMAGE = (
    OSError,
    ValueError,
    TypeError,
    EOFError,
    MemoryError,
    RuntimeError,
    SyntaxError,
    tokenize.TokenError,
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
)


class _Member(zipfile.ZipInfo):
    def FileHeader(self, zip64: bool | None = None) -> bytes:
        """Returns the header that Python writes since 3.11.4. Earlier ones give another version, and the sizes."""
        self.create_version = self.extract_version = 45
        header = super().FileHeader(zip64)
        return header[:18] + b"\xff" * 8 + header[26:]


def write_arrays(
    path: Path, kind: str, header: Record | None, arrays: Mapping[str, NDArray[Any]], *, compress: bool = False
) -> None:
    """Writes an archive. The same content gives the same bytes, unless another zlib compresses it."""
    text = json.dumps({"kind": kind, "version": VERSION, **(header.plain() if header else {})})
    with atomic_write(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, array in {"header": np.frombuffer(text.encode(), np.uint8), **arrays}.items():
            member = _Member(f"{name}.npy")
            member.compress_type = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
            with archive.open(member, "w", force_zip64=True) as stream:
                np.lib.format.write_array(stream, array, allow_pickle=False)


def content_sha256(path: Path) -> str:
    """Returns the hash by which to know a file. An .npz goes by the bytes that `write_arrays` gives it uncompressed."""
    of_bytes = remembered_sha256(path)
    with suppress(*_DAMAGE):  # whatever reads the file will say what is wrong with it
        if _is_npz(path):
            return remembered(of_bytes, lambda: _uncompressed_sha256(path))
    return of_bytes


def _uncompressed_sha256(path: Path) -> str:
    with zipfile.ZipFile(path) as source, tempfile.TemporaryFile() as file:
        if sum(member.file_size for member in source.infolist()) > _MOST_BYTES_TO_UNPACK:
            raise ValueError("it is too large to unpack")
        with zipfile.ZipFile(file, "w") as copy:
            for name in source.namelist():
                with source.open(name) as content, copy.open(_Member(name), "w", force_zip64=True) as stream:
                    shutil.copyfileobj(content, stream)
        file.seek(0)
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_arrays(path: Path, kind: str, limit_mb: int | None = None) -> Arrays:
    with _opened(path, kind, limit_mb) as (_, archive):
        return {name: _array(archive, name) for name in archive.files if name != "header"}


def read_header(path: Path, kind: str, header_type: type[Kind]) -> Kind:
    with _opened(path, kind, None) as (header, _):
        return checked(header_type, header, path)


def _array(archive: NpzFile, name: str) -> NDArray[Any]:
    with syntax_tree_lock:  # NumPy reads an array's header with Python's parser
        member = archive[name]
    if not isinstance(member, np.ndarray):  # NumPy hands over the bytes of any other file
        raise ValueError(f"its {name} is not an array")
    return np.asarray(member, order="C")


def _is_npz(path: Path) -> bool:
    """Says whether the file is a zip archive of NumPy arrays, in whatever order they were saved."""
    try:
        with zipfile.ZipFile(path) as archive:
            return any(member.filename.endswith(".npy") and not member.header_offset for member in archive.infolist())
    except _DAMAGE:
        return False


def holds_arrays(path: Path) -> bool:
    """Says whether the file is an .npz, as it is or compressed once more."""
    if _is_npz(path):
        return True
    with open_source(path) as source:
        return source.read(len(_ZIP_MAGIC)) == _ZIP_MAGIC


def _refuse_size(path: Path, kind: str, size: int, limit_mb: int | None) -> None:
    if limit_mb and size > limit_mb << 20:
        raise BadFile(path, f"unpacks to more than {limit_mb} MB, which no {kind} does")


def _unpacked(path: Path, kind: str, limit_mb: int | None) -> Path | io.BytesIO:
    """Returns the .npz itself, or the one that this file holds in compressed form."""
    if _is_npz(path):
        return path
    with open_source(path) as source:
        content = source.read((limit_mb << 20) + 1 if limit_mb else -1)
    _refuse_size(path, kind, len(content), limit_mb)
    if not content.startswith(_ZIP_MAGIC):  # NumPy would take it for a pickle, and suggest loading it unsafely
        raise ValueError("it is not an .npz archive")
    return io.BytesIO(content)


@contextmanager
def _opened(path: Path, kind: str, limit_mb: int | None) -> Iterator[tuple[Plain, NpzFile]]:
    """Yields the archive and its header, once its kind and version are checked."""
    try:
        with np.load(_unpacked(path, kind, limit_mb), allow_pickle=False) as archive:
            _refuse_size(path, kind, sum(member.file_size for member in archive.zip.infolist()), limit_mb)
            header = json.loads(_array(archive, "header").tobytes()) if "header" in archive else None
            if not isinstance(header, dict) or "kind" not in header:
                raise BadFile(path, f"is not a readable {kind}: it has no header of the testbed's")
            if (found := header.pop("kind")) != kind:
                raise BadFile(path, f"holds a {found}, not a {kind}")
            check_version(path, header.pop("version", None), VERSION)
            yield header, archive
    except _DAMAGE as error:
        raise BadFile(path, f"is not a readable {kind}: {error}") from error
