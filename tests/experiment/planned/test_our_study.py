"""The study in studies, as a reader gets it: its parts and findings, without its games."""

import shutil
from pathlib import Path

import pytest

from testbed.experiment.planned.findings import stored_findings
from testbed.experiment.planned.folder import StudyFolder
from testbed.experiment.planned.plan import read_plan
from testbed.experiment.profile_files import load_profile
from testbed.experiment.results import Results
from tests.helpers import ROOT, edit_json, finish, refusal, run, slow, start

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


def test_the_default_runs_interval_for_bishop_pair_holds_the_studys_figure(ours):
    (studied,) = (
        row.outcomes["at_stake"] for row in stored_findings(ours).importance.concepts if row.concept == "bishop_pair"
    )
    (excess,) = Results.read(ROOT / "studies/default_run.json").explained[0].excesses
    assert (studied.excess.value, studied.excess.high) == pytest.approx((16.3, 16.3 + 3.6), abs=0.06)
    assert -excess.at_stake.high > 0
    assert -excess.at_stake.high < studied.excess.value < -excess.at_stake.low


def test_the_readmes_table_has_the_concepts_whose_hypothesis_held(ours):
    held = [each for each in stored_findings(ours).hypotheses if each.claim == "costs_at_stake" and each.holds]
    held.sort(key=lambda each: -each.figure.value)
    readme = (ROOT / "README.md").read_text()
    assert " | ".join(f"`{each.concept}`" for each in held) in readme
    assert (
        " | ".join(f"{each.figure.value:.1f} ± {each.figure.high - each.figure.value:.1f}" for each in held) in readme
    )


@slow
def test_shipped_nets_replay_the_results_of_a_study_without_games_and_expose_false_ones(stockfish):
    Path("profile.toml").write_text(
        'extends = "laptop"\nseeds = 2\nconcepts = ["bishop_pair"]\nprobing.sample = 12_000'
    )
    Path("plan.toml").write_text('profile = "profile.toml"\n[in_depth]\nconcepts = ["bishop_pair"]\ngames = {2 = 20}')
    run("planned-study", "plan.toml", "--only", "without_bishop_pair-depth-2", "--out", "study")
    shutil.rmtree("study/games")
    assert run("verify", "study", "--games", 10)["games_replayed"] == 20

    def falsify(stored):
        second_seed = stored["matches"][1]
        second_seed["half_points"] = second_seed["half_points"].translate(str.maketrans("01234", "12340"))

    edit_json(Path("study/parts/without_bishop_pair-depth-2.json"), falsify)
    err = refusal("verify", "study", "--games", 2)
    assert "seed 2, opening" in err and "but replays with" in err and "seed 1" not in err
