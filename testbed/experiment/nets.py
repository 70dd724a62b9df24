"""An experiment's nets: those that its run has already played with, and the rest from its method."""

from dataclasses import dataclass
from pathlib import Path

from testbed.base import progress
from testbed.base.errors import BadFile
from testbed.experiment.design import Design
from testbed.experiment.method import Inputs, MadeNet, NetSpec
from testbed.experiment.records import KnownNet
from testbed.experiment.run_folder import RunFolder
from testbed.experiment.run_records import KnownNets
from testbed.nnue.netfile import nnue_sha256, read_net


@dataclass(frozen=True)
class Nets:
    files: dict[NetSpec, Path]
    known: dict[NetSpec, KnownNet]

    @staticmethod
    def of(made: dict[NetSpec, MadeNet]) -> "Nets":
        known = {
            net: KnownNet(
                name=net.name,
                seed=net.seed,
                sha256=nnue_sha256(read_net(each.file)),
                removed_share=each.removed_share,
                making=each.making.plain() if each.making else None,
            )
            for net, each in made.items()
        }
        return Nets({net: each.file for net, each in made.items()}, known)

    @property
    def hashes(self) -> dict[NetSpec, str]:
        return {net: known.sha256 for net, known in self.known.items()}

    def named(self, name: str) -> list[Path]:
        """Returns the file of each seed."""
        return [file for net, file in self.files.items() if net.name == name]


def kept_nets(design: Design, folder: RunFolder) -> Nets:
    """A net that has played stays the run's, whatever the cache or the shipped nets have become since."""
    records = {(net.name, net.seed): net for net in folder.known_nets().nets}
    kept = Nets({}, {})
    for net in () if design.method.nets_are_given else design.nets:
        match, record = folder.match(design.profile.all_seeds.index(net.seed)), records.get((net.name, net.seed))
        if not record or not match.has_games or not match.has_net(record.sha256):
            continue
        # A net that repeats another has no name in the match.
        if match.terms().nets.get(net.name, record.sha256) == record.sha256:
            kept.files[net], kept.known[net] = match.net_file(record.sha256), record
    return kept


def make_nets(design: Design, inputs: Inputs, folder: RunFolder) -> Nets:
    kept = kept_nets(design, folder)
    if kept.files:
        progress.note(f"Reusing {', '.join(dict.fromkeys(net.name for net in kept.files))} from {folder.path}")
    earlier_jobs = set(inputs.runtime.made_with)
    missing = [net for net in design.nets if net not in kept.files]
    new = Nets.of(dict(zip(missing, design.method.make_nets(inputs, missing) if missing else [], strict=True)))
    for net, sha256 in new.hashes.items():
        match = folder.match(design.profile.all_seeds.index(net.seed))
        if match.has_games and match.terms().nets.get(net.name, sha256) != sha256:
            cause = f"is not the net that has played as {net.name} in {folder.path}; choose another --out"
            raise BadFile(new.files[net], cause)
    files, known = kept.files | new.files, kept.known | new.known
    if unlike := design.method.why_unlike(list(known.values())):
        raise BadFile(folder.path, f"has {unlike}, so no new net can join them; choose another --out")
    made_with = {kind: makers for kind, makers in inputs.runtime.made_with.items() if kind not in earlier_jobs}
    folder.remember_nets(KnownNets(nets=list(new.known.values()), made_with=made_with))
    return Nets({net: files[net] for net in design.nets}, {net: known[net] for net in design.nets})
