"""The files beside a trained net: the user's own stay, and damaged ones are made again."""

from pathlib import Path

import pytest

from testbed import api
from testbed.base.errors import UserError
from testbed.formats import binpack
from testbed.formats.files import PositionFile, write_positions
from testbed.training.inputs import as_binpacks
from tests.helpers import ROOT

DATA = ROOT / "tests/stored/v1/data.binpack"


def train(out="a.npz", **changes):
    return api.train(out, DATA, profile=DATA.with_name("profile.toml"), jobs=1, **changes)


@pytest.mark.parametrize("text", ['{"version": 1, "notes": "mine"}', "my notes"])
def test_an_unrelated_file_with_the_records_name_is_refused(text):
    Path("a.npz.json").write_text(text)
    with pytest.raises(UserError, match=r"a\.npz\.json: is not the record of a net"):
        train()
    assert Path("a.npz.json").read_text() == text and not Path("a.npz").exists()


@pytest.mark.parametrize("name", ["a.npz", "a.npz.json"])
def test_a_damaged_net_or_record_is_set_aside_and_made_again(name):
    record = train()
    Path("a.previous.npz.json").write_text("mine")
    Path(name).write_bytes(Path(name).read_bytes()[:50])
    assert train() == record and Path("a.previous.npz.json").read_text() == "mine"
    assert Path(name.replace("a.", "a.previous2.")).stat().st_size == 50


@pytest.mark.parametrize("name", ["a.npz.checkpoint", "a.npz.state"])
@pytest.mark.parametrize("damage", [lambda whole: whole[:999], lambda whole: whole[:9999] + b"!" + whole[10_000:]])
def test_a_damaged_checkpoint_is_set_aside_and_training_starts_again(name, damage):
    train("whole.npz")
    Path(name).write_bytes(damage(Path("whole.npz.state").read_bytes()))
    assert train(more_epochs=1) == train("whole.npz", more_epochs=1) and Path(f"{name}.damaged").exists()


def test_a_converted_file_that_was_cut_between_two_chunks_is_converted_again(monkeypatch):
    monkeypatch.setattr(binpack, "CHUNK_BYTES", 1000)
    write_positions(Path("a.bin"), PositionFile(DATA))
    whole = as_binpacks([Path("a.bin")])
    (converted,) = whole.values()
    first, *others = binpack.list_chunks(converted)
    converted.write_bytes(converted.read_bytes()[: first.offset + first.size])
    assert others and as_binpacks([Path("a.bin")]) == whole
