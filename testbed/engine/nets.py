"""Finds the file of a net from the name that a user gives it."""

from collections.abc import Callable, Sequence
from pathlib import Path

from testbed.base import machine
from testbed.base.errors import UserError, suggestion
from testbed.engine.install import official_net
from testbed.files.paths import with_home
from testbed.nnue.architecture import Net
from testbed.nnue.netfile import read_net

OFFICIAL = "official"
CLASSICAL = "classical"  # Stockfish's hand-written evaluation

_SUFFIXES = (".nnue", ".npz", ".gz", ".zst", ".xz", ".bz2", ".zip")


def find_net(given: str | Path, official: Callable[[], Path] = official_net) -> Path | None:
    """Returns the file of a net given as a path, as `official` or as a name in nets/; None for `classical`."""
    if not str(given).strip():
        raise UserError("the name of a net is empty; give a path, or `official`")
    word = given.lower() if isinstance(given, str) and not Path(given).is_file() else given
    if word == OFFICIAL:
        return official()
    if word == CLASSICAL:
        return None
    path = with_home(given)
    if not path.exists() and len(path.parts) == 1:
        in_nets = (machine.nets_folder() / f"{name}{suffix}" for name in (path, word) for suffix in (".nnue", ".npz"))
        if shipped := next(filter(Path.exists, in_nets), None):
            return shipped
        if not path.suffix and not path.is_symlink():
            names = sorted(file.stem for file in machine.nets_folder().glob("*.npz"))
            raise UserError(f"{path} is neither a file nor a shipped net. {suggestion(str(path), [OFFICIAL, *names])}")
    return path


def weights_file(name: str | Path, official: Callable[[], Path] = official_net) -> Path:
    if not (path := find_net(name, official)):
        raise UserError("`classical` can play, but it has no weights to read")
    return path


def load_net(name: str | Path) -> Net:
    """Reads a net: a file, `official`, or a shipped one by its name.

    >>> api.load_net("regular").width
    256
    """
    return read_net(weights_file(name), may_be_later=True)


def load_playable_net(name: str | Path) -> Net:
    """Returns a net that Stockfish 15.1 can play."""
    return read_net(weights_file(name))


def player_names(given: Sequence[str | Path]) -> list[str]:
    """Returns a distinct player name for each net: its file's stem, with a number if that is already taken."""
    names: list[str] = []
    for path in map(Path, given):
        while path.suffix.lower() in _SUFFIXES:
            path = Path(path.stem)
        stem = name = "".join(letter if letter.isprintable() else "?" for letter in path.name).strip() or "net"
        copies = 1
        while name in names:
            copies += 1
            name = f"{stem}-{copies}"
        names.append(name)
    return names
