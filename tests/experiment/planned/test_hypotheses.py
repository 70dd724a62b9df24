"""The confirmation's tests, on invented parts whose truth is known."""

import pytest

from testbed.experiment.planned.findings import findings_of
from testbed.experiment.planned.folder import StudyFolder
from testbed.experiment.planned.plan import read_plan
from testbed.report.sections import checks, hypotheses
from tests.experiment.planned.simulated import simulate
from tests.helpers import ROOT

PLAN = read_plan(ROOT / "studies/confirmation/plan.toml")[0]


def findings_with(excess, tmp_path):
    folder = StudyFolder(tmp_path / "study")
    simulate(PLAN, folder, excess, {}, per_halving=0)
    return findings_of(PLAN, folder.parts(PLAN))


def test_only_the_true_hypotheses_hold_and_a_sham_takes_away_what_it_explains(tmp_path):
    excess = {"queen": 40, "pawn_threat": -30, "rook_on_seventh": 30, "rook_on_fifth": 30, "advanced_passer": 25}
    findings = findings_with(excess, tmp_path)
    held = {(each.claim, each.concept) for each in findings.hypotheses if each.holds}
    costly = ("queen", "rook_on_seventh", "advanced_passer")
    assert {pair for pair in held if pair[1]} == {
        (claim, concept) for claim in ("costs_at_stake", "costs_whole_games") for concept in costly
    }
    assert ("probe_loss", None) in held and ("extra_error", None) not in held
    assert len(hypotheses.hypotheses_table(findings.hypotheses).cells) == 14
    assert all(each.points == 32 for each in findings.prediction)

    of_rook, of_passer = (sham.cost for sham in findings.checks.shams)
    assert of_rook.low < 0 < of_rook.high and of_passer.value == pytest.approx(25, abs=10)
    first_row = checks.concepts_table(findings.checks.concepts, findings.importance.contrasts).cells[0]
    assert (first_row[0], first_row[2]) == ("queen", "3")


def test_no_hypothesis_holds_where_nothing_matters(tmp_path):
    assert not any(each.holds for each in findings_with({}, tmp_path).hypotheses)
