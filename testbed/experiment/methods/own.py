"""The user's own nets, trained anywhere. A profile's [nets] table names them."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from testbed.base.errors import UserError
from testbed.base.records import Record
from testbed.concepts.catalogue import Concept
from testbed.experiment.method import InputHashes, Inputs, MadeNet, Method, NetSpec, PlannedNets
from testbed.experiment.profile import OWN_NETS, Profile, StudySettings
from testbed.experiment.records import Measurements
from testbed.nnue.netfile import nnue_sha256, read_net
from testbed.probing.taps import Untrained


class OwnSettings(Record):
    nets: str | None  # the hash of the first regular one


class OwnNets(Method[Record]):
    name = OWN_NETS
    baseline = "regular"
    arm_prefix = "without"
    settings = OwnSettings
    making = Record
    has_baseline_for_each_seed = True
    can_remove_a_share = True
    is_the_papers = True
    nets_are_given = True

    def net_settings(self, settings: StudySettings, inputs: InputHashes) -> OwnSettings:
        return OwnSettings(nets=inputs.nets)

    def check(self, profile: Profile, wanted: Sequence[NetSpec]) -> None:
        """One net in two roles would pass for two pieces of evidence."""
        roles: dict[str, NetSpec] = {}
        for net in wanted:
            file = _file(profile, net)
            first = roles.setdefault(nnue_sha256(read_net(file)), net)
            if first.name == net.name and first != net:
                raise UserError(f"{file} is the same net as {_file(profile, first)}, but each seed needs its own")

    def make_nets(self, inputs: Inputs, wanted: Sequence[NetSpec]) -> list[MadeNet]:
        return [MadeNet(_file(inputs.profile, net)) for net in wanted]

    def planned_nets(self, profile: Profile, concepts: Mapping[str, Concept], wanted: Sequence[NetSpec]) -> PlannedNets:
        return PlannedNets({net: _file(profile, net) for net in wanted}, [])

    def untrained_net(self, profile: Profile) -> Untrained:
        return Untrained(read_net(profile.net_files[self.baseline][0]).width, profile.seed)

    def description(self, measured: Measurements) -> str:
        return "The nets are the user's own. The testbed did not train them, and takes their roles on trust."


def _file(profile: Profile, net: NetSpec) -> Path:
    if net.name not in profile.net_files:
        raise UserError(f"the profile's [nets] table needs {net.name}; it has {', '.join(profile.nets) or 'nothing'}")
    return profile.net_files[net.name][net.seed - profile.seed]


METHOD = OwnNets()
