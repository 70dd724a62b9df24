import json
import re
import shutil
import zlib

import pytest

from testbed import api
from testbed.base import machine
from testbed.experiment.run_folder import RunFolder
from testbed.files.hashes import sha256_of
from testbed.matches.folder import MatchFolder
from testbed.nnue.netfile import read_net, write_net
from tests.helpers import ROOT, edit_json, finish, nudged, refusal, run, slow, start


def edit(path, old, new):
    text = path.read_text()
    assert re.search(old, text)
    path.write_text(re.sub(old, new, text, count=1))


def cover_up(folder):
    """Renews the manifest's hashes and its seal, as a careful forger would."""
    manifest = RunFolder(folder).manifest()
    hashes = {name: sha256_of(folder / name) for name in manifest.files}
    manifest.model_copy(update={"files": hashes}).write(folder / "manifest.json")


def problems(folder):
    return "\n".join(api.verify(folder, 0)["problems"])


@slow
def test_a_moved_study_verifies(study):
    assert run("verify", shutil.copytree(study, "else where", symlinks=True), "--games", 4) | {
        "files": 0,
        "unchecked": [],
    } == {
        "ok": True,
        "files": 0,
        "games_replayed": 40,
        "problems": [],
        "unchecked": [],
    }


@pytest.mark.parametrize(
    ("name", "old", "new", "complaint"),
    [
        ("games.pgn", r'Result "1-0"', 'Result "0-1"', r"games\.pgn, game \d+: differs"),
        ("ratings.json", r'"wins": \d+', '"wins": 99', r"rows\[0\]\.wins is 99"),
        ("results.json", r'"elo": [-\d.]+,', '"elo": -21.7,', r"rows\[0\]\.elo is -21\.7"),
    ],
)
def test_an_edited_result_is_caught_even_with_its_hash_renewed(moved, name, old, new, complaint):
    edit(moved / name, old, new)
    assert f"{name}: has changed" in refusal("verify", moved, "--games", 0)
    cover_up(moved)
    assert re.search(complaint, api.verify(moved, 0)["problems"][0])


def test_a_swapped_net_is_caught(moved):
    kept = moved / "nets/regular.npz"
    write_net(kept.resolve(), nudged(read_net(kept), 1))
    cover_up(moved)
    assert "is not the net that played as regular" in api.verify(moved, 2)["problems"][0]


def test_a_forged_game_is_caught_at_its_first_wrong_move(rival, book, tmp_path):
    def match():
        api.match("official", rival, book=book, depths=[1], games=4, out="out", jobs=1)

    match()
    journal = MatchFolder(tmp_path / "out").journal_file
    first, second = journal.read_bytes().splitlines(True)
    entry = json.loads(first[9:])
    entry[4][0][3] = re.sub(r"(\s7\. )\S+", r"\1Kh5", entry[4][0][3])
    forged = json.dumps(entry).encode()
    journal.write_bytes(b"%08x %s\n" % (zlib.crc32(forged), forged) + second)
    match()  # renews the PGN and the manifest
    assert re.search(
        r"rival as White, depth 1, opening 1: ply 5 \(move 7\) is stored as Kh5", refusal("verify", "out", "--all")
    )


def test_an_edited_table_is_caught(moved):
    edit(moved / "tables/table4_elo_drop.csv", "21.7", "2.17")
    assert "table4_elo_drop.csv: has changed" in api.verify(moved, 0)["problems"][0]


def test_a_cut_off_file_is_a_finding(moved):
    (moved / "results.json").write_text('{"version": 1, "rows"')
    assert "results.json: is not valid JSON" in api.verify(moved, 0)["problems"][-1]


@pytest.fixture(params=["version 2", "version 1"])
def any_run(request, tmp_path):
    if request.param == "version 2":
        return shutil.copytree(ROOT / "tests/stored/v2/study", tmp_path / "run", symlinks=True)
    run = shutil.copytree(ROOT / "tests/stored/v1/study", tmp_path / "run")
    (run / "nets/regular.npz").symlink_to("cf440b64aa30e811.npz")
    return run


@pytest.mark.parametrize(
    ("name", "change", "complaint"),
    [
        ("manifest.json", lambda file: file.update(matches=[]), "manifest.json: matches is"),
        ("manifest.json", lambda file: file.update(files={}), "has no hash of results.json"),
        ("manifest.json", lambda file: file["settings"].update(seed=9), "settings.seed is 9"),
        ("manifest.json", lambda file: file["engine"].update(compiler="mine"), "engine.compiler is mine"),
        ("manifest.json", lambda file: file["nets"][1].update(regular="0"), r"nets\[1\].regular is 0"),
        ("manifest.json", lambda file: file.update(kind="match"), "manifest.json: is damaged"),
        ("plan.json", lambda file: file.update(seed=9), "plan.json: seed is 9"),
        ("plan.json", lambda file: file["training"].update(width=4), "plan.json: training.width is 4"),
    ],
)
def test_an_edited_manifest_or_plan_is_caught(any_run, name, change, complaint):
    edit_json(any_run / name, change)
    assert re.search(complaint, problems(any_run))


@pytest.mark.parametrize(
    "change",
    [
        lambda file: file.update(machine="a supercomputer"),
        lambda file: file["software"].update(torch="9.9"),
        lambda file: file.update(machine="a supercomputer", version=1) or file.pop("seal"),
    ],
)
def test_an_edit_of_what_only_the_manifest_knows_is_caught(tmp_path, change):
    run = shutil.copytree(ROOT / "tests/stored/v2/study", tmp_path / "run")
    edit_json(run / "manifest.json", change)
    assert "manifest.json: has changed since it was written" in problems(run)


def test_a_link_to_another_net_is_caught(any_run):
    assert not problems(any_run)
    (link := any_run / "nets/regular.npz").unlink()
    link.symlink_to("df47b43c3de5e996.npz")
    assert "regular.npz: is not the net that played as regular" in problems(any_run)


def test_an_edited_page_is_caught_without_its_record_and_with_a_forged_one(moved):
    edit(moved / "report.html", ">40</td>", ">400</td>")
    edit_json(
        moved / "report.json", lambda file: file["files"].update({"report.html": sha256_of(moved / "report.html")})
    )
    assert "report.html: is not what the results give" in problems(moved)
    (moved / "report.json").unlink()
    assert "report.json: cannot be read" in problems(moved)


def test_an_edited_figure_at_stake_is_caught(moved):
    edit_json(moved / "results.json", lambda file: file["explained"][0]["rows"][0].update(beyond_share=-50.0))
    cover_up(moved)
    assert "explained[0].rows[0].beyond_share is -50.0" in problems(moved)


def test_the_message_names_what_was_not_checked(moved):
    said = finish(start("verify", moved, "--games", 2))[1]
    assert "the games that were not replayed" in said and "what probes read" in said and "formulas" not in said
    old = shutil.copytree(ROOT / "tests/stored/v2/gauntlet", "old", symlinks=True)
    assert any("results.json that today's formulas did not give" in line for line in api.verify(old, 0)["unchecked"])


def test_a_run_verifies_whatever_becomes_of_the_shipped_nets(moved, monkeypatch, tmp_path):
    assert (moved / "figures/among_our_doses.svg").exists()
    monkeypatch.setattr(machine, "nets_folder", lambda: tmp_path / "absent")
    assert not problems(moved)
