"""Reads and writes positions in whichever format a file has."""

import ctypes
from collections import Counter
from collections.abc import Generator, Iterable, Iterator
from pathlib import Path

import numpy as np

from testbed.base import progress
from testbed.base.errors import BadFile, quoted
from testbed.base.threads import stream_map
from testbed.board.native import Fault, GameTracker, address, core
from testbed.board.positions import POSITION, Positions
from testbed.files.atomic import atomic_write
from testbed.files.paths import check_writable
from testbed.files.reading import Source, open_source
from testbed.formats import binfile, binpack, epd, json_lines, pgn, plain, scored_text, tables
from testbed.formats.recognition import format_name, format_of

READER_VERSION = 5  # raise it when the same file comes to give other positions or games, also in board/games.py
TRAINING_FORMATS = {".binpack": binpack, ".bin": binfile, ".plain": plain}
SCORED_TEXT = "bullet's text"  # as positions or as a book, it is EPD
_TRAINING_DATA = ".binpack, .bin, .plain, or lines of FEN | score | result"
LINE_FORMATS = {".epd": epd.line_blocks, ".csv": tables.line_blocks, ".jsonl": json_lines.line_blocks}


def check_is_pgn(path: Path) -> None:
    """Refuses a file that is in one of the formats of single positions."""
    kind = format_of(path)
    if kind != ".pgn":
        raise BadFile(path, f"is {format_name(kind)}, which has no players or results; games to rate must be in PGN")


class PositionFile:
    """A file of positions in any format. Iterating gives them in blocks, and counts games and what was skipped."""

    def __init__(self, path: Path, jobs: int = 0) -> None:
        self.path = path
        self.format = format_of(path)
        self.games = 0
        self.skipped: Counter[str] = Counter()
        self.first_skipped: dict[str, str] = {}
        self._jobs = jobs

    def __iter__(self) -> Generator[Positions, None, None]:
        self.games = 0
        self.skipped = Counter()
        found = 0
        size = self.path.stat().st_size >> 20
        with (
            open_source(self.path) as source,
            progress.task(f"Reading {self.path.name}", size, "MB", brief=True) as task,
        ):
            readers = {".pgn": self._read_games} | dict.fromkeys(LINE_FORMATS, self._read_lines)
            reader = readers.get(self.format, self._read_entries)
            for block in reader(source):
                found += len(block)
                task.advance(source.megabytes_read - task.done)
                self._count_passed_over(source)  # here too, because a sample stops reading before the end
                yield block
            self._count_passed_over(source)
        if not found:
            raise BadFile(self.path, "; ".join(["has no usable positions", *self.skip_summary()]))

    def skip_summary(self) -> list[str]:
        """Returns a line for each reason for skipping, with its count and its first place."""
        return [f"{count:,} skipped, first at {self.first_skipped[why]}" for why, count in self.skipped.items()]

    def _count_passed_over(self, source: Source) -> None:
        if source.passed_over:
            self.skipped["file_of_archive"] = len(source.passed_over)
            self.first_skipped["file_of_archive"] = f"{quoted(source.passed_over[0])} (a file of the archive)"

    def _read_entries(self, source: Source) -> Iterator[Positions]:
        tracker = GameTracker()
        reader = scored_text if self.format == SCORED_TEXT else TRAINING_FORMATS[self.format]
        for block in reader.read(source, tracker):
            self.games = tracker.games
            yield block

    def _read_games(self, source: Source) -> Iterator[Positions]:
        replayed = stream_map(lambda games: (games, games.replay()), pgn.game_blocks(source), self._jobs)
        for games, block in replayed:
            verdicts = games.spans["verdict"]
            self.games += int(np.sum(verdicts == pgn.Verdict.USABLE))
            for index in np.flatnonzero(verdicts).tolist():
                reason = pgn.Verdict(verdicts[index]).reason
                self.skipped[reason] += 1
                if reason not in self.first_skipped:
                    self.first_skipped[reason] = f"{games.place(index)} ({games.complaint(index)})"
            yield block

    def _read_lines(self, source: Source) -> Iterator[Positions]:
        for block in LINE_FORMATS[self.format](source):
            self.games += len(block.positions)
            for line, reason, cause in block.refused:
                self.skipped[reason] += 1
                self.first_skipped.setdefault(reason, f"line {line} ({cause})")
            yield block.positions


def training_file(path: Path) -> PositionFile:
    """Returns the file at `path`, which must be in a format that has scores."""
    file = PositionFile(path)
    if file.format in (".epd", ".csv") and scored_text.is_scored_text(path):
        file.format = SCORED_TEXT
    elif file.format not in TRAINING_FORMATS:
        kind = format_name(file.format)
        raise BadFile(
            path,
            f"is {kind}, which has no scores; training data is {_TRAINING_DATA}",
        )
    return file


def check_output(path: Path) -> None:
    """Refuses a path to which positions cannot be written."""
    if path.suffix.lower() not in TRAINING_FORMATS:
        raise BadFile(path, "the name must end in .binpack, .bin or .plain")
    check_writable(path)


def write_positions(path: Path, blocks: Iterable[Positions], *, keep_earlier: bool = False) -> int:
    """Writes all of the positions or none, in the format that the name asks for. Returns their number."""
    check_output(path)
    written = 0

    def checked() -> Iterator[Positions]:
        nonlocal written
        fault = Fault()
        for block in blocks:
            block = np.ascontiguousarray(block, POSITION)
            status = core.check_entries(address(block), len(block), ctypes.byref(fault))
            if status < 0:
                raise BadFile(path, f"not written: {fault.why.decode()}", f"entry {written + fault.at + 1}")
            written += len(block)
            yield block
        if not written:
            raise BadFile(path, "not written: no positions are left")

    with atomic_write(path, keep_earlier=keep_earlier) as file:
        TRAINING_FORMATS[path.suffix.lower()].write(file, checked())
    return written
