"""Calls docker/run with a stand-in for the `docker` command, and reads what it asked of that."""

import csv
import json
import os
import subprocess
from typing import NamedTuple

from tests.helpers import ROOT, script


class Container(NamedTuple):
    mounts: dict[str, str]  # each path inside, and the folder behind it
    working_folder: str
    environment: dict[str, str]
    arguments: list[str]


class DockerRun:
    def __init__(self, folder):
        folder.mkdir()
        script("docker_command.py", folder / "docker")
        self._log = folder / "calls.jsonl"
        self._environment = {"PATH": f"{folder}:{os.environ['PATH']}", "HOME": "/home/user"}

    def __call__(self, *arguments, before=(), env=None, **options):
        self._log.write_text("")
        command = [*before, ROOT / "docker/run", *map(str, arguments)]
        options = {"stderr": subprocess.PIPE, "stdout": subprocess.PIPE} | options
        return subprocess.run(command, env=self._environment | (env or {}), text=True, check=False, **options)

    def calls(self, command):
        """Returns the arguments of each such `docker` command that the last call gave."""
        return [words for name, *words in map(json.loads, self._log.read_text().splitlines()) if name == command]

    def container(self, *arguments, **options):
        """Returns the container in which docker/run would run these arguments."""
        made = self(*arguments, **options)
        assert made.returncode == 0, made.stderr
        words = self.calls("run")[-1]
        image = words.index("sha256:0123")
        settings = [words[place + 1] for place in range(image) if words[place] == "--env"]
        mounts = {}
        for word in words[:image]:
            if word.startswith("--mount="):
                fields = dict(field.split("=", 1) for field in next(csv.reader([word.removeprefix("--mount=")])))
                assert fields["target"] not in mounts  # which Docker refuses
                mounts[fields["target"]] = fields["source"]
        environment = dict(setting.split("=", 1) for setting in settings if "=" in setting)
        return Container(mounts, words[words.index("--workdir") + 1], environment, words[image + 1 :])
