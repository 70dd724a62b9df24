"""The folders, cores and memory that this process really has."""

import os
import platform
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import platformdirs

from testbed.base.errors import UserError

PACKAGE = Path(__file__).resolve().parent.parent
CGROUPS = Path("/sys/fs/cgroup")
MEMBERSHIP = Path("/proc/self/cgroup")
MOVING_THE_CACHE = "set TESTBED_CACHE to a folder that you may write to"


def checkout() -> Path | None:
    """Returns the repository's root, unless the package was installed from a wheel."""
    root = PACKAGE.parent
    return root if (root / "engines").is_dir() and (root / "Makefile").is_file() else None


def is_in_image() -> bool:
    """Says whether this process runs in one of the testbed's container images."""
    return bool(os.environ.get("TESTBED_IN_IMAGE"))


def cache_folder() -> Path:
    """Returns the folder of work that can be reused: TESTBED_CACHE, or the checkout's `.cache`, or the user's cache."""
    if chosen := os.environ.get("TESTBED_CACHE"):
        return Path(chosen).absolute()
    if root := checkout():
        return root / ".cache"
    try:
        return platformdirs.user_cache_path("nnue-concept-testbed")
    except RuntimeError:
        raise UserError(f"there is no home folder to keep the cache in; {MOVING_THE_CACHE}") from None


def is_on_way_to_cache(path: Path) -> bool:
    """Says whether the path is in the cache, or is one of the folders that have to be made for it."""
    try:
        cache = cache_folder()
    except UserError:
        return False
    return path.is_relative_to(cache) or cache.is_relative_to(path)


def engines_folder() -> Path:
    """Returns the folder in which Stockfish is installed."""
    parent = checkout() or cache_folder()
    return parent / "engines"


def nets_folder() -> Path:
    """Returns the folder of the shipped nets. A wheel has it inside the package."""
    parent = checkout() or PACKAGE
    return parent / "nets"


def _words(path: Path) -> list[str]:
    """Returns the words of a file, or none if it cannot be read."""
    try:
        return path.read_text().split()
    except OSError:
        return []


def _memory_cgroups() -> Iterator[Path]:
    """Yields the folders of our control group and its ancestors, any of which may limit our memory."""
    for line in _words(MEMBERSHIP):
        _, _, controllers_and_group = line.partition(":")
        controllers, _, group = controllers_and_group.partition(":")
        if not controllers:  # version 2 has one tree for all controllers
            tree = CGROUPS
        elif "memory" in controllers.split(","):
            tree = CGROUPS / "memory"
        else:
            continue
        innermost = Path(group.lstrip("/"))
        for folder in (innermost, *innermost.parents):
            yield tree / folder


def cores() -> int:
    """Returns the number of cores that this process may use, given its affinity and its container's quota."""
    import joblib  # here, because it imports numpy, which `testbed --help` must not wait for

    return int(joblib.cpu_count())


def memory_mb() -> int:
    """Returns the memory that this process may use: the machine's, or less if a control group says so."""
    limit = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    for group in _memory_cgroups():
        for word in _words(group / "memory.max") + _words(group / "memory.limit_in_bytes"):
            if word.isdigit():
                limit = min(limit, int(word))
    return limit >> 20


def workers(asked: int | None, each_mb: int = 1) -> int:
    """Returns the number of workers: as asked, or else one for each core, as far as four fifths of the memory go."""
    if asked:
        return asked
    usable_mb = memory_mb() * 4 // 5
    fitting = min(cores(), usable_mb // each_mb)
    return max(1, fitting)


def cpu_field(name: str) -> str:
    """Returns the value of a field of /proc/cpuinfo, or nothing where there is no such file."""
    with suppress(OSError), Path("/proc/cpuinfo").open() as lines:  # which is slow to read whole with many cores
        for line in lines:
            key, _, value = line.partition(":")
            if key.strip() == name:
                return value.strip()
    return ""


def description() -> str:
    """Returns the processor, cores and memory in one line."""
    processor = cpu_field("model name") or platform.machine()
    return f"{processor}, {cores()} cores, {memory_mb() / 1024:.0f} GB"
