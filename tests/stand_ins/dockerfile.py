"""Reads our Dockerfile, whose instructions each have one line."""

import shlex
from typing import NamedTuple

from tests.helpers import ROOT


class Stage(NamedTuple):
    parent: str
    steps: list[tuple[str, list[str]]]  # each instruction and its words


def _read_stages():
    stages = {}
    for text in (ROOT / "docker/Dockerfile").read_text().split("\nFROM ")[1:]:
        head, *lines = text.strip().splitlines()
        parent, _, name = head.split()
        steps = [shlex.split(line) for line in lines if line and not line.startswith("#")]
        stages[name] = Stage(parent, [(verb, words) for verb, *words in steps])
    return stages


STAGES = _read_stages()


def lineage(name):
    """Returns the names of a stage's ancestors, and then its own."""
    return [*lineage(STAGES[name].parent), name] if name in STAGES else []


def words_of(name, wanted):
    """Returns the words of all instructions of one kind that went into a stage."""
    return [word for each in lineage(name) for verb, words in STAGES[each].steps if verb == wanted for word in words]


def run_for(target):
    """Returns the stages that Docker's older builder runs for a target: all of them down to that one."""
    names = list(STAGES)
    return names[: names.index(target) + 1]
