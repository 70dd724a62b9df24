import shutil
from pathlib import Path

import pytest

from testbed import api
from testbed.base.errors import UserError
from testbed.experiment.deriving import stored_results
from testbed.experiment.profile_files import load_profile
from testbed.experiment.run_folder import RunFolder
from testbed.report.about import about_files
from tests.helpers import ROOT, slow

pytestmark = pytest.mark.usefixtures("without_the_slow_last_steps")

HEAD = 'match = {depths = [1], games = 2}\nprobing = {sample = 6000, probes = ["ridge"], baselines = []}\n[nets]\n'


def profile_with(text):
    Path("mine").mkdir(exist_ok=True)
    for name, shipped in zip(
        "abcd", ("regular", "without_queen", "without_rook_pair", "without_knight_pair"), strict=True
    ):
        shutil.copy(ROOT / f"nets/{shipped}.npz", f"mine/{name}.npz")
    Path("mine/own.toml").write_text(HEAD + text)
    return "mine/own.toml"


@slow
def test_own_nets_play_by_role_and_seed_and_a_swapped_one_is_refused():
    profile = profile_with('regular = ["a.npz", "c.npz"]\nWithout_Queen = ["b.npz", "d.npz"]')
    results = api.gauntlet(profile=profile)
    assert [(row["name"], row["games"]) for row in results["rows"]] == [("without_queen", 4)]
    folder = RunFolder(Path(results["folder"]))
    assert folder.match(1).kept_net(results["provenance"]["nets"][1]["without_queen"]).rows.tolist() == (
        api.load_net("without_knight_pair").rows.tolist()
    )
    shutil.copy(ROOT / "nets/without_bishop_pair.npz", "mine/d.npz")
    with pytest.raises(UserError, match=r"d\.npz: is not the net that has played as without_queen"):
        api.gauntlet(profile=profile)
    assert api.verify(folder.path, 0)["problems"] == []

    resolved = folder.path / "about/profile.toml"
    resolved.write_bytes(about_files(stored_results(folder), folder.manifest())["about/profile.toml"])
    assert api.gauntlet(profile=resolved, out="again")["rows"] == results["rows"]


@slow
def test_runs_that_share_only_their_regular_net_or_only_their_restricted_one_are_not_pooled():
    for regular, restricted in ("ab", "ac", "db"):
        table = f'regular = "{regular}.npz"\nwithout_queen = "{restricted}.npz"'
        api.gauntlet(profile=profile_with(table), out=regular + restricted)
    with pytest.raises(UserError, match="ab and ac have different nets as without_queen against the same regular"):
        api.compare("ab", "ac")
    with pytest.raises(UserError, match="ab and db have the same net as without_queen against different regular"):
        api.compare("ab", "db")
    (pooled,) = api.compare("ac", "db")["rows"]
    assert pooled["seeds"] == 2


def test_the_table_gives_the_concepts_seeds_and_controls():
    path = profile_with(
        'regular = "a.npz"\nwithout_queen = "b.npz"\nwithout_rook_pair = "c.npz"\ncontrol_queen = "d.npz"'
    )
    profile = load_profile(path)
    assert (profile.method, profile.seeds) == ("own", 1)
    assert (profile.concepts, profile.controls) == (("queen", "rook_pair"), ("queen",))
    assert load_profile(path, controls=False).controls is False


@pytest.mark.parametrize(
    ("text", "changes", "complaint"),
    [
        ('regular = "a.npz"\nno_queen = "b.npz"', {}, "a net is called regular, without_CONCEPT"),
        ('without_queen = "b.npz"', {}, "needs regular"),
        ('regular = "a.npz"\nwithout_queen = ["b.npz", "c.npz"]', {}, "has 1 for regular, 2 for without_queen"),
        ('regular = "a.npz"\nwithout_queen = "b.npz"', {"seeds": 2}, "one file for each of 2 seeds"),
        ('regular = "a.npz"\nwithout_queen = "b.npz"', {"controls": True}, "needs control_queen"),
        ('regular = "a.npz"\nwithout_queen = "b.npz"', {"method": "erase"}, "makes its own nets"),
        ('regular = ["a.npz", "a.npz"]\nwithout_queen = ["b.npz", "c.npz"]', {}, "each seed needs its own"),
        ('regular = "a.npz"\nwithout_quean = "b.npz"', {}, "is not a concept"),
        ('regular = "a.npz"\nwithout_queen = "absent.nnue"', {}, r"absent\.nnue"),
        ('regular = "a.npz"\nwithout_queen = "own.toml"', {}, r"own\.toml: is not a Stockfish net"),
    ],
)
def test_a_bad_table_is_refused_before_any_job(text, changes, complaint):
    with pytest.raises(UserError, match=complaint):
        api.gauntlet(profile=profile_with(text), **changes)
    assert not Path("runs").exists()
