"""What users stored with a release must open in every later one. tests/stored has a folder for each set of formats."""

import lzma
import shutil
from pathlib import Path

import pytest

from testbed import api, store
from testbed.concepts.catalogue import built_in
from testbed.report.page import write_report
from testbed.study.plan import Plan
from testbed.study.profile import load_profile
from testbed.training.cpu_backend import CpuBackend
from tests.helpers import ROOT


@pytest.fixture(params=sorted((ROOT / "tests/stored").glob("v*")), ids=lambda folder: folder.name)
def stored(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "stored")


def test_a_gauntlet_verifies_redraws_and_is_still_its_profiles(stored, stockfish):
    run = stored / "gauntlet"
    found = api.verify(run, None)
    assert (found["problems"], found["games_replayed"]) == ([], 8)
    assert "without_bishop_pair" in write_report(run).read_text()
    Plan(load_profile(stored / "profile.toml"), [built_in()["bishop_pair"]], is_study=False).claim(run)


def test_a_match_extends_with_its_compact_net(stored, stockfish):
    if stockfish.build != store.read_json(stored / "match/match.json")["engine"]:
        pytest.skip("the stored games are from another build of the engine")
    (net,) = (stored / "match/nets").iterdir()
    result = api.match("classical", shutil.copy(net, "mine.npz"), depths=[2], games=6, out=stored / "match")
    assert (result["games_reused"], result["rows"][0]["games"]) == (4, 6)


def test_a_checkpoint_resumes(stored, monkeypatch):
    numbers, step = [], CpuBackend.step
    monkeypatch.setattr(CpuBackend, "step", lambda *given: numbers.append(given[2]) or step(*given))
    Path("net.npz.checkpoint").write_bytes(lzma.decompress((stored / "net.npz.checkpoint.xz").read_bytes()))
    record = api.train("net.npz", stored / "data.binpack", "bishop_pair", profile=stored / "profile.toml", jobs=1)
    expected = store.read_json(stored / "net.npz.json")["curve"]
    assert numbers == list(range(21, 41))
    assert record["curve"][0] == expected[0] and len(record["curve"]) == len(expected)
    assert record["curve"][-1] == pytest.approx(expected[-1], rel=1e-3)
