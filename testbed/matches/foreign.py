"""Rates the PGN of any runner, and warns of all that the rating should be read with."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from testbed.base import progress
from testbed.base.errors import BadFile, quoted, suggestion
from testbed.formats.pgn_outlines import Ending, Result
from testbed.matches import pairing
from testbed.matches.foreign_games import Games, read_games
from testbed.matches.foreign_rows import joint_rows, rows_against_anchor
from testbed.matches.ratings import AbnormalEnding, PgnRatings, PgnRow, SprtState
from testbed.matches.settings import Sprt
from testbed.stats.elo import Scale
from testbed.stats.joint import MOST_PLAYERS

LEAST_PAIRED = 0.9  # of a player's games, for an SPRT
MOST_NAMED = 10  # players in one warning

_PLAIN_LETTERS = str.maketrans("øłđ\u0131", "oldi")  # Unicode does not take these apart

_ENDINGS = {
    Ending.ON_TIME: "time forfeits",
    Ending.ILLEGAL_MOVE: "ended by an illegal move",
    Ending.FAULT: "marked as abandoned or as ended by a fault",
}
_DOUBTS = {
    "contradicts_mate": "not won by the side that gave mate, and count as the file scores them",
    "has_unreadable_tag": "rated although a tag cannot be read, or their FEN is not of standard chess",
}


class _Warnings:
    """The warnings about one file, each with the number of games that it is about."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.counts: dict[str, int] = {}

    def give(self, games: int, warning: str, detail: str = "") -> None:
        if games:
            self.counts[warning] = games
            progress.warn(f"{self._path}: {games:,} of the games are {warning}{detail}")


def _some_of(phrases: Iterable[str]) -> str:
    listed = list(phrases)
    more = f" and {len(listed) - MOST_NAMED:,} more" if len(listed) > MOST_NAMED else ""
    return ", ".join(listed[:MOST_NAMED]) + more


def _find_anchor(path: Path, games: Games, name: str | None) -> int:
    """Returns the number of the player with that name, or else of the one who played most."""
    appearances = np.bincount(np.concatenate([games.white, games.black]))
    by_appearances = np.argsort(-appearances, kind="stable")[: np.count_nonzero(appearances)]
    numbers = {games.names[player]: player for player in by_appearances.tolist()}
    name = name or next(iter(numbers))
    if name in numbers:
        return int(numbers[name])
    if name in games.names:
        raise BadFile(path, f"has no game of {quoted(name)} that can be rated")
    raise BadFile(path, f"has no player {quoted(name)}. {suggestion(name, list(numbers)[:20])}")


def _without_idle_players(games: Games) -> Games:
    """Returns the games, with numbers only for those who played one of them."""
    players, numbers = np.unique(np.concatenate([games.white, games.black]), return_inverse=True)
    white, black = np.split(numbers, 2)
    return replace(games, names=[games.names[player] for player in players.tolist()], white=white, black=black)


def _abnormal_endings(games: Games) -> list[AbnormalEnding]:
    endings = []
    for ending, words in _ENDINGS.items():
        has_ending = games.outlines["ending"] == ending
        if not has_ending.any():
            continue
        winners = np.where(games.white_half_points == Result.WHITE_WINS, games.white, games.black)
        wins = Counter(winners[has_ending & (games.white_half_points != Result.DRAW)].tolist())
        won_by = {games.names[player]: count for player, count in wins.most_common()}
        endings.append(AbnormalEnding(ending=words, games=int(has_ending.sum()), won_by=won_by))
    return endings


def _who_gained(ending: AbnormalEnding) -> str:
    winners = _some_of(f"{quoted(name)} won {wins:,}" for name, wins in ending.won_by.items())
    draws = ending.games - sum(ending.won_by.values())
    return ", ".join(filter(None, [winners, f"{draws:,} drawn" if draws else ""]))


def _count_cut_off(games: Games) -> int:
    outlines = games.outlines
    return int(np.sum((outlines["closing_result"] > Result.WHITE_WINS) & (outlines["plies"] > 0)))


def _warn_of_names(warnings: _Warnings, games: Games) -> None:
    """Only a FIDE id proves two names to be one player's. Two engines may well differ by as little."""
    by_letters = defaultdict(list)
    for player, name in enumerate(games.names):
        letters = unicodedata.normalize("NFKD", name.casefold()).translate(_PLAIN_LETTERS)
        words = re.split(r"[\s,_]+", re.sub("[\u0300-\u036f\u200b-\u200f]", "", letters))
        for key in {"".join(words), "".join(sorted(words))}:
            by_letters[key].append(player)
    alike = sorted({tuple(players) for players in by_letters.values() if len(players) > 1})
    is_alike = np.isin([games.white, games.black], [player for players in alike for player in players]).any(axis=0)
    names = _some_of(" and ".join(quoted(games.names[player]) for player in players) for players in alike)
    warnings.give(int(is_alike.sum()), "by players who are rated apart, though their names are alike", f": {names}")


def _warn_of_colours(warnings: _Warnings, games: Games) -> None:
    """A surplus of one colour below the root of a player's games moves a rating by less than its standard error."""
    whites, blacks = (np.bincount(side, minlength=len(games.names)) for side in (games.white, games.black))
    is_lopsided = np.abs(whites - blacks) > np.sqrt(whites + blacks).clip(min=3)
    affected = (is_lopsided & (whites > blacks))[games.white] | (is_lopsided & (blacks > whites))[games.black]
    players = _some_of(
        f"{quoted(games.names[player])} had White in {whites[player]:,} of {whites[player] + blacks[player]:,}"
        for player in np.flatnonzero(is_lopsided)
    )
    warning = "in a colour that a player had too often, so White's advantage is in the ratings"
    warnings.give(int(affected.sum()), warning, f": {players}")


@dataclass(frozen=True)
class PairedGames:
    games: Games
    grouping: pairing.Grouping
    anchor: int  # that player's number
    warnings: dict[str, int]
    abnormal_endings: list[AbnormalEnding]


def paired_games(path: Path, anchor: str | None, *, joint: bool = False) -> PairedGames:
    """Reads the anchor's games, or with `joint` all games, and groups them by opening."""
    read = read_games(path)
    warnings = _Warnings(path)
    if read.passed_over:
        warnings.counts["files of the archive that are passed over"] = len(read.passed_over)
    for each in read.left_out:
        warnings.give(each.games, f"left out because {each.cause}", f", first at {each.first}")
    anchor = read.games.names[_find_anchor(path, read.games, anchor and read.aliases.get(anchor, anchor))]
    games = _without_idle_players(read.games)
    _warn_of_names(warnings, games)
    anchor_number = games.names.index(anchor)
    if joint and len(games.names) > MOST_PLAYERS:
        raise BadFile(path, f"has {len(games.names):,} players, and at most {MOST_PLAYERS:,} can be rated together")
    if not joint:
        has_anchor = (games.white == anchor_number) | (games.black == anchor_number)
        warnings.give(int(np.sum(~has_anchor)), f"left out because {anchor} did not play in them", "; see --joint")
        games = games.only(has_anchor)

    grouping = pairing.group_by_opening(games)
    repeats = int(grouping.is_repeat.sum())
    detail = "; they stay in the score, but the interval counts each opening once"
    warnings.give(repeats, "exact repeats of earlier games, which add no evidence", detail)
    warnings.give(_count_cut_off(games), "without a closing result, as in a cut-off file, and count by their tag")
    for field, warning in _DOUBTS.items():
        if len(numbers := games.numbers[games.outlines[field]]):
            warnings.give(len(numbers), warning, f", first at game {numbers[0] + 1}")
    _warn_of_colours(warnings, games)
    endings = _abnormal_endings(games)
    for ending in endings:
        warnings.give(ending.games, f"{ending.ending}, and count as the file scores them", f": {_who_gained(ending)}")
    return PairedGames(games, grouping, anchor_number, warnings.counts, endings)


def _tested(path: Path, row: PgnRow, test: Sprt) -> PgnRow:
    """Tests the pairs, or the games if hardly any is paired. A stopped run leaves a few games without a partner."""
    paired = 2 * sum(row.pairs or ())
    if row.openings >= LEAST_PAIRED * row.games:
        return row.model_copy(update={"sprt": SprtState.of(test, [row.losses, row.draws, row.wins])})
    if paired < LEAST_PAIRED * row.games:
        cause = f"only {paired:,} of the {row.games:,} games of {quoted(row.name)} are in pairs from their own opening"
        raise BadFile(path, f"{cause}, which an SPRT needs; was the book too short?")
    return row.model_copy(update={"sprt": SprtState.of(test, row.pairs or ())})


def rate_pgn(
    path: Path, anchor: str | None = None, scale: Scale = "logistic", joint: bool = False, sprt: Sprt | None = None
) -> PgnRatings:
    """Rates the players of a PGN file, with the anchor at 0. By default that is whoever played most.

    Each is rated by its games against the anchor, or with `joint` all together by all games.
    """
    paired = paired_games(path, anchor, joint=joint)
    anchor = paired.games.names[paired.anchor]
    rows = (joint_rows if joint else rows_against_anchor)(paired.games, paired.grouping, paired.anchor, scale)
    if unrated := [quoted(row.name) for row in rows if row.elo_low is None and row.elo_high is None and joint]:
        paired.warnings["players without a finite rating"] = len(unrated)
        progress.warn(
            f"{path}: there is no finite rating for {_some_of(unrated)}, because points did not go both ways "
            f"between them and {quoted(anchor)}, not even by way of other players"
        )
    return PgnRatings(
        baseline=anchor,
        scale=scale,
        rows=[_tested(path, row, sprt) for row in rows] if sprt else rows,
        warnings=paired.warnings,
        joint=joint,
        pairing=paired.grouping.ways,
        abnormal_endings=tuple(paired.abnormal_endings),
    )
