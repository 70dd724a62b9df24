"""The ranking's intervals, where style follows from strength alone."""

import numpy as np
import pytest

from testbed.explaining.foreign import _DEPTH
from testbed.explaining.ranking import _preference


@pytest.mark.parametrize("score", [0.5, 0.7, 0.85])
def test_a_stronger_player_without_a_preference_is_seldom_said_to_have_one(score):
    chance, misses = np.random.default_rng(1), 0
    for _ in range(500):
        wins = chance.random((200, 2)) < score
        leads = np.where(chance.random(wins.shape) < np.where(wins, 0.7, 0.3), 1, -1)
        misses += _preference(leads.mean(axis=1), wins.mean(axis=1) - 0.5).p < 0.05
    assert 10 <= misses <= 40


def test_a_depth_is_read_only_after_a_score():
    assert _DEPTH.findall(b"e4 {+0.31/14 0.2s} e5 {-M5/9} { 1/2-1/2 The game is a draw. } {2024/12}") == [b"14", b"9"]
