import sys

import pytest

from testbed.base.spelling import spelled

COMMAND = ("gauntlet", "a", "queen", "--define=a=white.queens & d1", "--controls")
FLAGS = "gauntlet a queen '--define=a=white.queens & d1' --controls"


@pytest.mark.parametrize(
    ("environment", "command", "flag"),
    [
        ({}, f"testbed {FLAGS}", "--seeds=6"),
        ({"STARTED_BY": "make"}, "make gauntlet CONCEPT=a,queen DEFINE='a=white.queens & d1' CONTROLS=1", "SEEDS=6"),
        ({"IN_IMAGE": "1", "STARTED_BY": "my copy/docker/run"}, f"'my copy/docker/run' {FLAGS}", "--seeds=6"),
        ({"IN_IMAGE": "1", "IMAGE_TAG": "full:1"}, f'docker run --rm -v "$PWD":/work full:1 {FLAGS}', "--seeds=6"),
    ],
)
def test_a_hint_is_spelled_for_its_user_and_a_stored_one_for_everybody(monkeypatch, environment, command, flag):
    for name, value in environment.items():
        monkeypatch.setenv(f"TESTBED_{name}", value)
    assert (spelled(*COMMAND), spelled("--seeds=6")) == (command, flag)
    assert spelled(*COMMAND, portable=True) == f"testbed {FLAGS}"


@pytest.mark.parametrize("command", ["concepts", "gauntlet queen --data=a --data=b", "gauntlet queen --targeted"])
def test_what_make_cannot_say_is_left_to_the_command_that_it_calls(monkeypatch, command):
    monkeypatch.setenv("TESTBED_STARTED_BY", "make")
    monkeypatch.setenv("PATH", "/absent")
    monkeypatch.setattr(sys, "argv", [".venv/bin/testbed"])
    assert spelled(*command.split()) == f".venv/bin/testbed {command}"
