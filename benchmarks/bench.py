"""What the benchmarks share."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from testbed.engine.install import official_net
from testbed.generation.settings import Generation
from testbed.nnue.netfile import read_net, write_net
from testbed.runtime.inputs import generated_data
from testbed.runtime.local import Runtime

TESTBED = [sys.executable, "-m", "testbed"]


@dataclass(frozen=True)
class Bench:
    """The user's peers and files, and a folder to work in."""

    folder: Path
    fastchess: Path | None
    nnue_pytorch: Path | None
    loader: Path | None
    data: Path | None
    positions: Path | None
    book: Path | None
    docker_socket: Path | None

    def rival(self) -> Path:
        """The official net with a few output weights halved, so that the two games of a pair differ."""
        if not (path := self.folder / "rival.nnue").exists():
            net = read_net(official_net())
            weights = net.out_weights.copy()
            weights[:, :4] //= 2
            write_net(path, replace(net, out_weights=weights))
        return path

    def training_data(self) -> Path:
        return self.data or generated_data(Runtime(), Generation(games=2000, walks=4))


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float  # of the process and all that it waited for
    peak_mb: float  # of its largest process
    output: str


def cost_of(command: Sequence[object], folder: Path, environment: Mapping[str, str] | None = None) -> Cost:
    figures = folder / "figures.txt"
    metered = [sys.executable, "-I", Path(__file__).with_name("metered.py"), figures, *command]
    finished = subprocess.run(
        list(map(str, metered)), cwd=folder, capture_output=True, text=True, env={**os.environ, **(environment or {})}
    )
    if finished.returncode:
        raise SystemExit(f"{command} failed:\n{finished.stderr[-2000:]}")
    seconds, cpu_seconds, peak_mb = map(float, figures.read_text().split())
    return Cost(seconds, cpu_seconds, peak_mb, finished.stdout)


def rate_of(step: Callable[[], int], seconds: float = 3.0) -> float:
    """Units a second, after one step to warm up."""
    step()
    started, done = time.perf_counter(), 0
    while (spent := time.perf_counter() - started) < seconds:
        done += step()
    return done / spent


def growth(figures: Sequence[float], smaller: Sequence[float]) -> str:
    """Against the figures of a smaller job, if there was one."""
    ratios = ", ".join(f"{now / before:.1f}" for now, before in zip(figures, smaller, strict=False))
    return f" ({ratios} times)" if ratios else ""


def say(what: str, figures: str) -> None:
    print(f"  {what:<44} {figures}", flush=True)
