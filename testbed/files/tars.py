"""Reads the files of a tar archive as one stream, so that OpenBench's many PGN files count as one."""

import io
import tarfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath
from typing import IO, Literal, Self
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
    return suffix if suffix in (*_JOINTS, *_ALONE) else ""


def _is_hidden(name: PurePosixPath) -> bool:
    return any(part == "__MACOSX" or (part.startswith(".") and part != "..") for part in name.parts)


def _name_of(member: tarfile.TarInfo) -> PurePosixPath:
    """Returns where tar would unpack the member, which is the same for a.pgn, ./a.pgn and /a.pgn."""
    return PurePosixPath(member.name.lstrip("/"))


def _content(path: Path, archive: tarfile.TarFile, member: tarfile.TarInfo) -> IO[bytes]:
    with suppress(KeyError, RecursionError):
        if content := archive.extractfile(member):
            return content
    raise BadFile(path, "is a link to no file of the archive; pack it with `tar --dereference`", quoted(member.name))


@cache  # a command opens a file several times
def _warn_of_skipping(path: Path, name: str) -> None:
    progress.warn(f"{path}: {quoted(name)} is passed over, because it is hidden or not named as a chess file")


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
        self.passed_over: list[str] = []  # the files so far that may have been meant to be read
        self._pieces = self._read_pieces(path, stream, compressions, unpacked)
        self._waiting = memoryview(next(self._pieces, b""))
        if not self.kind:
            raise BadFile(path, "is a tar archive without a file of games, positions or weights")

    def _chess_files(
        self, path: Path, stream: IO[bytes], compressions: tuple[str, ...]
    ) -> Iterator[tuple[str, str, IO[bytes]]]:
        """Yields the name, kind and content of each, as unpacking the archive would leave them."""
        # Links and later versions of a file need a look ahead, for which a compressed archive would be unpacked twice.
        is_plain = isinstance(stream, io.BufferedReader)
        mode: Literal["r:", "r|"] = "r:" if is_plain else "r|"
        seen = set()
        with tarfile.open(fileobj=stream, mode=mode, ignore_zeros=True, tarinfo=_StrictMember) as archive:
            members = {_name_of(member): member for member in archive}.values() if is_plain else archive
            for member in (member for member in members if not member.isdir()):
                name, kind = _name_of(member), _kind(member.name, compressions)
                if kind and not _is_hidden(name):
                    if not is_plain and (name in seen or not member.isfile()):
                        cause = "is a link, or is there twice; decompress the archive to a plain .tar, or unpack it"
                        raise BadFile(path, cause, quoted(member.name))
                    seen.add(name)
                    yield member.name, kind, _content(path, archive, member)
                elif (kind or not _is_hidden(name)) and not name.name.lower().startswith(("._", "readme", "licen")):
                    self.passed_over.append(member.name)
                    _warn_of_skipping(path, member.name)

    def _read_pieces(
        self, path: Path, stream: IO[bytes], compressions: tuple[str, ...], unpacked: Callable[[IO[bytes]], IO[bytes]]
    ) -> Iterator[bytes]:
        for name, kind, content in self._chess_files(path, stream, compressions):
            if self.kind and (kind != self.kind or kind in _ALONE):
                raise BadFile(path, f"holds a {self.kind} file and a {kind} file; unpack it and name one")
            self.kind = kind
            file = unpacked(content)
            while piece := file.read(PIECE):
                if _JOINTS.get(kind) and b"\0" in piece:
                    raise BadFile(path, "is zipped, in UTF-16 or not text; unpack the archive", quoted(name))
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
