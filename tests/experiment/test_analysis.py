"""The one analysis, on simulated games whose truth is known."""

import numpy as np
import pytest

from testbed.experiment.analysis import Trial, analyse
from testbed.experiment.arms import Comparison
from testbed.experiment.match_summary import MatchSummary, Replicate
from testbed.experiment.profile_files import load_profile
from testbed.experiment.shipped import ShippedNets
from testbed.experiment.sizing import to_settle

PUBLISHED = ShippedNets().study.noise
ELO_OF_A_PAIR = 235  # the standard deviation in our study's games of bishop_pair
TRAINING = ELO_OF_A_PAIR * PUBLISHED.elo.per_pair**0.5
DEFAULT = load_profile()


def seed(chance, cost, games=1000, direct=3):
    """A restricted net A and its control C play the regular net R, and each other."""
    name = str(chance.random())
    elo = dict(zip("ACR", chance.normal([-cost, 0, 0], TRAINING), strict=True))

    def match(first, second, games):
        slope = np.log(10) / 1600
        scores = chance.normal(0.5 + slope * (elo[first] - elo[second]), slope * ELO_OF_A_PAIR, games // 2)
        return MatchSummary(first + name, second + name, name, "logistic", {"depth 4": scores})

    matches = [match("A", "R", games), match("C", "R", games), *([match("A", "C", games * direct)] if direct else [])]
    return Replicate("R" + name, {net: net + name for net in "ACR"}, matches)


def contrast(seeds, look=1, noise=PUBLISHED):
    return analyse([Trial(Comparison("it", "A", ("C",)), seeds, look=look)], noise).contrasts[0]


def default_run(chance, cost):
    return [
        seed(chance, cost, DEFAULT.match.games // DEFAULT.spread, int(DEFAULT.direct)) for _ in range(DEFAULT.spread)
    ]


def test_the_default_run_shows_the_studys_cost_four_times_in_five_with_intervals_that_cover():
    chance = np.random.default_rng(1)
    found = [contrast(default_run(chance, 10.6)) for _ in range(600)]
    assert np.mean([each.answer == "costs" for each in found]) >= 0.8
    assert 0.93 <= np.mean([each.low < 10.6 < each.high for each in found]) <= 0.98


def test_direct_games_and_those_against_the_regular_net_make_one_estimate():
    both = seed(np.random.default_rng(2), 20, 10_000, direct=1)
    of_arm, of_control, direct = (match.elo().mean for match in both.matches)
    found = contrast([both])
    assert -found.extra_drop == pytest.approx((2 * direct.value + of_arm.value - of_control.value) / 3)
    assert found.spread.of_games == pytest.approx(direct.error * (2 / 3) ** 0.5, rel=0.03) and found.games == 30_000


def test_a_seed_counts_by_its_games():
    chance = np.random.default_rng(3)
    large, small = seed(chance, 10, 1000), seed(chance, 10, 20)
    found = contrast([large, small])
    weight = (found.extra_drop - found.by_seed[0]) / (found.by_seed[1] - found.by_seed[0])
    assert weight == pytest.approx(20 / 1020, rel=0.2)
    assert found.cost.half_width < 1.2 * contrast([large]).cost.half_width


def test_extending_a_run_until_it_shows_something_hardly_adds_false_findings():
    chance, allowed_for, ignored = np.random.default_rng(4), [], []
    for _ in range(400):
        seeds = [seed(chance, 0, 100) for _ in range(8)]
        sizes = list(enumerate((1, 2, 4, 8), 1))
        allowed_for.append(any(contrast(seeds[:size], look).answer != "undecided" for look, size in sizes))
        ignored.append(any(contrast(seeds[:size]).answer != "undecided" for _, size in sizes))
    assert np.mean(allowed_for) < 0.075 and np.mean(ignored) > 0.1


def test_the_size_that_is_said_to_settle_a_question_does():
    chance, settings = np.random.default_rng(5), DEFAULT.changed(seeds=3)
    undecided = contrast(default_run(chance, 0))
    size = to_settle([undecided], PUBLISHED.elo, settings)
    larger = [contrast([seed(chance, size.cost, 3000) for _ in range(size.seeds)], look=2) for _ in range(100)]
    assert undecided.answer == "undecided" and 0.7 <= np.mean([each.answer == "costs" for each in larger]) <= 0.95
    assert to_settle([contrast(default_run(chance, 40))], PUBLISHED.elo, settings) is None


def test_one_seed_of_nets_whose_luck_is_unknown_decides_nothing():
    games = [seed(np.random.default_rng(6), 100)]
    assert (contrast(games).answer, contrast(games, noise=None).answer) == ("costs", "undecided")


def test_games_that_repeat_others_count_once_and_a_net_is_no_control_for_itself():
    own = seed(np.random.default_rng(7), 30, direct=0)
    against_regular, nets = own.matches[0], own.nets
    twice = contrast([Replicate(own.baseline, nets | {"C": own.baseline}, [against_regular, against_regular])])
    assert twice.is_against_the_baseline and twice.games == 1000
    assert twice.cost.plain() == pytest.approx(twice.drop.plain())
    assert contrast([Replicate(own.baseline, nets | {"C": nets["A"]}, [against_regular])]).cost is None
