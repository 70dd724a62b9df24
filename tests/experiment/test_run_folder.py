"""What a run may replace, and what it keeps of the command that started it."""

import shutil
from pathlib import Path

import pytest

from testbed import api
from testbed.base import machine
from testbed.base.errors import UserError
from testbed.experiment import profile_files
from testbed.experiment.profile_files import load_profile
from testbed.experiment.request import Request
from testbed.experiment.results import Observed
from testbed.experiment.run_folder import RunFolder
from testbed.nnue.netfile import nnue_sha256, read_net
from testbed.report.page import REPORT_FILES
from testbed.runtime.choice import RuntimeChoice
from testbed.training import trainer
from tests.helpers import ROOT, edit_json, read_json, slow

STORED = ROOT / "tests/stored/v1"
PROFILE = STORED / "profile.toml"

pytestmark = pytest.mark.usefixtures("without_the_slow_last_steps")


def gauntlet(*concepts, **settings):
    return api.gauntlet(*concepts, **{"profile": PROFILE, "controls": False} | settings)


def files_in(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.fixture
def old_run(stockfish):
    """A gauntlet of the first release, in the folder that it chose itself."""
    if stockfish.build.plain() != read_json(STORED / "gauntlet/match.json")["engine"]:
        pytest.skip("the stored games are from another build of the engine")
    return shutil.copytree(STORED / "gauntlet", Path("runs/bishop_pair-profile-15505679"))


@pytest.mark.parametrize(
    ("name", "command"),
    [
        *((name, "gauntlet") for name in ("report.html", "plan.json", "results.json", "report.json", "match.json")),
        *((name, "gauntlet") for name in ("tables/controls.csv", "figures", "part-2/games.pgn")),
        *((name, "autoencoder") for name in ("results.json", "figures/figure3_autoencoder.pdf")),
        *((name, "match") for name in ("manifest.json", "games.pgn", "match.json", "openings.json")),
    ],
)
def test_a_run_never_replaces_the_users_own_files(name, command):
    Path("mine", name).parent.mkdir(parents=True)
    Path("mine", name).write_text('{"version": 1, "engine": "mine", "method": "mine", "software": "mine"}')
    before = files_in("mine")
    with pytest.raises(UserError, match=f"{name}: .* choose another --out"):
        {
            "gauntlet": lambda: gauntlet("queen", seeds=2, out="mine"),
            "autoencoder": lambda: api.experiments.autoencoder(
                profile_files.load_profile(), Path("mine"), RuntimeChoice()
            ),
            "match": lambda: api.match("classical", "classical", out="mine"),
        }[command]()
    assert files_in("mine") == before


def test_other_files_and_links_of_the_user_stay_beside_a_run(capsys):
    for folder in ("nets", "tables"):
        Path("out", folder).mkdir(parents=True)
    Path("out/tables/mine.csv").write_text("mine")
    Path("out/nets/regular.npz").symlink_to("../tables/mine.csv")
    gauntlet("bishop_pair", out="out")
    assert Path("out/nets/regular.npz").read_text() == "mine" and "is left as it is" in capsys.readouterr().err
    assert api.verify("out", 0)["ok"]


def test_a_report_replaces_only_what_it_wrote_and_a_damaged_record_does_not_stop_it(old_run):
    folder, first = RunFolder(old_run), {"report.html": b"1", "figures/dose_response.svg": b"1"}
    folder.store_report(first, REPORT_FILES)
    (old_run / "figures/verdict.svg").write_text("mine")
    with pytest.raises(UserError, match=r"verdict\.svg: is not part of the report"):
        folder.store_report({"figures/verdict.svg": b"2"}, REPORT_FILES)
    (old_run / "figures/verdict.svg").rename(old_run / "figures/mine.svg")
    folder.report_record_file.write_text("{")
    folder.store_report({"report.html": b"2"}, REPORT_FILES)
    assert [path.name for path in old_run.glob("figures/*")] == ["mine.svg"] and folder.page_file.read_text() == "2"


def test_an_old_run_is_found_and_extended_with_its_own_nets_from_an_empty_cache(old_run, capsys):
    results = gauntlet("bishop_pair", match={"games": 6})
    assert (results["folder"], results["games_reused"], results["rows"][0]["games"]) == (str(old_run), 8, 12)
    assert results["nets"] == Observed.read(STORED / "gauntlet/results.json").plain()["nets"]
    assert "Training" not in capsys.readouterr().err and api.verify(old_run, None)["problems"] == []


@pytest.mark.parametrize("is_finished", [True, False])
def test_with_out_a_run_keeps_all_that_the_command_does_not_name(old_run, is_finished):
    for name in () if is_finished else ("results.json", "manifest.json"):
        (old_run / name).unlink()
    named = [] if is_finished else ["bishop_pair"]
    plan = Request("gauntlet", named, None, {"match": {"games": 6}}, old_run).design()
    RunFolder(old_run).plan_for(plan)
    assert (plan.profile.training.width, plan.profile.match.games, plan.concepts[0].name) == (2, 6, "bishop_pair")
    assert plan.profile.match.depths == (1, 2)
    with pytest.raises(UserError, match="seed was 1 and is now 2"):
        gauntlet("bishop_pair", out=old_run, seed=2)


def test_an_interrupted_study_of_the_first_release_keeps_its_controls():
    study = shutil.copytree(
        STORED / "study", Path("study"), ignore=shutil.ignore_patterns("results.json", "manifest.json")
    )
    arms = Request("study", ["bishop_pair"], PROFILE, {}, study).design().arms
    assert [arm.name for arm in arms] == ["without_bishop_pair", "control_bishop_pair"]


def test_a_file_that_a_run_was_started_with_must_be_named_again(book):
    gauntlet("bishop_pair", book=book, out="out")
    with pytest.raises(UserError, match=r"was started with --book book\.epd; name it again"):
        api.gauntlet(out="out")


@slow
def test_a_concept_cannot_change_its_meaning_while_any_seed_has_games():
    gauntlet(api.define("mine", "pieces == 20"), seeds=2, out="out")
    Path("out/pairs.log").unlink()
    with pytest.raises(UserError, match="the concept mine was pieces == 20 and is now pieces == 21"):
        gauntlet(api.define("mine", "pieces == 21"), out="out")


def test_a_command_that_cannot_make_its_nets_leaves_the_run_as_it_was(old_run):
    with pytest.raises(UserError, match="leaves nothing to train on"):
        gauntlet(api.define("always", "pieces >= 2"), out=old_run)
    assert api.verify(old_run, 0)["problems"] == []


def test_a_net_of_a_later_trainer_cannot_join_a_run(old_run, monkeypatch):
    monkeypatch.setattr(trainer, "TRAINER_VERSION", trainer.TRAINER_VERSION + 1)
    with pytest.raises(UserError, match="has nets from an earlier trainer"):
        gauntlet("queen", out=old_run)


def test_a_plain_match_cannot_become_an_experiment():
    api.match("regular", "without_queen", out="out", depths=[1], games=2)
    with pytest.raises(UserError, match="holds a plain match"):
        api.gauntlet("queen", out="out")


@pytest.fixture
def change_defaults(monkeypatch):
    """Edits a copy of the shipped profiles, as a later release might."""
    shipped = shutil.copytree(profile_files.SHIPPED, Path("profiles").absolute())
    monkeypatch.setattr(profile_files, "SHIPPED", shipped)

    def change(name, old, new):
        text = (shipped / f"{name}.toml").read_text()
        assert old in text
        (shipped / f"{name}.toml").write_text(text.replace(old, new))

    return change


def design_of(out=None, **changes):
    return Request("gauntlet", ["bishop_pair"], "laptop", changes, out).design()


def test_a_run_keeps_the_name_that_each_release_gave_it():
    released = load_profile(ROOT / "studies/earlier_laptop.toml").model_dump(include={"generation", "training"})
    assert design_of(**released).default_folder.name == "bishop_pair-laptop-6dc50b71"
    first = design_of(**released, shared_controls=False, match={"adjudicate": "early"})
    assert first.default_folder.name.endswith("781ea5cc")


def test_later_defaults_start_another_run_and_leave_this_one_its_settings(change_defaults):
    started = design_of()
    folder = RunFolder(started.default_folder)
    folder.plan_for(started).write(folder.plan_file)
    change_defaults("laptop", "games = 3000", 'games = 9000\nadjudicate = "early"')
    change_defaults("laptop", "paired = true", "paired = true\nlight_skipping = true")
    assert design_of().default_folder != folder.path
    assert (design_of(folder.path).deciding, design_of(folder.path).matches) == (started.deciding, started.matches)


@slow
def test_later_shipped_nets_do_not_stop_a_run(monkeypatch):
    quick = {"match": {"games": 2}, "probing": {"sample": 6000, "probes": ["ridge"], "baselines": []}, "out": "out"}
    first = api.gauntlet("queen", controls=False, **quick)
    later = shutil.copytree(ROOT / "nets", Path("later").absolute())
    shutil.copy(later / "without_rook_pair.npz", later / "without_queen.npz")
    edit_json(
        later / "manifest.json",
        lambda file: file["nets"]["without_queen"].update(sha256=file["nets"]["without_rook_pair"]["sha256"]),
    )
    monkeypatch.setattr(machine, "nets_folder", lambda: later)
    again = api.gauntlet("queen", controls=False, out="out", match={"games": 4})
    assert (again["games_reused"], again["provenance"]["nets"]) == (2, first["provenance"]["nets"])


def test_a_damaged_net_or_record_in_a_run_is_made_again():
    nets = gauntlet("bishop_pair", out="out")["provenance"]["nets"][0]
    kept = Path("out/nets/regular.npz").resolve()
    for path in (kept, Path("out/net_records.json"), Path("out/results.json"), Path("out/manifest.json")):
        path.write_bytes(path.read_bytes()[:100])
    assert gauntlet("bishop_pair", out="out")["games_reused"] == 8
    assert nnue_sha256(read_net(kept)) == nets["regular"] and api.verify("out", 2)["ok"]


def test_a_match_keeps_the_settings_that_the_command_does_not_name(book):
    api.match("classical", "regular", out="out", book=book, depths=[1], games=2, hash=2, adjudicate="early")
    longer = api.match("classical", "regular", out="out", book=book, games=4)
    assert (longer["games_reused"], longer["settings"]["hash"], longer["settings"]["depths"]) == (2, 2, [1])
