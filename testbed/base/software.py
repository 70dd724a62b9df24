"""Which code and packages are running, for the record of a run."""

import functools
import hashlib
import platform
from contextlib import suppress
from pathlib import Path

from testbed.base.machine import PACKAGE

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
