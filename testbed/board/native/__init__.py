"""Bindings of the C core: the rules of chess, the file formats, the forward pass and the game loop.

Calls release Python's lock, so threads that make them run in parallel.
"""

import ctypes
import importlib.util
import zlib
from ctypes import c_char, c_char_p, c_double, c_int32, c_int64, c_uint32, c_uint64, c_void_p
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from testbed.base.errors import UserError
from testbed.base.spelling import how_to_reinstall

_Position = c_uint64 * 11
MAX_PLY = 16383
MAX_MOVES = 512


class Fault(ctypes.Structure):
    _fields_ = (("at", c_int64), ("why", c_char_p))


class GameTracker(ctypes.Structure):
    _fields_ = (("games", c_int64), ("last", _Position))


class SkipRules(ctypes.Structure):
    _fields_ = (
        ("random_state", c_uint64),
        ("keep_share", c_double),
        ("drop_tactical", c_int64),
        ("follow_wdl", c_int64),
        ("keep_by_piece_count", c_double * 33),
    )


class Weights(ctypes.Structure):
    _fields_ = (("width", c_int64), ("arrays", c_void_p * 9))


class Channel(ctypes.Structure):
    _fields_ = (
        ("to_engine", c_int64),
        ("from_engine", c_int64),
        ("length", c_int64),
        ("heard", c_char * (1 << 17)),
    )


class GameRules(ctypes.Structure):
    _fields_ = (
        ("go", c_char_p),
        ("seconds_per_move", c_double),
        ("resign_score", c_int64),
        ("resign_moves", c_int64),
        ("draw_score", c_int64),
        ("draw_moves", c_int64),
        ("draw_from_move", c_int64),
        ("agreed_plies", c_int64),
        ("max_plies", c_int64),
    )


class GameRecord(ctypes.Structure):
    _fields_ = (
        ("plies", c_int64),
        ("white_half_points", c_int64),
        ("side_at_fault", c_int64),
        ("text_length", c_int64),
        ("ending", c_char_p),
        ("history", _Position * (MAX_PLY + 1)),
        ("scores", c_int32 * (MAX_PLY + 1)),
        ("depths", c_int32 * (MAX_PLY + 1)),
        ("request", c_char * (6 * (MAX_PLY + 1) + 256)),
        ("text", c_char * (48 * (MAX_PLY + 1))),
    )


def address(array: NDArray[Any]) -> int:
    """The caller keeps the array alive for the length of the call."""
    if not array.flags.c_contiguous:
        raise ValueError("the C core needs contiguous arrays")
    return array.ctypes.data


def _load() -> ctypes.CDLL:
    spec = importlib.util.find_spec("testbed.board.native._core")
    if spec is None or spec.origin is None:
        raise UserError(f"the testbed's C core is not built; {how_to_reinstall()}")
    library = ctypes.CDLL(spec.origin)
    # A core from before a `git pull` would read today's structures wrongly, and without a word.
    checksum = zlib.crc32(b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.[ch]"))))
    if not hasattr(library, "source_checksum") or c_uint32.in_dll(library, "source_checksum").value != checksum:
        raise UserError(f"the testbed's C core was built from other sources; {how_to_reinstall()}")
    types = {"p": c_void_p, "s": c_char_p, "i": c_int64, "u": c_uint64, "d": c_double, "-": None}
    for name, signature in {
        "read_fen": "s sip",
        "format_fen": "i pp",
        "format_uci": "i pi",
        "game_ending": "s pi",
        "find_checks": "- pip",
        "check_entries": "i pip",
        "label_games": "- ppi",
        "find_partners": "- ppiipp",
        "join_groups": "- pipiii",
        "binpack_decode": "i sippippp",
        "binpack_encode": "i pipp",
        "bin_decode": "i sipp",
        "bin_encode": "- pip",
        "plain_decode": "i sippp",
        "plain_encode": "i pip",
        "pgn_split": "i sipi",
        "pgn_replay": "i spipi",
        "play_moves": "i sip",
        "pgn_outline": "- spip",
        "nnue_features": "- ppipp",
        "nnue_values": "i ppip",
        "nnue_trace": "i ppippppp",
        "random_opening": "i piu",
        "play_out": "i ppiiu",
        "settle_moves": "i pipip",
        "label_walks": "i ppiiiup",
        "uci_ask": "s psisd",
        "play_game": "s pppppip",
    }.items():
        function = getattr(library, name)
        function.restype = types[signature[0]]
        function.argtypes = [types[code] for code in signature[2:]]
    return library


core = _load()
