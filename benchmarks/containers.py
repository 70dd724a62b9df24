"""What running in containers costs."""

from collections.abc import Sequence
from statistics import median

from benchmarks.bench import TESTBED, Bench, cost_of, say

ROUNDS = 3


def added_time(bench: Bench) -> None:
    """`--runtime docker` beside plain processes, on the engine that DOCKER_SOCKET names."""
    if not bench.docker_socket:
        say("containers", "skipped: no engine is named")
        return
    _compare(bench, "a match of 100 games", ["match", "regular", "classical", "--depths", 4, "--games", 100], 1)
    _compare(bench, "the smoke gauntlet", ["gauntlet", "bishop_pair", "--profile", "smoke"], 6)


def _compare(bench: Bench, what: str, command: Sequence[object], target_seconds: int) -> None:
    def seconds(runtime: str, turn: int) -> float:
        folder = bench.folder / f"{command[0]}-{runtime}-{turn}"
        folder.mkdir()
        environment = {"DOCKER_HOST": f"unix://{bench.docker_socket}", "TESTBED_CACHE": str(folder / "cache")}
        # An image checks its engine when it is built, so plain processes do not pay for that here either.
        cost_of([*TESTBED, "doctor"], folder, environment)
        return cost_of([*TESTBED, *command, "--runtime", runtime, "--out", "out"], folder, environment).seconds

    # The first turn builds the images and compiles the trainer, so it is not counted.
    _, *turns = ((seconds("local", turn), seconds("docker", turn)) for turn in range(1 + ROUNDS))
    plain, contained = (median(times) for times in zip(*turns, strict=True))
    figures = f"{contained:.1f} s against {plain:.1f} s, {contained / plain:.2f} times"
    say(what, f"{figures} (target: {target_seconds} s more)")
