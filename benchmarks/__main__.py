"""Runs the benchmarks. Each measures ours and its peer or baseline in the same run."""

import argparse
import os
import tempfile
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # as the command sets it

from benchmarks import (
    commands,
    concepts,
    containers,
    coordinator,
    diagnosis,
    engines,
    games,
    generation,
    loading,
    noise,
    probing,
    reading,
    training,
    whole,
    worths,
)
from benchmarks.bench import Bench
from testbed.base import machine
from testbed.base.errors import UserError

BENCHMARKS = {
    "help": whole.help_time,
    "commands": commands.small_and_large,
    "generation": generation.playouts,
    "training": training.on_cpu,
    "gpu": training.on_gpu,
    "loading": loading.loading,
    "games": games.against_fastchess,
    "runner": games.runner_share,
    "cluster": games.on_a_cluster,
    "containers": containers.added_time,
    "adjudication": games.adjudication,
    "workers": coordinator.many_workers,
    "resume": coordinator.long_runs,
    "positions": probing.positions,
    "joint": reading.joint_ratings,
    "tables": reading.tables,
    "probes": probing.probes,
    "labelling": concepts.labelling,
    "filtering": concepts.filtering,
    "sweep": concepts.sweep,
    "noise": noise.training_noise,
    "explaining": whole.explaining,
    "planted": diagnosis.planted,
    "learnt": diagnosis.learnt,
    "diagnosing": diagnosis.speed,
    "worth": worths.planted,
    "edits": worths.in_games,
    "ignoring": worths.speed,
    "uci": engines.through_uci,
    "strength": whole.strength,
    "nodes": whole.strength_by_nodes,
    "own": whole.own_concept,
    "first": whole.first_run,
}


def main() -> None:
    parser = argparse.ArgumentParser("make bench", description=__doc__)
    for flag, meaning in {
        "--fastchess": "a fastchess binary",
        "--nnue-pytorch": "a checkout of nnue-pytorch, whose requirements this Python can import",
        "--loader": "libtraining_data_loader.so of nnue-pytorch from December 2022",
        "--data": "a .binpack of real games",
        "--positions": "a PGN file",
        "--book": "openings, such as noob_3moves.epd",
        "--docker-socket": "the socket of a Docker engine",
    }.items():
        parser.add_argument(flag, type=lambda name: Path(name).expanduser().absolute(), help=meaning)
    parser.add_argument("--only", default=",".join(BENCHMARKS), help="any of %(default)s")
    options = vars(parser.parse_args())
    chosen = options.pop("only").split(",")
    for problem in [
        *(set(chosen) - set(BENCHMARKS)),
        *(path for path in options.values() if path and not path.exists()),
    ]:
        parser.error(f"there is no {problem}")
    print(machine.description())
    for name in chosen:
        print(f"{name}: {BENCHMARKS[name].__doc__}", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            try:
                BENCHMARKS[name](Bench(Path(folder), **options))
            except UserError as error:
                raise SystemExit(f"error: {error}") from None


main()
