"""Rates many players together by maximum likelihood: the Bradley-Terry model, with a draw as half a win.

This is what Ordo fits when White is given no advantage. Strengths are in log-odds, with the anchor at 0.
"""

from dataclasses import dataclass, fields, replace

import numpy as np
from numpy.typing import NDArray

from testbed.stats.elo import FEW_OPENINGS, Z95, unseen_share

Numbers = NDArray[np.int64]
Floats = NDArray[np.float64]

MOST_PLAYERS = 2000  # the work grows with the cube of their number
MOST_STEPS = 200
OPENINGS_AT_ONCE = 2048


@dataclass(frozen=True)
class Encounters:
    """The units of evidence. Each is all the games of two players from one opening, and has an entry in each array."""

    first: Numbers  # players are numbered from 0
    second: Numbers
    games: Numbers
    distinct_games: Numbers  # fewer where games were repeated move for move
    half_points: Numbers  # the first player's
    opening: Numbers  # equal where other players are known to have had the same opening

    def only(self, kept: NDArray[np.bool_]) -> "Encounters":
        return Encounters(*(getattr(self, field.name)[kept] for field in fields(self)))


@dataclass(frozen=True)
class Strength:
    """A player's lead over the anchor, and how far its 95% interval reaches either way."""

    log_odds: float
    half_width: float


def _by_matchup(encounters: Encounters, values: Floats | Numbers, players: int) -> Floats:
    """Returns the sum of the values for each first player (row) and second player (column)."""
    cells = encounters.first * players + encounters.second
    return np.bincount(cells, values, players**2).astype(np.float64).reshape(players, players)


def _points(encounters: Encounters, players: int) -> Floats:
    """Returns the points that each player (row) took from each other (column)."""
    of_first = _by_matchup(encounters, encounters.half_points / 2, players)
    of_second = _by_matchup(encounters, encounters.games - encounters.half_points / 2, players)
    return of_first + of_second.T


def _reached(leads_to: NDArray[np.bool_], start: int) -> NDArray[np.bool_]:
    """Returns the players to whom some chain of links leads from `start`."""
    reached: NDArray[np.bool_] = np.arange(len(leads_to)) == start
    newest = reached
    while newest.any():
        newest = leads_to[newest].any(axis=0) & ~reached
        reached = reached | newest
    return reached


def _comparable(points: Floats, anchor: int) -> Numbers:
    """Returns the players with a finite rating: points went from them to the anchor and back, perhaps by
    way of others.
    """
    scored = points > 0
    return np.flatnonzero(_reached(scored, anchor) & _reached(scored.T, anchor))


def _expected_scores(lead: Floats) -> Floats:
    return np.asarray((1 + np.tanh(lead / 2)) / 2)  # the logistic curve, in a form that cannot overflow


def _laplacian(weights: Floats) -> Floats:
    """Returns the covariance of the players' totals, if the points between each two have the variance in `weights`."""
    return np.asarray(np.diag(weights.sum(axis=1)) - weights)


def _inverse_information(games: Floats, strengths: Floats, anchor: int) -> Floats:
    """Returns how the strengths move with the players' points.

    The anchor's row and column are 0, as it is held fixed.
    """
    expected = _expected_scores(strengths[:, None] - strengths)
    information = _laplacian(games * expected * expected.T)
    others = np.flatnonzero(np.arange(len(games)) != anchor)
    inverse = np.zeros_like(information)
    inverse[np.ix_(others, others)] = np.linalg.inv(information[np.ix_(others, others)])
    return inverse


def _log_likelihood(points: Floats, strengths: Floats) -> float:
    return -float(np.sum(points * np.logaddexp(0, strengths - strengths[:, None])))


def _most_likely_strengths(points: Floats, anchor: int) -> Floats:
    """Returns the strengths at which every player's expected points equal its real ones, by Newton's method."""
    games = points + points.T
    strengths = np.zeros(len(points))
    for _ in range(MOST_STEPS):
        surplus = np.sum(points - games * _expected_scores(strengths[:, None] - strengths), axis=1)
        step = _inverse_information(games, strengths, anchor) @ surplus
        if np.abs(step).max() < 1e-7:
            return np.asarray(strengths + step)
        # Far from the top, a whole step can overshoot. Close to it, rounding hides the gain.
        likelihood = _log_likelihood(points, strengths)
        while np.abs(step).max() > 1e-3 and _log_likelihood(points, strengths + step) < likelihood:
            step /= 2
        strengths = strengths + step
    raise ArithmeticError("the joint ratings did not converge")


def _covariance_apart(encounters: Encounters, variances: Floats, players: int) -> Floats:
    """Returns the covariance of the players' points, if the encounters are independent and have these variances."""
    weights = _by_matchup(encounters, variances, players)
    return _laplacian(weights + weights.T)


def _covariance_by_opening(encounters: Encounters, residuals: Floats, players: int) -> Floats:
    """Returns the covariance of the players' points, if only openings are independent: one may suit a
    player against all.
    """
    is_shared = np.bincount(encounters.opening)[encounters.opening] > 1
    covariance = _covariance_apart(encounters, residuals**2 * ~is_shared, players)
    shared = encounters.only(is_shared)
    batches, rows = np.divmod(np.unique(shared.opening, return_inverse=True)[1], OPENINGS_AT_ONCE)
    residuals = residuals[is_shared]
    for batch in np.unique(batches).tolist():
        chosen = batches == batch
        totals = np.zeros((rows[chosen].max() + 1, players))
        np.add.at(totals, (rows[chosen], shared.first[chosen]), residuals[chosen])
        np.add.at(totals, (rows[chosen], shared.second[chosen]), -residuals[chosen])
        covariance += totals.T @ totals
    return covariance


def _half_widths(encounters: Encounters, strengths: Floats, inverse: Floats, anchor: int) -> Floats:
    """Returns how far each player's 95% interval reaches, from the observed spread of the encounters (a
    sandwich estimate).

    As for two players, it is widened where few openings cannot show the real spread.
    """
    players = len(strengths)
    first, second, games = encounters.first, encounters.second, encounters.games

    def variances_of_strengths(covariance_of_points: Floats) -> Floats:
        return np.asarray(np.sum(inverse @ covariance_of_points * inverse, axis=1))

    expected = _expected_scores(strengths[first] - strengths[second])
    residuals = encounters.half_points / 2 - games * expected
    information = games * expected * (1 - expected)
    variances_without_draws = information * games / encounters.distinct_games
    # The fit absorbs a share of each encounter's variance, its leverage. For the only link of two groups that is all.
    leverages = information * (inverse[first, first] + inverse[second, second] - 2 * inverse[first, second])
    absorbed = variances_of_strengths(_covariance_apart(encounters, leverages * variances_without_draws, players))
    apart = variances_of_strengths(_covariance_apart(encounters, residuals**2, players))
    # The estimate by opening is too small if there are few openings, so it may only widen the interval.
    by_opening = variances_of_strengths(_covariance_by_opening(encounters, residuals, players))
    observed = np.maximum(apart, by_opening) + absorbed

    # A rating is a difference from the anchor, so it rests on the fewer openings of the two.
    played = np.bincount(np.concatenate([first, second]))
    openings = np.minimum(played, played[anchor])
    # Few openings say too little about the spread, so it is then at least that of games which are never drawn.
    assumed = variances_of_strengths(_covariance_apart(encounters, variances_without_draws, players))
    variances = np.where(openings < FEW_OPENINGS, np.maximum(assumed, observed), observed)
    narrowest = [2 * unseen_share(count) for count in openings.tolist()]
    return np.asarray(np.maximum(Z95 * np.sqrt(variances), narrowest))


def joint_strengths(encounters: Encounters, players: int, anchor: int) -> dict[int, Strength]:
    """Returns the strength of every player but the anchor. Those whom the games give no finite rating are left out."""
    points = _points(encounters, players)
    rated = _comparable(points, anchor)
    if len(rated) == 1:
        return {}
    # Games against the others went wholly one way, which an endless gap explains. They say nothing about the rest.
    places = np.full(players, -1)
    places[rated] = np.arange(len(rated))
    kept = encounters.only((places[encounters.first] >= 0) & (places[encounters.second] >= 0))
    kept = replace(kept, first=places[kept.first], second=places[kept.second])
    points = points[np.ix_(rated, rated)]

    strengths = _most_likely_strengths(points, places[anchor])
    inverse = _inverse_information(points + points.T, strengths, places[anchor])
    half_widths = _half_widths(kept, strengths, inverse, places[anchor])
    found = zip(rated.tolist(), strengths.tolist(), half_widths.tolist(), strict=True)
    return {player: Strength(log_odds, half_width) for player, log_odds, half_width in found if player != anchor}
