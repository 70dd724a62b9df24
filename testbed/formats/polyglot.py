"""Polyglot opening books. They cannot be read, as they store only hashes of positions, but a refusal names them."""

import struct

ENTRY = struct.Struct(">QHHI")  # the position's hash, the move, its weight, and a field for learning
MOVE_CODES = 5 << 12  # two squares, and no promotion or one of four
TOO_MANY_FOR_CHANCE = 10  # sorted keys


def is_book(head: bytes) -> bool:
    """Says whether a file's first bytes are Polyglot entries, which are sorted by the hash of their position."""
    if len(head) % ENTRY.size or b"\0" not in head:  # text has no zero bytes
        return False
    entries = [entry for entry in ENTRY.iter_unpack(head) if entry[0]]  # a header's entries have key 0
    if not entries:
        return False
    keys, moves, _, learned = zip(*entries, strict=True)
    is_telling = len(set(keys)) >= TOO_MANY_FOR_CHANCE or not any(learned)
    return is_telling and list(keys) == sorted(keys) and max(moves) < MOVE_CODES
