"""Which torch make and the images install, with a stand-in for pip."""

import os
import subprocess
from pathlib import Path

import pytest

from tests.helpers import ROOT

# It notes what it installs, and finds the CPU build only if the pattern FOUND_WITH matches its arguments.
PIP = """#!/bin/sh
case "$*" in
show*) exit 1 ;;
*+cpu*) case "$*" in $FOUND_WITH) ;; *) echo "conflicting dependencies" >&2; exit 1 ;; esac ;;
esac
echo "$*" >>installed
"""


def by_make():
    Path(".venv").mkdir()
    return ["make", "-s", "-f", ROOT / "Makefile", "-o", ".venv/light", "BIN=.", "TORCH=cpu", "torch"]


def in_an_image():
    script = (ROOT / "docker/scripts/torch.sh").read_text()
    return ["sh", "-c", script.replace("/opt/testbed/venv/bin", ".").replace("/build/", ""), "torch.sh", "cpu"]


@pytest.mark.parametrize("command", [by_make, in_an_image])
@pytest.mark.parametrize("cpu_build", ["*", "*download.pytorch.org*", "nowhere"])
def test_torch_comes_from_pypi_with_a_notice_only_if_its_cpu_build_is_out_of_reach(command, cpu_build):
    Path("pip").write_text(PIP)
    Path("pip").chmod(0o755)
    Path("constraints.txt").write_text("torch==1.0\n")
    environment = {"PATH": os.environ["PATH"], "FOUND_WITH": cpu_build}
    made = subprocess.run(command(), env=environment, capture_output=True, text=True, check=True)
    said, installed = made.stdout + made.stderr, Path("installed").read_text().split()
    assert "torch" in installed and "conflicting" not in said
    assert said.count("gigabytes") == ("torch==1.0+cpu" not in installed) == (cpu_build == "nowhere")
