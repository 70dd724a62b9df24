import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from testbed.stats.decomposition import expected_score, fit_scale, influence_on_scale, score_per_scale, split_elo
from testbed.stats.elo import elo_of
from testbed.stats.sample_mean import SampleMean
from testbed.stats.seeds import BySeed

SCALE = 3.0


def simulated_games(chance, openings, loss_at_stake):
    """A game's value drifts only within its stretch, and its result is drawn from the value after that."""
    before = chance.normal(0, 2, (openings, 2))
    after = before + chance.normal(-loss_at_stake, 2, before.shape) * (chance.random(before.shape) < 0.7)
    results = (chance.random(before.shape) < expected_score(after, SCALE)).astype(float)
    return before, after, results


def split_of(before, after, results, scale=None):
    scale = scale or fit_scale(after.ravel(), results.ravel())
    gains = expected_score(after, scale) - expected_score(before, scale)
    per_scale = (score_per_scale(after, scale) - score_per_scale(before, scale)).mean()
    influence = influence_on_scale(after.ravel(), results.ravel(), scale).reshape(after.shape).sum(axis=1)
    return split_elo(results.mean(axis=1), gains.mean(axis=1), per_scale * influence, "logistic")


@pytest.mark.parametrize(("openings", "loss"), [(100, 0.0), (400, 0.3), (400, 2.0)])
def test_the_intervals_of_both_parts_cover_the_truth_with_a_fitted_scale(openings, loss):
    chance = np.random.default_rng(1)
    truth = split_of(*simulated_games(chance, 1_000_000, loss), SCALE)
    splits = [split_of(*simulated_games(chance, openings, loss)) for _ in range(1000)]
    for part in ("at_stake", "elsewhere"):
        found = [BySeed.of([getattr(split, part)]).estimate(None) for split in splits]
        covered = np.mean([each.low <= getattr(truth, part).value <= each.high for each in found])
        print(openings, loss, part, covered)
        assert 0.93 <= covered <= 0.97


def test_a_loss_that_falls_on_all_moves_alike_shows_at_stake_but_not_beyond_its_share():
    chance, at_stake, beyond_share = np.random.default_rng(1), [], []
    for _ in range(1000):
        moves = chance.integers(40, 200, 400).astype(float)
        moves_at_stake = chance.binomial(moves.astype(int), chance.uniform(0, 0.6, 400)).astype(float)
        inside, outside = (chance.normal(-0.0008 * n, 0.02 * n**0.5) for n in (moves_at_stake, moves - moves_at_stake))
        split = split_elo(0.5 + inside + outside, inside, np.zeros(400), "logistic")
        at_stake.append(BySeed.of([split.at_stake]).estimate(None).p < 0.05)
        beyond_share.append(BySeed.of([split.beyond_share(moves_at_stake, moves)]).estimate(None).p < 0.05)
    assert np.mean(at_stake) > 0.9 and 0.03 <= np.mean(beyond_share) <= 0.07


@given(st.integers(0, 10**6), st.floats(-3, 3))
def test_the_parts_sum_to_the_matchs_elo_and_change_sign_with_the_side(seed, loss):
    before, after, results = simulated_games(np.random.default_rng(seed), 50, loss)
    split, mirrored = split_of(before, after, results, SCALE), split_of(-before, -after, 1 - results, SCALE)
    assert split.at_stake.value + split.elsewhere.value == pytest.approx(elo_of(results.mean()), abs=1e-9)
    assert (mirrored.at_stake.value, mirrored.at_stake.error) == pytest.approx(
        (-split.at_stake.value, split.at_stake.error)
    )


def test_the_scale_is_found_and_results_that_fit_none_get_none():
    _, pawns, results = simulated_games(np.random.default_rng(2), 20_000, 0)
    pawns, results = pawns.ravel(), results.ravel()
    assert fit_scale(pawns, results) == pytest.approx(SCALE, rel=0.05)
    assert fit_scale(pawns, 1 - results) is None and fit_scale(pawns, (pawns > 0).astype(float)) is None
    assert split_elo(np.ones(20), np.zeros(20), np.zeros(20), "logistic") is None


def test_openings_that_all_agree_do_not_give_an_empty_interval():
    found = BySeed.of([SampleMean.of(np.zeros(10), 0.5)]).estimate(None)
    assert found.low < -0.1 and found.p == 1
