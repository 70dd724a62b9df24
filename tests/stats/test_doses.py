"""The planned study's statistics, on simulated figures whose truth is known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from testbed.stats.dose import halvings, line_weights, slope_weights

DOSES = [0.05, 0.1, 0.2, 0.4]


@given(st.floats(-20, 20), st.floats(-20, 20), st.floats(0, 0.8))
def test_controls_on_a_line_give_that_line(height, slope, dose):
    drops = height + slope * halvings(DOSES)
    assert drops @ line_weights(DOSES, dose) == pytest.approx(height - slope * np.log2(1 - dose), abs=1e-9)
    assert drops @ slope_weights(DOSES) == pytest.approx(slope, abs=1e-9)
