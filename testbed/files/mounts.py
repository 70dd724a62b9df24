"""The folders that a container shares with its host. What it writes anywhere else is lost when it ends."""

import os
import re
import shlex
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from testbed.base import machine
from testbed.base.errors import UserError
from testbed.base.spelling import docker_run_script

MOUNT_TABLE = Path("/proc/self/mountinfo")

_ENGINES_OWN_MOUNT = re.compile(r"/|/dev(/[^/]+)?|/(proc|sys)(/.*)?|/run/secrets")
_UNNAMED_VOLUME = re.compile(r".*/volumes/[0-9a-f]{64}/_data")  # which `docker run --rm` removes

# The folder of temporary files while outputs are guarded, and otherwise None.
_scratch: Path | None = None


@contextmanager
def guarding_outputs() -> Iterator[None]:
    """In one of our images, makes `check_lasting` refuse what would be lost.

    Temporary files may be lost. They get a folder of their own, which tells them from an output in /tmp. A cache that
    would be lost moves there too, which tells its files from an output in the cache's usual folder.
    """
    global _scratch
    if not machine.is_in_image():
        yield
        return
    usual, cache = tempfile.gettempdir(), _real(machine.cache_folder())
    is_read_only = cache.exists() and not os.access(cache, os.W_OK)  # as the engine image's own is
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        tempfile.tempdir, _scratch = folder, _real(Path(folder))
        if not (_is_shared(cache) or is_read_only):
            os.environ["TESTBED_CACHE"] = str(_scratch / "cache")
        try:
            yield
        finally:
            tempfile.tempdir, _scratch = usual, None


def check_lasting(file: Path) -> None:
    """Refuses a file that would not outlive this container."""
    if _scratch is None:
        return
    folder = _real(file).parent
    if not (folder.is_relative_to(_scratch) or _is_shared(folder)):
        raise UserError(f"{folder}: what is written here would be lost with the container. {_how_to_share(file)}")


def why_unseen(path: Path) -> str:
    """Explains a path that is missing because it is outside the container's folders. For any other it is empty."""
    if not machine.is_in_image() or os.path.lexists(_real(path)) or _is_shared(_real(path)):
        return ""
    return _how_to_share(path)


def _real(path: Path) -> Path:
    """Follows links as far as they lead. Unlike `Path.resolve`, it does not fail on a loop."""
    return Path(os.path.realpath(path))


def _mounts() -> dict[Path, bool]:
    """Returns each mount point, and whether its content outlives the container."""
    mounts = {}
    for line in os.fsdecode(MOUNT_TABLE.read_bytes()).rstrip("\n").split("\n"):
        fields = line.split(" ")
        part_of_source, point = map(_unescaped, fields[3:5])
        file_system = fields[fields.index("-") + 1]
        # A whole file system in memory comes from --tmpfs. docker/run asks for none, so there it is the host's.
        is_memory = (file_system, part_of_source) == ("tmpfs", "/") and not docker_run_script()
        is_own = _ENGINES_OWN_MOUNT.fullmatch(point) or _UNNAMED_VOLUME.fullmatch(part_of_source)
        mounts[Path(point)] = not (is_memory or is_own)
    return mounts


def _unescaped(field: str) -> str:
    """The kernel writes a space, a tab, a line break and a backslash in octal."""
    return re.sub(r"\\([0-7]{3})", lambda found: chr(int(found[1], 8)), field)


def _is_shared(real: Path) -> bool:
    mounts = _mounts()
    return next((mounts[folder] for folder in (real, *real.parents) if folder in mounts), False)


def _how_to_share(path: Path) -> str:
    """Says which folders the container sees, and how to add the one that this path needs."""
    shared = [str(point) for point, lasts in _mounts().items() if lasts and os.path.isdir(point)]  # noqa: PTH112, which never raises
    sentences = [
        f"The container sees only {', '.join(shared)}." if shared else "The container sees no folder of yours."
    ]
    if link := next(filter(os.path.islink, (path, *path.parents)), None):
        sentences.insert(0, f"{link} is a link to {_real(link)}.")
    if script := docker_run_script():
        sentences.append(f"To add a folder, start with `TESTBED_FOLDERS=/its/path {shlex.quote(script)}`")
    elif _is_shared(Path.cwd()):
        sentences.append("To add a folder, give `docker run` the option `-v /its/path:/its/path`")
    else:
        sentences.append('To add the current one, give `docker run` the options `-v "$PWD":/work -w /work`')
    return " ".join(sentences)
