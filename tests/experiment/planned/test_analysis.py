"""The analysis of a planned study, on invented parts."""

import csv
import shutil

import pytest

from testbed import api
from testbed.experiment.planned.findings import StudyFindings, findings_of
from testbed.experiment.planned.folder import StudyFolder
from testbed.experiment.planned.importance import importance_of
from testbed.experiment.planned.plan import read_plan
from testbed.experiment.planned.prediction import PAPERS_BEST
from testbed.report.pages import study_verdict
from testbed.report.sections.depth import depth_table
from tests.experiment.planned.simulated import PER_HALVING, simulate
from tests.helpers import ROOT, edit_json, run

pytestmark = pytest.mark.xdist_group("simulated study")

PLAN = ROOT / "tests/experiment/planned/with_depths.toml"
EXCESS = {"queen": 40, "exchange": 30, "fianchetto": 25, "bishop_pair": 22}


@pytest.fixture(scope="module")
def analysed(tmp_path_factory):
    folder = StudyFolder(tmp_path_factory.mktemp("simulated"))
    simulate(read_plan(PLAN)[0], folder, EXCESS, {"queen": -5})
    run("planned-study", PLAN, "--out", folder.path)
    return folder


def test_the_concepts_that_matter_are_found_and_no_others(analysed):
    importance = StudyFindings.read(analysed.findings_file).importance
    for measure in ("drop", "at_stake", "shunning"):
        outcomes = {row.concept: row.outcomes[measure] for row in importance.concepts}
        assert {concept for concept, outcome in outcomes.items() if outcome.p_holm < 0.05} == EXCESS.keys()
        truth = EXCESS["queen"] / (2 if measure == "shunning" else 1)
        assert outcomes["queen"].excess.value == pytest.approx(truth, rel=0.25)
    assert importance.curve.per_halving.low < PER_HALVING < importance.curve.per_halving.high


def test_where_the_dose_matters_a_common_concept_is_not_blamed_for_it(tmp_path):
    plan, folder = read_plan(PLAN)[0], StudyFolder(tmp_path / "steep")
    simulate(plan, folder, {}, {}, per_halving=100)
    importance = importance_of(plan, folder.parts(plan))
    drops = [row.outcomes["drop"] for row in importance.concepts]
    assert importance.curve.has_slope and max(drop.own.low for drop in drops) > importance.curve.mean + 20
    assert min(drop.p_holm for drop in drops) > 0.05


def test_the_predictor_that_follows_the_excess_is_found_and_no_other(analysed):
    findings = StudyFindings.read(analysed.findings_file)
    of_excess = findings.prediction["excess"].predictions
    predicting = [each.predictor for each in of_excess if each.p_holm < 0.05]
    assert len(of_excess) == 15 and {(each.kind, each.probe) for each in predicting} == {("lost", "mlp")}
    best = next(each for each in findings.prediction["drop"].predictions if each.predictor == PAPERS_BEST)
    assert best.beyond_frequency_p_holm < 0.05 and best.leave_one_out_error < best.error_of_mean
    assert "The paper's claim is confirmed" in str(study_verdict(analysed.plan(), findings))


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
    first, *_ = csv.DictReader((analysed.path / "tables/concepts.csv").read_text().splitlines())
    queen = StudyFindings.read(analysed.findings_file).importance.concepts[0].outcomes["drop"]
    assert (first["concept"], float(first["drop_excess_low"])) == ("queen", queen.excess.low)
    assert len(list(analysed.path.glob("figures/*.svg"))) == 3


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
        (lambda part: part["matches"][2].update(baseline="another"), "played other regular nets"),
        (lambda part: part.update(design="another"), "is not the part without_queen of the study"),
    ],
)
def test_a_changed_part_does_not_verify(analysed, tmp_path, change, complaint):
    copy = shutil.copytree(analysed.path, tmp_path / "copy")
    edit_json(copy / "parts/without_queen.json", change)
    assert complaint in api.verify(copy, 0)["problems"][0]
