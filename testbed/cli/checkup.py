"""What `doctor` looks at. Each check returns what it found, or raises how to get what it lacks."""

import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from importlib import metadata

from testbed.base import machine
from testbed.base.errors import UserError
from testbed.base.spelling import how_to_reinstall
from testbed.files.paths import check_writable


@dataclass(frozen=True)
class Finding:
    name: str
    ok: bool
    needed: bool
    detail: str


def _core() -> str:
    from testbed.board import native

    return f"{native.__name__} is built for Python {sys.version.split()[0]}"


def _packages() -> str:
    from testbed.probing.needs import check_lightgbm

    check_lightgbm()
    names = ("numba", "scikit-learn", "lightgbm", "matplotlib")
    return ", ".join(f"{name} {metadata.version(name)}" for name in names)


def _engine() -> str:
    from testbed.engine.install import installed

    if found := installed():
        return f"{found.path} ({found.compiler})"
    if shutil.which("apt-get") or all(map(shutil.which, ("git", "make", "c++"))):
        raise UserError("Stockfish 15.1 is fetched or built by the first command that needs it; or set STOCKFISH")
    raise UserError("set STOCKFISH to a Stockfish 15.1 binary, or install git, make and a C++ compiler to build one")


def _cache() -> str:
    folder = machine.cache_folder()
    check_writable(folder / "file")
    free = shutil.disk_usage(next(each for each in (folder, *folder.parents) if each.exists())).free
    return f"{folder}, {free / 2**30:.0f} GB free (TESTBED_CACHE moves it)"


def _torch() -> str:
    try:
        return f"torch {metadata.version('torch')}"
    except metadata.PackageNotFoundError:
        if machine.checkout():
            raise UserError("torch is installed by the first command that needs it, or by `make torch`") from None
        raise UserError(f"torch is missing; {how_to_reinstall()}") from None


def _cuda() -> str:
    _torch()
    import torch

    from testbed.training.cuda.cards import usable_cards

    try:
        return ", ".join(f"cuda:{card} ({torch.cuda.get_device_name(card)})" for card in usable_cards("cuda"))
    except UserError as error:
        raise UserError(str(error).removeprefix("CUDA was asked for, but ")) from None


def _docker() -> str:
    if machine.is_in_image():
        return "this is one of the testbed's images, in which jobs run as plain processes"
    from testbed.runtime.docker.client import connect

    return f"engine {connect().version()['Version']}"


def _cluster() -> str:
    slurm = "sbatch is on PATH" if shutil.which("sbatch") else "no sbatch on PATH, so no SLURM from here"
    try:
        return (
            f"distributed {metadata.version('distributed')}, dask-jobqueue {metadata.version('dask-jobqueue')}; {slurm}"
        )
    except metadata.PackageNotFoundError:
        raise UserError("--cluster needs the `cluster` extra: pip install '.[cluster]' in a checkout") from None


def checkup() -> list[Finding]:
    checks: list[tuple[str, Callable[[], str], bool]] = [
        ("machine", machine.description, True),
        ("core", _core, True),
        ("packages", _packages, True),
        ("cache", _cache, True),
        ("engine", _engine, False),
        ("torch", _torch, False),
        ("cuda", _cuda, False),
        ("docker", _docker, False),
        ("cluster", _cluster, False),
    ]
    rows = []
    for name, check, is_needed in checks:
        try:
            is_present, detail = True, check()
        except UserError as error:
            is_present, detail = False, str(error)
        except ImportError as error:
            is_present, detail = False, f"{error}; {how_to_reinstall()}"
        rows.append(Finding(name, is_present, is_needed, detail))
    return rows
