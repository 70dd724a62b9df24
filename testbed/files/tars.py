"""Reads the files of a tar archive as one stream, so that OpenBench's many PGN files count as one."""

import io
import tarfile
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path, PurePosixPath
from typing import IO, Self
from weakref import WeakSet

from testbed.base import progress
from testbed.base.errors import BadFile, quoted

HEADER_BYTES = 512
PIECE = 1 << 20

# Several files of these kinds mean the same when they are joined. Text gets a blank line between them.
_JOINTS = {".pgn": b"\n\n", ".epd": b"\n", ".fen": b"\n", ".plain": b"\n", ".binpack": b"", ".bin": b""}
_ALONE = (".nnue", ".npz", ".csv", ".tsv", ".jsonl")


def is_tar(head: bytes) -> bool:
    return head[257:262] == b"ustar" and b"\0" in head[:257]


def _kind(name: str, compressions: tuple[str, ...]) -> str:
    """Returns the suffix of a file that is meant to be read, and else nothing."""
    path = PurePosixPath(name.lower())
    suffix = path.with_suffix("").suffix if path.suffix in compressions else path.suffix
    return suffix if suffix in (*_JOINTS, *_ALONE) and not path.name.startswith(".") else ""


@cache  # a command opens a file several times
def _warn_of_skipping(path: Path, name: str) -> None:
    if not PurePosixPath(name).name.lower().startswith((".", "readme", "licen")):
        progress.warn(f"{path}: {quoted(name)} is passed over, because its name is not that of a chess file")


class _StrictMember(tarfile.TarInfo):
    """tarfile takes a damaged or missing header for the archive's end, or for padding, which would lose files."""

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Self:
        try:
            member = super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            is_padding = type(error).__name__ == "EOFHeaderError"
            is_the_end = type(error).__name__ == "EmptyHeaderError" and archive in _past_a_last_file
            if not is_padding and not is_the_end:
                raise tarfile.ReadError(f"{error} at byte {archive.offset:,}") from None
            _past_a_last_file.add(archive)
            raise
        _past_a_last_file.discard(archive)
        return member


# The archives whose latest block was the padding that ends one.
_past_a_last_file = WeakSet[tarfile.TarFile]()


class JoinedFiles(io.RawIOBase):
    """The chess files of an archive, each unpacked, one after another. Others, such as a README, are passed over."""

    def __init__(
        self, path: Path, stream: IO[bytes], compressions: tuple[str, ...], unpacked: Callable[[IO[bytes]], IO[bytes]]
    ) -> None:
        self.kind = ""  # the suffix of its files
        self._pieces = self._read_pieces(path, stream, compressions, unpacked)
        self._waiting = memoryview(next(self._pieces, b""))
        if not self.kind:
            raise BadFile(path, "is a tar archive without a file of games, positions or weights")

    def _read_pieces(
        self, path: Path, stream: IO[bytes], compressions: tuple[str, ...], unpacked: Callable[[IO[bytes]], IO[bytes]]
    ) -> Iterator[bytes]:
        with tarfile.open(fileobj=stream, mode="r|", ignore_zeros=True, tarinfo=_StrictMember) as archive:
            for member in (member for member in archive if member.isfile()):
                if not (kind := _kind(member.name, compressions)):
                    _warn_of_skipping(path, member.name)
                    continue
                if self.kind and (kind != self.kind or kind in _ALONE):
                    raise BadFile(path, f"holds a {self.kind} file and a {kind} file; unpack it and name one")
                self.kind = kind
                content = archive.extractfile(member)
                assert content
                file = unpacked(content)
                while piece := file.read(PIECE):
                    if _JOINTS.get(kind) and b"\0" in piece:
                        raise BadFile(path, "is zipped, in UTF-16 or not text; unpack the archive", quoted(member.name))
                    yield piece
                if joint := _JOINTS.get(kind):
                    yield joint

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        self._waiting = self._waiting or memoryview(next(self._pieces, b""))
        size = min(len(buffer), len(self._waiting))
        buffer[:size] = self._waiting[:size]
        self._waiting = self._waiting[size:]
        return size
