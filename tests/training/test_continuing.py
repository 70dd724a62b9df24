"""More epochs for a finished net, fine-tuning, and the live loss."""

import errno
import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from testbed import api
from testbed.base import progress
from testbed.base.errors import UserError
from testbed.nnue.netfile import read_net
from testbed.training import loop, model
from testbed.training.cpu_backend import CpuBackend
from testbed.training.recipe import Recipe
from tests.helpers import refusal, run, slow

SMALL = {"profile": "smoke", "width": 8, "samples": 20_000, "batch": 512, "epochs": 4, "average_last": 0.5}


@pytest.fixture
def steps_taken(monkeypatch):
    numbers, step = [], CpuBackend.step
    monkeypatch.setattr(CpuBackend, "step", lambda *given: numbers.append(given[2]) or step(*given))
    return numbers


def test_more_epochs_go_on_from_the_finished_net_and_give_the_net_of_one_long_run(data, steps_taken):
    first = api.train("a.npz", data, "queen", **SMALL)
    api.train("a.npz", data, "queen", more_epochs=1, **SMALL)
    longer = api.train("a.npz", data, "queen", more_epochs=3, **SMALL)
    assert steps_taken == list(range(1, 71))
    assert longer["curve"][:4] == first["curve"] and len(longer["curve"]) == 7
    assert longer == api.train("direct.npz", data, "queen", more_epochs=3, **SMALL)
    assert read_net(Path("a.previous.npz")).width == 8


def fill_the_disk_at(ending, monkeypatch):
    """Makes the disk full for the file with this ending, once it is all but written."""
    replace = Path.replace

    def failing(draft, path):
        if str(path).endswith(ending):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return replace(draft, path)

    monkeypatch.setattr(Path, "replace", failing)


def test_a_disk_that_fills_at_the_state_leaves_no_checkpoint_once_there_is_room(data, steps_taken, monkeypatch):
    calm = api.train("calm/a.npz", data, **SMALL)
    with monkeypatch.context() as full:
        full.setattr(loop, "SECONDS_BETWEEN_CHECKPOINTS", 0)
        fill_the_disk_at(".state", full)
        with pytest.raises(UserError, match=r"a\.npz\.state: cannot be written: No space left"):
            api.train("full/a.npz", data, **SMALL)
    assert Path("full/a.npz.checkpoint").exists() and Path("full/a.npz.json").exists()

    steps_taken.clear()
    assert api.train("full/a.npz", data, **SMALL) == calm
    calm_files, files = ({path.name: path.read_bytes() for path in Path(name).iterdir()} for name in ("calm", "full"))
    assert files == calm_files and 1 not in steps_taken

    steps_taken.clear()
    api.train("full/a.npz", data, more_epochs=1, **SMALL)
    assert steps_taken == list(range(41, 51))


def test_the_state_of_other_settings_is_not_gone_on_from(data, steps_taken, capsys):
    api.train("a.npz", data, seed=2, **SMALL)
    steps_taken.clear()
    api.train("a.npz", data, more_epochs=1, **SMALL)
    assert steps_taken[0] == 1 and "so all epochs are trained" in capsys.readouterr().err


@given(st.integers(1, 500), st.integers(1, 40), st.integers(0, 9), st.integers(1, 9), st.floats(0, 1))
def test_more_epochs_change_nothing_of_the_steps_before_them(steps, epochs, some, further, average_last):
    short = Recipe(samples=steps, batch=1, epochs=epochs, more_epochs=some, end_lambda=0.5, average_last=average_last)
    long = short.changed(more_epochs=some + further)
    assert long.steps >= short.steps >= steps
    for step in range(short.steps):
        assert (long.learning_rate_at(step), long.lambda_at(step)) == (
            short.learning_rate_at(step),
            short.lambda_at(step),
        )
        assert not long.is_averaged(step + 1)
    assert 0.5 - 1e-12 <= long.lambda_at(long.steps - 1) <= 1


def test_the_official_net_comes_back_from_the_trainers_weights(official):
    net = read_net(official)
    back = model.quantise(model.from_net(net), net.width)
    assert all(np.array_equal(array, back.arrays[name]) for name, array in net.arrays.items())


def test_fine_tuning_starts_from_the_net_and_stays_near_it(data, positions):
    tuned = run("train", "--data", data, "--init", "regular", "--samples", 80_000, "--epochs", 1, "--out", "a.npz")
    assert tuned["identity"]["recipe"]["width"] == 256 and tuned["identity"]["recipe"]["learning_rate"] < 1e-3
    assert tuned["loss_before"] != tuned["curve"][-1]["validation_loss"] == pytest.approx(tuned["loss_before"], rel=0.3)
    before, after = (api.evaluate(net, positions) for net in ("regular", "a.npz"))
    assert 0 < np.abs(after - before).mean() < before.std() / 20


@slow
def test_a_net_that_cannot_be_started_from_is_refused(data, narrow):
    command = ["train", "--data", data, "--out", "a.npz", "--init"]
    assert "has width 32, so a net of width 64" in refusal(*command, narrow, "--width", 64)
    assert "no weights" in refusal(*command, "classical")
    assert str(data) in refusal(*command, data)
    assert "is the input too" in refusal("train", "--data", data, "--init", narrow, "--out", narrow)


def test_the_loss_on_held_out_games_is_shown_during_an_epoch_and_changes_no_bit(data, monkeypatch):
    settings = SMALL | {"epochs": 1}
    quiet, shown, advance = api.train("quiet.npz", data, **settings), [], progress.Task.advance
    monkeypatch.setattr(loop, "SECONDS_BETWEEN_VALIDATIONS", 0)
    monkeypatch.setattr(
        progress.Task, "advance", lambda task, amount=1: shown.extend(task.details) or advance(task, amount)
    )
    assert api.train("shown.npz", data, **settings) == quiet
    assert shown[0].startswith("epoch 1 of 1: loss 0.") and shown[0] != shown[-1]
    assert f"{quiet['curve'][-1]['validation_loss']:.5f} on held-out games" in shown[-1]
