"""How large a run is: over how many seeds its games go, what it keeps of its earlier size, and what would settle it."""

import itertools
import math
from collections import Counter
from collections.abc import Sequence

from testbed.base import progress
from testbed.base.records import Record
from testbed.base.spelling import spelled
from testbed.concepts.catalogue import define
from testbed.experiment.analysis import tests_at
from testbed.experiment.arms import OTHER_SEED
from testbed.experiment.design import TARGETED, Design, gauntlet_design
from testbed.experiment.findings import Contrast
from testbed.experiment.profile import Profile, StudySettings
from testbed.experiment.records import Measurements
from testbed.formats.openings import check_book
from testbed.stats.estimate import Estimate
from testbed.stats.seeds import Noise

# With fewer, a seed's games say less than its net could. Small and deep runs therefore keep to one seed.
FEWEST_GAMES_FOR_A_SEED = 1000

SMALLEST_COST = 5.0  # in Elo; a run that rules this out has settled its question
FEWEST_SEEDS_TO_SETTLE = 3
Z80 = 0.8416  # standard errors beyond its interval, at which a true cost is shown four times in five


def spread_games(design: Design) -> Design:
    """Returns the design with the most seeds, up to the profile's `spread`, whose nets need no training."""
    asked, match = design.profile, design.profile.match
    concepts = {concept.name: concept for concept in design.concepts}
    for seeds in range(asked.spread, 1, -1) if asked.seeds == 1 and not match.stops_early else ():
        games, left_over = divmod(match.games, seeds)
        if left_over or games % 2 or games < FEWEST_GAMES_FOR_A_SEED:
            continue
        profile = asked.changed(seeds=seeds, spread=seeds, match=match.changed(games=games))
        spread = gauntlet_design(profile, design.concepts, design.kind)
        if design.method.has_ready(profile, concepts, spread.nets):
            one = spelled("--seeds=1")
            progress.note(f"Each net's {match.games:,} games are spread over {seeds} seeds; {one} keeps to one")
            return spread
    return gauntlet_design(asked.changed(spread=1), design.concepts, design.kind)


def within_the_book(profile: Profile) -> Profile:
    """Returns the profile with no more direct games than the user's book has openings for."""
    if not profile.book_file:
        return profile
    most = check_book(profile.book_file, profile.match.games, profile.seeds) / profile.match.games
    if profile.direct <= most:
        return profile
    progress.note(
        f"{profile.book_file} is too short for more than {most * profile.match.games:,.0f} direct games a seed"
    )
    return profile.changed(direct=most)


def as_played(design: Design, earlier: Measurements) -> Design:
    """Returns the design with the size that a run's earlier results have."""
    asked, had = design.profile, earlier.provenance.settings
    named = {concept.name: concept for concept in design.concepts}
    profile = asked.changed(
        **had.model_dump(include={"seeds", "spread", "direct", "remove"}),
        match=asked.match.changed(**had.match.model_dump(include={"games", "depths", "nodes"})),
        controls=[arm.concept for arm in earlier.arms if arm.is_control] or False,
        targeted=any(name.startswith(TARGETED) for name in earlier.provenance.matches),
        define=had.define | asked.define,
    )
    concepts = [named.get(each.name) or define(each.name, each.definition, each.meaning) for each in earlier.concepts]
    return gauntlet_design(profile, concepts, design.kind)


def _games_by_pairing(design: Design) -> Counter[tuple[str, str, str]]:
    return Counter(
        {
            (match.folder, name, limit): match.settings.games
            for match in design.matches
            for name, limit in itertools.product(match.challengers, match.settings.limits)
            if name != OTHER_SEED
        }
    )


def covers(design: Design, other: Design) -> bool:
    """Says whether the first design has all games of the second."""
    return _games_by_pairing(design) >= _games_by_pairing(other)


def joined(first: Design, second: Design) -> Design:
    """Returns the smallest design that has all games of both."""
    one, two = first.profile, second.profile
    games = max(one.match.games, two.match.games)
    limits = {"depths": one.match.depths + two.match.depths, "nodes": one.match.nodes + two.match.nodes}
    profile = one.changed(
        match=one.match.changed(games=games, **limits),
        seeds=max(one.seeds, two.seeds),
        spread=one.spread if one.seeds >= two.seeds else two.spread,
        direct=max(one.direct * one.match.games, two.direct * two.match.games) / games,
        remove=one.remove + two.remove,
        controls=list(dict.fromkeys(arm.concept for arm in (*first.arms, *second.arms) if arm.is_control)) or False,
        targeted=one.is_targeted or two.is_targeted,
    )
    concepts = {concept.name: concept for concept in (*first.concepts, *second.concepts)}
    return gauntlet_design(profile, list(concepts.values()), first.kind)


class Settling(Record):
    """So many seeds, each with all the games that were asked for, would show a cost of that size four times in five."""

    cost: float
    seeds: int


def to_settle(contrasts: Sequence[Contrast], noise: Noise | None, settings: StudySettings) -> Settling | None:
    """Returns None unless a single concept is undecided, and could still have a cost of some size."""
    if len(contrasts) != 1 or settings.match.stops_early:
        return None
    (contrast,), cost = contrasts, contrasts[0].cost
    if not cost or not contrast.spread or contrast.answer != "undecided":
        return None
    if contrast.covers_training and max(cost.high, -cost.low) < SMALLEST_COST:
        return None
    wanted = max(abs(cost.value), SMALLEST_COST)
    variance = contrast.spread.of_games**2 / settings.spread + contrast.spread.of_training**2

    def is_enough(seeds: int) -> bool:
        error, degrees_of_freedom = math.sqrt(variance / seeds), noise.degrees_of_freedom if noise else seeds - 1
        return Estimate.of(wanted, error, degrees_of_freedom, tests_at(contrast.look + 1)).low > Z80 * error

    fewest = max(settings.seeds + 1, FEWEST_SEEDS_TO_SETTLE)
    return Settling(cost=wanted, seeds=next(filter(is_enough, itertools.count(fewest))))
