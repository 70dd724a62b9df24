import re

import pytest

from testbed.experiment.explained_folder import StoredExplanation
from testbed.experiment.results import Results
from testbed.explaining.records import Conduct, Excess, ExplainedRow, Explanation, FirstHeld, Measured
from testbed.report.verdict import explanation_verdict, verdict
from tests.helpers import ROOT

CONDUCT = Conduct(entered=1, given_up=1, mean_plies=5, score_with=0.5, score_against=0.5)


def row(name, first):
    parts = dict.fromkeys(
        ("at_stake", "at_stake_low", "at_stake_high", "elsewhere", "elsewhere_low", "elsewhere_high"), 0
    )
    return ExplainedRow(
        **parts,
        **{"name": name, "concept": "bishop_pair", "games": 100, "plies_share": 0.2, "elo": -10},
        **{"challenger": CONDUCT, "baseline": CONDUCT, "with_concept": None, "without_concept": None},
        first_held=FirstHeld(challenger=first, baseline=70 - first, neither=30),
    )


def results_with(gain=-9.0, p_cost=0.5, p_play=0.5, covers_training=True, **settings):
    results = Results.read(ROOT / "tests/stored/v1/study/results.json")
    excess = Excess(
        name="without_bishop_pair",
        control="control_bishop_pair",
        at_stake=Measured(value=gain, low=gain - 8, high=gain + 8, p=p_cost),
        elsewhere=Measured(value=0, low=-1, high=1, p=1),
        first_held=Measured(value=-0.1, low=-0.2, high=0, p=p_play),
        covers_training=covers_training,
    )
    explanation = Explanation(
        **{"concept": "bishop_pair", "definition": "", "has_owner": True, "seeds": 1, "scale": 3},
        **{"training_noise": None, "decisions": [], "message": "", "excesses": [excess]},
        rows=[row("without_bishop_pair", 29), row("control_bishop_pair", 35)],
    )
    provenance = results.provenance.model_copy(update={"settings": results.provenance.settings.changed(**settings)})
    return results.model_copy(update={"explained": [explanation], "provenance": provenance})


@pytest.mark.parametrize(
    ("given", "words"),
    [
        (
            {"p_play": 0.01},
            ["net plays differently", "in 29% of the games, against 41%", "cost in points is not shown"],
        ),
        ({"p_cost": 0.01}, ["does not play measurably", "It loses points", "is 9.0 (95% interval: 1.0 to 17.0)"]),
        ({"p_cost": 0.01, "gain": 9.0}, ["It gains points", "is -9.0 (95% interval: -17.0 to -1.0)"]),
        ({"p_cost": 0.01, "p_play": 0.01, "covers_training": False}, ["may play", "may lose", "not yet a finding"]),
    ],
)
def test_the_verdict_answers_both_questions_in_five_sentences_with_one_interval(given, words):
    text = verdict(results_with(**given))
    assert [each for each in words if each not in text] == []
    assert len(re.findall(r"\.( |$)", text)) == 5 and text.count("95%") == 1 and "paper" not in text
    assert text.endswith("`make study CONCEPT=bishop_pair PROFILE=profile.toml DEPTHS=1 SEEDS=4`.")


def test_several_nets_are_judged_with_holms_correction():
    stored = StoredExplanation.read(ROOT / "tests/stored/v2/explanation/explanation.json")

    def verdict_of(*p_values):
        excesses = [results_with(p_cost=p, p_play=p).explained[0].excesses[0] for p in p_values]
        return explanation_verdict(stored.model_copy(update={"excesses": excesses}))

    assert "changes the play for without_bishop_pair. It costs points" in verdict_of(0.02, 0.5)
    assert "not shown to change the play for any. It is not shown to cost" in verdict_of(0.03, 0.5)


def test_a_smoke_run_claims_nothing():
    text = verdict(results_with(p_cost=0.001, p_play=0.001, smoke=True))
    assert "no finding" in text and not re.search(r"\d", text)


def test_a_run_without_a_control_is_no_finding():
    text = verdict(Results.read(ROOT / "tests/stored/v1/gauntlet/results.json"))
    assert "Without a control this is no finding" in text and "CONTROLS=1 SEEDS=3`" in text


def test_an_explanation_of_a_smoke_run_claims_nothing():
    stored = StoredExplanation.read(ROOT / "tests/stored/v2/explanation/explanation.json")
    assert "95%" in explanation_verdict(stored)
    text = explanation_verdict(stored.model_copy(update={"is_smoke": True}))
    assert "no finding" in text and not re.search(r"\d", text)
