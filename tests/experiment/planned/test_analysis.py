"""The analysis of a planned study, on invented parts."""

import csv
import shutil

import pytest

from testbed import api
from testbed.experiment.link import PAPERS_BEST
from testbed.experiment.planned.findings import StudyFindings, findings_of
from testbed.experiment.planned.folder import StudyFolder
from testbed.experiment.planned.plan import read_plan
from testbed.report.pages import study_verdict
from testbed.report.sections.depth import depth_table
from tests.experiment.planned.simulated import PER_HALVING, simulate
from tests.helpers import ROOT, edit_json, refusal, run

pytestmark = pytest.mark.xdist_group("simulated study")

PLAN = ROOT / "tests/experiment/planned/with_depths.toml"
EXCESS = {"queen": 40, "exchange": 30, "fianchetto": 25, "bishop_pair": 22}


@pytest.fixture(scope="module")
def analysed(tmp_path_factory):
    folder = StudyFolder(tmp_path_factory.mktemp("simulated"))
    simulate(read_plan(PLAN)[0], folder, EXCESS, {"queen": -5})
    run("planned-study", PLAN, "--out", folder.path)
    return folder


def test_the_concepts_that_have_a_cost_are_found_and_no_others(analysed):
    importance = StudyFindings.read(analysed.findings_file).importance
    assert {each.concept: each.answer for each in importance.contrasts if each.answer != "undecided"} == dict.fromkeys(
        EXCESS, "costs"
    )
    queen = importance.contrasts[0]
    found = [queen.extra_drop, queen.described["at_stake"].excess.value, 2 * queen.described["shunning"].excess.value]
    assert found == pytest.approx(3 * [EXCESS["queen"]], rel=0.25)
    assert importance.curve.per_halving.low < PER_HALVING < importance.curve.per_halving.high


def test_a_sham_is_marked_wherever_it_is_listed_and_its_cost_is_taken_from_its_concept(tmp_path):
    plan, folder = read_plan(ROOT / "studies/confirmation/plan.toml")[0], StudyFolder(tmp_path / "study")
    simulate(plan, folder, {"rook_on_fifth": 40, "queen": -30}, {}, per_halving=0)
    findings = findings_of(plan, folder.parts(plan))
    said = " ".join(str(study_verdict(plan, findings)).split())
    assert "at random: rook_on_fifth (a sham). For these it costs less: queen." in said
    assert findings.checks.shams[0].low < -40 < findings.checks.shams[0].high


def test_parts_of_two_builds_of_the_engine_are_not_analysed_together(analysed, tmp_path):
    copy = shutil.copytree(analysed.path, tmp_path / "copy")
    edit_json(copy / "parts/without_queen.json", lambda part: part["engine"].update(sha256="another"))
    assert "without_queen has other builds of the engine" in refusal("planned-study", PLAN, "--out", copy)


def test_where_the_dose_matters_a_common_concept_is_not_blamed_for_it(tmp_path):
    plan, folder = read_plan(PLAN)[0], StudyFolder(tmp_path / "steep")
    simulate(plan, folder, {}, {}, per_halving=100)
    importance = findings_of(plan, folder.parts(plan)).importance
    assert (
        importance.curve.has_slope and max(each.drop.low for each in importance.contrasts) > importance.curve.mean + 20
    )
    assert min(each.p_holm for each in importance.contrasts) > 0.05


def test_the_predictor_that_follows_the_drop_is_found_and_no_other(analysed):
    links = StudyFindings.read(analysed.findings_file).prediction
    (best,) = (each for each in links if each.p < 0.05 / len(links))
    assert len(links) == 9 and (best.probe, best.predictor) == PAPERS_BEST
    assert best.leave_one_out_error < best.error_of_mean


def test_the_concept_that_depth_changes_is_found_and_no_other(analysed):
    queen, bishop_pair = StudyFindings.read(analysed.findings_file).in_depth["drop"]
    assert queen.per_ply.low < -5 < queen.per_ply.high and queen.per_ply_p_holm < 0.05 < bishop_pair.per_ply_p_holm
    deep = [queen.by_depth[depth].value for depth in (14, 15, 16)]
    assert queen.change.value == pytest.approx(sum(deep) / 3 - queen.by_depth[4].value)


def test_a_depth_whose_games_cannot_be_judged_is_not_listed_beside_their_mean(analysed):
    plan = analysed.plan()
    results = analysed.parts(plan)
    for match in results["without_queen-depth-15"].matches:
        match.judged.clear()
    rows = depth_table(findings_of(plan, results).in_depth).markdown()
    assert "| queen | Elo drop | 2, 4, 6, 8, 10, 14, 15, 16 |" in rows
    assert "| queen | Its part around the concept | 2, 4, 6, 8, 10, 14, 16 |" in rows


def test_the_report_has_the_findings_unrounded(analysed):
    first, *_ = csv.DictReader((analysed.path / "tables/controls.csv").read_text().splitlines())
    queen = StudyFindings.read(analysed.findings_file).importance.contrasts[0]
    assert (first["concept"], float(first["low"])) == ("queen", queen.low)
    assert len(list(analysed.path.glob("figures/*.svg"))) == 1


def test_no_question_is_answered_before_all_its_parts_are_there(analysed):
    plan = analysed.plan()
    results = analysed.parts(plan)
    del results["without_pawn_shield"]
    findings = findings_of(plan, results)
    assert findings.missing == ["without_pawn_shield"] and not findings.importance and not findings.prediction
    assert findings.in_depth
    del results["without_queen-depth-16"]
    assert not findings_of(plan, results).in_depth


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (lambda part: part["matches"][0].update(half_points="4" * 2399 + "0"), "but the parts give"),
        (lambda part: part["matches"][1].update(half_points="2" * 100), "does not have 4,800 games for each seed"),
        (lambda part: part["matches"][2].update(baseline="another"), "has other regular nets"),
        (lambda part: part.update(design="another"), "is not the part without_queen of the study"),
    ],
)
def test_a_changed_part_does_not_verify(analysed, tmp_path, change, complaint):
    copy = shutil.copytree(analysed.path, tmp_path / "copy")
    edit_json(copy / "parts/without_queen.json", change)
    assert complaint in api.verify(copy, 0)["problems"][0]
