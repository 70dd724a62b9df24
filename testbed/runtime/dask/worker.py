"""What a Dask worker is asked to do. It shares no files with the coordinator, which sends them by hash."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from distributed import get_worker

from testbed.base.errors import UserError
from testbed.engine.install import get_engine
from testbed.engine.uci import ProcessGroup
from testbed.files.hashes import remembered_sha256, sha256_of
from testbed.files.reading import zstd
from testbed.formats.openings import Opening
from testbed.matches.pairs import EnginePair, Lineup, Pair, Pairing

PIECE = 16 << 20  # bytes of a file in one message
IDLE_SECONDS = 120  # after which a worker takes its coordinator for dead, and stops its engines


def home() -> Path:
    """Returns the worker's own folder, which Dask removes when the worker ends."""
    return Path(get_worker().local_directory).absolute() / "testbed"


def read_piece(path: Path, offset: int) -> bytes:
    """Returns a piece of a file, compressed because a narrow net is nearly all zeros."""
    with path.open("rb") as file:
        file.seek(offset)
        return zstd.compress(file.read(PIECE), 1)


def find_file(sha256: str, name: str, same_place: Path | None) -> tuple[Path, bool]:
    """Returns an input file's place here, and whether it is there. A large one may be at the coordinator's path."""
    path = home() / sha256 / name
    if not path.exists() and same_place and same_place.is_file() and remembered_sha256(same_place) == sha256:
        return same_place, True
    return path, path.exists()


def receive_piece(path: Path, sha256: str, offset: int, piece: bytes, is_last: bool) -> None:
    draft = path.with_name(f".{path.name}.part")
    path.parent.mkdir(parents=True, exist_ok=True)
    with draft.open("ab") as file:
        file.truncate(offset)
        file.write(zstd.decompress(piece))
    if is_last:
        if sha256_of(draft) != sha256:
            raise UserError(f"{path.name} was damaged on its way to a worker, or changed while it was sent")
        draft.replace(path)


class _KeptEngines:
    """A pair of engines that stays up between batches."""

    def __init__(self, lineup: Lineup) -> None:
        self.group = ProcessGroup()
        self.engines = EnginePair(lineup, self.group)
        self.timer: threading.Timer | None = None


_kept: dict[tuple[str, int], _KeptEngines] = {}
_kept_lock = threading.Lock()


def close_engines(match: str, thread: int | None = None) -> None:
    with _kept_lock:
        closing = [_kept.pop(key) for key in list(_kept) if key[0] == match and thread in (None, key[1])]
    for kept in closing:
        kept.group.close()  # ends a game in progress, whose own thread then tidies up
        if kept.timer:
            kept.timer.cancel()
            kept.engines.clear()


def play_batch(
    match: str, thread: int, lineup: Lineup, engine_sha256: str, batch: Sequence[tuple[Pairing, Opening]]
) -> tuple[list[Pair], int]:
    """Plays a batch of pairings, and returns the pairs and the number of engine faults on the way."""
    if (match, thread) not in _kept:
        stockfish = get_engine()
        if stockfish.sha256 != engine_sha256:
            raise UserError(
                f"the worker {get_worker().address} has another build of the engine than the coordinator "
                f"({stockfish.compiler}); give them all the same binary, with STOCKFISH"
            )
        _kept[match, thread] = _KeptEngines(replace(lineup, binary=stockfish.path))
    with _kept_lock:
        kept = _kept[match, thread]
        if kept.timer:
            kept.timer.cancel()
        kept.timer = None
    kept.engines.lineup = replace(lineup, binary=kept.engines.lineup.binary)  # it may have gained a net
    faults_before = kept.engines.faults
    try:
        pairs = [kept.engines.play_pair(pairing, opening) for pairing, opening in batch]
        return pairs, kept.engines.faults - faults_before
    finally:
        kept.timer = threading.Timer(IDLE_SECONDS, close_engines, (match, thread))
        kept.timer.daemon = True
        kept.timer.start()
