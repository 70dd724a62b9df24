"""A gauntlet: every challenger plays the baseline from the same openings. Running it again carries on."""

import itertools
import shutil
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from testbed.base import machine, progress
from testbed.base.errors import UserError
from testbed.base.threads import run_all
from testbed.engine.install import Stockfish
from testbed.files.atomic import atomic_write
from testbed.files.locks import locked
from testbed.files.paths import check_writable
from testbed.formats.openings import Opening
from testbed.matches.export import pgn_games
from testbed.matches.folder import MatchFolder
from testbed.matches.journal import Journal
from testbed.matches.pairs import Lineup, Pair, Pairing, engine_pair_mb, play_locally
from testbed.matches.players import Player, make_player
from testbed.matches.ratings import MatchResult
from testbed.matches.settings import MatchSettings
from testbed.matches.standings import Standings
from testbed.nnue.netfile import read_net
from testbed.stats import elo

MOST_SHOWN = 14  # lines of live ratings; a study of six concepts has up to 13

# Plays the pairings with that many workers, reports each pair, and returns the number of faults.
PairRunner = Callable[[Lineup, Iterator[tuple[Pairing, Opening]], Callable[[Pairing, Pair], None], int], int]


@dataclass(frozen=True)
class Stage:
    """A match's place among those of its run, so that progress counts towards one total."""

    label: str = "Playing"
    games_before: int = 0
    games_after: int = 0


ALONE = Stage()


class MatchStopped(UserError):
    """A match ended early, by Ctrl-C, a repeated fault or a full disk. `result` rates what there is."""

    def __init__(self, message: str, result: MatchResult, was_interrupted: bool) -> None:
        super().__init__(message)
        self.result = result
        self.was_interrupted = was_interrupted


def _stride(settings: MatchSettings, jobs: int) -> int:
    """Returns enough openings for each worker to play some seconds before it changes nets."""
    seconds = sum(0.04 * 2.0 ** (depth - 3) for depth in settings.depths) + sum(settings.nodes) / 2000
    return jobs * max(1, min(500, int(40 / seconds)))


def _warn_of_twins(players: Mapping[str, Player]) -> None:
    for (first, one), (second, other) in itertools.combinations(players.items(), 2):
        if (one.weights_checksum, one.tables) == (other.weights_checksum, other.tables):
            progress.warn(f"{first} and {second} have identical weights, so they play the same moves")


def _live_table(standings: Standings) -> list[str]:
    lines = []
    for name, challenger in standings.challengers.items():
        rating = elo.rate(challenger.tally, standings.settings.scale)
        if rating.elo is not None and rating.elo_error is not None:
            llr = f", LLR {challenger.sprt_state(test).llr:+.2f}" if (test := standings.settings.sprt) else ""
            games = 2 * challenger.counted * len(challenger.results)
            lines.append(f"{name}: Elo drop {-rating.elo:z.1f} ± {rating.elo_error:.1f} after {games:,} games{llr}")
    return lines if len(lines) <= MOST_SHOWN else [*lines[: MOST_SHOWN - 1], f"and {len(lines) - MOST_SHOWN + 1} more"]


def _play(
    lineup: Lineup,
    openings: Sequence[Opening],
    journal: Journal,
    standings: Standings,
    found: int,
    jobs: int,
    runner: PairRunner,
    stage: Stage,
) -> int:
    settings = lineup.settings
    total = settings.games * len(settings.limits) * len(standings.challengers)
    jobs = min(jobs, (total - found) // 2)
    of_the_run = stage.games_before + total + stage.games_after
    with progress.task(stage.label, of_the_run, "games", stage.games_before + found) as task:
        refreshed = time.monotonic()

        def record(pairing: Pairing, pair: Pair) -> None:
            nonlocal refreshed
            standings.add(pairing, pair, journal.append(pairing, pair))
            if time.monotonic() - refreshed > 1:
                task.details, refreshed = _live_table(standings), time.monotonic()
            task.advance(2)

        pairings = ((pairing, openings[pairing.opening]) for pairing in standings.unplayed(_stride(settings, jobs)))
        return runner(lineup, pairings, record, jobs)


def _resume(journal: Journal, standings: Standings) -> int:
    """Counts the stored pairs, and returns the number of games among them that were asked for."""
    stored = found = 0
    for offset, pairing, pair in journal.scan():
        stored += 2
        found += 2 * standings.add(pairing, pair, offset)
    if journal.damaged_lines:
        progress.warn(f"{journal.path}, line {journal.damaged_lines[0]}: a damaged pair is not counted")
    if stored > found:
        progress.note(f"{stored - found:,} other games stay in {journal.path}, but not in this rating or its PGN")
    return found


def _prepare_players(nets: Mapping[str, Path | None], scratch: Path) -> dict[str, Player]:
    def prepare(path: Path | None) -> Player:
        return make_player(read_net(path) if path else None, scratch)

    return dict(zip(nets, run_all(prepare, nets.values(), min(4, machine.cores())), strict=True))


def _play_and_store(
    lineup: Lineup,
    openings: Sequence[Opening],
    folder: MatchFolder,
    out: Path,
    jobs: int | None,
    runner: PairRunner,
    stage: Stage,
) -> MatchResult:
    """Plays what the journal lacks. However that ends, the games so far are rated and written as PGN."""
    challengers = [name for name in lineup.players if name != lineup.baseline]
    with Journal(folder.journal_file, writable=True) as journal:
        standings = Standings(challengers, lineup.settings)
        reused = _resume(journal, standings)
        stop: BaseException | None = None
        faults, started = 0, time.monotonic()
        try:
            if not standings.is_finished:
                workers = machine.workers(jobs, engine_pair_mb(lineup.settings))
                faults = _play(lineup, openings, journal, standings, reused, workers, runner, stage)
        except (KeyboardInterrupt, UserError) as error:
            stop = error
        ratings = standings.ratings(lineup.baseline)
        seconds = time.monotonic() - started
        result = MatchResult(
            **ratings.set_fields(), games_reused=reused, faults=faults, seconds=seconds, folder=str(out)
        )
        try:
            hashes = {name: player.sha256 for name, player in lineup.players.items()}
            with atomic_write(folder.pgn_file) as file:
                file.writelines(pgn_games(journal, standings, lineup.baseline, hashes, openings))
            ratings.write(folder.ratings_file)
        except UserError as error:
            stop = stop or error
    if stop:
        message = str(stop) or "interrupted; the same command carries on"
        raise MatchStopped(message, result, isinstance(stop, KeyboardInterrupt))
    return result


def run_match(
    stockfish: Stockfish,
    nets: Mapping[str, Path | None],
    openings: Sequence[Opening],
    settings: MatchSettings,
    out: Path,
    jobs: int | None = None,
    runner: PairRunner = play_locally,
    stage: Stage = ALONE,
) -> MatchResult:
    """Plays or resumes a match. The first of `nets` is the baseline. None stands for the hand-written evaluation."""
    folder = MatchFolder(out.absolute())
    check_writable(folder.pgn_file)
    busy = (
        f"{out} is in use by another process; wait, or choose another --out. "
        "The container of a run that was killed lets go within 10 seconds"
    )
    with locked(out / ".lock", busy):
        shutil.rmtree(folder.scratch, ignore_errors=True)
        try:
            players = _prepare_players(nets, folder.scratch)
            folder.agree_terms(stockfish, players, settings, openings)
            distinct = {player.sha256: name for name, player in players.items()}
            run_all(lambda name: folder.keep_net(players[name], nets[name]), distinct.values(), min(4, machine.cores()))
            _warn_of_twins(players)
            lineup = Lineup(stockfish.path, players, next(iter(nets)), settings)
            return _play_and_store(lineup, openings, folder, out, jobs, runner, stage)
        finally:
            shutil.rmtree(folder.scratch, ignore_errors=True)
