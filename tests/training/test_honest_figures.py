"""What `train` calls unseen is unseen, and its kernels are those of today's sources."""

import ast
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from testbed import api
from testbed.board.positions import join, to_fens
from testbed.formats.files import PositionFile, write_positions
from testbed.training.kernels import simd
from tests.helpers import ROOT, finish, slow, start

TINY = {"profile": "smoke", "width": 8, "samples": 5120, "jobs": 1}


@pytest.fixture(scope="module")
def shuffled(data):
    entries = join(list(PositionFile(data)))
    return entries[np.random.default_rng(1).permutation(len(entries))]


def test_only_whole_games_are_called_unseen(data, shuffled):
    whole = api.train("whole.npz", data, **TINY)
    assert whole["unseen_games"] and not whole["warnings"]
    write_positions(Path("a.binpack"), [shuffled])
    for files in (["a.binpack"], [data, "a.binpack"]):
        trained = api.train("a.npz", files, **TINY)
        assert not trained["unseen_games"] and "is shuffled" in trained["warnings"][0]
    flags = [f"--{name}={value}" for name, value in TINY.items()]
    _, out, err = finish(start("train", "--data", data, "--data", "a.binpack", "--out", "a.npz", *flags))
    assert "on held-out positions" in out and "Reusing" in err and "is shuffled" in err


def test_scored_lines_without_move_numbers_are_not_called_games(shuffled):
    Path("a.txt").write_text("".join(f"{fen.rsplit(' ', 2)[0]} | 10 | 0.5\n" for fen in to_fens(shuffled[:5000])))
    trained = api.train("a.npz", "a.txt", **TINY)
    assert not trained["unseen_games"] and "is shuffled" in trained["warnings"][0]


def test_the_kernels_cache_goes_by_every_module_that_they_use():
    for kernels in Path(simd.__file__).parent.glob("*.py"):
        modules = [node.module for node in ast.parse(kernels.read_text()).body if isinstance(node, ast.ImportFrom)]
        used = {ROOT / f"{module.replace('.', '/')}.py" for module in modules if module.startswith("testbed.")}
        assert used - {ROOT / "testbed/files/hashes.py"} <= set(simd.SOURCES)


@slow
def test_a_kernel_is_compiled_again_when_one_that_it_calls_changes():
    shutil.copytree(ROOT / "testbed", "testbed", ignore=shutil.ignore_patterns("*.nb?"))
    kernel = "from testbed.training.kernels.simd import kernel\n{}\n@kernel\ndef {}():\n    return {}\n"
    folder = Path("testbed/training/kernels")
    (folder / "outer.py").write_text(kernel.format("from .inner import inner", "outer", "inner()"))
    program = "from testbed.training.kernels.outer import outer; print(outer(), outer.stats.cache_hits.total())"
    for value, expected in ((1, "1 0"), (1, "1 1"), (22, "22 0")):
        (folder / "inner.py").write_text(kernel.format("", "inner", value))
        assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == expected
