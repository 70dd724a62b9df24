import re

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from testbed.explaining.traces import deciding_plies, find_presences, find_stretches


def presences_of(text):
    return find_presences(np.array([letter == "x" for letter in text]))


@given(st.lists(st.sampled_from(["x", ".", "xxx", "...."]), min_size=1, max_size=15).map("".join))
def test_a_move_is_at_stake_in_a_presence_or_within_four_plies_before_one(text):
    plies, presences = len(text) - 1, presences_of(text)
    assert presences == [found.span() for found in re.finditer(r"x{4,}|x+$", text)]
    at_stake = {ply for start, stop in presences for ply in range(start - 4, stop) if 0 <= ply < plies}
    stretches = find_stretches(presences, plies)
    assert [ply for stretch in stretches for ply in range(*stretch)] == sorted(at_stake)
    assert all(stretch.stop not in at_stake for stretch in stretches)


def test_decisions_lead_into_a_presence():
    assert deciding_plies(presences_of("......xxxxxxxx..")) == [2, 3, 4, 5]
    assert deciding_plies(presences_of(".xxxx")) == [0]
    assert deciding_plies(presences_of("xxxxxx")) == []
