"""Which nets an experiment needs, what they are called, and where its results go."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from testbed import store
from testbed.concepts.catalogue import Concept
from testbed.concepts.removal import Removal
from testbed.errors import UserError
from testbed.study.profile import Profile
from testbed.tasks.playing import RUNS

OTHER_SEED = "regular_other_seed"


@dataclass(frozen=True)
class Arm:
    """A challenger. It is made once for each seed."""

    name: str
    kind: Literal["restricted", "control"]
    concept: Concept
    share: float = 1.0

    def removal(self, seed: int) -> Removal:
        return Removal(self.concept, self.share, self.kind == "control", seed)


@dataclass(frozen=True)
class Plan:
    profile: Profile
    concepts: Sequence[Concept]
    is_study: bool

    def __post_init__(self) -> None:
        if self.is_erasure and self.profile.remove != (1.0,):
            raise UserError("a part of a concept can be removed only by retraining, not with the method erase")
        if self.profile.seeds > 1 and (self.profile.match.sprt or self.profile.match.precision):
            raise UserError("several seeds need the same number of games each, so neither sprt nor precision")

    @property
    def is_erasure(self) -> bool:
        return self.profile.method == "erase"

    @property
    def baseline(self) -> str:
        return "official" if self.is_erasure else "regular"

    @property
    def seeds(self) -> range:
        return range(self.profile.seed, self.profile.seed + self.profile.seeds)

    @property
    def arms(self) -> list[Arm]:
        """A control matches the largest share that is removed."""
        has_controls = self.is_study or self.is_erasure if self.profile.controls is None else self.profile.controls
        arms = []
        for concept in self.concepts:
            for share in self.profile.remove:
                part = "" if share == 1 else f"-{share * 100:.0f}pct"
                arms.append(
                    Arm(
                        f"{'erased' if self.is_erasure else 'without'}_{concept.name}{part}",
                        "restricted",
                        concept,
                        share,
                    )
                )
            if has_controls:
                arms.append(Arm(f"control_{concept.name}", "control", concept, self.profile.remove[0]))
        return arms

    def folder(self, method: str | None = None) -> Path:
        """Whatever only adds games, such as more seeds or another depth, keeps the folder."""
        profile, method = self.profile, method or self.profile.method
        files = [*(Path(name).expanduser() for name in profile.data), profile.book_file, profile.positions_file]
        deciding = profile.model_dump(
            mode="json",
            include={
                "seed": True,
                "device": True,
                "generation": True,
                "training": True,
                "match": {"hash", "adjudicate", "options"},
            },
        )
        key = store.key_of(
            deciding,
            [concept.spec for concept in self.concepts],
            [file and store.quick_identity(file) for file in files],
        )
        title = (
            "+".join(concept.name for concept in self.concepts)
            if len(self.concepts) < 3
            else f"{len(self.concepts)}_concepts"
        )
        name = re.sub(r"[^\w-]+", "_", profile.name)[:40]
        return RUNS / f"{title}-{name}{'-erase' if method == 'erase' else ''}-{key[:8]}"


def match_folder(run: Path, part: int, concept: str = "") -> Path:
    """The first seed's games lie in the run's own folder."""
    folder = run / "targeted" / concept if concept else run
    return folder / f"part-{part + 1}" if part else folder
