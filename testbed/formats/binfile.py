"""The .bin format: 40-byte records with no header."""

import ctypes
from collections.abc import Iterable, Iterator
from typing import BinaryIO

import numpy as np

from testbed.base.errors import BadFile
from testbed.board.native import Fault, GameTracker, address, core
from testbed.board.positions import Positions, empty
from testbed.files.reading import Source, disguise

RECORD_BYTES = 40


def read(source: Source, tracker: GameTracker) -> Iterator[Positions]:
    """Yields the positions of a .bin file, in blocks, each labelled with its game."""
    offset = 0
    fault = Fault()
    while records := source.read(RECORD_BYTES << 16):
        cause = disguise(records[:512]) if offset == 0 else ""
        if cause:
            raise BadFile(source.path, cause)
        block = empty(len(records) // RECORD_BYTES)
        status = core.bin_decode(records, len(block), address(block), ctypes.byref(fault))
        if status < 0:
            place = f"byte {offset + fault.at * RECORD_BYTES}"
            raise BadFile(source.path, f"is damaged or not a .bin file: {fault.why.decode()}", place)
        offset += len(block) * RECORD_BYTES
        if len(records) % RECORD_BYTES:
            raise BadFile(source.path, "is cut off inside a 40-byte record", f"byte {offset}")
        core.label_games(ctypes.byref(tracker), address(block), len(block))
        yield block


def write(file: BinaryIO, blocks: Iterable[Positions]) -> None:
    for block in blocks:
        records = np.empty(len(block) * RECORD_BYTES, np.uint8)
        core.bin_encode(address(block), len(block), address(records))
        file.write(records.data)
