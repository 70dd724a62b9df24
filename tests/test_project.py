"""The shape of the project: its imports and its package."""

import ast
import os
import shutil
import subprocess
import sys
import zipfile
from graphlib import TopologicalSorter
from pathlib import Path

import chess
import pytest

from tests.helpers import ROOT, refusal, run, slow

# A module imports only from earlier lines, or from its own package.
LAYERS = """
base
files
board
formats stats
concepts
nnue
engine training
matches probing
generation
erasure explaining worth
sources
diagnosing
runtime
experiment
report
api
cli
__main__ __init__
"""


def test_imports_run_one_way():
    rank = {name: number for number, line in enumerate(LAYERS.splitlines()) for name in line.split()}
    modules = {
        ".".join(path.relative_to(ROOT).with_suffix("").parts): path for path in (ROOT / "testbed").rglob("*.py")
    }
    graph = {}
    for module, path in modules.items():
        graph[module] = set()
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("testbed"):
                graph[module] |= {
                    f"{node.module}.{each.name}"
                    if f"{node.module}.{each.name}" in modules or node.module == "testbed"
                    else node.module
                    for each in node.names
                }
        for imported in graph[module]:
            own, other = module.split(".")[1], imported.split(".")[1]
            assert own == other or rank[other] < rank[own], f"{module} imports {imported}"
    assert len(list(TopologicalSorter(graph).static_order())) >= len(modules)  # raises on a cycle


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"numpy", "pydantic"}),
        (
            ["match", "classical", "official", "--depths", "1", "--games", "2"],
            {"torch", "numba", "scipy", "docker", "dask"},
        ),
    ],
)
def test_help_and_playing_load_nothing_heavy(stockfish, arguments, unwanted):
    made = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "testbed", *arguments], capture_output=True, text=True, check=True
    )
    loaded = {line.rpartition("|")[2].strip() for line in made.stderr.splitlines()}
    assert "typer" in loaded and not loaded & unwanted


@slow
def test_doctor_says_what_is_there_and_how_to_get_the_rest(stockfish, no_docker):
    rows = {row["name"]: row for row in run("doctor")["rows"]}
    assert (
        str(stockfish.path) in rows["engine"]["detail"]
        and not rows["docker"]["ok"]
        and "start one" in rows["docker"]["detail"]
    )


@slow
def test_a_wheel_works_outside_the_checkout_with_the_users_cache(stockfish, tiny_profile, data, tmp_path):
    source = tmp_path / "source"
    shutil.copytree(ROOT / "testbed", source / "testbed", ignore=shutil.ignore_patterns("*.so", "__pycache__"))
    shutil.copytree(ROOT / "nets", source / "nets")
    shutil.copytree(ROOT / "docker", source / "docker")
    for file in filter(Path.is_file, ROOT.iterdir()):
        shutil.copy(file, source)
    # This builds the wheel from the source archive.
    subprocess.run([sys.executable, "-m", "build", "--no-isolation", source], capture_output=True, check=True)
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        wheel.extractall("site")
        assert {"testbed/report/report.html", "testbed/profiles/paper.toml", "testbed/nets/manifest.json"} <= set(
            wheel.namelist()
        )
    assert {net.name for net in ROOT.glob("nets/*.npz")} == {
        net.name for net in Path("site").glob("testbed/nets/*.npz")
    }
    environment = {name: value for name, value in os.environ.items() if name != "TESTBED_CACHE"}
    environment |= {
        "PYTHONPATH": str(tmp_path / "site"),
        "XDG_CACHE_HOME": str(tmp_path / "cache"),
        "STOCKFISH": str(stockfish.path),
    }
    assert run("match", "classical", "regular", "--depths", 1, "--games", 2, env=environment)["complete"]
    assert Path("cache/nnue-concept-testbed/official.nnue").exists()
    assert run("images", "--dry-run", env=environment) == run("images", "--dry-run")
    assert run("train", "--profile", tiny_profile, "--data", data, "--out", "a.npz", env=environment)["curve"]

    with Path("site/testbed/board/native/game.c").open("a") as source_file:
        source_file.write("\n")
    assert "built from other sources" in refusal("eval", "regular", chess.STARTING_FEN, env=environment)
