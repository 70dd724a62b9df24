"""Reads the files of a tar archive as one stream, so that OpenBench's many PGN files count as one."""

import io
import tarfile
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from typing import IO

from testbed.base.errors import BadFile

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
        with tarfile.open(fileobj=stream, mode="r|", ignore_zeros=True) as archive:
            for member in archive:
                if not member.isfile() or not (kind := _kind(member.name, compressions)):
                    continue
                if self.kind and (kind != self.kind or kind in _ALONE):
                    raise BadFile(path, f"holds a {self.kind} file and a {kind} file; unpack it and name one")
                self.kind = kind
                content = archive.extractfile(member)
                assert content
                file = unpacked(content)
                while piece := file.read(PIECE):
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
