"""A dry run, the status of a run, and runs side by side."""

import shutil
import sys
from pathlib import Path

import pytest

from testbed import api
from testbed.base.errors import UserError
from testbed.experiment.deriving import stored_results
from testbed.experiment.profile_files import load_profile
from testbed.experiment.run_folder import RunFolder
from testbed.files.locks import locked
from testbed.report.about import about_files
from tests.helpers import ROOT, edit_json, finish, read_json, slow, start

pytestmark = pytest.mark.usefixtures("without_the_slow_last_steps")


def gauntlet(*concepts, **settings):
    return api.gauntlet(*concepts, profile=ROOT / "tests/stored/v1/profile.toml", controls=False, **settings)


def to_do(forecast):
    return [job["name"] for job in forecast["jobs"] if not job["cached"]]


def test_a_dry_run_writes_nothing_and_knows_what_is_shipped(monkeypatch):
    monkeypatch.setenv("TESTBED_CACHE", "empty")
    shipped, own = api.gauntlet("queen", dry_run=True), api.gauntlet("passed_pawn", dry_run=True, jobs=2)
    assert to_do(shipped) == [
        "the generated positions",
        "6,000 games",
        "9,000 games in direct/queen",
        "probes of queen",
        "the explanation",
    ]
    assert to_do(own)[1:4] == ["the generated data", "without_passed_pawn", "control_passed_pawn"]
    assert own["seconds"] > 900 and own["disk_mb"] > 1500 and not list(Path().iterdir())


@slow
def test_a_dry_run_and_the_status_follow_a_run_from_start_to_end():
    before = gauntlet("bishop_pair", out="out", dry_run=True)
    gauntlet("bishop_pair", out="out")
    after, longer = (gauntlet("bishop_pair", out="out", dry_run=True, match={"games": games}) for games in (4, 8))
    assert "8 games" in to_do(before) and (to_do(after), after["seconds"]) == ([], 0)
    assert to_do(longer) == ["16 games", "the explanation"]

    def status():
        found = api.status("out")
        return found["state"], found["games_done"], found["games_planned"]

    assert status() == ("finished", 8, 8) and api.status("out")["log"][-1].endswith("Finished")
    journal = Path("out/pairs.log")
    journal.write_bytes(journal.read_bytes()[:-10])
    assert status() == ("stopped", 6, 8)
    with locked(Path("out/.run.lock")):
        assert finish(start("status", "out"))[1].startswith("The run is running, with 6 of 8 games played.")
    with pytest.raises(UserError, match="is not the folder of a run"):
        api.status(".")


@pytest.mark.parametrize(("name", "games"), [("gauntlet", 8), ("study", 36), ("match", 4)])
def test_a_run_of_the_first_release_has_a_status(name, games):
    found = api.status(shutil.copytree(ROOT / "tests/stored/v1" / name, name))
    assert (found["state"], found["games_done"], found["games_planned"]) == ("finished", games, games)


@slow
def test_runs_pool_by_seed_and_concept_and_a_seed_counts_once():
    longer = {"games": 24, "depths": [1]}
    runs = {"a": ("bishop_pair", 1), "b": ("bishop_pair", 2), "c": ("queen", 1)}
    rows = {out: gauntlet(name, seed=seed, out=out, match=longer)["rows"][0] for out, (name, seed) in runs.items()}
    gauntlet("bishop_pair", out="again", match=longer | {"games": 4})
    gauntlet("bishop_pair", out="deeper", match={"depths": [2]})
    found = api.compare("again", "a", "b", "c", "deeper", "./a", ROOT / "tests/stored/v1/match")
    pooled, deeper = found["studies"]
    pair, queen = pooled["rows"]
    assert (pair["seeds"], pair["games"], pair["runs"], queen["elo"]) == (2, 48, ["a", "b"], rows["c"]["elo"])
    assert pair["elo"] == pytest.approx((rows["a"]["elo"] + rows["b"]["elo"]) / 2)
    assert deeper["differences"] == ["settings.match.depths was [1] and is now [2]"] and len(found["runs"]) == 6

    # Separate runs share their openings. So the very same games under another seed's name add next to nothing.
    def renumber(file):
        file["provenance"].update(seeds=[9])
        file.update(nets=[net | {"seed": 9} for net in file["nets"]])

    edit_json(shutil.copytree("a", Path("twin")) / "results.json", renumber)
    (twins,) = api.compare("a", "twin")["rows"]
    assert twins["seeds"] == 2 and twins["error_of_games"] > 0.9 * rows["a"]["error_of_games"]


@slow
def test_a_study_by_itself_pools_to_its_own_results(study):
    results, (pooled,) = read_json(study / "results.json"), api.compare(study)["studies"]
    assert [row | {"seeds": 2, "runs": [str(study)]} for row in results["rows"]] == pooled["rows"]
    assert [each | {"described": {}} for each in results["contrasts"]] == pooled["contrasts"]
    assert pooled["link"][1]["r"] == pytest.approx(results["link"][1]["r"])


def test_the_resolved_profile_of_an_old_run_has_its_settings():
    folder = RunFolder(ROOT / "tests/stored/v1/study")
    results = stored_results(folder)
    Path("profile.toml").write_bytes(about_files(results, folder.manifest())["about/profile.toml"])
    repeated, original = load_profile("profile.toml"), results.provenance.settings
    assert (repeated.match, repeated.training, repeated.seeds) == (original.match, original.training, 2)
    assert (repeated.concepts, repeated.controls) == (("bishop_pair",), ("bishop_pair",))


def test_a_library_that_the_probes_lack_is_named_before_any_work(monkeypatch, tmp_path):
    (tmp_path / "lightgbm.py").write_text("raise OSError('libgomp.so.1: cannot open shared object file')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "lightgbm", raising=False)
    with pytest.raises(api.UserError, match=r"LightGBM cannot be loaded \(libgomp.*install lib"):
        api.gauntlet("queen")
    assert not Path("runs").exists()
