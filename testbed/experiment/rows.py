"""Each arm's games against its baseline, over all seeds. That is the paper's figure, and it decides nothing."""

import math
from collections.abc import Sequence

from testbed.base.records import Plain
from testbed.experiment.arms import Arm, main_arms
from testbed.experiment.match_summary import Replicate, elo_by_seed
from testbed.matches.ratings import ChallengerRow, Limit, LimitRow, Performance
from testbed.stats.elo import FEW_OPENINGS, Z95
from testbed.stats.seeds import BySeed, Noise

# The Elo drop of each concept. None stands for one that the games leave unbounded.
Drops = dict[str, float | None]


class ArmRow(ChallengerRow, Arm):
    """An arm's games over all seeds. Its interval covers the luck of training too, wherever that is known."""

    training_share: float | None  # of the variance; the games have the rest
    error_of_games: float | None  # the 95% half-width that the games alone would give
    elo_by_seed: list[float | None]


class TargetedRow(ArmRow):
    games_saved: float | None  # how many ordinary games give the evidence of one targeted game


def drops_of(rows: Sequence[ArmRow]) -> Drops:
    return {concept: row.drop for concept, row in main_arms(rows).items()}


def arm_row(arm: Arm, replicates: Sequence[Replicate], noise: Noise | None) -> ArmRow:
    rows = [row for each in replicates if (row := each.against_the_baseline(arm.name).row)]
    by_limit = []
    for at_limit in zip(*(row.by_limit for row in rows), strict=True):
        fields = _over_seeds(at_limit, elo_by_seed(replicates, arm.name, at_limit[0].limit), noise)
        by_limit.append(LimitRow(**at_limit[0].set_fields(Limit) | fields))
    elo = elo_by_seed(replicates, arm.name)
    return ArmRow(
        **_over_seeds(rows, elo, noise) | arm.set_fields() | {"by_limit": by_limit},
        error_of_games=Z95 * elo.error_of_games(noise) if elo else None,
        elo_by_seed=[row.elo for row in rows],
    )


def _over_seeds(by_seed: Sequence[Performance], elo: BySeed | None, noise: Noise | None) -> Plain:
    """Returns the fields of a row. With one seed these are the match's own, which say more, as of an SPRT."""
    is_alone = len(by_seed) == 1
    fields = (by_seed[0] if is_alone else _added_up(by_seed)).set_fields()
    if not elo or (is_alone and (not noise or elo.seeds[0].mean.openings < FEW_OPENINGS)):
        return fields | {"training_share": None}
    estimate = elo.estimate(noise)
    interval = {"elo": estimate.value, "elo_low": estimate.low, "elo_high": estimate.high}
    return fields | interval | {"training_share": elo.training_share(noise)}


def _added_up(by_seed: Sequence[Performance]) -> Performance:
    """Returns the counts of all seeds together, without a rating."""
    wins, draws = sum(each.wins for each in by_seed), sum(each.draws for each in by_seed)
    games = sum(each.games for each in by_seed)
    return Performance(
        games=games,
        wins=wins,
        draws=draws,
        losses=games - wins - draws,
        draw_rate=draws / games,
        score=(wins + draws / 2) / games,
        elo=None,
        elo_low=None,
        elo_high=None,
    )


def games_saved(ordinary: ArmRow, targeted: ArmRow) -> float | None:
    """Returns how many ordinary games give the evidence of one targeted game. None unless both show a drop."""
    signals = []
    for row in (ordinary, targeted):
        if row.is_control or row.elo is None or row.error_of_games is None or row.elo >= 0:
            return None
        signals.append(row.elo / row.error_of_games / math.sqrt(row.games))
    return (signals[1] / signals[0]) ** 2
