"""manifest.json: what a run was made from, and the hash of every result in its folder."""

import functools
import hashlib
import platform
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from testbed import machine, store
from testbed.store import Json

MANIFEST = "manifest.json"
RESULTS = "results.json"
REPORT_HASHES = "report.json"  # apart, because a report can be drawn again
PACKAGES = ("nnue-concept-testbed", "numpy", "numba", "torch", "scipy", "scikit-learn", "lightgbm", "concept-erasure")


@functools.cache
def source_hash() -> str:
    """Of this package's code: the same in a checkout and in a wheel of it."""
    package, digest = Path(__file__).parent, hashlib.sha256()
    for path in sorted(package.rglob("*")):
        if path.suffix in (".py", ".c", ".h", ".toml"):
            digest.update(path.relative_to(package).as_posix().encode() + b"\0" + path.read_bytes())
    return digest.hexdigest()[:12]


@functools.cache
def software() -> Json:
    from importlib import metadata

    versions = {"python": platform.python_version(), "source": source_hash()}
    for name in PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return versions


def described(path: Path) -> Json:
    """By name alone, so that a published run does not show the folders of its machine."""
    return {"name": path.name, "sha256": store.remembered_sha256(path)}


def write_manifest(folder: Path, content: Json, files: Iterable[Path]) -> None:
    hashes = {path.relative_to(folder).as_posix(): store.sha256_of(path) for path in sorted(files) if path.is_file()}
    facts = {"software": software(), "machine": machine.description(), "files": hashes}
    store.write_json(folder / MANIFEST, content | facts)
