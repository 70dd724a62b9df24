"""pairs.log: one checksummed line for each finished pair, appended as it finishes."""

import json
import os
import time
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Self

from testbed.base.errors import BadFile
from testbed.files.versioned import check_version
from testbed.matches.game import Game
from testbed.matches.pairs import Pair, Pairing

VERSION = 1
SECONDS_BETWEEN_SYNCS = 5


def _encode(pairing: Pairing, pair: Pair) -> bytes:
    games = [[game.white_half_points, game.ending, game.plies, game.movetext] for game in pair]
    text = json.dumps([VERSION, *pairing, games], separators=(",", ":")).encode()
    return b"%08x %s\n" % (zlib.crc32(text), text)


def _decode(line: bytes, path: Path) -> tuple[Pairing, Pair] | None:
    text = line[9:].rstrip(b"\r\n")
    if not line.endswith(b"\n") or line[:9] != b"%08x " % zlib.crc32(text):
        return None
    try:
        version, *entry = json.loads(text)
        check_version(path, version, VERSION)
        challenger, limit, opening, (first, second) = entry
        pair = Game(*first), Game(*second)
        is_sound = opening >= 0 and {first[0], second[0]} <= {0, 1, 2}
    except (ValueError, TypeError):
        return None
    return (Pairing(challenger, limit, opening), pair) if is_sound else None


class Journal:
    """A match's log of finished pairs.

    A line that a crash tore or a disk damaged is ignored, so that its pair is simply played again.
    """

    def __init__(self, path: Path, *, writable: bool = False) -> None:
        self.path = path
        self.damaged_lines: list[int] = []
        self._file = path.open("a+b" if writable else "rb")
        self._end = 0
        self._synced = time.monotonic()

    def scan(self) -> Iterator[tuple[int, Pairing, Pair]]:
        """Yields each pair with its offset. It must be read to the end before the first `append`."""
        self._file.seek(0)
        self._end = 0
        self.damaged_lines = []
        for number, line in enumerate(self._file, 1):
            if not line.endswith(b"\n"):
                if self._file.writable():
                    self._file.truncate(self._end)
                break
            if entry := _decode(line, self.path):
                yield self._end, *entry
            else:
                self.damaged_lines.append(number)
            self._end += len(line)

    def append(self, pairing: Pairing, pair: Pair) -> int:
        line = memoryview(_encode(pairing, pair))
        descriptor = self._file.fileno()
        offset = self._end
        end = self._end + len(line)
        try:
            # Another thread's write may have failed halfway.
            if os.fstat(descriptor).st_size != offset:
                os.ftruncate(descriptor, offset)
            while line:
                line = line[os.write(descriptor, line) :]
            if time.monotonic() - self._synced > SECONDS_BETWEEN_SYNCS:
                os.fsync(descriptor)
                self._synced = time.monotonic()
        except OSError as error:
            cause = f"cannot be written: {error.strerror}. The games so far are safe; the same command carries on"
            raise BadFile(self.path, cause) from error
        self._end = end
        return offset

    def pair_at(self, offset: int) -> Pair:
        self._file.seek(offset)
        if not (entry := _decode(self._file.readline(), self.path)):
            raise BadFile(self.path, "changed while it was in use", f"byte {offset}")
        return entry[1]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()
