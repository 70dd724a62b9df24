"""Spreads a net's games over several seeds where their nets cost no training. That cuts the error for free."""

from dataclasses import replace

from testbed.base import progress
from testbed.base.spelling import spelled
from testbed.experiment.design import Design, gauntlet_design

# With fewer, a seed's games say less than its net could. Small and deep runs therefore keep to one seed.
FEWEST_GAMES_FOR_A_SEED = 1000


def spread_games(design: Design) -> Design:
    """Returns the design with the most seeds, up to the profile's `spread`, that are ready and divide the games."""
    asked, match = design.profile, design.profile.match
    concepts = {concept.name: concept for concept in design.concepts}
    can_spread = asked.seeds == 1 and not (match.sprt or match.precision)
    for seeds in range(asked.spread, 1, -1) if can_spread else ():
        games, left_over = divmod(match.games, seeds)
        if left_over or games % 2 or games < FEWEST_GAMES_FOR_A_SEED:
            continue
        profile = asked.changed(seeds=seeds, spread=seeds, match=match.changed(games=games))
        spread = gauntlet_design(profile, design.concepts, design.kind)
        if design.method.has_ready(profile, concepts, spread.nets):
            one = spelled("--seeds=1")
            progress.note(f"Each net's {match.games:,} games are spread over {seeds} seeds; {one} keeps to one")
            return replace(spread, asked=asked)
    return replace(gauntlet_design(asked.changed(spread=1), design.concepts, design.kind), asked=asked)
