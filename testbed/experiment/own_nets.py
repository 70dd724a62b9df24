"""The settings that follow from a profile's [nets] table: the method, seeds, concepts and controls."""

import re

from testbed.base.errors import UserError, quoted
from testbed.experiment.profile import OWN_NETS, Profile

_ARM = re.compile(r"(without|control)_(\w+)(?:-\d+pct)?")


def with_own_nets(profile: Profile, asked_seeds: object, asked_controls: object) -> Profile:
    """The two that are asked for are None unless the user named them. Either can then leave nets out."""
    arms = {name: _ARM.fullmatch(name) for name in profile.nets if name != "regular"}
    for name in (name for name, parts in arms.items() if not parts):
        raise UserError(f"nets has {quoted(name)}, but a net is called regular, without_CONCEPT or control_CONCEPT")
    if "regular" not in profile.nets or not any(name.startswith("without_") for name in arms):
        raise UserError("nets needs regular, and at least one without_CONCEPT")
    counts = {name: len(files) for name, files in profile.nets.items()}
    seeds = min(counts.values()) if asked_seeds is None else profile.seeds
    if seeds > min(counts.values()) or (asked_seeds is None and len(set(counts.values())) > 1):
        listed = ", ".join(f"{count} for {name}" for name, count in counts.items())
        raise UserError(f"nets needs one file for each of {max(seeds, *counts.values())} seeds, but has {listed}")

    def concepts(kind: str) -> list[str]:
        return list(dict.fromkeys(parts[2] for parts in arms.values() if parts and parts[1] == kind))

    return profile.changed(
        method=OWN_NETS,
        seeds=seeds,
        concepts=profile.concepts or concepts("without"),
        controls=profile.controls if asked_controls is not None else concepts("control") or False,
    )
