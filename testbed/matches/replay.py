"""Checks a match's folder: its ratings and PGN against its games, and its games against the engine."""

import math
import re
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

from testbed.base import machine, progress, seeds
from testbed.base.errors import BadFile
from testbed.base.records import first_difference, only_in
from testbed.engine.install import get_engine
from testbed.files.hashes import sha256_of
from testbed.matches.export import pgn_games
from testbed.matches.folder import MatchFolder, MatchTerms
from testbed.matches.game import Game
from testbed.matches.journal import Journal
from testbed.matches.pairs import Lineup, Pair, Pairing, engine_pair_mb, play_locally
from testbed.matches.players import make_player
from testbed.matches.ratings import Ratings
from testbed.matches.settings import MatchSettings
from testbed.matches.standings import Standings

_PLY = re.compile(r"(?:(\d+)\.+\s+)?([^\s{]+)(?:\s+\{([^}]*)\})?")


@dataclass(frozen=True)
class CheckedMatch:
    ratings: Ratings  # as the stored games give them
    problems: list[str]
    games_replayed: int


def check_match(folder: MatchFolder, sample: int | None, jobs: int | None) -> CheckedMatch:
    """Rates the stored games again, compares the PGN with them, and replays `sample` of them, or all for None."""
    terms, stored = folder.terms(), folder.ratings()
    settings, problems = stored.settings, []
    if (terms.hash, terms.adjudicate, terms.options) != (settings.hash, settings.adjudicate, settings.options):
        problems.append(f"{folder.ratings_file}: has other settings than {folder.terms_file.name}")
    names = [row.name for row in stored.rows]
    if not names or not {terms.baseline, *names} <= terms.nets.keys():
        raise BadFile(folder.ratings_file, f"does not rate the players of {folder.terms_file.name}")
    standings = Standings(names, settings)
    with Journal(folder.journal_file) as journal:
        for offset, pairing, pair in journal.scan():
            standings.add(pairing, pair, offset)
        ratings = standings.ratings(terms.baseline)
        if difference := first_difference(stored.plain(), only_in(stored.plain(), ratings.plain()), "the games give"):
            lines = journal.damaged_lines
            damage = f" (line {lines[0]} of {journal.path.name} is damaged)" if lines else ""
            problems.append(f"{folder.ratings_file}: {difference}{damage}")
        openings = folder.openings()
        if len(openings) < max(standings.rated_openings().values()):
            raise BadFile(folder.openings_file, "has fewer openings than were played")
        problems += _pgn_problems(folder.pgn_file, pgn_games(journal, standings, terms.baseline, terms.nets, openings))
        pairs = _pairs_to_replay(journal, standings, sample)
    if pairs:
        problems += _replay(folder, terms, settings, pairs, jobs)
    return CheckedMatch(ratings, problems, 2 * len(pairs))


def _pairs_to_replay(journal: Journal, standings: Standings, sample: int | None) -> dict[Pairing, Pair]:
    """The journal's own hash chooses them, so they cannot be known before the games are."""
    rated = [
        Pairing(name, limit, opening)
        for name, openings in standings.rated_openings().items()
        for limit in standings.settings.limits
        for opening in range(openings)
    ]
    if sample is not None:
        drawn = seeds.stream(0, "verify", sha256_of(journal.path)).permutation(len(rated))
        rated = [rated[index] for index in sorted(drawn[: math.ceil(sample / 2)])]
    return {p: journal.pair_at(standings.challengers[p.challenger].offsets[p.limit][p.opening]) for p in rated}


def _deviation(stored: Game, replayed: Game) -> str:
    plies = zip_longest(*(_PLY.findall(game.movetext) for game in (stored, replayed)), fillvalue=("", "the end", ""))
    move = ""
    for ply, (old, new) in enumerate(plies, 1):
        move = new[0] or old[0] or move
        if old != new:
            was, now = (f"{san} {{{comment}}}" if comment else san for _, san, comment in (old, new))
            return f"ply {ply} (move {move}) is stored as {was}, but replays as {now}"
    was, now = (f"{game.ending} with {game.white_half_points / 2:g} for White" for game in (stored, replayed))
    return f"it is stored as {was}, but replays as {now}"


def _replay(
    folder: MatchFolder, terms: MatchTerms, settings: MatchSettings, pairs: dict[Pairing, Pair], jobs: int | None
) -> list[str]:
    stockfish, openings, problems = get_engine(), folder.openings(), {}
    if stockfish.build != terms.engine:
        progress.warn(f"the games were played with another build of the engine ({terms.engine.compiler})")
    with tempfile.TemporaryDirectory() as scratch, progress.task("Replaying", 2 * len(pairs), "games") as task:
        names = {terms.baseline, *(pairing.challenger for pairing in pairs)}
        players = {name: make_player(folder.kept_net(terms.nets[name], stockfish), Path(scratch)) for name in names}
        if swapped := [name for name in sorted(names) if players[name].sha256 != terms.nets[name]]:
            return [f"{folder.net_file(terms.nets[name])}: is not the net that played as {name}" for name in swapped]

        def compare(pairing: Pairing, replayed: Pair) -> None:
            for colour, old, new in zip(("White", "Black"), pairs[pairing], replayed, strict=True):
                if old != new:
                    game = f"{pairing.challenger} as {colour}, {pairing.limit}, opening {pairing.opening + 1}"
                    problems[pairing, colour] = f"{folder.journal_file}: {game}: {_deviation(old, new)}"
            task.advance(2)

        lineup = Lineup(stockfish.path, players, terms.baseline, settings)
        workers = min(len(pairs), machine.workers(jobs, engine_pair_mb(settings)))
        play_locally(lineup, ((pairing, openings[pairing.opening]) for pairing in pairs), compare, workers)
    return [problems[key] for key in sorted(problems)]


def _pgn_problems(path: Path, games: Iterator[bytes]) -> Iterator[str]:
    with path.open("rb") as file:
        for number, game in enumerate(games, 1):
            if file.read(len(game)) != game:
                yield f"{path}, game {number}: differs from the game that was played"
                return
        if file.read(1):
            yield f"{path}: has more games than were played"
