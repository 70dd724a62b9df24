"""Opening books, from EPD, FEN or PGN. The whole book is checked, and each position counts once."""

import ctypes
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from testbed import progress, seeds
from testbed.data import epd, pgn
from testbed.data.files import format_of
from testbed.errors import BadFile
from testbed.native import MAX_PLY, address, core
from testbed.positions import BITBOARDS, POSITION, Positions, to_fens
from testbed.reading import Source, open_source

LARGEST_BOOK_MB = 1024  # unpacked; the largest that Stockfish publishes has under 200


@dataclass(frozen=True, slots=True)
class Opening:
    """Book moves are kept, in the C core's coding, because they count towards repetitions."""

    fen: str
    moves: tuple[int, ...] = ()


def position_keys(positions: Positions) -> list[int]:
    """Equal for transpositions, whatever the counters say."""
    keys = np.zeros(len(positions), np.uint64)
    for field in (*BITBOARDS, "turn", "castling", "en_passant"):
        keys = seeds.scramble(keys + positions[field].astype(np.uint64))
    return list(keys.tolist())


class _Limited(Source):
    def __init__(self, source: Source) -> None:
        self.__dict__.update(source.__dict__)
        self._left = LARGEST_BOOK_MB << 20

    def read(self, size: int) -> bytes:
        block = super().read(size)
        self._left -= len(block)
        if self._left < 0:
            raise BadFile(self.path, f"unpacks to more than {LARGEST_BOOK_MB} MB, the limit for a book")
        return block


def _unplayable(history: int, last: int) -> str:
    """Why no game can start from position `last` of the line at that address."""
    for ply in range(last + 1):
        if ending := core.game_ending(history, ply):
            return f"the game is already over ({ending.decode()})"
    ply_field = history + last * POSITION.itemsize + POSITION.fields["ply"][1]  # type: ignore[index]
    return "the move number is too high" if ctypes.c_uint16.from_address(ply_field).value >= MAX_PLY else ""


def _lines_of_epd(source: Source) -> Iterator[tuple[int, Positions]]:
    for block in epd.line_blocks(source):
        first, refused = address(block.positions), list(block.refused)
        for index, line in enumerate(block.lines):
            if cause := _unplayable(first + index * POSITION.itemsize, 0):
                refused.append((line, cause))
        if refused:
            line, cause = min(refused)
            raise BadFile(source.path, cause, f"line {line}")
        yield from zip(position_keys(block.positions), block.positions[:, None], strict=True)


def _lines_of_pgn(source: Source) -> Iterator[tuple[int, Positions]]:
    for block in pgn.game_blocks(source):
        positions, start = block.replay(), 0
        keys = position_keys(positions)
        for index, length in enumerate(block.spans["positions"].tolist()):
            line = positions[start : start + length]
            start += length
            if cause := _unplayable(address(line), length - 1) if length else block.complaint(index):
                raise BadFile(source.path, cause, block.place(index))
            yield keys[start - 1], line


def read_book(path: Path, wanted: int) -> tuple[list[Opening], int]:
    """The first `wanted` distinct openings in the file's order, and how many it has in all."""
    kind = format_of(path)
    if kind not in (".epd", ".pgn"):
        raise BadFile(path, f"is {kind} training data; a book is EPD, FEN or PGN")
    openings: list[Opening] = []
    seen: set[int] = set()
    repeats = 0
    with open_source(path) as source:
        for key, line in (_lines_of_epd if kind == ".epd" else _lines_of_pgn)(_Limited(source)):
            if key in seen:
                repeats += 1
            elif len(openings) < wanted:
                openings.append(Opening(to_fens(line[:1])[0], tuple(line["move"][:-1].tolist())))
            seen.add(key)
    if not seen:
        raise BadFile(path, "has no openings")
    if repeats:
        progress.note(f"{path}: {repeats:,} repeated or transposed openings count once")
    return openings, len(seen)


def openings_for(path: Path, games: int) -> list[Opening]:
    """Refuses to wrap round: at fixed depth a repeated opening is a repeated game."""
    openings, available = read_book(path, games // 2)
    if available < games // 2:
        raise BadFile(
            path,
            f"has {available:,} distinct openings, enough for {2 * available} games, but {games} were "
            "asked for; use a longer book or fewer games",
        )
    return openings
