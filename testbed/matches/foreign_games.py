"""The games of another runner's PGN that can be rated, and a count of the others by cause."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from testbed.base import progress, seeds
from testbed.base.errors import BadFile, quoted
from testbed.board.positions import Mask
from testbed.files.reading import decode, open_source
from testbed.formats import pgn
from testbed.formats.files import check_is_pgn
from testbed.formats.pgn_outlines import OUTLINE, Ending, Outlines, Result, outlines_of
from testbed.matches.export import RESULTS

Numbers = NDArray[np.int64]
Hashes = NDArray[np.uint64]

_UNNAMED = -1
_SAME_NAME = "both players have the same name"
_UNKNOWN_RESULT = "the result is not understood"
_UNPLAYED = "the game was not played"
_BYE = re.compile(r"\b(bye|spielfrei|freilos|exempt|libre)\b", re.IGNORECASE)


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
        self.spellings: dict[tuple[str, int], int] = {}  # a number for each name with its FIDE id, or else with 0
        self.left_out: Counter[str] = Counter()
        self.first_left_out: dict[str, str] = {}

    def _number_of(self, tag_text: bytes, fide_id: int) -> int:
        name = pgn.tag_value(decode(tag_text)).strip()
        if name in ("", "?"):
            return _UNNAMED
        return self.spellings.setdefault((name, fide_id), len(self.spellings))

    def _players(self, block: pgn.GameBlock, outlines: Outlines) -> Numbers:
        """Returns a row with White's and Black's number for each game. Only a name that is new is decoded."""
        names = np.stack([outlines["white"], outlines["black"]], axis=1).ravel()
        hashes, firsts, spellings = np.unique(names["hash"], return_index=True, return_inverse=True)
        for name_hash, start, end, fide_id in names[np.sort(firsts)].tolist():
            if name_hash not in self._numbers_by_hash:
                self._numbers_by_hash[name_hash] = self._number_of(block.text[start:end], fide_id)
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
            _UNPLAYED: outlines["ending"] == Ending.UNPLAYED,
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


def _player_names(spellings: list[tuple[str, int]]) -> list[str]:
    """Returns whom each name and FIDE id stands for. A player goes by the first name that the file has for its id."""
    names: dict[int, str] = {}
    taken = set()
    for name, fide_id in spellings:
        if fide_id and fide_id not in names:
            names[fide_id] = f"{name} ({fide_id})" if name in taken else name
            taken.add(name)
    ids = {name: fide_id for name, fide_id in reversed(spellings) if fide_id}
    return [names.get(fide_id or ids.get(name, 0), name) for name, fide_id in spellings]


def _faults_in_whole_file(games: Games) -> dict[str, Mask]:
    """Returns the games that cannot be rated with the others, by cause."""
    outlines = games.outlines
    # A list of results has no moves at all. There only the name shows a bye.
    is_bye = np.array([bool(_BYE.search(name)) for name in games.names])
    has_bye = (is_bye[games.white] | is_bye[games.black]) & (outlines["plies"] <= 1)
    lacks_moves = (outlines["plies"] == 0) & (outlines["ending"] == Ending.NORMAL)
    variants, counts = np.unique(outlines["variant"], return_counts=True)
    rated_variant = variants[counts.argmax()] if variants[0] else 0
    return {
        _UNPLAYED: has_bye | (lacks_moves & (lacks_moves.mean() <= 0.5)),
        "they are of another variant of chess than the rest": outlines["variant"] != rated_variant,
        _SAME_NAME: games.white == games.black,
    }


@dataclass(frozen=True)
class LeftOut:
    """Games that cannot be rated for one cause."""

    cause: str
    games: int
    first: str  # its place in the file


@dataclass(frozen=True)
class GamesFile:
    games: Games  # those that can be rated
    left_out: list[LeftOut]
    aliases: dict[str, str]  # the other names of a FIDE id, each with the name under which it is rated
    passed_over: list[str]  # files of an archive


def read_games(path: Path) -> GamesFile:
    """Refuses a file without any game that can be rated, with the causes."""
    check_is_pgn(path)
    reader = _Reader(path)
    player_blocks = [np.empty((0, 2), np.int64)]
    number_blocks = [np.empty(0, np.int64)]
    outline_bytes = bytearray()  # joining bytes is much quicker than joining records
    size = path.stat().st_size >> 20
    with open_source(path) as source, progress.task(f"Reading {path.name}", size, "MB", brief=True) as task:
        for block in pgn.game_blocks(source):
            players, outlines, numbers = reader.rateable(block)
            number_blocks.append(numbers)
            player_blocks.append(players)
            outline_bytes += outlines.tobytes()
            task.advance(source.megabytes_read - task.done)
    players_of = _player_names(list(reader.spellings))
    places = {name: place for place, name in enumerate(dict.fromkeys(players_of))}
    white, black = np.array([places[name] for name in players_of], np.int64)[np.concatenate(player_blocks).T.copy()]
    outlines = np.frombuffer(outline_bytes, OUTLINE)
    games = Games(list(places), white, black, _results(outlines), outlines, np.concatenate(number_blocks))
    kept = np.ones(len(games), np.bool_)
    for cause, has_fault in _faults_in_whole_file(games).items() if games else ():
        if len(faulty := games.numbers[kept & has_fault]):
            reader.left_out[cause] += len(faulty)
            reader.first_left_out.setdefault(cause, f"game {faulty[0] + 1}")
        kept &= ~has_fault
    left_out = [LeftOut(cause, count, reader.first_left_out[cause]) for cause, count in reader.left_out.items()]
    if not kept.any():
        causes = [f"{each.games:,} left out because {each.cause}, first at {each.first}" for each in left_out]
        raise BadFile(path, "; ".join(["has no game that can be rated", *causes]))
    aliases = {
        name: player for (name, _), player in zip(reader.spellings, players_of, strict=True) if name not in places
    }
    return GamesFile(games.only(kept), left_out, aliases, source.passed_over)
