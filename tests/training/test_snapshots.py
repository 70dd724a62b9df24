"""Nets kept on the way through a training."""

from concurrent.futures import CancelledError
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from testbed import api
from testbed.base.errors import UserError
from testbed.nnue.netfile import read_net
from testbed.training.loop import TrainingLoop
from testbed.training.snapshots import listed_snapshots, log_spaced_steps

BATCH = 64


@pytest.fixture
def train(data):
    def trained(out="net.npz", steps=25, **changes):
        settings = {"width": 2, "batch": BATCH, "epochs": 1, "average_last": 0.5, "validation_samples": 100}
        return api.train(out, data, profile="smoke", samples=steps * BATCH, jobs=1, **settings | changes)

    return trained


def weights(path):
    return [array.tobytes() for array in read_net(Path(path)).arrays.values()]


@given(st.integers(2, 10**7), st.integers(2, 1000))
def test_steps_run_from_the_first_to_the_last_and_all_differ(last, count):
    steps = log_spaced_steps(last, min(count, last))
    assert len(steps) == min(count, last) and steps == sorted(set(steps)) and (steps[0], steps[-1]) == (1, last)


def test_steps_are_log_spaced_and_not_more_than_there_are():
    assert [log_spaced_steps(1000, count) for count in (0, 1, 4)] == [[], [1000], [1, 10, 100, 1000]]
    for count in (-1, 6, 2.5):
        with pytest.raises(UserError, match="snapshots must be from 0 to 5"):
            log_spaced_steps(5, count)


def test_snapshots_change_no_bit_and_never_pass_for_another_trainings(train, tmp_path):
    plain = train()
    kept = train(snapshots=3)  # trains again, since the net has none
    snapshots = [f"net.npz.snapshots/step-{step:09}.npz" for step in (1, 5, 25)]
    assert kept == plain | {"snapshots": snapshots, "warnings": kept["warnings"]}
    assert "without lively_start" in kept["warnings"][-1]
    assert [each.samples for each in listed_snapshots(Path("net.npz.snapshots")).values()] == [64, 320, 1600]
    assert weights(kept["snapshots"][2]) == weights("net.npz") and not list(tmp_path.glob("*previous*"))
    assert train(snapshots=3) == kept

    train(steps=5)
    assert not Path("net.npz.snapshots").exists() and len(listed_snapshots(Path("net.npz.snapshots.previous"))) == 3


def test_an_interrupted_training_ends_with_the_same_snapshots(train, monkeypatch):
    whole = train("whole.npz", snapshots=3)
    step = TrainingLoop._step

    def stopping(loop, *arguments):
        if loop._run.steps_done == 3:
            raise CancelledError
        step(loop, *arguments)

    with monkeypatch.context() as patch, pytest.raises(CancelledError):
        patch.setattr(TrainingLoop, "_step", stopping)
        train(snapshots=3)
    with pytest.raises(UserError, match="at step 3, and there is no snapshot of step 2"):
        train(snapshots=5)
    resumed = train(snapshots=3)
    assert list(map(weights, resumed["snapshots"])) == list(map(weights, whole["snapshots"]))
    assert len({tuple(weights(path)) for path in resumed["snapshots"]}) == 3
