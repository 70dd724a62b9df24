"""A design lists an experiment's nets by role and seed, and the matches between them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Literal

from testbed.base.errors import UserError
from testbed.concepts.catalogue import Concept, find_concepts
from testbed.experiment.arms import OTHER_SEED, Arm
from testbed.experiment.deciding import DecidingSettings
from testbed.experiment.method import InputHashes, Method, NetSpec
from testbed.experiment.methods import method_named
from testbed.experiment.profile import Profile, StudySettings
from testbed.files.migrations import lasting_key
from testbed.matches.settings import MatchSettings

RUNS = Path("runs")
DEFAULT_METHOD = StudySettings.model_fields["method"].default

# A study is a gauntlet that by default has the paper's concepts, and the autoencoder if its profile can afford one.
Kind = Literal["gauntlet", "study"]


def folder_title(text: str, length: int = 60) -> str:
    """Returns users' text as a part of a folder's name."""
    return re.sub(r"[^\w-]+", "_", text)[:length]


@dataclass(frozen=True)
class MatchSpec:
    """One seed's match. Each seed has its own part of the book, so that their games are independent too."""

    folder: str  # within the run's
    seed: int
    part: int  # of the book; in a gauntlet it is the seed's place among the seeds, from 0
    players: Mapping[str, NetSpec]  # by the name under which they play; the baseline comes first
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
    asked: Profile | None = None  # the profile before its games were spread over seeds

    @property
    def method(self) -> Method:
        return method_named(self.profile.method)

    @property
    def nets(self) -> list[NetSpec]:
        """The nets of each seed in turn: the baseline and then the arms."""
        return [net for seed in self.profile.all_seeds for net in players_of(self.method, seed, self.arms).values()]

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


def players_of(method: Method, seed: int, arms: Sequence[Arm]) -> dict[str, NetSpec]:
    """Returns one seed's baseline and these arms, by name."""
    baseline = NetSpec(method.baseline, seed, None)
    return {baseline.name: baseline} | {arm.name: NetSpec(arm.name, seed, arm) for arm in arms}


def match_folder(part: int, targeted: str = "") -> str:
    """Returns where a gauntlet keeps the match of its part-th seed."""
    folder = PurePosixPath("targeted", targeted) if targeted else PurePosixPath()
    return str(folder / f"part-{part + 1}" if part else folder)


def gauntlet_design(profile: Profile, concepts: Sequence[Concept], kind: Kind) -> Design:
    """Returns the design in which all the arms of a seed play its baseline in one match."""
    method = method_named(profile.method)
    if not method.can_remove_a_share and profile.remove != (1.0,):
        raise UserError(f"a part of a concept can be removed only by retraining, not with the method {profile.method}")
    if profile.seeds > 1 and (profile.match.sprt or profile.match.precision):
        raise UserError("several seeds need the same number of games each, so neither sprt nor precision")
    arms = _arms(profile, method, concepts)
    matches = _ordinary_matches(profile, method, arms)
    for concept in concepts if profile.is_targeted else ():
        matches += _targeted_matches(profile, method, [arm for arm in arms if arm.concept == concept.name])
    return Design(profile, concepts, arms, matches, kind)


def _arms(profile: Profile, method: Method, concepts: Sequence[Concept]) -> list[Arm]:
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


def _ordinary_matches(profile: Profile, method: Method, arms: Sequence[Arm]) -> list[MatchSpec]:
    # Games between the baselines show what the seed alone does. Games that are spread all go to the arms.
    baselines_meet = method.has_baseline_for_each_seed and profile.spread == 1
    matches = []
    for part, seed in enumerate(profile.all_seeds):
        players = players_of(method, seed, arms)
        if baselines_meet and seed + 1 in profile.all_seeds:
            players[OTHER_SEED] = NetSpec(method.baseline, seed + 1, None)
        matches.append(MatchSpec(match_folder(part), seed, part, players, profile.match))
    return matches


def _targeted_matches(profile: Profile, method: Method, arms: Sequence[Arm]) -> list[MatchSpec]:
    concept = arms[0].concept
    return [
        MatchSpec(match_folder(part, concept), seed, part, players_of(method, seed, arms), profile.match, concept)
        for part, seed in enumerate(profile.all_seeds)
    ]
