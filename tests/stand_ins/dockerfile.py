"""Reads our Dockerfiles, whose instructions each have one line."""

import shlex
from typing import NamedTuple

from tests.helpers import ROOT


class Stage(NamedTuple):
    parent: str
    steps: list[tuple[str, list[str]]]  # each instruction and its words


def stages_of(kind):
    stages = {}
    for text in (ROOT / f"docker/{kind}.Dockerfile").read_text().split("\nFROM ")[1:]:
        head, *lines = text.strip().splitlines()
        parent, _, name = head.split()
        steps = [shlex.split(line) for line in lines if not line.startswith("#")]
        stages[name] = Stage(parent, [(verb, words) for verb, *words in steps])
    return stages
