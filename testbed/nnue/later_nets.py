"""The nets of Stockfish 16 to 17.1. They have 15.1's inputs and layers, in other widths and partly compressed.

Stockfish 15.1 cannot load them, so they can be evaluated and probed, but not played.
"""

import math
from ctypes import c_bool, c_char_p, c_int64, c_void_p
from typing import Any

import numpy as np
from numpy.typing import NDArray

from testbed.base.errors import BadFile
from testbed.board.native import address, core
from testbed.board.positions import Positions
from testbed.concepts.side import MATERIAL
from testbed.concepts.squares import count
from testbed.files.reading import Source
from testbed.nnue.architecture import STACKS, Net, layout
from testbed.nnue.hashes import stack_hash

COMPRESSED = b"COMPRESSED_LEB128"
LONGEST_NUMBER = 5  # bytes, when compressed

# Of the big and the small net of Stockfish 17.1.
WIDTHS_OF_17 = (3072, 128)

# Stockfish 17.1 prints an evaluation in pawns whose size is this cubic of the material, highest power first.
_PAWN_OF_17 = (-13.50030198, 40.92780883, -36.82753545, 386.83004070)

core.leb128_decode.restype = c_bool
core.leb128_decode.argtypes = [c_char_p, c_int64, c_void_p, c_int64, c_int64]


def stack_record(width: int) -> np.dtype[np.void]:
    """Returns how each of the eight stacks is stored, in the nets of all these releases and of 15.1."""
    dense = list(layout(width).items())[3:]
    return np.dtype([("hash", "<u4"), *((name, dtype, shape[1:]) for name, (dtype, shape) in dense)])


def _read_exactly(source: Source, size: int, part: str) -> bytes:
    content = source.read(size)
    if len(content) < size:
        raise BadFile(source.path, f"is cut off in its {part}")
    return content


def _read_array(source: Source, start: bytes, name: str, width: int) -> NDArray[Any]:
    """Returns one array of the first layer, compressed or not. `start` has its first bytes, as many as COMPRESSED."""
    dtype, shape = layout(width)[name]
    array = np.empty(math.prod(shape), dtype)
    if start != COMPRESSED:
        rest = _read_exactly(source, array.nbytes - len(start), name)
        return np.frombuffer(start + rest, dtype).reshape(shape)
    size = int.from_bytes(_read_exactly(source, 4, name), "little")
    if size > LONGEST_NUMBER * array.size:
        raise BadFile(source.path, f"is damaged: {array.size:,} numbers are said to take {size:,} bytes", name)
    if not core.leb128_decode(_read_exactly(source, size, name), size, address(array), array.size, array.itemsize):
        raise BadFile(source.path, f"is damaged: its bytes do not unpack to {array.size:,} numbers", name)
    return array.reshape(shape)


def read_later_net(source: Source, start: bytes, width: int, description: bytes) -> Net:
    """Reads on from the first layer's biases, of which `start` has the first bytes."""
    arrays: dict[str, Any] = {"bias": _read_array(source, start, "bias", width)}
    for name in ("rows", "psqt"):
        arrays[name] = _read_array(source, _read_exactly(source, len(COMPRESSED), name), name, width)
    record = stack_record(width)
    stacks = np.frombuffer(_read_exactly(source, STACKS * record.itemsize, "dense layers"), record)
    if np.any(stacks["hash"] != stack_hash(width)):
        raise BadFile(source.path, "is damaged: a stack does not start with the hash of its layers")
    if source.read(1):
        raise BadFile(source.path, "is too long: more bytes follow its last layer")
    arrays |= {name: stacks[name] for name in layout(width).keys() - arrays.keys()}
    return Net(**arrays, description=description, is_later=True)


def is_of_17(net: Net) -> bool:
    """Says whether the net has the shape of one of Stockfish 17.1's, whose rounding and pawn then apply."""
    return net.is_later and net.width in WIDTHS_OF_17


def pawn_of_17(positions: Positions) -> NDArray[np.float64]:
    """Returns, for each position, the internal units that Stockfish 17.1 prints as 1.00."""
    material = np.sum([worth * count(positions[kind]) for kind, worth in MATERIAL.items()], axis=0)
    return np.asarray(np.polyval(_PAWN_OF_17, material.clip(17, 78) / 58))
