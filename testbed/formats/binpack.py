"""The .binpack format: independent chunks of chains, decoded by native/binpack.c."""

import ctypes
import struct
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np

from testbed.base.errors import BadFile
from testbed.board.native import Fault, GameTracker, SkipRules, address, core
from testbed.board.positions import Positions, empty, join
from testbed.files.reading import Source, disguise, first_bytes

MAGIC = b"BINP"
HEADER = struct.Struct("<4sI")
CHUNK_BYTES = 1 << 20
LARGEST_CHUNK = 100 << 20  # nnue-pytorch's limit too
STEM_BYTES = 34
BLOCK_ENTRIES = 1 << 16  # the longest chain that the format can describe


@dataclass(frozen=True, slots=True)
class Chunk:
    """Where a chunk's payload lies in a file. Each chunk can be decoded on its own."""

    path: Path
    offset: int
    size: int

    def read(self) -> bytes:
        with self.path.open("rb") as file:
            file.seek(self.offset)
            return _whole(self, file.read(self.size))


def _whole(chunk: Chunk, payload: bytes) -> bytes:
    """Returns the payload, after checking that all of it is there."""
    if len(payload) < chunk.size:
        raise _cut_off(chunk, len(payload))
    return payload


def _cut_off(chunk: Chunk, present: int) -> BadFile:
    cause = f"is cut off: the chunk should have {chunk.size:,} bytes but has {present:,}"
    return BadFile(chunk.path, cause, f"byte {chunk.offset - HEADER.size}")


def _chunk_at(path: Path, offset: int, header: bytes) -> Chunk:
    """Returns the chunk that the header at `offset` announces."""
    if len(header) < HEADER.size and header[:4] == MAGIC[: len(header)]:
        raise BadFile(path, "is cut off inside a chunk's header", f"byte {offset}")
    if not header.startswith(MAGIC):
        cause = disguise(first_bytes(path)) or "is not a .binpack file here: a chunk must start with BINP"
        raise BadFile(path, cause, f"byte {offset}")
    size = HEADER.unpack(header)[1]
    if size > LARGEST_CHUNK:
        raise BadFile(path, f"a chunk of {size:,} bytes is past the limit of 100 MB", f"byte {offset}")
    return Chunk(path, offset + HEADER.size, size)


def list_chunks(path: Path) -> list[Chunk]:
    """Returns the chunks of an uncompressed file. Reading only their headers is enough to notice a cut-off file."""
    first_bytes(path)  # refuses a file that is missing or empty
    chunks = []
    offset = 0
    size = path.stat().st_size
    with path.open("rb", buffering=0) as file:
        while offset < size:
            file.seek(offset)
            chunk = _chunk_at(path, offset, file.read(HEADER.size))
            offset = chunk.offset + chunk.size
            if offset > size:
                raise _cut_off(chunk, size - chunk.offset)
            chunks.append(chunk)
    return chunks


def decode(chunk: Chunk, payload: bytes, tracker: GameTracker, rules: SkipRules | None = None) -> Iterator[Positions]:
    """Yields the positions of one chunk, in blocks, without those that `rules` skip."""
    offset = ctypes.c_int64(0)
    fault = Fault()
    while offset.value < len(payload):
        block = empty(BLOCK_ENTRIES)
        kept = core.binpack_decode(
            payload,
            len(payload),
            ctypes.byref(offset),
            address(block),
            len(block),
            ctypes.byref(tracker),
            ctypes.byref(rules) if rules else None,
            ctypes.byref(fault),
        )
        if kept < 0:
            raise BadFile(chunk.path, f"is damaged: {fault.why.decode()}", f"byte {chunk.offset + fault.at}")
        yield block[:kept]


def read(source: Source, tracker: GameTracker) -> Iterator[Positions]:
    """Yields the positions of a .binpack file, in blocks, each labelled with its game."""
    offset = 0
    while header := source.read(HEADER.size):
        chunk = _chunk_at(source.path, offset, header)
        payload = _whole(chunk, source.read(chunk.size))
        yield from decode(chunk, payload, tracker)
        offset = chunk.offset + chunk.size


def _chains(blocks: Iterable[Positions]) -> Iterator[tuple[memoryview, int]]:
    """Runs of encoded chains, each with its game. A block's last chain waits for the next block."""
    waiting = empty(0)
    stream = iter(blocks)
    while True:
        block = next(stream, None)
        if block is None and not len(waiting):
            return
        entries = waiting if block is None else join([waiting, block])
        encoded = np.zeros(STEM_BYTES * len(entries), np.uint8)
        # A row for each boundary between chains: how many entries and how many bytes come before it.
        ends = np.zeros((len(entries) + 1, 2), np.int64)
        chains = core.binpack_encode(address(entries), len(entries), address(encoded), address(ends[1:]))
        if block is not None:
            chains = max(chains - 1, 0)
        waiting = entries[ends[chains, 0] :]
        games = entries["game"][ends[:chains, 0]]
        opens_run = np.arange(chains) % 1024 == 0
        opens_run[1:] |= games[1:] != games[:-1]
        firsts = np.flatnonzero(opens_run).tolist()
        for first, last in zip(firsts, [*firsts[1:], chains], strict=False):
            yield encoded.data[ends[first, 1] : ends[last, 1]], int(games[first])


def write(file: BinaryIO, blocks: Iterable[Positions]) -> None:
    """Writes a .binpack. Chunks end between games where they can, so that each can be split by game on its own."""
    payload = bytearray()
    previous_game = None
    for encoded, game in _chains(blocks):
        limit = 2 * CHUNK_BYTES if game == previous_game else CHUNK_BYTES
        if len(payload) >= limit:
            file.write(HEADER.pack(MAGIC, len(payload)) + payload)
            payload.clear()
        payload += encoded
        previous_game = game
    if payload:
        file.write(HEADER.pack(MAGIC, len(payload)) + payload)
