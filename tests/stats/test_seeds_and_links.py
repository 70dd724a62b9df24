import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from testbed.experiment import paper
from testbed.stats.association import associate
from testbed.stats.importance import differ, holm, narrowing, over_seeds, seed_noise

DROPS = [drop for _, drop, _ in paper.DROPS.values()]


@pytest.mark.parametrize(("arms", "seeds", "training_sd"), [(1, 3, 10), (7, 3, 6), (7, 3, 15), (12, 2, 6), (3, 8, 3)])
def test_intervals_over_seeds_cover_the_truth(arms, seeds, training_sd):
    chance, game_sd, covered = np.random.default_rng(1), 4.0, []
    for _ in range(2500):
        regular, nets = chance.normal(0, training_sd, seeds), chance.normal(0, training_sd, (arms, seeds))
        values = -10 + nets - regular + chance.normal(0, game_sd, (arms, seeds))
        covered += [found.low <= -10 <= found.high for found in over_seeds(values, np.full((arms, seeds), game_sd))]
    assert 0.94 <= np.mean(covered) <= (0.975 if seeds > 2 else 0.99)  # two seeds err on the safe side


def test_one_arm_gets_scipys_t_interval_and_the_two_shares():
    values = [-20.0, -4.0, -12.0, 3.0]
    (found,), theirs = over_seeds([values], [[2.0] * 4]), stats.ttest_1samp(values, 0)
    assert (found.low, found.high, found.p) == pytest.approx((*theirs.confidence_interval(), theirs.pvalue))
    assert found.training_share == pytest.approx(1 - 4 / np.var(values, ddof=1))


def test_seeds_that_agree_by_luck_promise_no_more_than_the_games():
    (found,) = over_seeds([[5.0, 5.0, 5.0]], [[6.0] * 3])
    assert found.high - found.mean == pytest.approx(1.96 * 6 / 3**0.5, abs=0.01) and found.training_share == 0


def test_holm_on_a_worked_example():
    assert holm([0.04, 0.01, 0.03, 0.005, 0.7]) == pytest.approx([0.09, 0.04, 0.09, 0.025, 0.7])


@given(st.integers(0, 10**6))
def test_the_link_equals_independent_computations(seed):
    x = np.random.default_rng(seed).random(6)
    found, r = associate(x, DROPS), np.corrcoef(x, DROPS)[0, 1]
    reach = stats.norm.ppf(0.975) / 3**0.5
    assert (found.r, found.r_low, found.r_high) == pytest.approx(
        (r, *np.tanh(np.arctanh(r) + np.array([-reach, reach])))
    )
    every_r = np.corrcoef([DROPS, *itertools.permutations(x)])[0, 1:]
    assert found.p == pytest.approx(np.mean(abs(every_r) >= abs(r) - 1e-12))
    predicted = cross_val_predict(LinearRegression(), x[:, None], DROPS, cv=LeaveOneOut())
    assert (found.leave_one_out_error, round(found.error_of_mean, 2)) == pytest.approx(
        (np.mean(abs(predicted - DROPS)), paper.ERROR_OF_MEAN)
    )


def test_too_few_or_constant_points_give_no_number():
    assert associate([1, 2, 3], [1, 2, 4]).r is None and associate([1] * 6, DROPS).r is None


def test_an_arm_that_is_much_noisier_than_the_rest_is_still_covered():
    chance, spreads = np.random.default_rng(1), np.array([20.0] + [3.0] * 11)[:, None]
    found = [over_seeds(chance.normal(0, spreads, (12, 3)), np.ones((12, 3)))[0] for _ in range(500)]
    assert np.mean([each.low <= 0 <= each.high for each in found]) > 0.9


def test_a_wild_arm_does_not_widen_the_quiet_ones():
    quiet = [[-10.0, -14.0, -7.0], [3.0, -2.0, 5.0]]
    *beside, wild = over_seeds([*quiet, [-20.0, -100.0, -180.0]], np.ones((3, 3)))
    assert beside == over_seeds(quiet, np.ones((2, 3))) and wild.high - wild.mean > 150


def test_advice_on_more_seeds_counts_the_smaller_t():
    assert narrowing(0.5, 1, 2) == pytest.approx((stats.t.ppf(0.975, 3) / stats.t.ppf(0.975, 1) / 2**0.5, 0.75**0.5))


def test_drops_differ_only_beyond_their_errors():
    assert differ(DROPS, [1.8] * 6) and not differ(DROPS, [8.0] * 6)


def test_without_training_noise_seeds_and_games_help_alike():
    assert narrowing(0, 1, 3) == pytest.approx((0.5**0.5, 0.5**0.5))


@pytest.mark.parametrize("training_sd", [0, 3, 10])
def test_training_noise_is_recovered_and_its_upper_bound_holds(training_sd):
    chance, found = np.random.default_rng(1), []
    for _ in range(2000):
        regular, nets = chance.normal(0, training_sd / 2**0.5, (2, 7, 3))
        values = np.arange(7)[:, None] + nets - regular[0] + chance.normal(0, 4, (7, 3))
        found.append(seed_noise(values, np.full((7, 3), 4.0)))
    assert np.mean([each.between_seeds**2 - each.of_games**2 for each in found]) == pytest.approx(
        training_sd**2, rel=0.05, abs=0.5
    )
    assert np.mean([each.of_training_at_most >= training_sd for each in found]) >= 0.94
