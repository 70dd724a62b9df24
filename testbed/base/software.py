"""Which code and packages are running, for the record of a run."""

import functools
import hashlib
import platform
import subprocess
from contextlib import suppress
from pathlib import Path

from testbed.base.machine import PACKAGE, checkout

PACKAGES = ("nnue-concept-testbed", "numpy", "numba", "torch", "scipy", "scikit-learn", "lightgbm")
SOURCE_SUFFIXES = (".py", ".c", ".h", ".toml", ".html", ".json", ".typed")


def package_files() -> list[Path]:
    """Returns this package's code and data, which are the same in a checkout and in a wheel of it."""
    files = (path for path in PACKAGE.rglob("*") if path.suffix in SOURCE_SUFFIXES)
    return sorted(path for path in files if path.parent != PACKAGE / "nets")


@functools.cache
def source_hash() -> str:
    digest = hashlib.sha256()
    for path in package_files():
        digest.update(path.relative_to(PACKAGE).as_posix().encode() + b"\0" + path.read_bytes())
    return digest.hexdigest()[:12]


@functools.cache
def software() -> dict[str, str]:
    """Returns the version of Python and of each package that can change a result."""
    from importlib import metadata

    versions = {"python": platform.python_version(), "source": source_hash()}
    for name in PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return versions


def commit() -> str | None:
    """Returns the checkout's commit, marked if files have changed since. None without a checkout or git."""
    with suppress(OSError, subprocess.CalledProcessError):
        if root := checkout():
            command = ["git", "--git-dir=.git", "describe", "--always", "--dirty", "--abbrev=12", "--exclude=*"]
            return subprocess.run(command, cwd=root, capture_output=True, text=True, check=True).stdout.strip()
    return None
