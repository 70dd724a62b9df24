import json
import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

from testbed.experiment import paper
from testbed.stats import elo, sprt
from tests.helpers import shared, tally_of


def test_the_reference_vectors():
    vectors = [each for each in json.loads(shared("elo-vectors.json").read_text())["vectors"] if not each["degenerate"]]
    assert len(vectors) == 14
    for vector in vectors:
        counts = vector.get("pairs") or [vector["losses"], vector["draws"], vector["wins"]]
        rating, theirs = elo.rate(tally_of(counts)), vector["fastchess"]
        assert rating.elo == pytest.approx(theirs["elo"], abs=1e-4)
        assert rating.elo_error == pytest.approx(theirs["elo_error95"], abs=1e-4), vector["name"]
        assert (rating.nelo, rating.nelo_error) == pytest.approx((theirs["nelo"], theirs["nelo_error95"]), abs=1e-4)
        assert 100 * rating.los == pytest.approx(theirs["los_percent"], abs=0.006)
        for model in ("logistic", "normalized"):
            llr = sprt.log_likelihood_ratio(counts, vector["elo0"], vector["elo1"], model)
            assert llr == pytest.approx(vector["fishtest"][f"llr_{model}"], abs=1e-4)


COUNTS = [[310, 420, 270], [12, 180, 540, 230, 38], [40, 95, 160, 70, 25]]  # of games, or of pairs


@pytest.mark.parametrize("counts", COUNTS)
def test_a_rating_follows_the_textbook_formulas(counts):
    scores = np.repeat(np.linspace(0, 1, len(counts)), counts)
    error = scores.std() / math.sqrt(len(scores))
    low, high = stats.norm.interval(0.95, scores.mean(), error)
    expected = [-400 * math.log10(1 / score - 1) for score in (low, scores.mean(), high)]
    games = len(scores) * (len(counts) // 2)
    nelo_per_error = 800 / math.log(10) / math.sqrt(games)

    rating = elo.rate(tally_of(counts))
    assert [rating.elo_low, rating.elo, rating.elo_high] == pytest.approx(expected)
    assert rating.los == pytest.approx(stats.norm.sf(0.5, scores.mean(), error))
    assert rating.nelo == pytest.approx(nelo_per_error * (scores.mean() - 0.5) / error)
    assert rating.nelo_error == pytest.approx(nelo_per_error * 1.959964)


def _best_log_likelihood(counts, rating, model):
    """The log-likelihood of the likeliest distribution with that rating, found by a general optimiser."""
    scores = np.linspace(0, 1, len(counts))
    observed = np.array(counts) / sum(counts)

    def distance_from_rating(shares):
        mean = shares @ scores
        if model == "logistic":
            return mean - 1 / (1 + 10 ** (-rating / 400))
        variance_per_game = shares @ (scores - mean) ** 2 * (len(counts) // 2)
        return mean - 0.5 - rating * math.log(10) / 800 * math.sqrt(variance_per_game)

    best = optimize.minimize(
        lambda shares: -observed @ np.log(shares),
        observed,
        method="SLSQP",
        bounds=[(1e-6, 1)] * len(counts),
        constraints=[
            {"type": "eq", "fun": distance_from_rating},
            {"type": "eq", "fun": lambda shares: sum(shares) - 1},
        ],
        tol=1e-12,
    )
    return -best.fun * sum(counts)


@pytest.mark.parametrize("model", ["logistic", "normalized"])
@pytest.mark.parametrize("counts", COUNTS)
def test_the_sprt_compares_the_likeliest_distributions_of_its_two_ratings(counts, model):
    expected = _best_log_likelihood(counts, 5, model) - _best_log_likelihood(counts, -1, model)
    assert sprt.log_likelihood_ratio(counts, -1, 5, model) == pytest.approx(expected, abs=1e-3)


def test_ordos_scale_turns_the_papers_scores_into_its_drops():
    for score, drop, _ in paper.DROPS.values():
        assert round(-elo.elo_of(score / 100, "ordo"), 1) == drop


@given(st.lists(st.sampled_from([0, 0, 0, 1, 2, 30, 10**6]), min_size=5, max_size=5).filter(any))
def test_a_bar_is_never_empty_infinite_or_nan_and_mirrors(pairs):
    rating, mirror = elo.rate(tally_of(pairs)), elo.rate(tally_of(pairs[::-1]))
    assert all(value is None or math.isfinite(value) for value in vars(rating).values())
    assert rating.score_low <= rating.score <= rating.score_high and rating.score_low < rating.score_high
    assert rating.score_low == pytest.approx(1 - mirror.score_high)
    reach = rating.score - rating.score_low if rating.score > 0.5 else rating.score_high - rating.score
    assert rating.los == pytest.approx(stats.norm.cdf(1.959964 * (rating.score - 0.5) / reach))
    assert math.isfinite(sprt.log_likelihood_ratio(pairs, 0, 5, "normalized"))


def test_superiority_is_not_surer_than_the_interval_beside_it():
    rating = elo.rate(tally_of([0, 0, 8, 4, 0]))  # no pair was lost, but twelve may have missed that by chance
    assert rating.elo_low < 0
    assert rating.los == pytest.approx(0.855, abs=0.001)


def _gauntlet(chance, runs, openings, depths):
    """Half points of two challengers, [run, opening, challenger]. Each opening suits them all alike."""
    suits = chance.choice([-0.25, 0, 0.25], (runs, openings, 1))
    return chance.binomial(4 * depths, np.array([0.45, 0.4]) + suits)


def test_pooled_and_compared_intervals_cover_the_truth_94_to_96_times_in_100():
    runs, depths, truth = 6000, 3, (elo.elo_of(0.45), elo.elo_of(0.4))
    pooled = compared = 0
    for earned in _gauntlet(np.random.default_rng(1), runs, 200, depths):
        rating = elo.rate({(points, 2 * depths): n for points, n in Counter(earned[:, 0].tolist()).items()})
        gap, reach = elo.difference(map(tuple, earned.tolist()), 2 * depths)
        pooled += rating.elo_low <= truth[0] <= rating.elo_high
        compared += abs(gap - (truth[0] - truth[1])) <= reach
    assert 0.94 <= pooled / runs <= 0.96 and 0.94 <= compared / runs <= 0.96
