"""Starts an engine with a net, and proves that the engine is really using it."""

import hashlib
import re
import tempfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from testbed.base import progress
from testbed.base.errors import EngineFault
from testbed.board.positions import from_fens
from testbed.engine.nets import CLASSICAL
from testbed.engine.uci import Engine, ProcessGroup
from testbed.files.atomic import atomic_write
from testbed.files.hashes import sha256_of
from testbed.nnue.architecture import INTERNAL_PAWN, Net
from testbed.nnue.inference import Evaluator
from testbed.nnue.netfile import nnue_parts

# Every phase, both sides to move, and kings on both wings.
CHECK_FENS = (
    "r1bqk2r/pp2bppp/2n1pn2/2pp4/3P1B2/2PBPN2/PP1N1PPP/R2QK2R b KQkq - 3 7",
    "2kr3r/ppq2pp1/2pbpn1p/7P/3P4/3Q1N2/PPPB1PP1/1K1R3R w - - 4 17",
    "r4rk1/1b3ppp/p3p3/1p1nN3/3P4/1B5P/PP3PP1/R3R1K1 b - - 1 22",
    "3r2k1/5pp1/1q5p/p2P4/Pp2Q3/1P4P1/5PK1/3R4 w - - 2 36",
    "8/1p3k2/p1n1b1p1/4Pp1p/1P3P1P/P2BK3/1B6/8 b - - 6 41",
    "8/5pk1/R5p1/P6p/7P/r5P1/5PK1/8 w - - 9 48",
    "8/8/1K1k4/1P3b2/8/4N3/6p1/8 w - - 0 63",
)

_TABLE_ROW = re.compile(r"^\|\s+\d\s+\|([^|]+)\|([^|]+)\|", re.MULTILINE)


def eval_tables(net: Net, fens: tuple[str, ...] = CHECK_FENS) -> list[list[str]]:
    """Returns what `eval` must print for each position: material and positional value in all eight stacks."""
    trace = Evaluator(net).trace(from_fens(fens))

    def printed(value: int) -> str:
        units = int(value / 16)
        return f"{'-' if units < 0 else '+' if units else ''}{abs(units) / INTERNAL_PAWN:.2f}"

    return [
        [printed(value) for values in zip(psqt, positional, strict=True) for value in values]
        for psqt, positional in zip(trace.psqt.tolist(), trace.positional.tolist(), strict=True)
    ]


def engine_table(engine: Engine, fen: str) -> list[str]:
    rows = _TABLE_ROW.findall(engine.ask(f"position fen {fen}\neval"))
    return [cell.replace(" ", "") for row in rows for cell in row]


@dataclass(frozen=True)
class Player:
    """A private copy of a net, which nothing can overwrite or hide in the middle of a match."""

    sha256: str
    file: Path | None = None
    tables: tuple[tuple[str, ...], ...] = ()
    weights_checksum: int = 0


def make_player(net: Net | None, folder: Path) -> Player:
    """Returns a player with its own copy of the net in `folder`.

    A net of None stands for the hand-written evaluation.
    """
    if net is None:
        return Player(CLASSICAL)
    header, weights = nnue_parts(net)
    digest = hashlib.sha256(header)
    digest.update(weights)
    file = folder / f"{digest.hexdigest()[:16]}.nnue"
    with atomic_write(file, durable=False) as stream:
        stream.writelines((header, weights))
    return Player(digest.hexdigest(), file, tuple(map(tuple, eval_tables(net))), zlib.crc32(weights))


def _prove_loaded(engine: Engine, player: Player, name: str) -> None:
    if all(tuple(engine_table(engine, fen)) == table for fen, table in zip(CHECK_FENS, player.tables, strict=True)):
        return
    # Some vectorised builds of 15.1 saturate a sum that ours does not; their copy of the net settles it.
    assert player.file
    with tempfile.TemporaryDirectory(dir=player.file.parent) as folder:
        exported = Path(folder) / "loaded.nnue"
        engine.ask(f"export_net {exported.relative_to(player.file.parent)}")
        if not exported.exists() or sha256_of(exported) != player.sha256:
            raise EngineFault(f"{engine.binary} did not load the net {name}: its eval differs from ours")
    progress.warn(f"this build of the engine holds the right weights for {name}, but its eval differs from ours")


def start_engine(binary: Path, group: ProcessGroup, player: Player, name: str, options: Mapping[str, object]) -> Engine:
    """Starts a fresh process, because one whose load has ever failed keeps damaged weights without a word."""
    # The bare name of a file in the working directory passes through UCI whatever the folder is called.
    engine = Engine(binary, group, player.file.parent if player.file else None)
    try:
        net_option = {"EvalFile": player.file.name} if player.file else {"Use NNUE": False}
        engine.set_options({**options, **net_option})
        if player.file:
            _prove_loaded(engine, player, name)
    except BaseException:
        engine.close()
        raise
    return engine
