"""Reads profiles. Settings come in three layers: a shipped profile, the user's own file, and the command."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from testbed.base import machine, progress
from testbed.base.defaults import PROFILE
from testbed.base.errors import BadFile, UserError, quoted, suggestion
from testbed.base.records import Plain
from testbed.experiment.profile import OWN_NETS, TARGETED, Profile, StudySettings
from testbed.files.migrations import profile_of_any_release
from testbed.files.paths import with_home
from testbed.files.reading import read_toml
from testbed.matches.settings import with_own_limits

SHIPPED = machine.PACKAGE / "profiles"

# Settings as a user wrote them, before they are checked. None stands for a flag that was left out.
Written = Mapping[str, object]


def load_profile(given: str | Path = PROFILE, **changes: object) -> Profile:
    """Returns a shipped profile or a file, with changes such as `match={"games": 100}`."""
    source = read_profile(given)
    return source.applied_to(source.defaults(changes), changes)


def shipped_profiles() -> dict[str, Path]:
    return {path.stem: path for path in sorted(SHIPPED.glob("*.toml"))}


@dataclass(frozen=True)
class ProfileSource:
    """A profile as the user named it: the shipped one that it rests on, and what the user's own file adds."""

    name: str
    shipped: str | None
    own: Written

    def defaults(self, changes: Written) -> StudySettings:
        """Returns the shipped profile's settings for the method that is asked for."""
        method = str(changes.get("method") or self.own.get("method")).lower()
        return StudySettings.checked(_shipped_values(self.shipped, method))

    def applied_to(self, defaults: StudySettings, changes: Written) -> Profile:
        values = _overridden(_overridden(defaults.plain(), self.own), changes)
        profile = Profile.checked({**values, "name": self.name})
        if profile.nets:
            asked = _merged(self.own, changes)
            if str(asked.get("method", OWN_NETS)).lower() != OWN_NETS:
                raise UserError(f"the method {asked['method']} makes its own nets, so it cannot have a [nets] table")
            profile = with_own_nets(profile, asked.get("seeds"), asked.get("controls"))
        if not profile.is_deep:
            return profile
        deep = profile.deep
        return profile.changed(match=profile.match.changed(games=deep.games, hash=deep.hash), direct=deep.direct)


def note_deep_settings(profile: Profile) -> None:
    deep = [f"{name} = {value}" for name, value in profile.deep.plain().items() if value is not None]
    if deep and profile.is_deep:
        progress.note(f"For deep games the profile has {', '.join(deep)}")


def read_profile(given: str | Path) -> ProfileSource:
    if (name := str(given).lower()) in shipped_profiles():
        return ProfileSource(name, name, {})
    path = with_home(given)
    if not path.is_file() and not path.suffix:
        raise UserError(
            f"{quoted(str(given))} is not a profile or a file. {suggestion(str(given), shipped_profiles())}"
        )
    source = ProfileSource(path.name.partition(".")[0], *_parent_and_values(path))
    try:
        source.applied_to(source.defaults({}), {})
    except UserError as error:
        raise BadFile(path, str(error)) from None
    return source


def _shipped_values(name: str | None, method: str) -> Written:
    if name is None:
        return {}
    parent, values = _parent_and_values(shipped_profiles()[name])
    of_method = values.pop("for_method", {}).get(method, {})
    return _overridden(_shipped_values(parent, method), _merged(values, of_method))


def _parent_and_values(path: Path) -> tuple[str | None, Plain]:
    """Returns the shipped profile that a file extends, and its other settings. Its paths count from its own folder."""
    values = profile_of_any_release(read_toml(path))
    parent = str(values.pop("extends", "")).lower()
    if parent and parent not in shipped_profiles():
        raise BadFile(
            path, f"extends {quoted(parent)}, which is not a profile. {suggestion(parent, shipped_profiles())}"
        )

    def beside(name: object) -> object:
        if isinstance(name, dict):
            return {role: beside(each) for role, each in name.items()}
        if isinstance(name, list):
            return [beside(each) for each in name]
        return os.path.normpath(path.parent / with_home(name)) if isinstance(name, str) and name else name

    for key in ("data", "book", "positions", "nets"):
        if key in values and (key, values[key]) != ("book", TARGETED):
            values[key] = beside(values[key])
    if Path(str(values.get("net"))).suffix:  # and so is not the name of a shipped one
        values["net"] = beside(values["net"])
    return parent or None, values


def _overridden(base: Written, changes: Written) -> Written:
    """One layer over another. What the upper one sets for the match also holds for deep games."""
    if changes.get("seeds") is not None:  # seeds that are asked for get all the games each
        base = {**base, "spread": 1}
    match, deep = changes.get("match") or {}, base.get("deep", {})
    if not isinstance(match, dict) or not isinstance(deep, dict):
        return _merged(base, changes)
    named = {name: value for name, value in match.items() if value is not None}
    still_deep = {name: value for name, value in deep.items() if name not in named and changes.get(name) is None}
    return _merged({**base, "deep": still_deep}, {**changes, "match": with_own_limits(named)})


def _merged(base: Written, changes: Written) -> Written:
    merged = dict(base)
    for name, value in changes.items():
        below = base.get(name, {})
        if isinstance(value, dict) and isinstance(below, dict):
            merged[name] = _merged(below, value)
        elif value is not None and (value != {} or below is None):  # an empty table hides no mistake below it
            merged[name] = value
    return merged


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
