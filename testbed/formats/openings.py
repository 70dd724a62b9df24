"""Opening books, from EPD, FEN, PGN or a table. The whole book is checked, and each position counts once."""

import ctypes
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from testbed.base import progress, seeds
from testbed.base.errors import BadFile
from testbed.board.native import MAX_PLY, address, core
from testbed.board.positions import BITBOARDS, POSITION, Positions, to_fens
from testbed.files.reading import Source, open_source, unpacks_to_more_than
from testbed.formats import pgn
from testbed.formats.files import LINE_FORMATS, TRAINING_FORMATS
from testbed.formats.recognition import format_of

LARGEST_BOOK_MB = 1024  # unpacked; the largest that Stockfish publishes has under 200
OPENINGS_PER_REPORT = 10_000


@dataclass(frozen=True, slots=True)
class Opening:
    """A start position and the book moves from it, in the C core's coding. They count towards repetitions."""

    fen: str
    moves: tuple[int, ...] = ()


def position_keys(positions: Positions) -> list[int]:
    """Returns a hash of each position, which is equal for transpositions, whatever the move counters say."""
    keys = np.zeros(len(positions), np.uint64)
    for field in (*BITBOARDS, "turn", "castling", "en_passant"):
        keys = seeds.scramble(keys + positions[field].astype(np.uint64))
    return list(keys.tolist())


def _unplayable(history: int, last: int) -> str:
    """Returns the reason why no game can start from position `last` of the line at address `history`, or nothing."""
    for ply in range(last + 1):
        if ending := core.game_ending(history, ply):
            return f"the game is already over ({ending.decode()})"
    ply_field = history + last * POSITION.itemsize + POSITION.fields["ply"][1]  # type: ignore[index]
    last_ply = ctypes.c_uint16.from_address(ply_field).value
    return "the move number is too high" if last_ply >= MAX_PLY else ""


def _lines_of_positions(source: Source, kind: str) -> Iterator[tuple[int, Positions]]:
    """Yields each opening of an EPD book or a table: its key, and its one position."""
    for block in LINE_FORMATS[kind](source):
        first = address(block.positions)
        refused = [(refusal.line, refusal.cause) for refusal in block.refused]
        for index, line in enumerate(block.lines):
            if cause := _unplayable(first + index * POSITION.itemsize, 0):
                refused.append((line, cause))
        if refused:
            line, cause = min(refused)
            raise BadFile(source.path, cause, f"line {line}")
        yield from zip(position_keys(block.positions), block.positions[:, None], strict=True)


def _lines_of_pgn(source: Source) -> Iterator[tuple[int, Positions]]:
    """Yields each opening of a PGN book: the key of its last position, and all of its positions."""
    for block in pgn.game_blocks(source):
        positions = block.replay()
        start = 0
        keys = position_keys(positions)
        for index, length in enumerate(block.spans["positions"].tolist()):
            line = positions[start : start + length]
            start += length
            cause = _unplayable(address(line), length - 1) if length else block.complaint(index)
            if cause:
                raise BadFile(source.path, cause, block.place(index))
            yield keys[start - 1], line


def book_format(path: Path) -> str:
    """Returns a book's format. Quickly refuses a file that is no book, or too large for one."""
    kind = format_of(path)
    if kind in TRAINING_FORMATS:
        raise BadFile(path, f"is {kind} training data; a book is EPD, FEN, PGN or a table of FENs")
    if unpacks_to_more_than(path, LARGEST_BOOK_MB << 20):
        raise BadFile(path, f"unpacks to more than {LARGEST_BOOK_MB} MB, the limit for a book")
    return kind


def read_book(path: Path, wanted: int, start: int = 0) -> tuple[list[Opening], int]:
    """Returns up to `wanted` distinct openings of a book, in its order from number `start` on, and how many
    it has in all.
    """
    kind = book_format(path)
    openings: list[Opening] = []
    seen: set[int] = set()
    repeats = 0
    with open_source(path) as source, progress.task(f"Checking {path.name}", 0, "openings", brief=True) as task:
        lines = _lines_of_pgn(source) if kind == ".pgn" else _lines_of_positions(source, kind)
        for number, (key, line) in enumerate(lines, 1):
            if number % OPENINGS_PER_REPORT == 0:
                task.advance(OPENINGS_PER_REPORT)
            if key in seen:
                repeats += 1
            elif start <= len(seen) < start + wanted:
                fen = to_fens(line[:1])[0]
                moves = line["move"][:-1].tolist()
                openings.append(Opening(fen, tuple(moves)))
            seen.add(key)
    if not seen:
        raise BadFile(path, "has no openings")
    if repeats and wanted and not start:
        progress.note(f"{path}: {repeats:,} repeated or transposed openings count once")
    return openings, len(seen)


def _part_start(part: int, available: int) -> int:
    """Returns the number of a part's first opening.

    Parts start at 0, 1/2, 1/4, 3/4, 1/8 and so on of the book, so that more parts or more games move none.
    """
    reversed_bits = f"{part:016b}"[::-1]
    return available * int(reversed_bits, 2) >> 16


def _count_openings(path: Path) -> int:
    _, available = read_book(path, 0)
    return available


def check_book(path: Path, games: int, parts: int = 1) -> int:
    """Returns how many games each part has room for. Refuses a book that is damaged, or too short for so many."""
    return _check_length(path, _count_openings(path), games, parts)


def _check_length(path: Path, available: int, games: int, parts: int) -> int:
    """Refuses a book that is too short. It is not reused, as at fixed depth a repeated opening is a repeated game."""
    room = available >> (parts - 1).bit_length()
    if room < games // 2:
        each = f" with each of {parts} seeds" if parts > 1 else ""
        raise BadFile(
            path,
            f"has {available:,} distinct openings, enough for {2 * room} games{each}, but {games} were "
            "asked for; use a longer book or fewer games",
        )
    return 2 * room


def openings_for(path: Path, games: int, part: int = 0) -> list[Opening]:
    """Returns the openings for that many games, two games to each. Different parts of a book share no opening."""
    start = _part_start(part, _count_openings(path)) if part else 0
    openings, available = read_book(path, games // 2, start)
    _check_length(path, available, games, part + 1)
    return openings
