"""The text format of the trainer bullet: `FEN | score | result` on each line, in centipawns and points for White."""

import ctypes
import itertools
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from testbed.base.errors import BadFile, quoted
from testbed.board.native import GameTracker, address, core
from testbed.board.positions import Positions
from testbed.files.reading import Source, open_source
from testbed.formats import epd

LARGEST_SCORE = 32_000
UNITS_PER_CENTIPAWN = 3.61  # a pawn is 361 of the internal units in which the other formats store a score

_ENTRY = re.compile(rb"([^|]+)\|\s*([-+]?\d{1,9})(?:\.0*)?\s*\|\s*\[?([^\s\]]+)\]?")
_RESULTS = {
    **dict.fromkeys((b"1", b"1.0", b"1-0"), 1),
    **dict.fromkeys((b"0.5", b".5", b"1/2", b"1/2-1/2"), 0),
    **dict.fromkeys((b"0", b"0.0", b"0-1"), -1),
}


def is_scored_text(path: Path) -> bool:
    with open_source(path) as source:
        return any(line.text.count(b"|") == 2 for line in itertools.islice(epd.content_lines(source), 2))


def _entries(path: Path, lines: list[epd.Line]) -> Positions:
    fens, scores, results = [], [], []
    for number, text in lines:
        if not (found := _ENTRY.fullmatch(text)) or found[3] not in _RESULTS:
            cause = f"needs FEN | whole score in centipawns | result of 1.0, 0.5 or 0.0, but has {quoted(text, 120)}"
            raise BadFile(path, cause, f"line {number}")
        fens.append(epd.Line(number, found[1].strip()))
        scores.append(int(found[2]))
        results.append(_RESULTS[found[3]])
    block = epd.block_of(fens)
    for refusal in block.refused:
        raise BadFile(path, refusal.cause, f"line {refusal.line}")
    positions = block.positions
    for_the_mover = np.where(positions["turn"] == 0, 1, -1)
    positions["score"] = for_the_mover * np.rint(UNITS_PER_CENTIPAWN * np.array(scores)).clip(
        -LARGEST_SCORE, LARGEST_SCORE
    )
    positions["result"] = for_the_mover * results
    return positions


def read(source: Source, tracker: GameTracker) -> Iterator[Positions]:
    """Yields the entries, in blocks. They have no moves. A title or a header above them is passed over."""
    lines = itertools.dropwhile(lambda line: line.text.count(b"/") < 7, epd.content_lines(source))
    while some := list(itertools.islice(lines, epd.LINES_PER_BLOCK)):
        block = _entries(source.path, some)
        core.label_games(ctypes.byref(tracker), address(block), len(block))
        yield block
