"""Nets on disk: .nnue, which the stock engine loads, and compact .npz for narrow nets."""

import hashlib
import struct
from pathlib import Path
from typing import Any

import numpy as np

from testbed.base.errors import BadFile, UserError
from testbed.base.records import Record
from testbed.files.archives import holds_arrays, read_arrays, read_header, write_arrays
from testbed.files.atomic import atomic_write
from testbed.files.paths import check_writable
from testbed.files.reading import Source, disguise, first_bytes, open_source
from testbed.nnue.architecture import FULL_WIDTH, STACKS, Net, layout
from testbed.nnue.hashes import declared_width, has_threat_inputs, network_hash, stack_hash, transformer_hash
from testbed.nnue.later_nets import COMPRESSED, read_later_net, stack_record
from testbed.nnue.packing import pack_by_king, unpack_by_king

VERSION = 0x7AF32F20
HEADER = struct.Struct("<III")
HASH_BYTES = 4
LONGEST_DESCRIPTION = 1 << 20

_FIELDS = list(layout(FULL_WIDTH).items())
_BODY = np.dtype(
    [
        ("hash", "<u4"),
        *((name, dtype, shape) for name, (dtype, shape) in _FIELDS[:3]),
        ("stacks", stack_record(FULL_WIDTH), STACKS),
    ]
)
_OTHER_ARCHITECTURE = "is a net of another architecture; only those of Stockfish 15.1 to 17.1 can be read"
_OF_18 = "is a net of Stockfish 18 or later, with threats among its inputs; only those of 15.1 to 17.1 can be read"
_CHECKPOINT = (
    "is a PyTorch checkpoint, and not a net for the engine. nnue-pytorch makes one from it with "
    "`python serialize.py FILE net.nnue` and the --features that it was trained with"
)
_OLD_CHECKPOINT = b"\x80\x02\x8a\x0al\xfc\x9cF\xf9 j\xa8P\x19"  # from before PyTorch 1.6, which began to zip them
_LATER = (
    "is a net of Stockfish 16 to 17.1. Stockfish 15.1 cannot play it, so it cannot be converted, erased or "
    "fine-tuned either; `eval` and `probe` read it"
)


def _read_header(source: Source) -> tuple[int, bytes]:
    """Returns the network hash and the description."""
    header = source.read(HEADER.size)
    version, of_network, length = HEADER.unpack(header.ljust(HEADER.size, b"\0"))
    if version >> 8 != VERSION >> 8:
        raise BadFile(source.path, disguise(header + source.read(500)) or "is not a Stockfish net")
    if len(header) < HEADER.size:
        raise BadFile(source.path, "is cut off in its header")
    if version != VERSION:
        raise BadFile(source.path, _OTHER_ARCHITECTURE)
    if length > LONGEST_DESCRIPTION:
        raise BadFile(source.path, f"is damaged: its description is said to have {length:,} bytes", "byte 8")
    return of_network, source.read(length)


def _read_nnue(path: Path, may_be_later: bool) -> Net:
    with open_source(path) as source:
        of_network, description = _read_header(source)
        start = source.read(HASH_BYTES + len(COMPRESSED))
        if len(start) < HASH_BYTES + len(COMPRESSED):
            raise BadFile(path, "is cut off before its weights")
        of_transformer = int.from_bytes(start[:HASH_BYTES], "little")
        width = declared_width(of_network)
        if not width or of_transformer != transformer_hash(width):
            raise BadFile(path, _OF_18 if has_threat_inputs(of_transformer) else _OTHER_ARCHITECTURE)
        if width == FULL_WIDTH and not start.endswith(COMPRESSED):
            return _read_body(source, start, description).narrowed()
        if not may_be_later:
            raise BadFile(path, _LATER)
        return read_later_net(source, start[HASH_BYTES:], width, description)


def _read_body(source: Source, start: bytes, description: bytes) -> Net:
    """Returns the weights of one of 15.1's nets, of which `start` has the first bytes."""
    content = start + source.read(_BODY.itemsize + 1 - len(start))
    if len(content) != _BODY.itemsize:
        before = HEADER.size + len(description)
        expected = before + _BODY.itemsize
        found = before + len(content)
        cause = f"is cut off: it has {found:,} of" if found < expected else "is too long: it should have"
        raise BadFile(source.path, f"{cause} {expected:,} bytes")
    body = np.frombuffer(content, _BODY)[0]
    if np.any(body["stacks"]["hash"] != stack_hash(FULL_WIDTH)):
        raise BadFile(source.path, _OTHER_ARCHITECTURE)
    arrays = {name: (body if index < 3 else body["stacks"])[name] for index, (name, _) in enumerate(_FIELDS)}
    return Net(**arrays, description=description)


class _CompactHeader(Record):
    description: str  # its bytes, as Latin-1


def _read_compact(path: Path) -> Net:
    packed = read_arrays(path, "net", limit_mb=64)
    description = read_header(path, "net", _CompactHeader).description
    try:
        arrays: dict[str, Any] = unpack_by_king(packed)
        return Net(**arrays, description=description.encode("latin-1"))
    except (ValueError, TypeError) as error:
        raise BadFile(path, f"is not a readable net: {error}") from error


def _is_pytorch_checkpoint(path: Path) -> bool:
    """Goes by the first bytes alone. A checkpoint is a pickle, and loading one can run any code."""
    head = first_bytes(path)
    return head.startswith(_OLD_CHECKPOINT) or (head.startswith(b"PK") and b"/data.pkl" in head)


def read_net(path: Path, *, may_be_later: bool = False) -> Net:
    """Reads a net in either format, recognised by content. A zero-filled net comes back at its own width.

    A net of Stockfish 16 to 17.1 is refused, unless the caller only looks into it and says `may_be_later`.
    """
    if _is_pytorch_checkpoint(path):
        raise BadFile(path, _CHECKPOINT)
    return _read_compact(path) if holds_arrays(path) else _read_nnue(path, may_be_later)


def check_playable(net: Net) -> None:
    if net.is_later:
        raise UserError(f"this {_LATER}")


def nnue_parts(net: Net) -> tuple[bytes, memoryview]:
    """Returns the header and the weights of the .nnue file."""
    check_playable(net)
    body = np.zeros(1, _BODY)
    body["hash"], body["stacks"]["hash"] = transformer_hash(FULL_WIDTH), stack_hash(FULL_WIDTH)
    for index, (name, array) in enumerate(net.resized(FULL_WIDTH).arrays.items()):
        (body if index < 3 else body["stacks"])[name] = array
    header = HEADER.pack(VERSION, network_hash(FULL_WIDTH), len(net.description))
    return header + net.description, body.view(np.uint8).data


def nnue_sha256(net: Net) -> str:
    """Returns the hash of the net's .nnue file, by which runs know a net whatever form it is stored in."""
    header, weights = nnue_parts(net)
    digest = hashlib.sha256(header)
    digest.update(weights)
    return digest.hexdigest()


def check_net_output(path: Path) -> None:
    if path.suffix.lower() not in (".nnue", ".npz"):
        raise BadFile(path, "the name must end in .nnue (for the engine) or .npz (compact)")
    check_writable(path)


def write_net(path: Path, net: Net, *, durable: bool = True) -> None:
    check_net_output(path)
    check_playable(net)
    if path.suffix.lower() == ".npz":
        header = _CompactHeader(description=net.description.decode("latin-1"))
        is_narrow = net.width <= FULL_WIDTH // 2  # compressing a full net takes seconds, and saves little
        write_arrays(path, "net", header, pack_by_king(net.arrays) if is_narrow else net.arrays, compress=is_narrow)
    else:
        with atomic_write(path, durable=durable) as file:
            file.writelines(nnue_parts(net))
