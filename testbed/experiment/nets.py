"""An experiment's nets: those that its run has already played with, and the rest from its method."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from testbed.base import progress
from testbed.base.errors import BadFile
from testbed.experiment.design import Design
from testbed.experiment.method import Inputs, MadeNet, NetSpec
from testbed.experiment.run_folder import RunFolder
from testbed.experiment.run_records import KnownNet, KnownNets
from testbed.nnue.netfile import nnue_sha256, read_net


@dataclass(frozen=True)
class Nets:
    made: dict[NetSpec, MadeNet]  # in the design's order

    @property
    def files(self) -> dict[NetSpec, Path]:
        return {net: made.file for net, made in self.made.items()}

    def named(self, name: str) -> list[Path]:
        """Returns the file of each seed."""
        return [made.file for net, made in self.made.items() if net.name == name]


def kept_nets(design: Design, folder: RunFolder) -> dict[NetSpec, MadeNet]:
    """A net that has played stays the run's, whatever the cache or the shipped nets have become since."""
    if design.method.nets_are_given:
        return {}
    known = {(net.name, net.seed): net for net in folder.known_nets().nets}
    played = {net: found for net in design.nets if (found := _played(design, net, folder))}
    return {
        net: MadeNet(file, record.training, record.erasure)
        for net, (file, sha256) in played.items()
        if (record := known.get((net.name, net.seed))) and record.sha256 == sha256
    }


def make_nets(design: Design, inputs: Inputs, folder: RunFolder) -> Nets:
    made = kept_nets(design, folder)
    if made:
        progress.note(f"Reusing {', '.join(dict.fromkeys(net.name for net in made))} from {folder.path}")
    earlier_jobs = set(inputs.runtime.made_with)
    if missing := [net for net in design.nets if net not in made]:
        for net, new in zip(missing, design.method.make_nets(inputs, missing), strict=True):
            made[net] = _as_played(net, new, _played(design, net, folder), folder)
    _refuse_unlike_trainings(made.values(), folder)
    made_with = {kind: makers for kind, makers in inputs.runtime.made_with.items() if kind not in earlier_jobs}
    folder.remember_nets(KnownNets(nets=[_record(net, made[net]) for net in missing], made_with=made_with))
    return Nets({net: made[net] for net in design.nets})


def _refuse_unlike_trainings(nets: Iterable[MadeNet], folder: RunFolder) -> None:
    """A net from a later trainer or generator differs from its baseline by more than the concept."""
    identities = [net.training.identity for net in nets if net.training]
    if len({(identity.trainer, tuple(identity.data)) for identity in identities}) > 1:
        raise BadFile(
            folder.path,
            "has nets from an earlier trainer or from other data, so no new net can join them; choose another --out",
        )


def _played(design: Design, net: NetSpec, folder: RunFolder) -> tuple[Path, str] | None:
    """Returns the file and hash of the net that has played under this name, if the run still has it intact."""
    match = folder.match(design.profile.all_seeds.index(net.seed))
    sha256 = match.terms().nets.get(net.name) if match.has_games else None
    return (match.net_file(sha256), sha256) if sha256 and match.has_net(sha256) else None


def _as_played(net: NetSpec, new: MadeNet, played: tuple[Path, str] | None, folder: RunFolder) -> MadeNet:
    """Refuses a net other than the one that has played under its name."""
    if not played or nnue_sha256(read_net(new.file)) == played[1]:
        return new
    if not new.training or not new.training.shipped:
        raise BadFile(new.file, f"is not the net that has played as {net.name} in {folder.path}; choose another --out")
    # A run that has no record of its nets keeps the shipped one that it has played with.
    return replace(new, file=played[0], training=new.training.model_copy(update={"curve": []}))


def _record(net: NetSpec, made: MadeNet) -> KnownNet:
    sha256 = nnue_sha256(read_net(made.file))
    return KnownNet(name=net.name, seed=net.seed, sha256=sha256, training=made.training, erasure=made.erasure)
