"""What a process of the stand-in engine finds in its image: an installed testbed, and nothing of the checkout."""

import os
import shutil

from testbed.base import machine
from tests.helpers import ROOT
from tests.stand_ins.dockerfile import words_of

_OF_THE_HOST = ("docker", "dask", "distributed", "concept_erasure")
LACKING = {
    "engine": (*_OF_THE_HOST, "torch", "numba", "sklearn", "lightgbm"),
    "trainer": _OF_THE_HOST,
    "full": (),
}


def environment_of(kind, folder, stockfish):
    """Lays out an image of this kind in the folder, unless it is there, and returns its processes' environment."""
    if not folder.exists():
        _install_packages(kind, folder / "packages")
        _fill_cache(kind, folder / "cache")
    return {
        "PATH": os.defpath,
        "HOME": str(folder),
        "PYTHONPATH": str(folder / "packages"),
        "STOCKFISH": str(stockfish) if "--from=stockfish" in words_of(kind, "COPY") else "/absent",
        "TESTBED_CACHE": str(folder / "cache"),
    }


def _install_packages(kind, folder):
    # A link would not do, because the package finds its checkout by its real path.
    shutil.copytree(ROOT / "testbed", folder / "testbed")
    if "--from=nets" in words_of(kind, "COPY"):
        (folder / "testbed/nets").symlink_to(ROOT / "nets")
    for name in LACKING[kind]:
        (folder / f"{name}.py").write_text("raise ImportError")
    # Another version than the host's, so that a test can tell whose versions a run recorded.
    (folder / "lightgbm-0.0.1.dist-info").mkdir()
    (folder / "lightgbm-0.0.1.dist-info/METADATA").write_text("Name: lightgbm\nVersion: 0.0.1\n")


def _fill_cache(kind, folder):
    """The engine image keeps what its build found: that the engine passed its bench, and the official net."""
    folder.mkdir()
    for name in ("benches", "official.nnue") if kind == "engine" else ():
        (folder / name).symlink_to(machine.cache_folder() / name)
