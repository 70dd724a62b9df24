"""The noise model, on simulated studies whose truth is known."""

import numpy as np
import pytest
from scipy import stats

from testbed.stats.estimate import holm
from testbed.stats.sample_mean import MeanWithError, SampleMean
from testbed.stats.seeds import BySeed, Noise, SeedFigure, measured_noise

OPENINGS = 2400


def net(values, error=1.0, openings=OPENINGS):
    return BySeed.of([MeanWithError(value, error, openings) for value in values])


def simulated_study(chance, training, concepts, seeds, errors):
    """No concept matters. `training` is a net's luck in units of its games' error. A seed's nets share a baseline."""
    baseline = chance.normal(0, np.median(training), seeds)
    of_controls = chance.normal(0, np.hypot(1, np.median(training)), (4, seeds)) + baseline
    own = chance.normal(0, np.hypot(1, np.resize(training, concepts))[:, None], (concepts, seeds)) + baseline
    nets = [net(error * luck, error) for luck, error in zip(own, np.resize(errors, concepts), strict=True)]
    controls = [
        [net(each.seeds[0].mean.error * luck, each.seeds[0].mean.error) for luck in of_controls] for each in nets
    ]
    return nets, controls


def minus(own, controls):
    return BySeed.contrast([own, *controls], [1, *len(controls) * [-1 / len(controls)]])


def covers(estimate):
    return estimate.low <= 0 <= estimate.high


@pytest.mark.parametrize(
    ("training", "concepts", "seeds", "errors"),
    [
        ([0], 32, 3, [1]),
        ([0.3], 32, 3, [1.5, 3, 4.5]),
        ([1], 32, 3, [1.5, 3, 4.5]),
        ([1], 12, 2, [1]),
        ([0.5], 6, 6, [1]),
    ],
)
def test_intervals_cover_the_truth_and_false_findings_stay_rare(training, concepts, seeds, errors):
    chance, studies = np.random.default_rng(1), 8000 // concepts
    of_own, of_excess, false_findings = [], [], 0
    for _ in range(studies):
        nets, controls = simulated_study(chance, training, concepts, seeds, errors)
        noise = measured_noise(nets)
        excesses = [minus(own, theirs).estimate(noise) for own, theirs in zip(nets, controls, strict=True)]
        of_own += [covers(own.estimate(noise)) for own in nets]
        of_excess += map(covers, excesses)
        false_findings += min(holm([excess.p for excess in excesses])) < 0.05
    print(np.mean(of_own), np.mean(of_excess), false_findings / studies)
    assert 0.935 <= np.mean(of_own) <= 0.985 and 0.94 <= np.mean(of_excess) <= 0.985
    assert false_findings / studies <= 0.065


@pytest.mark.parametrize(("seeds", "openings"), [(1, 500), (3, 500), (1, 20_000), (3, 20_000)])
def test_a_noise_that_is_borrowed_from_a_study_covers_with_fewer_games_and_with_more(seeds, openings):
    chance, training, error = np.random.default_rng(2), 0.9, (OPENINGS / openings) ** 0.5
    borrowing, ignoring = [], []
    for _ in range(250):
        noise = measured_noise(simulated_study(chance, [training], 32, 3, [1])[0])
        for own, control in chance.normal(0, np.hypot(training, error), (8, 2, seeds)):
            excess = minus(net(own, error, openings), [net(control, error, openings)])
            borrowing.append(covers(excess.estimate(noise)))
            ignoring.append(covers(excess.estimate(Noise(per_pair=0, degrees_of_freedom=62))))
    print(np.mean(borrowing), np.mean(ignoring))
    assert 0.92 <= np.mean(borrowing) <= 0.975 and np.mean(ignoring) < np.mean(borrowing)


def test_without_a_table_a_figure_gets_scipys_t_interval():
    values = [-20.0, -4.0, -12.0, 3.0]
    found, theirs = net(values, 2.0).estimate(None), stats.ttest_1samp(values, 0)
    assert (found.low, found.high, found.p) == pytest.approx((*theirs.confidence_interval(), theirs.pvalue))
    assert net(values, 2.0).training_share(None) == pytest.approx(1 - 4 / np.var(values, ddof=1))


def test_seeds_that_disagree_widen_an_interval_by_the_shrunk_ratio_and_seeds_that_agree_do_not_narrow_it():
    noise, t = Noise(per_pair=0, degrees_of_freedom=62), stats.t.ppf(0.975, 62)
    assert net([-9, 0, 9], 3).estimate(noise).high == pytest.approx(t * ((10 + 2 * 9) / 12 * 9 / 3) ** 0.5)
    assert net([0, 0, 0], 3).estimate(noise).high == pytest.approx(t * (9 / 3) ** 0.5)


def test_the_same_games_twice_are_no_better_than_once():
    games = SampleMean.of(np.random.default_rng(3).normal(size=400), 0)
    twice = BySeed(2 * [SeedFigure(games, 400, "one book")])
    assert twice.error_of_games(None) == pytest.approx(games.error, rel=0.01)
    assert BySeed.of([games, games]).error_of_games(None) == pytest.approx(games.error / 2**0.5)


def test_holm_on_a_worked_example():
    assert holm([0.04, 0.01, 0.03, 0.005, 0.7]) == pytest.approx([0.09, 0.04, 0.09, 0.025, 0.7])
