"""Real games: against fastchess, the runner's own share, the printed estimate, on a cluster, and adjudicated."""

import json
import math
import resource
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.bench import TESTBED, Bench, cost_of, say
from testbed import api
from testbed.base import machine
from testbed.engine.install import get_engine, official_net
from testbed.files.reading import open_source
from testbed.formats import pgn
from testbed.generation.book import generated_openings, write_book
from testbed.matches.export import RESULTS
from testbed.stats.elo import Z95

# Each is about a minute.
GAMES_PER_CORE = {4: 1000, 6: 300, 8: 80}


def _book(bench: Bench, games: int) -> Path:
    write_book(bench.folder / "book.epd", generated_openings(games // 2))
    return bench.folder / "book.epd"


def _games(path: Path) -> Iterator[tuple[str, str, bytes]]:
    """White's name, the result and the moves."""
    with open_source(path) as source:
        for block in pgn.game_blocks(source):
            moves = block.replay()["move"]
            for index, played in enumerate(np.split(moves, block.spans["positions"].cumsum()[:-1])):
                tags = block.tags(index)
                yield tags["white"], tags["result"], played.tobytes()


def _engine_seconds() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def against_fastchess(bench: Bench) -> None:
    """Wall time of identical games on all cores, start-up included."""
    cores, engine = machine.cores(), get_engine().path
    nets = {"official": official_net(), "rival": bench.rival()}
    for depth, each in GAMES_PER_CORE.items():
        games = each * cores
        book = _book(bench, games)
        ours = cost_of(
            [*TESTBED, "match", *nets.values(), "--depths", depth, "--games", games, "--book", book, "--out", depth],
            bench.folder,
        )
        figures = f"{ours.seconds:.1f} s"
        if bench.fastchess:
            players = [
                word
                for name, net in nets.items()
                for word in ("-engine", f"cmd={engine}", f"name={name}", f"option.EvalFile={net}")
            ]
            match = (
                f"-each depth={depth} option.Hash=16 -openings file=book.epd format=epd -rounds {games // 2} -repeat"
            )
            output = f"-concurrency {cores} -pgnout file={depth}.pgn"
            theirs = cost_of([bench.fastchess, *players, *match.split(), *output.split()], bench.folder)
            played = (sorted(_games(bench.folder / name)) for name in (f"{depth}/games.pgn", f"{depth}.pgn"))
            same = sum(one == other for one, other in zip(*played, strict=True))
            figures += f" against {theirs.seconds:.1f} s: {ours.seconds / theirs.seconds:.2f} of its time"
            figures += f"; {same} games identical"
        say(f"depth {depth}, {games} games", figures)


def runner_share(bench: Bench) -> None:
    """The runner's CPU time as a share of runner and engines together, loading the nets included."""
    for depth, each in ((8, 30), (14, 4)):
        games, rival = each * machine.cores(), bench.rival()
        book, before = _book(bench, games), (time.process_time(), _engine_seconds())
        result = api.match("official", rival, depths=[depth], games=games, book=book, out=bench.folder / str(depth))
        own, engines = time.process_time() - before[0], _engine_seconds() - before[1]
        each_game = result["seconds"] * machine.cores() / games
        say(f"depth {depth}, {games} games", f"{own / (own + engines):.2%}; {each_game:.2f} core-seconds a game")


def on_a_cluster(bench: Bench) -> None:
    """Games a second at depth 8 on a local Dask cluster, beside plain threads."""
    games = GAMES_PER_CORE[8] * machine.cores()
    command = [
        *TESTBED,
        "match",
        "official",
        bench.rival(),
        "--depths",
        8,
        "--games",
        games,
        "--book",
        _book(bench, games),
        "--json",
    ]
    threads, dask = (
        cost_of([*command, *more], bench.folder) for more in (["--out", "a"], ["--out", "b", "--cluster", "local"])
    )
    rates = [games / json.loads(cost.output)["seconds"] for cost in (threads, dask)]
    say(
        f"{games} games",
        f"{rates[1]:.2f} against {rates[0]:.2f}: {rates[1] / rates[0]:.2f} times; "
        f"{threads.seconds / dask.seconds:.2f} with start-up",
    )


def _points(path: Path) -> list[float]:
    """The challenger's, who has White in the first game of each pair."""
    return [abs(number % 2 - RESULTS.index(result) / 2) for number, (_, result, _) in enumerate(_games(path))]


def adjudication(bench: Bench) -> None:
    """What `early` saves and changes at depth 4, against playing the same games out."""
    restricted = [("regular", f"without_{concept}", 8000) for concept in ("queen", "bishop_pair")]
    for baseline, challenger, games in [("official", "regular", 2000), *restricted]:
        full, early = (
            api.match(baseline, challenger, depths=[4], games=games, hash=1, adjudicate=rule, out=out)
            for rule in ("none", "early")
            for out in [bench.folder / f"{challenger}-{rule}"]
        )
        played, judged = (np.array(_points(Path(match["folder"], "games.pgn"))) for match in (full, early))
        shifts, score = (judged - played).reshape(-1, 2).mean(axis=1), played.mean()
        reach = Z95 * shifts.std(ddof=1) / math.sqrt(len(shifts)) * 400 / math.log(10) / (score * (1 - score))
        say(
            f"{challenger} against {baseline}",
            f"{early['seconds'] / full['seconds']:.2f} of the time; {np.mean(judged != played):.1%} of results change; "
            f"Elo {full['rows'][0]['elo']:+.1f} moves by {early['rows'][0]['elo'] - full['rows'][0]['elo']:+.1f} "
            f"± {reach:.1f}",
        )
