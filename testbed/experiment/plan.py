"""Which nets an experiment needs, what they are called, and what decides their games."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from testbed.base.errors import UserError
from testbed.base.records import Record
from testbed.concepts.catalogue import Concept, find_concepts
from testbed.experiment.arms import OTHER_SEED, Arm, ArmKind
from testbed.experiment.method import InputHashes, Method, NetSettings, NetSpec
from testbed.experiment.methods import method_named
from testbed.experiment.profile import Profile, StudySettings
from testbed.files.hashes import key_of, quick_identity, remembered_sha256

RUNS = Path("runs")
DEFAULT_METHOD = StudySettings.model_fields["method"].default

# A study is a gauntlet with the autoencoder, and by default with the paper's concepts.
Kind = Literal["gauntlet", "study"]


class GameRules(Record):
    hash: int
    adjudicate: str
    options: dict[str, str]


class DecidingSettings(NetSettings):
    """All that decides a game between two named nets. Whatever only adds games, such as a depth, is not here."""

    seed: int
    method: str
    match: GameRules
    book: str | None

    @staticmethod
    def of(settings: StudySettings, inputs: InputHashes) -> "DecidingSettings":
        match, of_nets = settings.match, method_named(settings.method).net_settings(settings, inputs)
        rules = GameRules(hash=match.hash, adjudicate=match.adjudicate, options=match.options)
        return DecidingSettings(
            **of_nets.given(), seed=settings.seed, method=settings.method, match=rules, book=inputs.book
        )


@dataclass(frozen=True)
class Plan:
    profile: Profile
    concepts: Sequence[Concept]
    kind: Kind
    defaults: StudySettings | None = None  # the layer of settings under the user's own
    asked: Profile | None = None  # the profile before its games were spread over seeds

    def __post_init__(self) -> None:
        profile = self.profile
        if not self.method.can_remove_a_share and profile.remove != (1.0,):
            raise UserError(
                f"a part of a concept can be removed only by retraining, not with the method {profile.method}"
            )
        if profile.seeds > 1 and (profile.match.sprt or profile.match.precision):
            raise UserError("several seeds need the same number of games each, so neither sprt nor precision")

    @property
    def method(self) -> Method:
        return method_named(self.profile.method)

    @property
    def seeds(self) -> range:
        return range(self.profile.seed, self.profile.seed + self.profile.seeds)

    @cached_property
    def arms(self) -> list[Arm]:
        """For each concept, an arm for each share that is removed, and a control that matches the largest."""
        shares, controlled, arms = self.profile.remove, self._controlled_concepts(), []
        for concept in self.concepts:
            arms += [_arm("restricted", self.method.arm_prefix, concept.name, share) for share in shares]
            if concept.name in controlled:
                arms.append(_arm("control", "control", concept.name, shares[0]))
        return arms

    def _controlled_concepts(self) -> set[str]:
        controls = self.profile.controls
        if controls is None:
            controls = self.kind == "study" or self.method.has_controls_by_default
        if not controls:
            return set()
        return {
            each.name for each in (self.concepts if controls is True else find_concepts(controls, self.profile.define))
        }

    @property
    def nets(self) -> list[NetSpec]:
        """For each seed, the baseline and then the arms."""
        named = [(self.method.baseline, None), *((arm.name, arm) for arm in self.arms)]
        return [NetSpec(name, seed, arm) for seed in self.seeds for name, arm in named]

    @property
    def targeted_concepts(self) -> list[str]:
        """Those that also get matches from openings of their own."""
        return [concept.name for concept in self.concepts] if self.profile.is_targeted else []

    @property
    def baselines_play_each_other(self) -> bool:
        """That shows what the seed alone does. Games that are spread all go to the arms."""
        return self.method.has_baseline_for_each_seed and self.profile.spread == 1

    def challengers(self, part: int, targeted: str = "") -> list[str]:
        """The names of those that play the part-th seed's baseline, from the ordinary openings or a concept's."""
        if targeted:
            return [arm.name for arm in self.arms if arm.concept == targeted]
        has_next_seed = self.baselines_play_each_other and part + 1 < self.profile.seeds
        return [arm.name for arm in self.arms] + [OTHER_SEED] * has_next_seed

    @property
    def has_autoencoder(self) -> bool:
        return self.kind == "study" and self.method.is_the_papers

    @property
    def games(self) -> int:
        """How many are played from the ordinary openings."""
        match = self.profile.match
        return sum(len(self.challengers(part)) for part in range(self.profile.seeds)) * len(match.limits) * match.games

    @cached_property
    def input_hashes(self) -> InputHashes:
        profile = self.profile
        return InputHashes(
            data=" ".join(sorted(set(map(remembered_sha256, profile.data_files)))) or None,
            book=remembered_sha256(profile.book_file) if profile.book_file else None,
            positions=quick_identity(profile.positions_file) if profile.positions_file else None,
            nets=remembered_sha256(profile.net_files["regular"][0]) if profile.nets else None,
        )

    @cached_property
    def deciding(self) -> DecidingSettings:
        return DecidingSettings.of(self.profile, self.input_hashes)

    @property
    def folder_prefix(self) -> str:
        names = sorted(concept.name for concept in self.concepts)
        title = "+".join(names) if len(names) < 3 else f"{len(names)}_concepts"
        profile = re.sub(r"[^\w-]+", "_", self.profile.name)[:40]
        method = "" if self.profile.method == DEFAULT_METHOD else f"-{self.profile.method}"
        return f"{title}-{profile}{method}-"

    @property
    def default_folder(self) -> Path:
        """Named after the concepts and the deciding settings, so more seeds, depths or games keep the folder."""
        key = key_of(self.deciding.plain(), sorted(concept.text for concept in self.concepts))
        return RUNS / f"{self.folder_prefix}{key[:8]}"


def _arm(kind: ArmKind, prefix: str, concept: str, share: float) -> Arm:
    dose = "" if share == 1 else f"-{share * 100:.0f}pct"
    return Arm(name=f"{prefix}_{concept}{dose}", kind=kind, concept=concept, share=share)
