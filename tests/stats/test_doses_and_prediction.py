"""The planned study's statistics, on simulated figures whose truth is known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from testbed.stats.dose import halvings, line_weights, slope_weights
from testbed.stats.prediction import addition, ceiling
from testbed.stats.trend import weighted_slope

DOSES = [0.05, 0.1, 0.2, 0.4]


@given(st.floats(-20, 20), st.floats(-20, 20), st.floats(0, 0.8))
def test_controls_on_a_line_give_that_line(height, slope, dose):
    drops = height + slope * halvings(DOSES)
    assert drops @ line_weights(DOSES, dose) == pytest.approx(height - slope * np.log2(1 - dose), abs=1e-9)
    assert drops @ slope_weights(DOSES) == pytest.approx(slope, abs=1e-9)


@given(st.integers(0, 10**6), st.integers(6, 40))
def test_an_addition_is_the_second_predictors_t_test_and_its_error_is_that_of_refitting(seed, points):
    x, z, y = np.random.default_rng(seed).normal(size=(3, points))
    found, design = addition(x + z, z, y + z), np.column_stack([np.ones(points), z, x + z])
    weights, squares, *_ = np.linalg.lstsq(design, y + z)
    t = weights[2] / np.sqrt(squares[0] / (points - 3) * np.linalg.inv(design.T @ design)[2, 2])
    assert found.p == pytest.approx(2 * stats.t.sf(abs(t), points - 3)) and np.sign(found.r) == np.sign(t)
    refits = [np.linalg.lstsq(np.delete(design, n, 0), np.delete(y + z, n))[0] for n in range(points)]
    assert found.error_of_both == pytest.approx(np.mean(np.abs(np.sum(design * refits, 1) - y - z)))


def test_a_predictor_adds_nothing_to_itself():
    x, y = np.random.default_rng(0).normal(size=(2, 10))
    assert addition(3 * x + 1, x, y) is None and addition(x[:4], y[:4], x[:4] * y[:4]) is None


def test_the_ceiling_is_what_the_truth_itself_reaches():
    chance, reached, ceilings = np.random.default_rng(2), [], []
    for _ in range(400):
        truth = chance.normal(0, 4, 32)
        measured = truth[:, None] + chance.normal(0, 6, (32, 3)) + chance.normal(0, 20, 3)
        reached.append(np.corrcoef(truth, measured.mean(axis=1))[0, 1])
        ceilings.append(ceiling(measured))
    right = np.sqrt(16 / (16 + 36 / 3))
    assert np.median(reached) == pytest.approx(right, abs=0.02)
    assert np.median([each.r for each in ceilings]) == pytest.approx(right, abs=0.02)
    assert 0.92 <= np.mean([each.r_low <= right <= each.r_high for each in ceilings]) <= 0.98


@given(st.integers(0, 10**6))
def test_the_weighted_slope_is_numpys(seed):
    chance = np.random.default_rng(seed)
    depths, values, errors = np.arange(2, 16, 2), chance.normal(0, 10, 7), chance.uniform(1, 30, 7)
    (slope, _), covariance = np.polyfit(depths, values, 1, w=1 / errors, cov="unscaled")
    found = weighted_slope(depths, values, errors)
    assert (found.value, found.high - found.value) == pytest.approx((slope, 1.959964 * covariance[0, 0] ** 0.5))
