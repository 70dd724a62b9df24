"""Sampling, activations and probes."""

import random
import sys
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.bench import Bench, cost_of, growth, say
from testbed import api
from testbed.base import machine
from testbed.concepts.catalogue import built_in
from testbed.formats.files import PositionFile
from testbed.formats.sampling import sample_positions
from testbed.probing.ridge import ALPHAS
from testbed.probing.settings import ProbeSettings

MILLION = 1_000_000
PLIES = 100


def _random_games(path: Path, games: int) -> None:
    import chess

    chance = random.Random(1)
    with path.open("w") as file:
        for _ in range(games):
            board, moves = chess.Board(), list[str]()
            while len(moves) < PLIES and (legal := list(board.legal_moves)):
                moves.append(board.san_and_push(chance.choice(legal)) + " { [%clk 0:03:00] }")
            file.write(f'[Event "?"]\n[Result "*"]\n\n{" ".join(moves)} *\n\n')


def _pgn_with_a_million(bench: Bench) -> Path:
    """The user's file if it is large enough, and else random games."""
    if bench.positions and len(sample_positions(PositionFile(bench.positions), MILLION, 1, 1)) == MILLION:
        return bench.positions
    if not (path := machine.cache_folder() / "benchmarks/random.pgn").exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        _random_games(draft := bench.folder / "random.pgn", 11 * MILLION // 10 // PLIES)
        path.write_bytes(draft.read_bytes())
    return path


def positions(bench: Bench) -> None:
    """Distinct positions out of PGN, and the official net's activations on them."""
    file = _pgn_with_a_million(bench)
    smaller: tuple[float, ...] = ()
    for count in (MILLION // 10, MILLION):
        cost = cost_of(
            [sys.executable, "-m", "benchmarks.probing", file, count], bench.folder, {"PYTHONPATH": str(Path.cwd())}
        )
        figures = (*map(float, cost.output.split()), cost.peak_mb)
        say(
            f"{count:,} from {file.name}",
            "{:.1f} s to sample, {:.1f} s of activations, {:.0f} MB".format(*figures) + growth(figures, smaller),
        )
        smaller = figures


def probes(bench: Bench) -> None:
    """Five folds of bishop_pair in the official net, against the plain library calls on all cores."""
    from lightgbm import LGBMClassifier
    from sklearn.linear_model import RidgeClassifierCV
    from sklearn.neural_network import MLPClassifier
    from threadpoolctl import threadpool_limits

    from testbed.probing.datasets import ProbeDataset
    from testbed.probing.probes import fold_scores

    sample = api.load_positions(bench.positions, MILLION)
    dataset = ProbeDataset(built_in()["bishop_pair"], sample, ProbeSettings())
    features, labels, folds = api.activations("official", dataset.positions), dataset.labels, dataset.folds
    say("rows", f"{len(labels):,} balanced, of {len(sample):,} positions")
    plain: dict[Any, Any] = {
        "ridge": RidgeClassifierCV(ALPHAS),
        "lightgbm": LGBMClassifier(verbose=-1, n_jobs=machine.cores()),
        "mlp": MLPClassifier((100, 10), random_state=1),
    }
    totals = np.zeros(2)
    for probe, model in plain.items():
        started = time.perf_counter()
        ours = np.mean(fold_scores(probe, features, labels, folds, 1, machine.cores()))
        halfway = time.perf_counter()
        with warnings.catch_warnings(action="ignore"), threadpool_limits(machine.cores()):
            theirs = np.mean(
                [
                    model.fit(features[folds != n], labels[folds != n]).score(features[folds == n], labels[folds == n])
                    for n in range(5)
                ]
            )
        totals += (seconds := (halfway - started, time.perf_counter() - halfway))
        say(probe, f"{seconds[0]:.1f} s against {seconds[1]:.1f} s; accuracy {ours:.4f} against {theirs:.4f}")
    say("all three", f"{totals[1] / totals[0]:.1f} times as fast")


if __name__ == "__main__":
    net, times = api.load_net("official"), [time.perf_counter()]
    drawn = sample_positions(PositionFile(Path(sys.argv[1]), machine.cores()), int(sys.argv[2]), 1, 1)
    times.append(time.perf_counter())
    api.activations(net, drawn)
    print(*np.diff([*times, time.perf_counter()]))
