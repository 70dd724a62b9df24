"""The .plain format: six lines of text for each entry."""

import ctypes
from collections.abc import Iterable, Iterator
from typing import BinaryIO

import numpy as np

from testbed.base.errors import BadFile
from testbed.board.native import Fault, GameTracker, address, core
from testbed.board.positions import Positions, empty
from testbed.files.reading import LONGEST_LINE, Source, text_blocks

SHORTEST_ENTRY = 40  # bytes
LONGEST_ENTRY = 192


def read(source: Source, tracker: GameTracker) -> Iterator[Positions]:
    """Yields the positions of a .plain file, in blocks, each labelled with its game."""
    rest = b""  # an entry that goes on in the next block
    lines = 0
    used = ctypes.c_int64()
    fault = Fault()
    for text in text_blocks(source):
        text = rest + text
        block = empty(len(text) // SHORTEST_ENTRY + 1)
        found = core.plain_decode(text, len(text), ctypes.byref(used), address(block), ctypes.byref(fault))
        if found < 0:
            line = lines + text.count(b"\n", 0, fault.at) + 1
            raise BadFile(source.path, fault.why.decode(), f"line {line}")
        lines += text.count(b"\n", 0, used.value)
        rest = text[used.value :]
        if len(rest) > LONGEST_LINE:
            break
        core.label_games(ctypes.byref(tracker), address(block), found)
        yield block[:found]
    if rest:
        raise BadFile(source.path, "is cut off: this entry has no closing e", f"line {lines + 1}")


def write(file: BinaryIO, blocks: Iterable[Positions]) -> None:
    for block in blocks:
        text = np.empty(len(block) * LONGEST_ENTRY, np.uint8)
        length = core.plain_encode(address(block), len(block), address(text))
        file.write(text.data[:length])
