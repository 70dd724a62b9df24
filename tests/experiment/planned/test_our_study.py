"""The study in studies, as a reader gets it: its parts and findings, without its games."""

import math
import shutil
from pathlib import Path

import pytest

from testbed.experiment.planned.findings import stored_findings
from testbed.experiment.planned.folder import StudyFolder
from testbed.experiment.planned.plan import read_plan
from testbed.experiment.profile_files import load_profile
from testbed.experiment.results import Results
from tests.helpers import ROOT, finish, start

PLAN, RESULTS = ROOT / "studies/confirmation/plan.toml", ROOT / "studies/confirmation/results"


@pytest.fixture
def ours():
    return StudyFolder(shutil.copytree(RESULTS, Path("ours"), ignore=shutil.ignore_patterns("games")))


def test_its_plan_is_still_the_one_that_made_its_parts_and_they_give_its_findings(ours):
    assert read_plan(PLAN)[0].key == ours.plan().key
    status, out, err = finish(start("verify", ours.path, "--games", 0))
    assert status == 0 and "the drops around the concept, of 38 of 38 parts" in out, err
    assert "today's formulas" not in out


def test_it_has_no_stray_part_and_one_build_of_the_engine(ours):
    parts = ours.parts(ours.plan())
    assert parts.keys() == {path.stem for path in ours.path.glob("parts/*.json")}
    assert len({part.engine.sha256 for part in parts.values()}) == 1


def test_it_shares_no_seed_and_no_book_with_the_shipped_nets(ours):
    plan = ours.plan()
    assert min(plan.settings.all_seeds) > 3
    assert plan.terms.skipped_books == 3


def test_it_has_the_default_recipe(ours):
    studied, default = ours.plan().settings, load_profile()
    assert (studied.generation, studied.training) == (default.generation, default.training)


def test_the_default_run_and_the_study_differ_by_no_more_than_luck(ours):
    (studied,) = (row for row in stored_findings(ours).importance.contrasts if row.concept == "bishop_pair")
    (default,) = Results.read(ROOT / "studies/default_run.json").contrasts
    assert (studied.extra_drop, studied.low, studied.high) == pytest.approx((10.6, 4.1, 17.1), abs=0.06)
    assert (default.answer, default.games) == ("undecided", 15_000)
    assert (default.extra_drop, default.low, default.high) == pytest.approx((1.9, -5.3, 9.0), abs=0.06)
    assert studied.extra_drop - default.extra_drop < math.hypot(studied.cost.half_width, default.cost.half_width)


def test_all_four_concepts_that_were_expected_to_have_a_cost_have_one(ours):
    held = [each for each in stored_findings(ours).hypotheses if each.claim == "costs_whole_games" and each.holds]
    assert {each.concept for each in held} == {"pawn_threat", "rook_on_seventh", "advanced_passer", "queen"}
