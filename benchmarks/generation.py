"""The two ways of generating training games."""

import time

from benchmarks.bench import Bench, say
from testbed.engine.install import get_engine
from testbed.experiment.profile_files import load_profile
from testbed.generation.data import generate_data


def playouts(bench: Bench) -> None:
    """Labelled games a second on one core: `laptop`'s playouts, against the engine's self-play at depth 2."""
    stockfish, settings, rates = get_engine(), load_profile("laptop").generation, []
    for changed in (settings.changed(games=2000), settings.changed(games=300, candidates=0)):
        started = time.perf_counter()
        generate_data(stockfish, changed, bench.folder / "data.binpack", 1)
        rates.append(changed.games / (time.perf_counter() - started))
    say("playouts", f"{rates[0]:.0f} against the engine's {rates[1]:.0f}: {rates[0] / rates[1]:.1f} times")
