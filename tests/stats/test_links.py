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
from testbed.stats.estimate import differ

DROPS = [drop for _, drop, _ in paper.DROPS.values()]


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


def test_drops_differ_only_beyond_their_errors():
    assert differ(DROPS, [1.8] * 6) and not differ(DROPS, [8.0] * 6)
