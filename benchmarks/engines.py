"""How long `worth` and `diagnose` take through UCI, and how much of that is the engines' own work."""

import os
import resource
import time
from functools import partial
from unittest.mock import patch

from benchmarks.bench import Bench, say
from testbed import api
from testbed.engine.install import get_engine

ETHEREAL = "uci:/usr/games/ethereal-chess"


def through_uci(bench: Bench) -> None:
    """Each from an empty cache, beside its target. It needs Debian's package ethereal-chess."""
    commands = {
        "worth": (partial(api.worth, ETHEREAL), 120),
        "diagnose": (partial(api.diagnose, f"uci:{get_engine().path}", ETHEREAL), 300),
    }
    for name, (command, target) in commands.items():
        with patch.dict(os.environ, TESTBED_CACHE=str(bench.folder / f"cache-{name}")):
            started, before = time.perf_counter(), os.times()
            print(command(out=bench.folder / name)["verdict"])
        seconds, used = (
            time.perf_counter() - started,
            [now - then for now, then in zip(os.times(), before, strict=True)],
        )
        peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        share = sum(used[2:4]) / sum(used[:4])
        say(name, f"{seconds:.0f} s, {seconds / target:.2f} of its target; {share:.0%} in engines, {peak_mb:,.0f} MB")
