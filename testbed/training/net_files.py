"""A trained net and the files beside it. Nothing that the trainer did not write is ever replaced."""

import itertools
import json
from contextlib import suppress
from pathlib import Path

from testbed.base import progress
from testbed.base.errors import BadFile, NewerFormat
from testbed.files.hashes import sha256_of
from testbed.training.checkpoint import stored_identity
from testbed.training.records import TrainingIdentity, TrainingRecord


class NetFiles:
    def __init__(self, net: Path) -> None:
        self.net = net
        self.record = net.with_name(f"{net.name}.json")
        self.checkpoint = net.with_name(f"{net.name}.checkpoint")
        self.state = net.with_name(f"{net.name}.state")  # the last checkpoint, from which more epochs go on
        self.snapshots = net.with_name(f"{net.name}.snapshots")  # a folder
        self.lock = net.with_name(f".{net.name}.lock")

    def finished_record(self, identity: TrainingIdentity) -> TrainingRecord | None:
        """The net's record, if the net is intact and is that training's."""
        record = TrainingRecord.read_if_sound(self.record)
        is_finished = (
            record and record.identity == identity and self.net.exists() and record.sha256 == sha256_of(self.net)
        )
        return record if is_finished else None

    def refuse_foreign_files(self) -> None:
        """A record that is merely damaged is let through: it is set aside with its net."""
        if self.record.exists() and not TrainingRecord.read_if_sound(self.record) and not self._is_damaged_record():
            raise BadFile(self.record, "is not the record of a net, and would be lost; choose another --out")

    def _is_damaged_record(self) -> bool:
        with suppress(OSError, ValueError):
            content = json.loads(self.record.read_bytes())
            return self.net.exists() and isinstance(content, dict) and bool(content.keys() & {"identity", "curve"})
        return self.net.is_file() and self.record.is_file()

    def set_net_aside(self) -> None:
        """Renames an earlier net and its record to NAME.previous, or NAME.previous2 and so on."""
        if not self.net.exists():
            return
        stems = (f"{self.net.stem}.previous{number if number > 1 else ''}" for number in itertools.count(1))
        candidates = (NetFiles(self.net.with_stem(stem)) for stem in stems)
        free = next(files for files in candidates if not files.net.exists() and not files.record.exists())
        self.net.replace(free.net)
        if self.record.exists():
            self.record.replace(free.record)
        progress.note(f"The net that was {self.net} is now {free.net}")


def identity_in(checkpoint: Path) -> TrainingIdentity | None:
    """None if the checkpoint is missing or its header is damaged."""
    try:
        return stored_identity(checkpoint)
    except NewerFormat:
        raise
    except BadFile:
        return None


def set_damaged_aside(path: Path, fault: str) -> None:
    """Keeps an unreadable file under another name, because it may be somebody's own."""
    names = (path.with_name(f"{path.name}.damaged{number if number > 1 else ''}") for number in itertools.count(1))
    kept = path.replace(next(name for name in names if not name.exists()))
    progress.warn(f"{fault}. It is now {kept.name}, and will be made again")
