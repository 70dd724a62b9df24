"""Makes users' training files ready for reading in any order."""

from collections.abc import Sequence
from pathlib import Path

from testbed import progress, store
from testbed.data import binpack
from testbed.data.files import training_file, write_positions
from testbed.machine import cache_folder
from testbed.reading import is_compressed


def as_binpacks(paths: Sequence[Path]) -> dict[str, Path]:
    """By content hash, so a file named twice counts once. Other forms are converted once, into the cache."""
    files = [training_file(path) for path in paths]
    ready = {}
    for file in files:
        is_ready = file.format == ".binpack" and not is_compressed(file.path)
        if is_ready:
            binpack.list_chunks(file.path)  # finds a cut-off file before the slow hashing
        path = file.path
        if not is_ready:
            path = cache_folder() / "data" / f"{path.name[:100]}.{store.remembered_sha256(path)[:16]}.binpack"
            with store.locked(path.with_suffix(".lock")):
                if not path.exists():
                    progress.note(f"Converting {file.path} to {path}")
                    write_positions(path, file)
        ready[store.remembered_sha256(path)] = path.absolute()
    return dict(sorted(ready.items()))
