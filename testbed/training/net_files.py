"""A trained net and the files beside it. Nothing that the trainer did not write is ever replaced."""

import itertools
import json
from contextlib import suppress
from pathlib import Path

from testbed.base import progress
from testbed.base.errors import BadFile
from testbed.files.aside import set_aside
from testbed.files.hashes import sha256_of
from testbed.nnue.architecture import Net
from testbed.nnue.netfile import check_net_output, check_playable, nnue_sha256, read_net, write_net
from testbed.training.records import TrainingIdentity, TrainingRecord

RECORD_ENDING = ".json"


class NetFiles:
    def __init__(self, net: Path) -> None:
        self.net = net
        self.record = net.with_name(net.name + RECORD_ENDING)
        self.checkpoint = net.with_name(f"{net.name}.checkpoint")
        self.state = net.with_name(f"{net.name}.state")  # the last checkpoint, from which more epochs go on
        self.snapshots = net.with_name(f"{net.name}.snapshots")  # a folder
        self.lock = net.with_name(f".{net.name}.lock")

    def finished_record(self, identity: TrainingIdentity) -> TrainingRecord | None:
        """Returns the net's record, if the net is intact and is that training's."""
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


def has_the_weights(path: Path, net: Net) -> bool:
    """Returns whether the file holds this net. A missing or damaged one does not."""
    try:
        return nnue_sha256(read_net(path)) == nnue_sha256(net)
    except BadFile:
        return False


def save_net(path: Path, net: Net) -> None:
    """Writes a net to a path that the user has named. Any other file that is there is set aside."""
    check_net_output(path)
    check_playable(net)
    if not has_the_weights(path, net):
        has_record = TrainingRecord.read_if_sound(NetFiles(path).record) is not None
        set_aside(path, [RECORD_ENDING] if has_record else [])
    write_net(path, net)


def set_damaged_aside(path: Path, fault: str) -> None:
    """Keeps an unreadable file under another name, because it may be somebody's own."""
    names = (path.with_name(f"{path.name}.damaged{number if number > 1 else ''}") for number in itertools.count(1))
    kept = path.replace(next(name for name in names if not name.exists()))
    progress.warn(f"{fault}. It is now {kept.name}, and will be made again")
