"""The same commands here and on an emulated ARM processor: `make test-arm`."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

from testbed import api
from tests.helpers import run

ARM = os.environ.get("TESTBED_TEST_ARM")

pytestmark = pytest.mark.skipif(not ARM, reason="takes minutes and an emulator; `make test-arm` runs it")


def on_arm(*arguments):
    command = [Path(ARM) / "testbed", *map(str, arguments), "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_a_match_of_the_shipped_nets_has_the_same_games():
    match = ("match", "official", "regular", "without_queen", "--depths", "2,6", "--games", 10, "--out")
    run(*match, "here")
    on_arm(*match, "there")
    assert Path("here/games.pgn").read_text() == Path("there/games.pgn").read_text()
    engines = [json.loads(Path(folder, "match.json").read_text())["engine"] for folder in ("here", "there")]
    assert ["SSE2" in engine["compiler"] for engine in engines] == [True, False]


def test_the_default_gauntlet_verifies_and_a_sample_of_its_games_replays(default_run):
    assert on_arm("verify", default_run)["games_replayed"] >= 60


def test_generated_data_has_the_same_bytes():
    run("data", "generate", "here.binpack", "--games", 100)
    on_arm("data", "generate", "there.binpack", "--games", 100)
    assert Path("here.binpack").read_bytes() == Path("there.binpack").read_bytes()


def test_a_short_training_differs_only_by_rounding(data, tiny_profile, boards):
    training = ("train", "--profile", tiny_profile, "--data", data, "--out")
    here, there = run(*training, "here.npz"), on_arm(*training, "there.npz")
    assert there["curve"][-1]["validation_loss"] == pytest.approx(here["curve"][-1]["validation_loss"], rel=0.01)
    values = [api.evaluate(net, boards[1]) for net in ("here.npz", "there.npz")]
    print("same net:", here["sha256"] == there["sha256"], "; mean gap in value:", np.abs(values[0] - values[1]).mean())
    assert np.corrcoef(*values)[0, 1] > 0.999
