"""The measures of a part. A planned study gives them as losses, as the paper does."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from testbed.experiment.planned.records import Played
from testbed.explaining.judging import Figures
from testbed.explaining.records import Measure
from testbed.stats.decomposition import mean_elo
from testbed.stats.elo import Scale
from testbed.stats.sample_mean import MatchFigure, Summary
from testbed.stats.seeds import BySeed

# The Elo drop; its part at stake; that part beyond the share of its moves; and by how many games in a hundred the
# challenger is less often first to the concept.
Loss = Literal["drop", "at_stake", "beyond_share", "shunning"]


class Conversion(NamedTuple):
    measure: Measure
    factor: float


LOSSES: dict[Loss, Conversion] = {
    "drop": Conversion("elo", -1),
    "at_stake": Conversion("at_stake", -1),
    "beyond_share": Conversion("beyond_share", -1),
    "shunning": Conversion("first_held", -100),
}


def figures_of(matches: Sequence[Played], concept: str, scale: Scale) -> Figures:
    """Returns the measures that every seed's match gives."""
    by_seed = [_figures_of_one(match, concept, scale) for match in matches]
    shared = [measure for measure in by_seed[0] if all(measure in of_seed for of_seed in by_seed)]
    return {measure: BySeed([of_seed[measure] for of_seed in by_seed]) for measure in shared}


def _figures_of_one(match: Played, concept: str, scale: Scale) -> dict[Measure, MatchFigure]:
    figures: dict[Measure, MatchFigure] = {}
    if elo := mean_elo(match.scores, scale):
        figures["elo"] = elo
    for measure, reading in match.judged.get(concept, {}).items():
        figures[measure] = Summary(reading.value, reading.error, len(match.half_points))
    return figures
