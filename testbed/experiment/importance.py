"""From the matches of all seeds to one row for each arm, and to the comparison with its control."""

import math
from collections.abc import Sequence
from typing import TypeVar

from testbed.base.records import Record
from testbed.experiment.arms import OTHER_SEED, Arm
from testbed.experiment.method import Method
from testbed.experiment.records import Drops
from testbed.matches.ratings import ChallengerRow, Comparison, Limit, LimitRow, Performance, Ratings
from testbed.stats.elo import Z95
from testbed.stats.importance import SHARED_REGULAR, Estimate, SeedNoise, holm, over_seeds, seed_noise

SomeArm = TypeVar("SomeArm", bound=Arm)

# One rating for each seed.
Series = Sequence[Performance | Comparison]


class ArmRow(ChallengerRow, Arm):
    """An arm's games over all seeds. With several, its interval covers the luck of training too."""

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


class _Pooled(Performance):
    training_share: float | None


def main_arms(arms: Sequence[SomeArm]) -> dict[str, SomeArm]:
    """For each concept, the restricted arm from which most was removed."""
    return {arm.concept: arm for arm in sorted(arms, key=lambda arm: arm.share) if not arm.is_control}


def drops_of(rows: Sequence[ArmRow]) -> Drops:
    return {concept: row.drop for concept, row in main_arms(rows).items()}


def arm_rows(method: Method, arms: Sequence[Arm], matches: Sequence[Ratings]) -> list[ArmRow]:
    """`matches` has one match for each seed."""
    if method.has_baseline_for_each_seed:
        return _rows_with_one_variance(arms, matches)
    # The seed may change a control but not a restricted net, so the two kinds cannot share a variance.
    by_kind = [[arm for arm in arms if arm.kind == kind] for kind in {arm.kind for arm in arms}]
    rows = {row.name: row for of_kind in by_kind for row in _rows_with_one_variance(of_kind, matches)}
    return [rows[arm.name] for arm in arms]


def targeted_rows(
    method: Method, arms: Sequence[Arm], matches: Sequence[Ratings], ordinary: Sequence[ArmRow]
) -> list[TargetedRow]:
    """The rows of one concept's arms, from the matches with its own openings."""
    by_name = {row.name: row for row in ordinary}
    return [
        TargetedRow(**row.given(), games_saved=None if row.is_control else games_saved(by_name[row.name], row))
        for row in arm_rows(method, arms, matches)
    ]


def games_saved(ordinary: ArmRow, targeted: ArmRow) -> float | None:
    """How many ordinary games give the evidence of one targeted game. None unless both show a drop."""
    signals = []
    for row in (ordinary, targeted):
        if row.elo is None or row.error_of_games is None or row.elo >= 0:
            return None
        signals.append(row.elo / row.error_of_games / math.sqrt(row.games))
    return (signals[1] / signals[0]) ** 2


def contrasts(arms: Sequence[Arm], matches: Sequence[Ratings]) -> list[Contrast]:
    """One for each control. The baseline cancels out of these, so the arms' estimates are independent."""
    controls, restricted = [arm for arm in arms if arm.is_control], main_arms(arms)
    gaps = [gap for match in matches for gap in match.comparisons]
    series = [
        [gap for gap in gaps if (gap.first, gap.second) == (restricted[control.concept].name, control.name)]
        for control in controls
    ]
    unadjusted = [
        Contrast(concept=control.concept, extra_drop=-gap.mean, low=-gap.high, high=-gap.low, p=gap.p, p_holm=None)
        if gap
        else Contrast(concept=control.concept, extra_drop=None, low=None, high=None, p=None, p_holm=None)
        for control, gap in zip(controls, _estimates(series, correlation=0), strict=True)
    ]
    return with_holm(unadjusted)


def with_holm(family: Sequence[Contrast]) -> list[Contrast]:
    adjusted = holm([1.0 if contrast.p is None else contrast.p for contrast in family])
    return [
        contrast if contrast.p is None else contrast.model_copy(update={"p_holm": p_holm})
        for contrast, p_holm in zip(family, adjusted, strict=True)
    ]


def noise_floor(matches: Sequence[Ratings]) -> list[ChallengerRow]:
    """Each baseline against the one of the seed before."""
    return _by_seed(OTHER_SEED, matches)


def training_noise(method: Method, arms: Sequence[Arm], matches: Sequence[Ratings]) -> SeedNoise | None:
    if len(matches) == 1 or not method.has_baseline_for_each_seed:
        return None
    usable = [found for arm in arms if (found := _elos_and_errors(_by_seed(arm.name, matches)))]
    return seed_noise([elos for elos, _ in usable], [errors for _, errors in usable]) if usable else None


def _by_seed(name: str, matches: Sequence[Ratings]) -> list[ChallengerRow]:
    return [row for match in matches for row in match.rows if row.name == name]


def _elos_and_errors(series: Series) -> tuple[list[float], list[float]] | None:
    """Each seed's Elo and standard error. None if any of them is unbounded."""
    elos, errors = [], []
    for rating in series:
        if rating.elo is None or rating.elo_low is None or rating.elo_high is None:
            return None
        elos.append(rating.elo)
        errors.append((rating.elo_high - rating.elo_low) / (2 * Z95))
    return elos, errors


def _estimates(by_arm: Sequence[Series], correlation: float) -> list[Estimate | None]:
    """One for each arm, with the variance between seeds pooled. None for an arm with an unbounded rating."""
    measured = [_elos_and_errors(series) for series in by_arm]
    usable = [found for found in measured if found]
    if not usable:
        return [None] * len(by_arm)
    estimates = iter(over_seeds([elos for elos, _ in usable], [errors for _, errors in usable], correlation))
    return [next(estimates) if found else None for found in measured]


def _pooled(by_arm: Sequence[Sequence[Performance]]) -> list[_Pooled]:
    """Each arm's performance over its seeds."""
    pooled = []
    for by_seed, estimate in zip(by_arm, _estimates(by_arm, SHARED_REGULAR), strict=True):
        wins, draws, losses = (
            sum(counts) for counts in zip(*((p.wins, p.draws, p.losses) for p in by_seed), strict=True)
        )
        games = wins + draws + losses
        pooled.append(
            _Pooled(
                games=games,
                wins=wins,
                draws=draws,
                losses=losses,
                draw_rate=draws / games,
                score=(wins + draws / 2) / games,
                elo=estimate.mean if estimate else None,
                elo_low=estimate.low if estimate else None,
                elo_high=estimate.high if estimate else None,
                training_share=estimate.training_share if estimate else None,
            )
        )
    return pooled


def _error_of_games(by_seed: Sequence[ChallengerRow]) -> float | None:
    widths = [row.elo_high - row.elo_low for row in by_seed if row.elo_high is not None and row.elo_low is not None]
    return math.hypot(*widths) / (2 * len(widths)) if len(widths) == len(by_seed) else None


def _rows_with_one_variance(arms: Sequence[Arm], matches: Sequence[Ratings]) -> list[ArmRow]:
    by_arm = [_by_seed(arm.name, matches) for arm in arms]
    limits = range(len(matches[0].settings.limits))
    overall = _pooled(by_arm)
    at_limits = [_pooled([[row.by_limit[limit] for row in by_seed] for by_seed in by_arm]) for limit in limits]
    rows = []
    for number, (arm, by_seed) in enumerate(zip(arms, by_arm, strict=True)):
        first = by_seed[0]
        if len(by_seed) == 1:  # the match's own row says more, such as its likelihood of superiority
            fields = first.given() | {"training_share": None}
            by_limit = [LimitRow(**row.given(), training_share=None) for row in first.by_limit]
        else:
            fields = overall[number].given()
            by_limit = [LimitRow(**first.by_limit[n].given(Limit), **at_limits[n][number].given()) for n in limits]
        rows.append(
            ArmRow(
                **fields | arm.given() | {"by_limit": by_limit},
                error_of_games=_error_of_games(by_seed),
                elo_by_seed=[row.elo for row in by_seed],
            )
        )
    return rows
