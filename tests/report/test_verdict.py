import re

import numpy as np
import pytest
from scipy import stats

from testbed.base.progress import duration
from testbed.base.spelling import STARTED_BY
from testbed.experiment.deriving import stored_results
from testbed.experiment.explained_folder import StoredExplanation
from testbed.experiment.results import Results
from testbed.experiment.run_folder import RunFolder
from testbed.experiment.side_figures import accuracy
from testbed.experiment.sizing import Settling
from testbed.explaining.records import UNKNOWN_NOISE
from testbed.report.verdict import ThisUser, explanation_verdict, verdict
from testbed.runtime.choice import RuntimeChoice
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


def with_contrast(results, **fields):
    return changed(results, contrasts=[changed(results.contrasts[0], **fields)])


def test_the_verdict_is_one_sentence_and_plain_lines_with_at_most_one_interval_each(default_run):
    found = verdict(default_run)
    assert {"Seeds", "Strength", "Where", "Style", "Probes"} <= found.lines.keys() and ". " not in found.answer
    assert all(len(re.findall(r"\(.+? to .+?\)", line)) <= 1 for line in (found.answer, *found.lines.values()))
    assert not re.search(JARGON, str(found)) and "Neither part is the cost" in found.lines["Where"]


@pytest.mark.parametrize(
    ("answer", "cost", "words"),
    [
        ("costs", 9.0, "costs 9.0 Elo more than losing as much data at random (1.0 to 17.0)."),
        ("gains", -9.0, "costs 9.0 Elo less than losing as much data at random (1.0 to 17.0)."),
        (
            "undecided",
            4.0,
            "is not shown to cost more than losing as much data at random, though up to 12.0 Elo is possible.",
        ),
    ],
)
def test_the_first_sentence_words_the_answer_of_the_findings(default_run, answer, cost, words):
    results = with_contrast(default_run, answer=answer, extra_drop=cost, low=cost - 8, high=cost + 8)
    assert verdict(results).answer == f"Training without bishop_pair {words}"


@pytest.mark.parametrize(
    ("control", "words"),
    [
        ({"removed_share": 0.053, "reference_share": 0.085}, "than losing 8.5% of the data at random"),
        ({"is_against_the_baseline": True}, "than the regular net, which is its own control"),
    ],
)
def test_a_control_is_said_to_have_lost_as_much_only_if_it_has(default_run, control, words):
    answer = verdict(with_contrast(default_run, **control)).answer
    assert words in answer and "as much" not in answer


def test_borrowed_noise_names_its_depth_where_the_games_have_another(default_run):
    deeper = with_settings(default_run, match=default_run.provenance.settings.match.changed(depths=[14]))
    assert "measured at depth 4" in verdict(deeper).notes[0] and "measured at" not in verdict(default_run).notes[0]


def test_an_undecided_verdict_gives_a_size_its_time_and_a_command_that_runs_where_this_one_did(
    default_run, monkeypatch
):
    monkeypatch.setenv(STARTED_BY, "make")
    results = changed(default_run, to_settle=Settling(cost=5, seeds=8))
    size, command = verdict(results, ThisUser("runs/mine", RuntimeChoice("docker").flags, 5400)).notes[-2:]
    assert "8 seeds to show a cost of 5 Elo" in size and duration(5400) in command
    assert command.endswith("`make gauntlet OUT=runs/mine SEEDS=8 RUNTIME=docker`.")
    assert verdict(results).notes[-1].endswith("`testbed gauntlet --out=THIS_FOLDER --seeds=8`.")


def test_a_probes_loss_has_an_interval_that_covers_its_seeds(default_run):
    lost = np.array([0.064, 0.025, -0.008])
    regular = next(score for score in default_run.probes if score.net == "regular")
    restricted = changed(regular, net="restricted", folds=(np.array(regular.folds) - lost.repeat(5)).tolist())
    found = accuracy(
        changed(default_run, probes=[regular, restricted]), "bishop_pair", regular.probe, "regular - restricted"
    )
    assert (found.low, found.high) == pytest.approx(stats.ttest_1samp(lost, 0).confidence_interval())


def test_one_seed_of_an_unknown_recipe_a_run_without_a_control_and_a_smoke_run_claim_nothing(default_run):
    one_seed = with_contrast(default_run, answer="undecided", covers_training=False, by_seed=[9.0])
    one_seed = verdict(changed(one_seed, noise=UNKNOWN_NOISE, provenance=changed(default_run.provenance, seeds=[1])))
    assert one_seed.answer.startswith("One seed cannot show") and "only for the luck of the games" in one_seed.notes[0]
    assert "cannot say what" in verdict(stored_results(RunFolder(ROOT / "tests/stored/v1/gauntlet"))).answer
    smoke = str(verdict(with_settings(default_run, smoke=True)))
    assert "no finding" in smoke and not re.search(r"\d", smoke)


def explanation_with(default_run, *p_values, **fields):
    """Every net loses clearly at stake. Only the p of the part beyond the share differs."""
    (explanation,) = default_run.explained
    rows = [changed(explanation.rows[0], name=f"net_{number}", beyond_share_p=p) for number, p in enumerate(p_values)]
    given = changed(explanation, rows=rows, excesses=[]).set_fields()
    return explanation_verdict(StoredExplanation(**given, baseline="regular", games={}, **fields))


def test_a_loss_is_placed_in_a_concept_only_beyond_its_share_and_after_holms_correction(default_run):
    assert explanation_with(default_run, 0.02, 0.5).answer.startswith("The loss of net_0 lies in")
    assert explanation_with(default_run, 0.03, 0.5).answer.startswith("No loss")
    assert "no finding" in explanation_with(default_run, 0.001, is_smoke=True).answer
