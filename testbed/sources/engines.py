"""Any UCI engine as a source of values. docs/engines.md explains the method."""

import os
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import chess
import numpy as np

from testbed.base import progress
from testbed.base.errors import BadFile
from testbed.base.job import Job, Workplace
from testbed.base.records import Record
from testbed.base.threads import stop_if_cancelled
from testbed.board.positions import NO_MOVE, Mask, Positions, in_check, join, to_fens, uci
from testbed.board.retracting import retracted
from testbed.engine.uci import MATE, Engine, ProcessGroup
from testbed.files.hashes import key_of, remembered_sha256
from testbed.files.paths import with_home
from testbed.sources.source import Source
from testbed.stats.sample_mean import Floats
from testbed.worth.choices import generated_games

BLOCK = 5000  # positions, which are cached together
TRIED = 150  # positions, on which an engine shows how it behaves
CHECKED_APART = 101  # positions; these are valued even if they are cached
FEW_MEN = 6  # a side with more is as good as never stalemated


class Scores(Record):
    centipawns: list[int]  # for the side to move
    obeyed: bool  # it scored the move that it was given, each time
    went_deeper: bool  # than depth 1, in most positions


@dataclass(frozen=True, kw_only=True)
class ValuePositions(Job[Scores]):
    CACHE_NAME = "valued"

    binary: Path
    options: Mapping[str, str]
    of_every_move: bool = False  # for an engine without `searchmoves`
    behaviour: str = ""  # stands for all else that its values depend on, such as the files that it loads
    requests: Sequence[tuple[str, str]] = ()  # a FEN, and the one move to search in it or nothing

    @property
    def memory_mb(self) -> int:
        return 300

    def run(self, place: Workplace) -> Scores:
        return self.scores()

    def scores(self) -> Scores:
        centipawns, obeyed, deeper = [], True, 0
        with ProcessGroup() as group, Engine(self.binary, group) as engine:
            engine.set_options(engine.lean_options(of_every_move=self.of_every_move) | dict(self.options))
            for fen, move in self.requests:
                stop_if_cancelled()
                found = engine.search(fen, f"depth 1 searchmoves {move}" if move else "depth 1", move=move)
                centipawns.append(-found.centipawns if move else found.centipawns)
                obeyed &= move in ("", found.move)
                deeper += " depth 2 " in engine.heard
        return Scores(centipawns=centipawns, obeyed=obeyed, went_deeper=2 * deeper > len(centipawns))


RunAll = Callable[[Sequence[ValuePositions], str], list[Scores]]


def _requests(positions: Positions, *, by_one_move: bool) -> list[tuple[str, str]]:
    positions = positions.copy()
    positions["clock"] = 0  # engines shrink their values as it grows
    if not by_one_move:
        return [(fen, "") for fen in to_fens(positions)]
    earlier = retracted(positions)
    moves = ["" if move == NO_MOVE else uci(move) for move in earlier["move"].tolist()]
    return list(zip(to_fens(earlier), moves, strict=True))


def _can_move(positions: Positions) -> Mask:
    """Some engines say nothing in a position without moves, and others crash."""
    men = np.bitwise_count(np.where(positions["turn"], positions["black"], positions["white"]))
    can_move = (men > FEW_MEN) & ~in_check(positions)
    can_move[~can_move] = [any(chess.Board(fen).legal_moves) for fen in to_fens(positions.compress(~can_move))]
    return np.asarray(can_move)


class EngineSource(Source):
    def __init__(self, name: str, program: str | Path, options: Mapping[str, str], run: RunAll) -> None:
        here = with_home(program)
        binary = (here if here.is_file() else Path(shutil.which(program) or here)).absolute()
        if not binary.is_file() or not os.access(binary, os.X_OK):
            raise BadFile(program, "is not a program that can be run")
        self.name, self._run, job = name, run, ValuePositions(binary=binary, options=options)
        games = join(list(generated_games(0, "engines", TRIED // 3, 0)))
        tried = games.compress(_can_move(games))[:: len(games) // TRIED]
        job = replace(job, requests=_requests(tried, by_one_move=True)[:30])
        job = replace(job, of_every_move=not job.scores().obeyed)
        self._by_one_move = not job.of_every_move or job.scores().obeyed
        job = replace(job, of_every_move=job.of_every_move and self._by_one_move)
        requests = _requests(tried, by_one_move=self._by_one_move)
        trial = replace(job, requests=[*requests, *reversed(requests)]).scores()
        scores = trial.centipawns
        if gap := max(abs(first - again) for first, again in zip(scores, reversed(scores), strict=True)):
            progress.warn(f"{name} remembers or rolls dice: a position's values were up to {gap} centipawns apart")
        if trial.went_deeper or not self._by_one_move:
            progress.warn(
                f"{name} values a position only one move later. That shrinks the worth of "
                "what one move can change, and can alone make it differ from another"
            )
        files = [remembered_sha256(Path(each)) for each in options.values() if os.path.isfile(each)]  # noqa: PTH113
        self._job = replace(job, behaviour=key_of(files, scores))
        self.identity = (remembered_sha256(binary), dict(options), self._job.behaviour)

    def scores(self, positions: Positions) -> Floats:
        can_move = _can_move(positions)
        requests = _requests(positions.compress(can_move), by_one_move=self._by_one_move)
        # A script may have come to start another program. Its answers show that, where no hash of a file does.
        spot_check = replace(self._job, requests=requests[::CHECKED_APART]).scores()
        job = replace(self._job, behaviour=key_of(self._job.behaviour, spot_check.centipawns))
        jobs = [replace(job, requests=requests[at : at + BLOCK]) for at in range(0, len(requests), BLOCK)]
        done = self._run(jobs, f"Asking {self.name} for {len(requests):,} values")
        if not all(each.obeyed for each in done):
            raise BadFile(self._job.binary, "scores the move that it is given in some positions, but not in all")
        scores = -float(MATE) * in_check(positions)
        scores[can_move] = [score for each in done for score in each.centipawns]
        return np.where(np.abs(scores) < MATE, scores, np.copysign(np.inf, scores))
