from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from concept_erasure import LeaceEraser

from testbed import api
from testbed.base.errors import UserError
from testbed.concepts.catalogue import built_in
from testbed.erasure import leace
from testbed.erasure.controls import level_shifts, matched_control
from testbed.erasure.measuring import ErasureSplit
from testbed.nnue.architecture import zero_net
from testbed.nnue.netfile import read_net
from tests.helpers import run, shared, slow


def class_mean_gap(net, positions, labels):
    found = api.activations(net, positions)
    means = np.array([found[labels == label].mean(axis=0) for label in np.unique(labels)])
    return float((np.ptp(means, axis=0) / found.std(axis=0).clip(1e-9)).mean())


@pytest.fixture(scope="module")
def erased(official, positions):
    net, labels = read_net(official), built_in()["bishop_pair"].classes(positions)
    moments = leace.measure(net, positions, labels, 2)
    return net, labels, moments, leace.erase(net, moments)


def test_the_class_means_are_equal_in_the_net_as_written_but_not_after_plain_rounding(erased, positions):
    net, labels, moments, made = erased
    plainly = leace.as_written(
        net, moments, made.change, np.rint(leace.layer_weights(net) + made.change).clip(-127, 127)
    )
    before, rounded, after = (class_mean_gap(each, positions, labels) for each in (net, plainly.net, made.net))
    assert before > 0.3 and after < 0.002 and rounded > 10 * after
    assert all(
        np.array_equal(array, made.net.arrays[name]) != name.startswith("a_") for name, array in net.arrays.items()
    )


def test_the_matched_control_moves_each_neuron_and_the_evaluation_as_much_and_leaves_the_concept(erased, positions):
    net, labels, moments, made = erased
    fitting = positions[::4]  # few enough that the control is matched on all of them
    control = matched_control(net, moments, made, fitting, 1)
    before = api.activations(net, fitting)
    of_erasure, of_control = ((api.activations(e.net, fitting) - before).std(axis=0) for e in (made, control))
    assert of_control == pytest.approx(of_erasure, rel=0.1, abs=0.02)
    assert of_control / of_control.mean() == pytest.approx(of_erasure / of_erasure.mean(), rel=0.1, abs=0.2)
    assert control.disturbance == pytest.approx(made.disturbance, rel=0.2)
    erased_shift, control_shift = level_shifts(net, [made.net, control.net], fitting)
    assert control_shift == pytest.approx(erased_shift, rel=0.03)
    assert class_mean_gap(control.net, positions, labels) > 0.2


def test_the_shift_is_in_pawns_and_counts_only_level_positions(official):
    net = read_net(official)
    level, won = "4k3/pppp4/8/8/8/8/PPPP4/4K3 w - - 0 1", "rnb1kbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w - - 0 1"
    by_stack = np.where(np.arange(8) == 2, 361, 5000).astype(np.int32).reshape(net.out_bias.shape)
    raised = replace(net, out_bias=net.out_bias + 16 * by_stack)
    assert level_shifts(net, [net, raised], api.from_fens([level, won])) == pytest.approx([0, 1], abs=0.003)
    assert level_shifts(net, [raised], api.from_fens([won])) == [None]


def test_our_moments_give_the_packages_own_eraser():
    chance = np.random.default_rng(1)
    x, z = chance.normal(0, 30, (500, 5)), chance.integers(0, 2, (500, 1)).astype(float)
    x += 20 * z
    joint = np.cov(np.hstack([x, z]).T)
    ours = leace.leace(leace.Moments(x.mean(axis=0), joint[:5, :5], joint[:5, 5:], 500))
    theirs = LeaceEraser.fit(torch.tensor(x), torch.tensor(z), shrinkage=False, constrain_cov_trace=False)
    np.testing.assert_allclose(np.eye(5) - ours, theirs.P, atol=1e-4)


def test_constant_dead_and_duplicated_units_give_finite_weights(narrow, positions):
    labels, net = built_in()["queen"].classes(positions), read_net(narrow)
    net.rows[:, 0], net.rows[:, 1], net.rows[:, 17] = 0, net.rows[:, 2], net.rows[:, 18]
    net.bias[[1, 17]] = net.bias[[2, 18]]
    assert np.isfinite(leace.erase(net, leace.measure(net, positions, labels, 1)).change).all()
    constant = leace.erase(zero_net(4), leace.measure(zero_net(4), positions, labels, 1))
    assert not constant.net.a_weights.any() and not constant.net.a_bias.any()


@slow
def test_on_real_games_a_transferred_probe_falls_to_chance_and_the_net_plays(official, book):
    games = shared("pgn/lichess-user-export-2024.pgn")
    found = run(
        "erase", "official", "--concept", "queen", "--positions", games, "--out", "a.nnue", "--control", "b.nnue"
    )
    original, without, control = found["rows"]
    assert min(original["transferred"], control["transferred"]) > 0.85 and without["afresh"]["lightgbm"] > 0.6
    written = ErasureSplit(built_in()["queen"], api.load_positions(games, 200_000), 1).transferred(
        read_net(Path("a.nnue")), 2
    )
    assert written == without["transferred"] == pytest.approx(1 / 3, abs=0.02)
    assert [
        row["games"] for row in api.match("official", "a.nnue", "b.nnue", book=book, depths=[1], games=2)["rows"]
    ] == [2, 2]


@slow
def test_on_generated_games_a_transferred_probe_falls_to_chance(positions):
    concept = built_in()["bishop_pair"]
    original, without, control = api.erase("regular", concept, positions, "a.npz")["rows"]
    assert min(original["transferred"], control["transferred"]) > without["transferred"] + 0.05
    written = ErasureSplit(concept, positions, 1).transferred(read_net(Path("a.npz")), 2)
    assert written == without["transferred"] == pytest.approx(1 / 3, abs=0.1)


def test_a_rare_concept_or_the_input_as_output_is_refused(narrow, positions):
    with pytest.raises(UserError, match="would be lost"):
        api.erase(narrow, "queen", positions, narrow)
    with pytest.raises(UserError, match="too few positions to erase rare"):
        api.erase(narrow, api.define("rare", "queens >= 4"), positions, "a.npz")
