"""The three measures of a part. Drops are positive for a loss, as in the paper."""

from typing import Literal, assert_never, get_args

import numpy as np

from testbed.experiment.planned.records import Played, Reading
from testbed.stats.decomposition import split_elo
from testbed.stats.dose import BySeed
from testbed.stats.elo import Scale

# The Elo drop; its part at stake; and by how many games in a hundred the challenger is less often first to the concept.
Measure = Literal["drop", "at_stake", "shunning"]
MEASURES: tuple[Measure, ...] = get_args(Measure)


def by_seed(matches: list[Played], measure: Measure, concept: str, scale: Scale) -> BySeed | None:
    """None unless every match gives that figure."""
    readings = [reading for match in matches if (reading := _reading(match, measure, concept, scale))]
    if len(readings) < len(matches):
        return None
    unit = 100 if measure == "shunning" else 1
    return BySeed(
        -unit * np.array([each.value for each in readings]), unit * np.array([each.error for each in readings])
    )


def _reading(match: Played, measure: Measure, concept: str, scale: Scale) -> Reading | None:
    judged = match.judged.get(concept)
    match measure:
        case "drop":
            nothing = np.zeros(len(match.half_points))
            split = split_elo(match.scores, nothing, nothing, scale)
            return Reading.of(split.total) if split else None
        case "at_stake":
            return judged.at_stake if judged else None
        case "shunning":
            return judged.first_held if judged else None
        case _:
            assert_never(measure)
