"""What users stored with a release must open in every later one. tests/stored has a folder for each set of formats."""

import lzma
import shutil
import zlib
from pathlib import Path

import pytest

from testbed import api
from testbed.concepts.catalogue import built_in
from testbed.diagnosing.records import StoredDiagnosis
from testbed.experiment.deriving import stored_results
from testbed.experiment.design import gauntlet_design
from testbed.experiment.explained_folder import StoredRanking
from testbed.experiment.methods.erasure import METHOD as ERASURE
from testbed.experiment.planned.folder import StudyFolder
from testbed.experiment.planned.plan import read_plan
from testbed.experiment.profile_files import load_profile
from testbed.experiment.run_folder import RunFolder
from testbed.experiment.run_records import KnownNets
from testbed.files import hashes
from testbed.files.hashes import quick_identity
from testbed.files.migrations import migrated
from testbed.report.diagnosis import diagnosis_page
from testbed.report.ranking import ranking_page
from testbed.report.sections.probes import accuracy_table, loss_table
from testbed.report.worths import worth_page
from testbed.training.cpu_backend import CpuBackend
from testbed.worth.records import StoredWorths
from tests.helpers import ROOT, edit_json, read_json, slow


@pytest.fixture
def stored(request, tmp_path):
    """A copy of one folder of examples. A later one has only the formats that changed."""
    return shutil.copytree(ROOT / "tests/stored" / getattr(request, "param", "v1"), tmp_path / "stored", symlinks=True)


@pytest.mark.parametrize(
    ("stored", "name", "games"),
    [("v1", "gauntlet", 8), ("v1", "study", 36), pytest.param("v2", "study", 36, marks=slow)],
    indirect=["stored"],
)
def test_a_run_verifies_redraws_and_is_still_its_profiles(stored, stockfish, name, games):
    """The study has two seeds, a control, targeted openings and the autoencoder."""
    found = api.verify(run := stored / name, None)
    assert (found["problems"], found["games_replayed"]) == ([], games)
    assert "without_bishop_pair" in api.runs.report(run).read_text()
    assert api.verify(run, 0)["problems"] == []
    RunFolder(run).plan_for(gauntlet_design(load_profile(stored / "profile.toml"), [built_in()["bishop_pair"]], name))


@pytest.mark.parametrize("stored", ["v2", "v3"], indirect=True)
def test_a_run_with_its_explanation_verifies_redraws_and_compares(stored, stockfish):
    run = stored / "gauntlet"
    shutil.copytree(stored / "explanation", run / "explained/any")
    found = api.verify(run, 2)
    assert found["problems"] == [] and any("formulas" in line for line in found["unchecked"])
    assert "has bishop_pair." in api.runs.report(run).read_text()
    assert api.compare(run)["rows"][0]["elo"] == pytest.approx(read_json(run / "results.json")["rows"][0]["elo"])


@pytest.mark.parametrize("stored", ["v2"], indirect=True)
def test_a_run_goes_on_with_the_settings_and_nets_that_it_records(stored, stockfish, capsys):
    run, before = stored / "gauntlet", read_json(stored / "gauntlet/results.json")
    if stockfish.build.plain() != before["provenance"]["engine"]:
        pytest.skip("the stored games are from another build of the engine")
    after = api.gauntlet(out=run)
    assert after["games_reused"] == 80 and after["provenance"]["nets"] == before["provenance"]["nets"]
    assert "Training" not in capsys.readouterr().err and "trained" in read_json(run / "manifest.json")["made_with"]


@pytest.mark.parametrize("stored", ["v4"], indirect=True)
@pytest.mark.parametrize(
    ("name", "net", "games"), [("gauntlet", "without_bishop_pair", 32), ("ignoring", "ignoring_rook_pair", 12)]
)
def test_a_run_with_direct_games_or_edited_nets_verifies_and_redraws(stored, stockfish, name, net, games):
    found = api.verify(stored / name, None)
    assert (found["problems"], found["games_replayed"]) == ([], games)
    assert net in api.runs.report(stored / name).read_text()


@pytest.mark.parametrize("stored", ["v4"], indirect=True)
def test_worths_open(stored):
    assert worth_page(StoredWorths.read(stored / "worth.json")).sections


@pytest.mark.parametrize("stored", ["v3"], indirect=True)
def test_a_diagnosis_and_a_ranking_open(stored):
    assert diagnosis_page(StoredDiagnosis.read(stored / "diagnosis.json")).sections
    assert ranking_page(StoredRanking.read(stored / "ranking.json"), []).sections


def test_runs_of_the_released_nets_get_the_noise_of_their_study():
    """These figures follow from the parts in docs/study of f2737a0."""
    released = {
        "study": {"seeds": 3},
        "data": {"spec": {"settings": {}}},
        "nets": {"regular": {"identity": {"recipe": {}}}},
    }
    catalogue = migrated("shipped nets", 2, released, Path("manifest.json"))
    assert catalogue["study"]["noise"] == {
        "elo": {"per_pair": 0.0, "degrees_of_freedom": 62},
        "at_stake": {"per_pair": 3.03656632103196e-05, "degrees_of_freedom": 62},
        "first_held": {"per_pair": 0.0003681777079577868, "degrees_of_freedom": 62},
    }


@pytest.mark.parametrize("stored", ["v3"], indirect=True)
def test_a_released_run_gets_an_answer_from_whole_games_with_the_cost_that_it_had(stored):
    (before,), (now,) = (
        read_json(stored / "gauntlet/results.json")["contrasts"],
        stored_results(RunFolder(stored / "gauntlet")).contrasts,
    )
    assert now.model_dump(include=set(before)) == pytest.approx(before) and (now.answer, now.look) == ("undecided", 1)


def test_the_profile_that_a_released_run_wrote_still_opens():
    assert load_profile(ROOT / "studies/confirmation/deep/about/profile.toml").match.depths == (14, 15, 16)


def test_unfair_controls_of_a_released_erasure_stay_marked_and_take_no_new_nets():
    Path("plan.json").write_text('{"method": "erase"}')
    findings = {"concept": "queen", "chance": 0.5, "fitting_positions": 1, "unseen_positions": 1, "rows": []}
    stored = {"nets": [{"name": "erased_queen", "seed": 1, "sha256": "", "erasure": findings}], "made_with": {}}
    (old,) = KnownNets(**migrated("net records", 2, stored, Path("net_records.json"))).nets
    assert ERASURE.why_unlike([old]) is None
    assert ERASURE.why_unlike([old, old.model_copy(update={"making": findings})]) == "unfair controls"


@pytest.mark.parametrize("labels", ["presence", "sides"])
def test_probes_that_were_stored_without_their_question_are_exported_with_it(stored, labels):
    file = stored / "gauntlet/results.json"
    edit_json(file, lambda content: content["provenance"]["settings"]["probing"].update(labels=labels))
    results = stored_results(RunFolder(stored / "gauntlet"))
    for table in (accuracy_table(results), loss_table(results)):
        assert {record["question"] for record in table.records} == {labels}


@pytest.mark.parametrize("stored", ["v2"], indirect=True)
def test_snapshots_are_probed_by_step(stored, positions):
    rows = api.probe(stored / "net.npz.snapshots", "bishop_pair", positions, probes=["ridge"], baselines=[])
    assert [row["step"] for row in rows] == [1, 40]


@pytest.mark.parametrize("stored", ["v2", "v3", "v4"], indirect=True)
def test_a_planned_study_verifies_and_keeps_its_parts_under_its_plan(stored):
    """The parts name their design by a hash of every setting, which a new setting must not change."""
    folder = StudyFolder(stored / "planned/study")
    assert api.verify(folder.path, 0)["problems"] == [] and api.runs.report(folder.path).exists()
    plan, _ = read_plan(stored / "planned/plan.toml")
    folder.claim(plan)
    assert len(folder.parts(plan)) == len(plan.parts) == 4


def test_a_match_extends_with_its_compact_net(stored, stockfish):
    if stockfish.build.plain() != read_json(stored / "match/match.json")["engine"]:
        pytest.skip("the stored games are from another build of the engine")
    (net,) = (stored / "match/nets").iterdir()
    result = api.match("classical", shutil.copy(net, "mine.npz"), depths=[2], games=6, out=stored / "match")
    assert (result["games_reused"], result["rows"][0]["games"]) == (4, 6)


def test_a_checkpoint_resumes(stored, monkeypatch):
    numbers, step = [], CpuBackend.step
    monkeypatch.setattr(CpuBackend, "step", lambda *given: numbers.append(given[2]) or step(*given))
    Path("net.npz.checkpoint").write_bytes(lzma.decompress((stored / "net.npz.checkpoint.xz").read_bytes()))
    record = api.train("net.npz", stored / "data.binpack", "bishop_pair", profile=stored / "profile.toml", jobs=1)
    expected = read_json(stored / "net.npz.json")["curve"]
    assert numbers == list(range(21, 41))
    assert record["curve"][0] == expected[0] and len(record["curve"]) == len(expected)
    assert record["curve"][-1] == pytest.approx(expected[-1], rel=1e-3)


def test_a_huge_file_keeps_its_identity_when_it_is_moved(monkeypatch):
    monkeypatch.setattr(hashes, "HEAD_MB", 1)
    for name, content in {"a": bytes(2 << 20), "moved": bytes(2 << 20), "longer": bytes(3 << 20)}.items():
        Path(name).write_bytes(content)
    Path("other").write_bytes(b"1" + bytes((2 << 20) - 1))
    first, moved, longer, other = (quick_identity(Path(name)) for name in ("a", "moved", "longer", "other"))
    assert first == moved and len({first, longer, other}) == 3


def test_games_of_a_later_release_are_refused_and_not_played_again(stored, stockfish):
    journal = stored / "match/pairs.log"
    entry = b"[2" + journal.read_bytes().splitlines()[0][11:]
    journal.write_bytes(b"%08x %s\n" % (zlib.crc32(entry), entry))
    assert "pairs.log: has format version 2" in api.verify(stored / "match")["problems"][0]
