"""Keeps what is already at an output's path, because it may be the only copy."""

import itertools
import os
from collections.abc import Sequence
from pathlib import Path

from testbed.base import progress
from testbed.base.errors import BadFile


def set_aside(path: Path, companions: Sequence[str] = ()) -> None:
    """Renames a.nnue to a.previous.nnue, or else to a.previous2.nnue and so on, and says so.

    `companions` are the endings of files that go with it, such as ".json" for a.nnue.json.
    """
    if not path.exists():
        return
    endings = ("", *companions)
    for number in itertools.count(1):
        mark = f".previous{number if number > 1 else ''}"
        kept = path.with_name(path.name + mark) if path.is_dir() else path.with_stem(path.stem + mark)
        if not any(os.path.lexists(f"{kept}{ending}") for ending in endings):
            break
    try:
        for ending in endings:
            if os.path.lexists(f"{path}{ending}"):
                Path(f"{path}{ending}").replace(f"{kept}{ending}")
    except OSError as error:
        raise BadFile(path, f"is in the way, and cannot be renamed to {kept.name}: {error.strerror}") from error
    progress.note(f"What was {path} is now {kept}")
