"""The commands that no other benchmark times whole: small and large, from the command line and from Python."""

import contextlib
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from benchmarks.bench import TESTBED, Bench, cost_of, say
from testbed import api

SCALES = (1, 20)
GAMES, SAMPLES = 100, 100_000  # at the smaller scale


def _commands(scale: int) -> list[tuple[Sequence[object], Callable[[], object]]]:
    """Each from Python has a seed or a folder of its own, so that it does not find the other's work done."""
    games, samples, pgn = GAMES * scale, SAMPLES * scale, Path("match/games.pgn")
    return [
        (
            ["match", "regular", "without_queen", "--depths=2", f"--games={games}", "--out=match"],
            lambda: api.match("regular", "without_queen", depths=[2], games=games, out="again"),
        ),
        (["status", "match"], lambda: api.status("match")),
        (["verify", "match"], lambda: api.verify("match")),
        (["elo", pgn], lambda: api.rate_pgn(pgn)),
        (["concepts", "queen", "--positions", pgn], lambda: api.labels("queen", api.load_positions(pgn, seed=2))),
        (
            ["probe", "regular", "--concepts=bishop_pair", "--probes=ridge", "--positions", pgn],
            lambda: api.probe("regular", "bishop_pair", api.load_positions(pgn, 10**6, seed=2), probes=["ridge"]),
        ),
        (
            ["train", "--data=../games.binpack", f"--samples={samples}", "--out=net.npz"],
            lambda: api.train("again.npz", ["../games.binpack"], samples=samples, seed=2),
        ),
        (["export", "net.npz", "net.nnue"], lambda: api.save_net(api.load_net("again.npz"), "again.nnue")),
    ]


def small_and_large(bench: Bench) -> None:
    """Seconds for 100 games or 100,000 samples, and for 20 times as many. Python has its imports done."""
    (bench.folder / "games.binpack").symlink_to(bench.training_data())
    for scale in SCALES:
        (folder := bench.folder / str(scale)).mkdir()
        for words, call in _commands(scale):
            cost = cost_of([*TESTBED, *words], folder)
            with contextlib.chdir(folder):
                started = time.perf_counter()
                call()
            seconds = time.perf_counter() - started
            say(f"{words[0]}, {scale}-fold", f"{cost.seconds:.1f} s, {cost.peak_mb:,.0f} MB; {seconds:.1f} s in Python")
