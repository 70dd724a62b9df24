"""A study's plan, and the parts into which it divides."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationError, field_validator, model_validator

from testbed.base.defaults import PROFILE
from testbed.base.errors import BadFile, UserError, quoted, suggestion
from testbed.base.records import first_fault
from testbed.base.settings import Settings
from testbed.concepts.catalogue import Concept, ConceptText, find_concepts
from testbed.experiment.arms import EVERY_POSITION, Arm, ShiftedArm
from testbed.experiment.design import DIRECT, Design, MatchSpec, matches_of
from testbed.experiment.method import InputHashes, Method
from testbed.experiment.methods import method_named
from testbed.experiment.profile import DEEP, Profile, StudySettings, check_whole_hundredths
from testbed.experiment.profile_files import load_profile, shipped_profiles
from testbed.experiment.sizing import within_the_book
from testbed.files.migrations import lasting_key
from testbed.files.paths import with_home
from testbed.files.reading import read_toml
from testbed.files.versioned import StoredRecord
from testbed.formats.sampling import MOST_POSITIONS
from testbed.matches.settings import MOST_GAMES, MatchSettings
from testbed.probing.settings import ProbeSettings
from testbed.stats.elo import FEW_OPENINGS
from testbed.worth.records import Worth

Games = Annotated[int, Field(ge=2 * FEW_OPENINGS, le=MOST_GAMES, multiple_of=2)]
Depth = Annotated[int, Field(ge=1, le=60)]


class InDepth(Settings):
    """The concepts that are also played at other depths."""

    concepts: tuple[str, ...] = ()
    games: dict[Depth, Games] = Field(default_factory=dict)  # for each seed, by depth


class Hypotheses(Settings):
    """What is expected of the concepts. The method's predictors are tested with these."""

    cost_at_stake: tuple[str, ...] = ()
    cost_over_whole_games: tuple[str, ...] = ()
    cost_more_than: dict[str, str] = Field(default_factory=dict)
    outside: dict[str, float] = Field(default_factory=dict)  # Elo that others measured, which the costs should follow
    retrained: dict[str, float] = Field(default_factory=dict)  # costs that should follow those less well

    @property
    def concepts(self) -> set[str]:
        contrasted = {*self.cost_more_than, *self.cost_more_than.values()}
        return {*self.cost_at_stake, *self.cost_over_whole_games, *contrasted, *self.outside, *self.retrained}


class Shifts(Settings):
    """The concepts whose cost is also estimated from a much higher and a much lower worth."""

    concepts: tuple[str, ...] = Field(min_length=1)
    pawns: float = Field(0.9, ge=0.1, le=2)


class LargerProbes(Settings):
    """The concepts whose neural probe is run again with more positions, to see whether that changes it."""

    concepts: tuple[str, ...] = Field(min_length=1)
    most_per_class: int = Field(ge=50)


class Terms(Settings):
    """What a plan adds to its profile."""

    doses: tuple[Annotated[float, Field(ge=0.01, le=0.9)], ...] = (0.05, 0.1, 0.2, 0.4)
    """The shares of the games that the shared controls lose. With none, each concept has its own, as in a gauntlet."""
    erasure_games: Literal[0] | Games = 1000
    """Games between each erased net and its control. With 0, nothing is erased."""
    papers_probes: ProbeSettings = Field(default_factory=ProbeSettings)
    """A second table like `[probing]`. Erasure and the nets' errors use its sample too."""
    in_depth: InDepth = Field(default_factory=InDepth)
    """`concepts` that also play at other depths, and their `games` by depth."""
    hypotheses: Hypotheses | None = None
    """Concepts that `cost_at_stake`, `cost_over_whole_games` or `cost_more_than` another. Elo by concept: `outside`
    figures that the costs should follow, and `retrained` costs that should follow those less well."""
    shams: dict[str, str] = Field(default_factory=dict)
    """For each meaningless concept, the real one of its shape, or `""`."""
    shifts: Shifts | None = None
    """With `ignore`: `concepts` whose worth is also raised and lowered by so many `pawns`."""
    larger_probes: LargerProbes | None = None
    """`concepts` that are probed again with a higher `most_per_class`."""
    diagnosed_positions: Literal[0] | Annotated[int, Field(ge=10_000, le=MOST_POSITIONS)] = 0
    """If not 0, each restricted net is diagnosed on so many positions."""
    skipped_books: int = Field(0, ge=0, le=1000)
    """Leave out so many seeds' generated books, to play new openings."""

    @property
    def needed_concepts(self) -> set[str]:
        """Those whose games some test needs, so that they are played however small their worth is."""
        needed = {*self.in_depth.concepts, *(name for pair in self.shams.items() if pair[1] for name in pair)}
        return needed.union(*(each.concepts for each in (self.hypotheses, self.larger_probes, self.shifts) if each))

    @field_validator("doses")
    @classmethod
    def _enough_for_a_line(cls, doses: tuple[float, ...]) -> tuple[float, ...]:
        check_whole_hundredths(doses)
        if len(set(doses)) == 1:
            raise ValueError("must list at least two different shares, or none")
        return tuple(sorted(set(doses)))


@dataclass(frozen=True)
class Part:
    """A few nets, which play at one depth with each seed. It is stored as soon as it is done."""

    name: str
    arms: tuple[Arm, ...]
    match: MatchSettings
    judged_on: tuple[str, ...]  # concepts
    has_predictors: bool = False


def games_folder(name: str, seed: int, *, is_direct: bool = False) -> str:
    return f"games/{name}/{f'{DIRECT}/' if is_direct else ''}seed-{seed}"


class StudyPlan(StoredRecord):
    """The content of design.json, which is all that decides a planned study."""

    FORMAT = "design"

    key: str  # by which its parts name it
    settings: StudySettings
    inputs: InputHashes
    concepts: dict[str, str]  # each one's definition
    terms: Terms

    @model_validator(mode="after")
    def _can_be_analysed(self) -> Self:
        settings, match, in_depth = self.settings, self.settings.match, self.terms.in_depth
        unknown = sorted({*self.terms.needed_concepts, *self.terms.shams} - self.concepts.keys())
        needs = {
            "the method retrain or ignore": settings.method in ("retrain", "ignore"),
            "the method retrain, unless doses = []": not self.terms.doses or self.method.can_remove_a_share,
            "the method ignore, if there are shifts": not self.terms.shifts or self.method.takes_a_net,
            "two seeds or more": settings.seeds >= 2,
            "one depth, and no nodes": len(match.depths) == 1 and not match.nodes,
            f"{2 * FEW_OPENINGS} games or more": match.games >= 2 * FEW_OPENINGS,
            "whole concepts, so no `remove`": settings.remove == (1.0,),
            "ordinary openings, not targeted ones": not settings.targeted,
            f"no concept named {EVERY_POSITION.name}": EVERY_POSITION.name not in self.concepts,
            f"every concept that the plan names, also {', '.join(unknown)}": not unknown,
            "generated openings, if books are skipped": not (self.inputs.book and self.terms.skipped_books),
            "another depth than those of in_depth": not in_depth.games.keys() & set(match.depths),
        }
        if lacking := [need for need, is_met in needs.items() if not is_met]:
            raise ValueError(f"its profile must have {lacking[0]}")
        if ownerless := [name for name in self.shift_parts if not self.concept(name).has_owner]:
            raise ValueError(f"{ownerless[0]} belongs to no side, so its worth cannot be shifted by pawns")
        if bool(in_depth.concepts) != bool(in_depth.games):
            raise ValueError("in_depth needs both concepts and games")
        return self

    @property
    def method(self) -> Method[Any]:
        return method_named(self.settings.method)

    @property
    def depth(self) -> int:
        return self.settings.match.depths[0]

    def spares_games(self, worth: Worth | None) -> bool:
        return worth is not None and worth.is_negligible and worth.concept not in self.terms.needed_concepts

    def book_of(self, seed: int) -> int:
        """Returns the number of the book, or of the part of the user's, from which this seed's nets play."""
        return self.terms.skipped_books + self.settings.all_seeds.index(seed)

    def concept(self, name: str) -> Concept:
        text = EVERY_POSITION if name == EVERY_POSITION.name else ConceptText(name, self.concepts[name])
        return text.parsed()

    @property
    def dose_parts(self) -> list[Part]:
        """A control is judged on every concept, so that each has a curve for its part at stake too."""
        parts = []
        for dose in self.terms.doses:
            name = f"random-{100 * dose:.0f}pct"
            arm = Arm(name=name, kind="control", concept=EVERY_POSITION.name, share=dose)
            parts.append(Part(name, (arm,), self.settings.match, tuple(self.concepts)))
        return parts

    def concept_part(self, concept: str) -> Part:
        arms = [Arm.named("restricted", self.method.arm_prefix, concept, 1)]
        arms += [] if self.terms.doses else [Arm.named("control", "control", concept, 1)]
        judged_on = (concept,) if self.method.is_the_papers else ()
        return Part(arms[0].name, tuple(arms), self.settings.match, judged_on, has_predictors=True)

    @property
    def shift_parts(self) -> dict[str, Part]:
        """By concept."""
        shifts = self.terms.shifts
        return {
            concept: Part(f"shifted_{concept}", ShiftedArm.both_ways(concept, shifts.pawns), self.settings.match, ())
            for concept in (shifts.concepts if shifts else ())
            if shifts
        }

    def matches(self, part: Part) -> list[MatchSpec]:
        """Returns a gauntlet's matches for the part's arms, in folders and from books of the study's own."""
        return [
            replace(
                match,
                folder=games_folder(part.name, match.seed, is_direct=match.folder.startswith(DIRECT)),
                part=self.book_of(match.seed),
            )
            for match in matches_of(self.settings.changed(match=part.match), part.arms)
        ]

    def design(self, part: Part, profile: Profile) -> Design:
        return Design(profile, [self.concept(part.arms[0].concept)], part.arms, self.matches(part), "study")

    def depth_part(self, concept: str, depth: int) -> Part:
        own = self.concept_part(concept)
        if depth == self.depth:
            return own
        table_mb = self.settings.deep.hash if depth >= DEEP else None
        match = own.match.changed(depths=depth, games=self.terms.in_depth.games[depth], hash=table_mb)
        return Part(f"{own.name}-depth-{depth}", own.arms[:1], match, own.judged_on)

    @property
    def main_parts(self) -> list[Part]:
        return [*self.dose_parts, *map(self.concept_part, self.concepts)]

    @property
    def depth_parts(self) -> list[Part]:
        in_depth = self.terms.in_depth
        return [self.depth_part(concept, depth) for depth in sorted(in_depth.games) for concept in in_depth.concepts]

    @property
    def parts(self) -> list[Part]:
        return [*self.main_parts, *self.shift_parts.values(), *self.depth_parts]

    def parts_named(self, names: Sequence[str]) -> list[Part]:
        by_name = {part.name: [part] for part in self.parts} | {
            "controls": self.dose_parts,
            "concepts": [part for part in self.parts if part.has_predictors],
            "shifts": list(self.shift_parts.values()),
            "depths": self.depth_parts,
            "none": [],
        }
        for name in names:
            if name not in by_name:
                raise UserError(f"{quoted(name)} is not a part of this study. {suggestion(name, by_name)}")
        return [part for name in names for part in by_name[name]]


def read_plan(path: Path) -> tuple[StudyPlan, Profile]:
    """Returns the plan and its profile, which also knows where the user's files are."""
    values = read_toml(path)
    name = str(values.pop("profile", PROFILE))  # of a shipped one, or a path that counts from the plan's folder
    profile = load_profile(name if name.lower() in shipped_profiles() else path.parent / with_home(name))
    try:
        if not profile.concepts:
            raise UserError("its profile must list `concepts`")
        if profile.match.stops_early:
            raise UserError("its profile must fix the number of games, so neither sprt nor precision")
        if profile.is_targeted:
            profile = profile.changed(targeted=True)
        return _plan(profile, Terms.checked(values)), profile
    except BadFile:
        raise
    except UserError as error:
        raise BadFile(path, str(error)) from None


def _plan(profile: Profile, terms: Terms) -> StudyPlan:
    if in_depth := terms.in_depth.concepts:
        names = [concept.name for concept in find_concepts(in_depth, profile.define)]
        terms = terms.changed(in_depth=terms.in_depth.changed(concepts=names))
    # Controls that all concepts share have so many games that direct ones would add little.
    settings = (profile.changed(direct=0) if terms.doses else within_the_book(profile)).without_files
    inputs = InputHashes.of(profile)
    concepts = dict(each.text for each in find_concepts(profile.concepts, profile.define))
    try:
        plan = StudyPlan(key="", settings=settings, inputs=inputs, concepts=concepts, terms=terms)
        return plan.model_copy(update={"key": lasting_key(plan.model_dump(mode="json", exclude={"key"}))})
    except ValidationError as error:
        raise UserError(first_fault(error)) from None
