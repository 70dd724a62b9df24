"""No command destroys a file that is already at the path of its output."""

from pathlib import Path

import pytest
from typer.testing import CliRunner

from testbed import api
from testbed.base.errors import UserError
from testbed.cli.main import app
from testbed.files.aside import set_aside
from testbed.training.records import TrainingRecord
from tests.helpers import ROOT, random_net, refusal

DATA = ROOT / "tests/stored/v1/data.binpack"
QUICK_PROBE = ["--concepts", "passed_pawn", "--probes", "ridge", "--baselines", "none", "--sample", 12_000]


def command(*arguments):
    """Runs `testbed` in this process, and returns what it says beside its result."""
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stderr


@pytest.mark.parametrize(
    ("out", "arguments"),
    [
        ("a.nnue", ["export", "regular", "a.nnue"]),
        ("a.npz", ["export", "regular", "a.npz"]),
        ("a.plain", ["data", "convert", DATA, "a.plain"]),
        ("a.bin", ["data", "filter", DATA, "a.bin", "--without", "queen"]),
        ("a.binpack", ["data", "generate", "a.binpack", "--profile", "smoke", "--games", 2]),
        ("a.epd", ["data", "book", "a.epd", "--openings", 2]),
        ("probes.csv", ["probe", "regular", *QUICK_PROBE, "--out", "."]),
        ("probes.png", ["probe", "regular", *QUICK_PROBE, "--out", "."]),
    ],
)
def test_a_command_keeps_the_file_that_was_there_but_no_copy_of_its_own(stockfish, out, arguments):
    kept = Path(out.replace(".", ".previous."))
    Path(out).write_text("mine")
    assert f"What was {out} is now {kept}" in command(*arguments)
    assert kept.read_text() == "mine" and Path(out).read_bytes() != b"mine"
    command(*arguments)
    assert list(Path().glob("*previous*")) == [kept]


@pytest.mark.parametrize("is_from_python", [False, True])
def test_erase_keeps_the_files_at_both_of_its_outputs(positions, monkeypatch, is_from_python):
    monkeypatch.setattr("testbed.erasure.measuring.PAPER_PROBES", ("ridge",))  # the others take long
    Path("a.npz").write_text("mine")
    Path("b.npz").write_text("also mine")
    if is_from_python:
        api.erase("regular", "passed_pawn", positions, "a.npz", "b.npz")
    else:
        outputs = ["--out", "a.npz", "--control", "b.npz"]
        command("erase", "regular", "--concept", "passed_pawn", "--sample", len(positions), *outputs)
    assert (Path("a.previous.npz").read_text(), Path("b.previous.npz").read_text()) == ("mine", "also mine")
    assert api.load_net("a.npz").width == api.load_net("b.npz").width == 256


def test_a_trained_net_is_kept_with_its_record_and_no_earlier_copy_is_lost():
    api.train("a.npz", DATA, profile=DATA.with_name("profile.toml"), jobs=1)
    trained = Path("a.npz").read_bytes()
    api.save_net(random_net(2, 1), "a.npz")
    Path("a.npz.json").write_text("my notes")
    api.save_net(random_net(4, 1), "a.npz")
    assert Path("a.previous.npz").read_bytes() == trained and TrainingRecord.read(Path("a.previous.npz.json")).curve
    assert [api.load_net(name).width for name in ("a.previous2.npz", "a.npz")] == [2, 4]
    assert Path("a.npz.json").read_text() == "my notes"


def test_a_command_that_fails_leaves_the_file_where_it_is():
    Path("a.bin").write_text("mine")
    assert "no positions are left" in refusal("data", "filter", DATA, "a.bin", "--without", "x", "--define", "x=kings")
    assert [path.read_text() for path in Path().iterdir()] == [Path("a.bin").read_text()] == ["mine"]


def test_a_file_that_cannot_be_renamed_is_named():
    longest = Path("a" * 251 + ".bin")
    longest.write_text("mine")
    with pytest.raises(UserError, match="is in the way, and cannot be renamed"):
        set_aside(longest)
    assert longest.read_text() == "mine"
