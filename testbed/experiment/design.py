"""A design lists an experiment's nets by role and seed, and the matches between them."""

import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any, Literal

from pydantic import ConfigDict

from testbed.base.errors import UserError
from testbed.base.records import Record
from testbed.concepts.catalogue import Concept, find_concepts
from testbed.experiment.arms import OTHER_SEED, Arm, Comparison, comparisons_of
from testbed.experiment.method import InputHashes, Method, NetSpec
from testbed.experiment.methods import method_named
from testbed.experiment.profile import Profile, StudySettings
from testbed.files.migrations import lasting_key
from testbed.matches.settings import MatchSettings

RUNS = Path("runs")
DIRECT, TARGETED = "direct", "targeted"  # the folders of those matches, with one for each concept in them
DEFAULT_METHOD = StudySettings.model_fields["method"].default

# A study is a gauntlet that by default has the paper's concepts, and the autoencoder if its profile can afford one.
Kind = Literal["gauntlet", "study"]


def folder_title(text: str, length: int = 60) -> str:
    """Returns users' text as a part of a folder's name."""
    return re.sub(r"[^\w-]+", "_", text)[:length]


class GameRules(Record):
    hash: int
    adjudicate: str
    options: dict[str, str]


class DecidingSettings(Record):
    """All that decides a game between two named nets. Whatever only adds games, such as a depth, is not among them."""

    model_config = ConfigDict(extra="allow")  # for the method's own

    seed: int
    method: str
    match: GameRules
    book: str | None

    @staticmethod
    def of(settings: StudySettings, inputs: InputHashes) -> "DecidingSettings":
        match, of_nets = settings.match, method_named(settings.method).net_settings(settings, inputs)
        rules = GameRules(hash=match.hash, adjudicate=match.adjudicate, options=match.options)
        return DecidingSettings(
            **of_nets.plain(), seed=settings.seed, method=settings.method, match=rules, book=inputs.book
        )


@dataclass(frozen=True)
class MatchSpec:
    """One seed's match. Each seed has its own part of the book, so that their games are independent too."""

    folder: str  # within the run's
    seed: int
    part: int  # of the book; in a gauntlet it is the seed's place among the seeds, from 0
    players: Mapping[str, NetSpec]  # by the name under which they play; the first is the opponent of all others
    settings: MatchSettings
    targeted: str = ""  # the concept that its openings lead to, if they are not the ordinary ones

    @property
    def challengers(self) -> list[str]:
        return list(self.players)[1:]

    @property
    def games(self) -> int:
        return len(self.challengers) * len(self.settings.limits) * self.settings.games


@dataclass(frozen=True)
class Design:
    profile: Profile
    concepts: Sequence[Concept]
    arms: Sequence[Arm]
    matches: Sequence[MatchSpec]
    kind: Kind

    @property
    def method(self) -> Method[Any]:
        return method_named(self.profile.method)

    @property
    def nets(self) -> list[NetSpec]:
        """The nets of each seed in turn: the baseline and then the arms."""
        return [net for seed in self.profile.all_seeds for net in players_of(self.method, seed, self.arms).values()]

    def games_of(self, comparison: Comparison) -> int:
        """Returns how many games bear on it."""
        names = {comparison.arm, *comparison.references}
        return sum(
            match.games // len(match.challengers) * len(names.intersection(match.challengers))
            for match in self.matches
            if not match.targeted
        )

    def without_repeats(self, nets: Mapping[NetSpec, Hashable]) -> "Design":
        """Returns the design in which challengers that are one net play once, as concepts that share a control do."""
        matches = []
        for match in self.matches:
            opponent, *challengers = match.players.items()
            first = {nets.get(net, net): name for name, net in reversed(challengers)}
            distinct = [(name, net) for name, net in challengers if name in first.values()]
            matches.append(replace(match, players=dict([opponent, *distinct])))
        return replace(self, matches=matches)

    @property
    def has_autoencoder(self) -> bool:
        """Only a full-size study can afford one in passing. A smoke run tries everything."""
        is_worth_it = self.profile.smoke or self.profile.autoencoder.is_full_size
        return self.kind == "study" and self.method.is_the_papers and is_worth_it

    @cached_property
    def deciding(self) -> DecidingSettings:
        return DecidingSettings.of(self.profile, InputHashes.of(self.profile))

    @property
    def default_folder(self) -> Path:
        """The folder is named after the concepts and the deciding settings, so more seeds, depths or games keep it."""
        names = sorted(concept.name for concept in self.concepts)
        title = "+".join(names) if len(names) < 3 else f"{len(names)}_concepts"
        profile = folder_title(self.profile.name, 40)
        method = "" if self.profile.method == DEFAULT_METHOD else f"-{self.profile.method}"
        key = lasting_key(self.deciding.plain(), sorted(concept.text for concept in self.concepts))
        return RUNS / f"{title}-{profile}{method}-{key[:8]}"


def players_of(method: Method[Any], seed: int, arms: Sequence[Arm]) -> dict[str, NetSpec]:
    """Returns one seed's baseline and these arms, by name."""
    baseline = NetSpec(method.baseline, seed, None)
    return {baseline.name: baseline} | {arm.name: NetSpec(arm.name, seed, arm) for arm in arms}


def match_folder(part: int, *within: str) -> str:
    """Returns where a gauntlet keeps a match of its part-th seed. The one against the baseline is within nothing."""
    folder = PurePosixPath(*within)
    return str(folder / f"part-{part + 1}" if part else folder)


def gauntlet_design(profile: Profile, concepts: Sequence[Concept], kind: Kind) -> Design:
    """Returns the design in which all arms play their seed's baseline, and each restricted net plays its control."""
    method = method_named(profile.method)
    if not method.can_remove_a_share and profile.remove != (1.0,):
        raise UserError(f"a part of a concept can be removed only by retraining, not with the method {profile.method}")
    if profile.net is not None and not method.takes_a_net:
        raise UserError(f"the method {profile.method} takes no net to start from; that is for the method ignore")
    if profile.seeds > 1 and profile.match.stops_early:
        raise UserError("several seeds need the same number of games each, so neither sprt nor precision")
    arms = _arms(profile, method, concepts)
    matches = matches_of(profile, arms)
    # Games between the baselines show what the seed alone does. Games that are spread all go to the arms.
    for match in matches[: profile.seeds - 1] if method.has_baseline_for_each_seed and profile.spread == 1 else ():
        other = NetSpec(method.baseline, match.seed + 1, None)
        matches[match.part] = replace(match, players={**match.players, OTHER_SEED: other})
    for name in (concept.name for concept in concepts if profile.is_targeted):
        for part, seed in enumerate(profile.all_seeds):
            players = players_of(method, seed, [arm for arm in arms if arm.concept == name])
            matches.append(MatchSpec(match_folder(part, TARGETED, name), seed, part, players, profile.match, name))
    return Design(profile, concepts, arms, matches, kind)


def matches_of(profile: StudySettings, arms: Sequence[Arm]) -> list[MatchSpec]:
    """Returns each seed's match against its baseline, and then the direct ones.

    Two nets that play each other need a quarter of the games of two that each play a third.
    """
    method = method_named(profile.method)
    matches = [
        MatchSpec(match_folder(part), seed, part, players_of(method, seed, arms), profile.match)
        for part, seed in enumerate(profile.all_seeds)
    ]
    games = 0 if profile.match.stops_early else 2 * round(profile.direct * profile.match.games / 2)
    direct = [
        MatchSpec(
            match_folder(match.part, DIRECT, each.concept),
            match.seed,
            match.part,
            {name: match.players[name] for name in (*each.references, each.arm)},
            profile.match.changed(games=games),
        )
        for each in comparisons_of(arms)
        for match in matches
        if games and each.references
    ]
    return matches + direct


def _arms(profile: Profile, method: Method[Any], concepts: Sequence[Concept]) -> list[Arm]:
    """Returns an arm for each concept and share that is removed, and a control that matches the largest share."""
    if profile.controls and profile.controls is not True:
        controlled = {concept.name for concept in find_concepts(profile.controls, profile.define)}
    else:
        controlled = {concept.name for concept in concepts if profile.controls}
    arms = []
    for concept in concepts:
        arms += [Arm.named("restricted", method.arm_prefix, concept.name, share) for share in profile.remove]
        if concept.name in controlled:
            arms.append(Arm.named("control", "control", concept.name, profile.remove[0]))
    return arms
