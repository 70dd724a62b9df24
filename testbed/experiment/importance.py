"""From an arm's games over all seeds to its row, and to the comparison with its control."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from testbed.base.records import Plain, Record
from testbed.experiment.arms import Arm, controls_of, main_arms
from testbed.experiment.records import Drops
from testbed.matches.folder import MatchFolder
from testbed.matches.ratings import ChallengerRow, Limit, LimitRow, Performance
from testbed.matches.standings import Standings
from testbed.stats.decomposition import mean_elo
from testbed.stats.elo import FEW_OPENINGS, Z95
from testbed.stats.estimate import Estimate, holm
from testbed.stats.seeds import BySeed, Noise, SharedOpenings


class ArmRow(ChallengerRow, Arm):
    """An arm's games over all seeds. Its interval covers the luck of training too, wherever that is known."""

    training_share: float | None  # of the variance; the games have the rest
    error_of_games: float | None  # the 95% half-width that the games alone would give
    elo_by_seed: list[float | None]


class TargetedRow(ArmRow):
    games_saved: float | None  # how many ordinary games give the evidence of one targeted game


class Contrast(Record):
    """How much more a concept costs than its control."""

    concept: str
    extra_drop: float | None
    low: float | None
    high: float | None
    p: float | None
    p_holm: float | None


@dataclass(frozen=True)
class ArmGames:
    """An arm, and the standings of each seed's match."""

    arm: Arm
    by_seed: Sequence[Standings]
    shared: Sequence[SharedOpenings]

    @property
    def rows(self) -> list[ChallengerRow]:
        """Each match's own rating of the arm."""
        name = self.arm.name
        return [match.challengers[name].row(name, match.rated_openings()[name]) for match in self.by_seed]

    def elo(self, limit: str | None = None) -> BySeed | None:
        """Returns its Elo at one search limit, or at all. None if the games of some seed leave it unbounded."""
        name, settings = self.arm.name, self.by_seed[0].settings
        limits = [limit] if limit else settings.limits
        scores = [match.challengers[name].scores(limits, match.rated_openings()[name]) for match in self.by_seed]
        figures = [figure for of_seed in scores if (figure := mean_elo(of_seed, settings.scale))]
        return BySeed(figures, self.shared, len(limits)) if len(figures) == len(scores) else None


def arm_games(
    groups: Sequence[tuple[Sequence[Arm], Sequence[MatchFolder], Sequence[SharedOpenings]]],
) -> dict[str, ArmGames]:
    """Returns each arm's games, by its name. A group has arms and their matches, of which each is read only once."""
    standings: dict[Path, Standings] = {}
    for match in (match for _, matches, _ in groups for match in matches):
        if match.path not in standings:
            standings[match.path] = Standings.as_rated(match)
    return {
        arm.name: ArmGames(arm, [standings[match.path] for match in matches], shared)
        for arms, matches, shared in groups
        for arm in arms
    }


def drops_of(rows: Sequence[ArmRow]) -> Drops:
    return {concept: row.drop for concept, row in main_arms(rows).items()}


def arm_row(games: ArmGames, noise: Noise | None) -> ArmRow:
    rows, elo = games.rows, games.elo()
    by_limit = [
        LimitRow(**at_limit[0].given(Limit) | _over_seeds(at_limit, games.elo(at_limit[0].limit), noise))
        for at_limit in zip(*(row.by_limit for row in rows), strict=True)
    ]
    return ArmRow(
        **_over_seeds(rows, elo, noise) | games.arm.given() | {"by_limit": by_limit},
        error_of_games=Z95 * elo.error_of_games if elo else None,
        elo_by_seed=[row.elo for row in rows],
    )


def _over_seeds(by_seed: Sequence[Performance], elo: BySeed | None, noise: Noise | None) -> Plain:
    """Returns the fields of a row. With one seed these are the match's own, which say more, as of an SPRT."""
    if len(by_seed) > 1:
        fields = _added_up(by_seed).given()
    else:
        fields = by_seed[0].given()
        if not (noise and _has_enough_openings(elo)):
            return fields | {"training_share": None}
    if not elo:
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


def _has_enough_openings(elo: BySeed | None) -> bool:
    return elo is not None and min(figure.openings for figure in elo.figures) >= FEW_OPENINGS


def contrasts(games: Sequence[ArmGames], noise: Noise | None) -> list[Contrast]:
    """Returns one for each control."""
    by_name = {each.arm.name: each for each in games}
    extra_drops: dict[str, Estimate | None] = {}
    for name, control in controls_of([each.arm for each in games]).items():
        own, controls = by_name[name].elo(), by_name[control].elo()
        concept = by_name[name].arm.concept
        extra_drops[concept] = None
        if own and controls and _has_enough_openings(own) and _has_enough_openings(controls):
            extra_drops[concept] = -own.minus([controls]).estimate(noise)
    adjusted = holm([drop.p if drop else 1.0 for drop in extra_drops.values()])
    return [
        Contrast(concept=concept, extra_drop=drop.value, low=drop.low, high=drop.high, p=drop.p, p_holm=p_holm)
        if drop
        else Contrast(concept=concept, extra_drop=None, low=None, high=None, p=None, p_holm=None)
        for (concept, drop), p_holm in zip(extra_drops.items(), adjusted, strict=True)
    ]


def targeted_row(targeted: ArmRow, ordinary: ArmRow) -> TargetedRow:
    return TargetedRow(**targeted.given(), games_saved=None if targeted.is_control else games_saved(ordinary, targeted))


def games_saved(ordinary: ArmRow, targeted: ArmRow) -> float | None:
    """Returns how many ordinary games give the evidence of one targeted game. None unless both show a drop."""
    signals = []
    for row in (ordinary, targeted):
        if row.elo is None or row.error_of_games is None or row.elo >= 0:
            return None
        signals.append(row.elo / row.error_of_games / math.sqrt(row.games))
    return (signals[1] / signals[0]) ** 2
