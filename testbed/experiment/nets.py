"""An experiment's nets: those that its run has already played with, and the rest from its method."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from testbed.base import progress
from testbed.base.errors import BadFile
from testbed.experiment.method import Inputs, MadeNet, NetSpec
from testbed.experiment.plan import Plan
from testbed.experiment.run_folder import RunFolder
from testbed.experiment.run_records import KnownNet
from testbed.nnue.netfile import nnue_sha256, read_net


@dataclass(frozen=True)
class Nets:
    made: dict[NetSpec, MadeNet]  # in the plan's order

    def of_seed(self, seed: int) -> dict[str, Path]:
        """The files of the baseline and then the arms, by name."""
        return {net.name: made.file for net, made in self.made.items() if net.seed == seed}

    def named(self, name: str) -> list[Path]:
        """The file of each seed."""
        return [made.file for net, made in self.made.items() if net.name == name]


def kept_nets(plan: Plan, folder: RunFolder) -> dict[NetSpec, MadeNet]:
    """A net that has played stays the run's, whatever the cache or the shipped nets have become since."""
    if plan.method.nets_are_given:
        return {}
    known = {(net.name, net.seed): net for net in folder.known_nets()}
    played = {net: found for net in plan.nets if (found := _played(plan, net, folder))}
    return {
        net: MadeNet(file, record.training, record.erasure)
        for net, (file, sha256) in played.items()
        if (record := known.get((net.name, net.seed))) and record.sha256 == sha256
    }


def make_nets(plan: Plan, inputs: Inputs, folder: RunFolder) -> Nets:
    made = kept_nets(plan, folder)
    if made:
        progress.note(f"Reusing {', '.join(dict.fromkeys(net.name for net in made))} from {folder.path}")
    if missing := [net for net in plan.nets if net not in made]:
        for net, new in zip(missing, plan.method.make_nets(inputs, missing), strict=True):
            made[net] = _as_played(net, new, _played(plan, net, folder), folder)
    _refuse_unlike_trainings(made.values(), folder)
    # The records of a first-release run move here too, before its results are replaced.
    folder.remember_nets([_record(net, made[net]) for net in missing])
    return Nets({net: made[net] for net in plan.nets})


def _refuse_unlike_trainings(nets: Iterable[MadeNet], folder: RunFolder) -> None:
    """A net from a later trainer or generator differs from its baseline by more than the concept."""
    identities = [net.training.identity for net in nets if net.training]
    if len({(identity.trainer, tuple(identity.data)) for identity in identities}) > 1:
        raise BadFile(
            folder.path,
            "has nets from an earlier trainer or from other data, so no new net can join them; choose another --out",
        )


def _played(plan: Plan, net: NetSpec, folder: RunFolder) -> tuple[Path, str] | None:
    """The file and hash of the net that has played under this name, if the run still has it intact."""
    match = folder.match(plan.seeds.index(net.seed))
    sha256 = match.terms().nets.get(net.name) if match.has_games else None
    return (match.net_file(sha256), sha256) if sha256 and match.has_net(sha256) else None


def _as_played(net: NetSpec, new: MadeNet, played: tuple[Path, str] | None, folder: RunFolder) -> MadeNet:
    """Refuses a net other than the one that has played under its name."""
    if not played or nnue_sha256(read_net(new.file)) == played[1]:
        return new
    if not new.training or not new.training.shipped:
        raise BadFile(new.file, f"is not the net that has played as {net.name} in {folder.path}; choose another --out")
    # An unfinished run of the first release has no record of its nets, and keeps an earlier shipped one.
    return replace(new, file=played[0], training=new.training.model_copy(update={"curve": []}))


def _record(net: NetSpec, made: MadeNet) -> KnownNet:
    sha256 = nnue_sha256(read_net(made.file))
    return KnownNet(name=net.name, seed=net.seed, sha256=sha256, training=made.training, erasure=made.erasure)
