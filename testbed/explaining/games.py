"""The games that are explained: those of one of our matches, or those of any runner's PGN."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from testbed.base.errors import BadFile
from testbed.base.threads import stop_if_cancelled
from testbed.board.positions import Positions
from testbed.files.reading import open_source
from testbed.formats.pgn import GameBlock, Verdict, game_blocks
from testbed.matches.export import RESULTS
from testbed.matches.folder import MatchFolder
from testbed.nnue.architecture import Net
from testbed.stats.elo import Scale

_BOOK_MOVE = re.compile(rb"\{\s*book\b(?! exit)", re.IGNORECASE)


@dataclass(frozen=True)
class GameFacts:
    number: int  # its place in the PGN, from 0
    challenger: str
    challenger_turn: int  # 0 if the challenger has White
    opening: int
    limit: str
    result: float  # the challenger's


@dataclass(frozen=True)
class ForeignMatch:
    """The games of one player in any runner's PGN. They come without nets."""

    pgn_file: Path
    baseline: str
    games: Mapping[int, GameFacts]  # by their number

    @property
    def challengers(self) -> list[str]:
        return list(dict.fromkeys(game.challenger for game in self.games.values()))


Match = MatchFolder | ForeignMatch


def game_count(match: Match) -> int:
    return len(match.games) if isinstance(match, ForeignMatch) else sum(row.games for row in match.ratings().rows)


def scale_and_limits(match: Match) -> tuple[Scale, int]:
    """Returns the Elo scale, and at how many search limits each opening was played."""
    if isinstance(match, ForeignMatch):
        return "logistic", 1
    settings = match.ratings().settings
    return settings.scale, len(settings.limits)


def nets_of(match: Match, challenger: str) -> tuple[Net, Net] | None:
    """Returns the baseline's net and this challenger's, unless either is unknown or is the hand-written evaluation."""
    if isinstance(match, ForeignMatch):
        return None
    terms = match.terms()
    baselines, own = (match.kept_net(terms.nets[player]) for player in (terms.baseline, challenger))
    return (baselines, own) if baselines and own else None


def replayed_games(path: Path) -> Iterator[tuple[GameBlock, int, Positions]]:
    """Yields each game's block, its index there, and its positions from the book's end on."""
    with open_source(path) as source:
        for block in game_blocks(source):
            stop_if_cancelled()
            for index, positions in enumerate(np.split(block.replay(), block.spans["positions"].cumsum()[:-1])):
                book_moves = len(_BOOK_MOVE.findall(block.movetext(index)))
                yield block, index, positions[min(book_moves, len(positions) - 1) :]


def played_games(match: Match) -> Iterator[tuple[GameFacts, Positions]]:
    if isinstance(match, MatchFolder):
        yield from _own_games(match)
        return
    for block, index, positions in replayed_games(match.pgn_file):
        if facts := match.games.get(block.games_before + index):
            yield facts, positions


def _own_games(match: MatchFolder) -> Iterator[tuple[GameFacts, Positions]]:
    """A PGN that does not fit the ratings is refused."""
    ratings = match.ratings()
    games_per_opening = 2 * len(ratings.settings.limits)
    games, half_points = Counter[str](), Counter[str]()
    for block, index, positions in replayed_games(match.pgn_file):
        tags = block.tags(index)
        if block.spans[index]["verdict"] != Verdict.USABLE or tags.get("result") not in RESULTS:
            raise BadFile(match.pgn_file, "is not a game as the match wrote it", block.place(index))
        turn = int(tags.get("white") == ratings.baseline)
        name = tags.get("black" if turn else "white", "")
        whites = RESULTS.index(tags["result"])
        earned = 2 - whites if turn else whites
        number, opening = block.games_before + index, games[name] // games_per_opening
        games[name] += 1
        half_points[name] += earned
        yield GameFacts(number, name, turn, opening, tags.get("searchlimit", ""), earned / 2), positions
    for row in ratings.rows:
        if (games[row.name], half_points[row.name]) != (row.games, 2 * row.wins + row.draws):
            raise BadFile(match.pgn_file, f"does not have the games of {row.name} that {match.ratings_file.name} rates")


def game_texts(match: Match, numbers: Collection[int]) -> dict[int, str]:
    """Returns the PGN of the games at these places."""
    texts = {}
    with open_source(match.pgn_file) as source:
        for block in game_blocks(source):
            for number in numbers:
                if 0 <= (index := number - block.games_before) < len(block.spans):
                    span = block.spans[index]
                    texts[number] = block.text[span["tags"] : span["end"]].decode().strip() + "\n"
    return texts
