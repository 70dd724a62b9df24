import os
import shlex
import subprocess
import sys

import pytest

from testbed.base.spelling import MAKE_TARGETS, MAKE_VALUES, spelled
from tests.helpers import ROOT


@pytest.fixture
def make(tmp_path):
    """With a `testbed` that prints its arguments."""
    (tmp_path / "testbed").write_text('#!/bin/sh\nprintf "%s\\n" "$@"\n')
    (tmp_path / "testbed").chmod(0o755)

    def made(*words):
        command = ["make", "-s", "-C", ROOT, "-o", "light", f"BIN={tmp_path}", *words]
        return subprocess.run(command, capture_output=True, text=True, check=False, env={"PATH": os.environ["PATH"]})

    return made


@pytest.mark.parametrize(
    ("variable", "flags"),
    [
        ("RETRAIN=1", ["--retrain"]),
        ("RETRAIN=0", []),
        ("RETRAIN=OFF", []),
        ("RETRAIN=", []),
        ("CONTROLS=Y", ["--controls"]),
        ("CONTROLS=0", ["--no-controls"]),
        ("DRY_RUN=1", ["--dry-run"]),
        ("SEED=2", ["--seed=2"]),
        ("TESTBED_CACHE=elsewhere", []),
    ],
)
def test_make_passes_its_variables_as_text(make, variable, flags):
    awkward = "a b'c\"$(shell false);`d`$HOME"
    made = make("gauntlet", "CONCEPT=a,b", f"BOOK={awkward}", "DEPTHS=14,15", variable)
    assert made.stdout.splitlines() == ["gauntlet", "--depths=14,15", f"--book={awkward}", *flags, "--", "a,b"]


@pytest.mark.parametrize(
    ("target", "variable", "complaint"),
    [
        ("gauntlet", "DEPTH=14", "DEPTH is not a variable"),
        ("study", "concept=queen", "concept is not a variable"),
        ("autoencoder", "GAMES=2", "GAMES is not a variable"),
        ("gauntlet", "RETRAIN=always", "RETRAIN must be 1 or 0"),
    ],
)
def test_a_mistyped_variable_runs_nothing(make, target, variable, complaint):
    made = make(target, variable)
    assert made.returncode and not made.stdout and complaint in made.stderr


def test_a_definition_keeps_its_line_breaks(make):
    definition = "a=pawns == 2\n  and 'queen' \\\n@b=$(a)\n"
    assert make("gauntlet", f"DEFINE={definition}").stdout == f"gauntlet\n--define={definition}\n"


@pytest.mark.parametrize("target", MAKE_TARGETS)
def test_a_hint_for_make_gives_the_command_that_it_stands_for(make, monkeypatch, target):
    monkeypatch.setenv("TESTBED_STARTED_BY", "make")
    flags = [f"--{name.lower()}=a 'b' $c" for name in MAKE_VALUES] + ["--retrain", "--no-controls", "--dry-run"]
    program, *words = shlex.split(spelled(target, "queen", *flags))
    assert program == "make" and make(*words).stdout.splitlines() == [target, *flags, "--", "queen"]


def test_the_command_learns_that_make_started_it(make, tmp_path):
    (tmp_path / "testbed").write_text('#!/bin/sh\necho "$TESTBED_STARTED_BY"\n')
    assert make("gauntlet").stdout == "make\n"


def test_make_passes_over_a_python_that_does_not_suit(tmp_path):
    for name in ("python3", "python3.14", "python3.13"):
        (tmp_path / name).write_text("#!/bin/sh\nexit 1\n")
        (tmp_path / name).chmod(0o755)
    (tmp_path / "python3.12").symlink_to(sys.executable)
    command = ["make", "-s", "-C", ROOT, "--eval", "which: ; @echo $(PYTHON)", "which"]
    assert (
        subprocess.check_output(command, text=True, env={"PATH": f"{tmp_path}:{os.environ['PATH']}"}) == "python3.12\n"
    )
