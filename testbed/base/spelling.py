"""Spells the commands in hints as this user types them: for make, for a container, or for `testbed` itself."""

import os
import shlex
import shutil
import sys
from pathlib import Path

from testbed.base import machine

STARTED_BY = "TESTBED_STARTED_BY"  # `make`, or the path of docker/run as it was typed

# The Makefile has these too, and a test runs each of them through it.
MAKE_TARGETS = ("gauntlet", "study")
MAKE_VALUES = (
    *("PROFILE", "DEPTHS", "GAMES", "ADJUDICATE", "DATA", "BOOK", "POSITIONS", "SEEDS", "SEED", "JOBS", "RUNTIME"),
    *("CLUSTER", "METHOD", "NET", "DEVICE", "DEFINE", "REMOVE", "OUT"),
)
MAKE_SWITCHES = {
    "--retrain": "RETRAIN=1",
    "--controls": "CONTROLS=1",
    "--no-controls": "CONTROLS=0",
    "--dry-run": "DRY_RUN=1",
}


def spelled(*words: str, portable: bool = False) -> str:
    """Returns a `testbed` command, or some flags alone, as this user would type them. Give a value as `--flag=value`.

    A stored file must not depend on who made it, so it takes the `portable` spelling, which is always this one:

    >>> spelled("gauntlet", "queen", "--seeds=6", portable=True)
    'testbed gauntlet queen --seeds=6'

    A user of make gets `make gauntlet CONCEPT=queen SEEDS=6` for that, and `RETRAIN=1` for `--retrain` alone.
    """
    if not portable and os.environ.get(STARTED_BY) == "make" and (for_make := _for_make(*words)):
        return for_make
    if words[0].startswith("--"):
        return shlex.join(words)
    return f"{'testbed' if portable else program()} {shlex.join(words)}"


def program() -> str:
    """Returns what this user types before the name of a command."""
    if script := docker_run_script():
        return shlex.quote(script)
    if machine.is_in_image():
        return f'docker run --rm -v "$PWD":/work {os.environ.get("TESTBED_IMAGE_TAG") or "IMAGE"}'
    is_off_the_path = Path(sys.argv[0]).name == "testbed" and not shutil.which("testbed")
    return shlex.quote(sys.argv[0]) if is_off_the_path else "testbed"


def docker_run_script() -> str | None:
    """Returns the path of docker/run on the host, if that started this process."""
    return os.environ.get(STARTED_BY) if machine.is_in_image() else None


def how_to_reinstall() -> str:
    """Returns the remedy for an installation that lacks a part."""
    if machine.is_in_image():
        return "remove this image, and build or load it again"
    if root := machine.checkout():
        return f"run `make setup` in {root}"
    return "install the testbed again"


def _for_make(*words: str) -> str | None:
    """Returns None for what make cannot say: another command, another flag, or a flag that is repeated."""
    flags = [word for word in words if word.startswith("--")]
    variables = [variable for flag in flags if (variable := _as_variable(flag))]
    if len({variable.partition("=")[0] for variable in variables}) < len(flags):
        return None
    if len(flags) == len(words):
        return " ".join(variables)
    target, *concepts = (word for word in words if word not in flags)
    if target not in MAKE_TARGETS:
        return None
    if concepts:
        variables.insert(0, f"CONCEPT={shlex.quote(','.join(concepts))}")
    return " ".join(["make", target, *variables])


def _as_variable(flag: str) -> str | None:
    name, equals, value = flag.removeprefix("--").partition("=")
    if name.upper() not in MAKE_VALUES:
        return MAKE_SWITCHES.get(flag)
    return f"{name.upper()}={shlex.quote(value)}" if equals else name.upper()
