"""The games of another runner's PGN that can be rated, and a count of the others by cause."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from testbed.base import progress, seeds
from testbed.base.errors import BadFile, quoted
from testbed.board.positions import Mask
from testbed.files.reading import open_source
from testbed.formats import pgn
from testbed.formats.files import check_is_pgn
from testbed.formats.pgn_outlines import OUTLINE, Ending, Outlines, Result, outlines_of
from testbed.matches.export import RESULTS

Numbers = NDArray[np.int64]
Hashes = NDArray[np.uint64]

_UNNAMED = -1
_SAME_NAME = "both players have the same name"
_UNKNOWN_RESULT = "the result is not understood"


@dataclass(frozen=True)
class Games:
    """Finished games between two named players. Each array has an entry for every game, in the file's order."""

    names: list[str]  # players are numbered by their place here
    white: Numbers
    black: Numbers
    white_half_points: Numbers
    outlines: Outlines
    numbers: Numbers  # their places in the file, from 0

    def __len__(self) -> int:
        return len(self.white)

    def only(self, kept: Mask) -> "Games":
        if kept.all():
            return self
        return replace(
            self,
            white=self.white[kept],
            black=self.black[kept],
            white_half_points=self.white_half_points[kept],
            outlines=self.outlines.compress(kept),
            numbers=self.numbers[kept],
        )

    @property
    def matchups(self) -> Numbers:
        """A number for each game's two players, whichever of them had White."""
        first: Numbers = np.minimum(self.white, self.black)
        second: Numbers = np.maximum(self.white, self.black)
        return first * len(self.names) + second


def hashes_of(*columns: NDArray[np.integer[Any]]) -> Hashes:
    """Returns a hash of each row of these columns."""
    hashes = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        hashes = seeds.scramble(hashes + column.astype(np.uint64))
    return hashes


class _Reader:
    """Sorts the games of one file, block by block, into those that can be rated and those that cannot."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._numbers_by_hash: dict[int, int] = {}
        self.numbers_by_name: dict[str, int] = {}
        self.left_out: Counter[str] = Counter()
        self.first_left_out: dict[str, str] = {}

    def _number_of(self, tag_text: bytes) -> int:
        name = pgn.tag_value(tag_text).strip()
        if name in ("", "?"):
            return _UNNAMED
        return self.numbers_by_name.setdefault(name, len(self.numbers_by_name))

    def _players(self, block: pgn.GameBlock, outlines: Outlines) -> Numbers:
        """Returns a row with White's and Black's number for each game. Only a name that is new is decoded."""
        names = np.stack([outlines["white"], outlines["black"]], axis=1).ravel()
        hashes, firsts, spellings = np.unique(names["hash"], return_index=True, return_inverse=True)
        for name_hash, start, end in names[np.sort(firsts)].tolist():
            if name_hash not in self._numbers_by_hash:
                self._numbers_by_hash[name_hash] = self._number_of(block.text[start:end])
        numbers = np.array([self._numbers_by_hash[name_hash] for name_hash in hashes.tolist()], np.int64)
        return numbers[spellings].reshape(-1, 2)

    def _refuse_contradictions(self, block: pgn.GameBlock, outlines: Outlines, rated: Mask) -> None:
        tag, closing = outlines["tag_result"], outlines["closing_result"]
        both_given = np.maximum(tag, closing) <= Result.WHITE_WINS
        for index in np.flatnonzero(rated & both_given & (tag != closing)).tolist():
            cause = f"the Result tag says {RESULTS[tag[index]]} but the moves end in {RESULTS[closing[index]]}"
            raise BadFile(self._path, cause, block.place(index))

    def _leave_out(self, block: pgn.GameBlock, games: Mask, cause: str) -> None:
        if not games.any():
            return
        self.left_out[cause] += int(games.sum())
        if cause not in self.first_left_out:
            first = int(games.argmax())
            tags = block.tags(first)
            shown = {_SAME_NAME: "white", _UNKNOWN_RESULT: "result"}.get(cause, "")
            self.first_left_out[cause] = block.place(first) + (f" ({quoted(tags[shown])})" if shown in tags else "")

    def rateable(self, block: pgn.GameBlock) -> tuple[Numbers, Outlines, Numbers]:
        """Returns the players, outlines and numbers of the block's games that can be rated."""
        outlines = outlines_of(block)
        players = self._players(block, outlines)
        is_unnamed = (players == _UNNAMED).any(axis=1)
        has_no_result = _results(outlines) > Result.WHITE_WINS
        faults = {
            "a tag cannot be read": outlines["has_unreadable_tag"] & (is_unnamed | has_no_result),
            "a player has no name": is_unnamed,
            _SAME_NAME: players[:, 0] == players[:, 1],
            "the game was not played": outlines["ending"] == Ending.UNPLAYED,
            _UNKNOWN_RESULT: has_no_result & (outlines["tag_result"] == Result.UNREADABLE),
            "there is no result": has_no_result,
        }
        rated = np.ones(len(outlines), np.bool_)
        for cause, has_fault in faults.items():
            self._leave_out(block, rated & has_fault, cause)
            rated &= ~has_fault
        self._refuse_contradictions(block, outlines, rated)
        return players[rated], outlines.compress(rated), block.games_before + np.flatnonzero(rated)


def _results(outlines: Outlines) -> Numbers:
    """Returns each game's result: the one in its tag, or else the one after its moves."""
    in_tag = outlines["tag_result"]
    return np.where(in_tag <= Result.WHITE_WINS, in_tag, outlines["closing_result"]).astype(np.int64)


@dataclass(frozen=True)
class LeftOut:
    """Games that cannot be rated for one cause."""

    cause: str
    games: int
    first: str  # its place in the file


def read_games(path: Path) -> tuple[Games, list[LeftOut]]:
    """Returns the games that can be rated, and the others. A file without any is refused, with the causes."""
    check_is_pgn(path)
    reader = _Reader(path)
    player_blocks = [np.empty((0, 2), np.int64)]
    number_blocks = []
    outline_bytes = bytearray()  # joining bytes is much quicker than joining records
    size = path.stat().st_size >> 20
    with open_source(path) as source, progress.task(f"Reading {path.name}", size, "MB", brief=True) as task:
        for block in pgn.game_blocks(source):
            players, outlines, numbers = reader.rateable(block)
            number_blocks.append(numbers)
            player_blocks.append(players)
            outline_bytes += outlines.tobytes()
            task.advance(source.megabytes_read - task.done)
    left_out = [LeftOut(cause, games, reader.first_left_out[cause]) for cause, games in reader.left_out.items()]
    if not outline_bytes:
        causes = [f"{each.games:,} left out because {each.cause}, first at {each.first}" for each in left_out]
        raise BadFile(path, "; ".join(["has no game that can be rated", *causes]))
    white, black = np.concatenate(player_blocks).T.copy()
    outlines = np.frombuffer(outline_bytes, OUTLINE)
    return Games(
        list(reader.numbers_by_name), white, black, _results(outlines), outlines, np.concatenate(number_blocks)
    ), left_out
