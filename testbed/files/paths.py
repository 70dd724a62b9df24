"""Checks of the paths that users give."""

import os
from pathlib import Path

from testbed.base.errors import BadFile, UserError
from testbed.files.mounts import check_lasting


def with_home(name: str | Path) -> Path:
    """Returns the path with the home folder in place of a leading ~ or ~user.

    A name such as ~old.pgn stays as it is.
    """
    return Path(os.path.expanduser(name))  # noqa: PTH111, because Path.expanduser fails if there is no such user


def user_path(name: str | Path) -> Path:
    if not str(name).strip():
        raise UserError("the name of a file is empty")
    return with_home(name)


def optional_path(name: str | Path | None) -> Path | None:
    return None if name is None else user_path(name)


def check_writable(path: Path) -> None:
    """Refuses a path that cannot be written or would be lost, so that a command fails before its work."""
    check_lasting(path)
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if path.is_dir():
        raise BadFile(path, "is a folder, so a file cannot be written there")
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise BadFile(path, f"cannot be written: {folder} is not a folder that you may write to")


def other_than(out: Path, source: Path | None) -> Path:
    if source and source.exists() and out.exists() and out.samefile(source):
        raise BadFile(out, "is the input too, and would be lost; choose another name")
    return out
