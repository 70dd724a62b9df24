import re

import pytest

from testbed import api
from testbed.base.spelling import STARTED_BY
from testbed.experiment.deriving import stored_results
from testbed.experiment.explained_folder import StoredExplanation
from testbed.experiment.results import Results
from testbed.experiment.run_folder import RunFolder
from testbed.explaining.records import UNKNOWN_NOISE
from testbed.report.suggestions import with_more_seeds
from testbed.report.verdict import explanation_verdict, verdict
from testbed.stats.estimate import Estimate
from tests.helpers import ROOT

JARGON = r"stake|spell|referee|holder|shunning|dose|excess|control|restricted"


def changed(record, **fields):
    return record.model_copy(update=fields)


@pytest.fixture(scope="module")
def default_run():
    return Results.read(ROOT / "studies/default_run.json")


def with_settings(results, **settings):
    return changed(
        results, provenance=changed(results.provenance, settings=results.provenance.settings.changed(**settings))
    )


def with_tests(results, gain=-9.0, p=0.5, p_of_whole_games=0.5):
    (explanation,), (contrast,) = results.explained, results.contrasts
    excess = changed(explanation.excesses[0], at_stake=Estimate(value=gain, low=gain - 8, high=gain + 8, p=p))
    explained = [changed(explanation, excesses=[excess])]
    return changed(results, explained=explained, contrasts=[changed(contrast, p=p_of_whole_games)])


def test_the_verdict_is_one_sentence_and_five_plain_lines_with_at_most_one_interval_each(default_run):
    found = verdict(default_run)
    assert list(found.lines) == ["Test", "Strength", "Where", "Style", "Probes"]
    assert found.answer.count(".") == 1 and not re.search(r"\d", found.answer)
    assert [len(re.findall(r"\(.+? to .+?\)", line)) for line in found.lines.values()] == [1, 1, 1, 0, 0]
    assert not re.search(JARGON, str(found))


@pytest.mark.parametrize(
    ("tests", "answer"),
    [
        ({"p": 0.01}, "bishop_pair matters: "),
        ({}, "bishop_pair is not shown to matter: "),
        ({"p": 0.01, "gain": 9.0, "p_of_whole_games": 0.01}, "bishop_pair may matter: "),
        ({"p_of_whole_games": 0.01}, "bishop_pair may matter: "),
        ({"p": 0.01, "gain": 9.0}, "bishop_pair is not shown to matter: "),
    ],
)
def test_the_answer_follows_the_test_against_the_control(default_run, tests, answer):
    assert verdict(with_tests(default_run, **tests)).answer.startswith(answer)


def test_one_seed_of_an_unknown_recipe_a_run_without_a_control_and_a_smoke_run_claim_nothing(default_run):
    significant = with_tests(default_run, p=0.01)
    one_seed = changed(significant, noise=UNKNOWN_NOISE, provenance=changed(default_run.provenance, seeds=[1]))
    assert "may matter" in verdict(one_seed).answer and "only for the luck of the games" in verdict(one_seed).notes[0]
    assert "cannot say whether" in verdict(stored_results(RunFolder(ROOT / "tests/stored/v1/gauntlet"))).answer
    smoke = str(verdict(with_settings(default_run, smoke=True)))
    assert "no finding" in smoke and not re.search(r"\d", smoke)


def explanation_with(default_run, *p_values, **fields):
    """Every net loses clearly at stake. Only the p of the part beyond the share differs."""
    (explanation,) = default_run.explained
    rows = [changed(explanation.rows[0], name=f"net_{number}", beyond_share_p=p) for number, p in enumerate(p_values)]
    given = changed(explanation, rows=rows, excesses=[]).given()
    return explanation_verdict(StoredExplanation(**given, baseline="regular", games={}, **fields))


def test_a_loss_is_placed_in_a_concept_only_beyond_its_share_and_after_holms_correction(default_run):
    assert explanation_with(default_run, 0.02, 0.5).answer.startswith("The loss of net_0 lies in")
    assert explanation_with(default_run, 0.03, 0.5).answer.startswith("No loss")
    assert "no finding" in explanation_with(default_run, 0.001, is_smoke=True).answer


@pytest.mark.parametrize(
    ("settings", "variables"),
    [
        ({}, "SEEDS=6"),
        ({"match": {"games": 400, "adjudicate": "early"}}, "GAMES=400 ADJUDICATE=early SEEDS=6"),
        ({"match": {"depths": [14], "games": 100}}, "DEPTHS=14 GAMES=100 SEEDS=6"),
        (
            {"device": "cuda", "retrain": True, "seed": 4, "remove": [0.5]},
            "REMOVE=0.5 DEVICE=cuda SEED=4 RETRAIN=1 SEEDS=6",
        ),
        ({"training": {"width": 32}}, "PROFILE=runs/mine/about/profile.toml SEEDS=6"),
    ],
)
def test_a_suggested_command_repeats_every_setting_that_matters(default_run, settings, variables, monkeypatch):
    monkeypatch.setenv(STARTED_BY, "make")
    played = api.experiments.Request("gauntlet", ["bishop_pair"], None, settings | {"seeds": 3}, None).design().profile
    results = changed(default_run, provenance=changed(default_run.provenance, settings=played.without_files))
    assert with_more_seeds(results, "runs/mine").replace("CONCEPT=bishop_pair ", "") == f"make gauntlet {variables}"
    assert with_more_seeds(results, None).startswith("testbed gauntlet ")


def test_a_run_that_cannot_have_more_seeds_is_not_told_to_add_some(default_run):
    stopped_early = with_settings(default_run, match=default_run.provenance.settings.match.changed(precision=5))
    assert with_more_seeds(stopped_early, None) is None and "firmer" not in str(verdict(stopped_early))
