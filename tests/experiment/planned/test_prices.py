"""The price list's tests on invented parts whose truth is known, and a tiny study of edits with the real engine."""

import runpy
from pathlib import Path

import numpy as np
import pytest

from testbed import api
from testbed.engine.install import EngineBuild
from testbed.experiment.planned.findings import findings_of
from testbed.experiment.planned.folder import StudyFolder
from testbed.experiment.planned.plan import read_plan
from testbed.experiment.planned.records import PartResult, Predictors, ProbeAccuracies, StoredSummary
from testbed.report.pages import study_page
from testbed.report.sections.hypotheses import hypotheses_table
from testbed.stats.association import lead_in_correlation
from testbed.stats.estimate import Estimate, equivalence
from testbed.worth.records import Edit, Worth
from tests.experiment.planned.test_running import write_plan
from tests.helpers import ROOT, refusal, run, slow

PLAN = read_plan(ROOT / "studies/prices/plan.toml")[0]
WORTHS = dict.fromkeys(PLAN.concepts, 0.0) | {"bishop_pair": 0.55, "queen": 0.9, "rook_pair": -0.8}
WORTHS |= dict(zip(PLAN.terms.hypotheses.outside, (0.7, 0.6, 0.5, -0.4, 0.35, 0.3, -0.2, 0.1), strict=True))


def simulated(drop_at, luck_of_training=0.0, seed=0):
    """Returns the findings if a net whose worth is shifted by so many pawns has that drop."""
    chance, parts = np.random.default_rng(seed), {}
    for part in (*PLAN.main_parts, *PLAN.shift_parts.values()):
        concept, worth = part.arms[0].concept, WORTHS[part.arms[0].concept]
        ends = {"worth_low": worth - 0.01, "worth_high": worth + 0.01}
        row = Worth(net="", concept=concept, unit="pawns", worth=worth, **ends, by_phase={}, positions=1)
        fields = {"name": part.name, "design": PLAN.key, "software": {}, "worth": row if part.has_predictors else None}
        if PLAN.spares_games(fields["worth"]):
            parts[part.name] = PartResult(**fields)
            continue
        shifts = {arm.name: getattr(arm, "pawns", -worth) * 0.9 for arm in part.arms if not arm.is_control}
        drops = {
            (arm.name, seed): drop_at(shifts.get(arm.name, 0)) + chance.normal(0, luck_of_training)
            for arm in part.arms
            for seed in PLAN.settings.all_seeds
        }
        matches = []
        for match in PLAN.matches(part):
            opponent = next(iter(match.players))
            for name in match.challengers:
                drop = drops[name, match.seed] - drops.get((opponent, match.seed), 0)
                wins = chance.random((match.settings.games // 2, 2)) < 1 / (1 + 10 ** (drop / 400))
                players = {"baseline": opponent, "challenger": name}
                digits = "".join(map(str, 2 * wins.sum(axis=1)))
                matches.append(
                    StoredSummary(seed=match.seed, **players, games_sha256="", half_points=digits, judged={})
                )
        edit = {"concept": concept, "unit": "pawns", "aim": 0, "reached": True, "elsewhere": 0, "moved": {}}
        probe = ProbeAccuracies(probe="mlp", regular=[chance.uniform(0.6, 1)], restricted=[0.7])
        measured = Predictors(
            papers_probes=[probe], regular_error=[0], restricted_error=[0], erasure=[], changed_by=0.05
        )
        parts[part.name] = PartResult(
            **fields,
            engine=EngineBuild(sha256="", compiler=""),
            matches=matches,
            predictors=measured if part.has_predictors else None,
            edits=3 * [Edit(**edit, before=worth, after=worth + shift) for shift in shifts.values()],
        )
    return findings_of(PLAN, parts)


def held(findings):
    return {each.claim for each in findings.hypotheses if each.holds}


def test_the_true_hypotheses_hold_if_the_drop_is_a_parabola():
    findings = simulated(lambda shift: 120 * shift**2)
    assert held(findings) - {"follows_better"} == {
        "costs_whole_games",
        "costs_more",
        "follows_outside",
        "worth_and_frequency",
        "parabola",
    }
    assert len(hypotheses_table(findings.hypotheses).cells) == 7
    prices = {each.concept: each for each in findings.prices}
    pair = prices["bishop_pair"]
    assert (pair.cost.value, pair.by_parabola.value) == pytest.approx(2 * [120 * (0.9 * 0.55) ** 2], abs=9)
    assert pair.cost.half_width == pytest.approx(4.2, abs=0.5) and prices["fianchetto"].games_saved > 50
    assert prices["five_dark_pawns"].cost is None and prices["rook_on_fifth"].cost.low < 0
    assert "ignoring these costs more" in str(study_page(PLAN, findings).verdict)


def test_the_parabola_fails_if_the_drop_is_none_and_no_other_hypothesis_holds_if_nothing_matters():
    assert "parabola" not in held(simulated(lambda shift: 60 * abs(shift)))
    assert held(simulated(lambda _: 0)) <= {"parabola"}


def test_the_luck_of_training_is_measured_on_the_direct_games():
    noise = simulated(lambda _: 0, luck_of_training=6).importance.noise.elo
    elo_of_a_pair = 400 / np.log(10) * 2**0.5
    assert noise.per_pair**0.5 * elo_of_a_pair == pytest.approx(6, rel=0.25)


def test_the_tests_of_equivalence_and_of_a_better_correlation_keep_their_level():
    chance = np.random.default_rng(0)
    at_the_margin = [equivalence([Estimate.of(chance.normal(4, 2.5), 2.5) for _ in range(8)], 4) for _ in range(1000)]
    assert np.mean([each.p < 0.05 for each in at_the_margin]) == pytest.approx(0.05, abs=0.02)
    assert np.mean([each.low <= 4 <= each.high for each in at_the_margin]) == pytest.approx(0.95, abs=0.02)
    samples = chance.normal(size=(1000, 3, 12)) + chance.normal(size=(1000, 1, 12))
    assert np.mean([lead_in_correlation(*each).p < 0.05 for each in samples]) == pytest.approx(0.05, abs=0.02)


def test_the_drawn_shams_are_those_of_the_rule():
    drawn = runpy.run_path(str(ROOT / "studies/prices/draw_shams.py"))["drawn_shams"]()
    assert drawn == {name: PLAN.settings.define[name] for name, real in PLAN.terms.shams.items() if not real}


EDITS = """
    extends = "smoke"
    method = "ignore"
    net = "regular"
    seeds = 2
    concepts = ["bishop_pair", "five_dark_pawns"]
    match = {depths = [1], games = 30}
"""


@pytest.mark.parametrize(
    ("plan", "cause"),
    [("", "unless doses = []"), ('doses = []\nshifts = {concepts = ["five_dark_pawns"]}', "belongs to no side")],
)
def test_a_plan_that_edits_cannot_follow_is_refused(plan, cause):
    assert cause in refusal("planned-study", write_plan(f'profile = "profile.toml"\n{plan}', EDITS))


@slow
def test_a_study_of_edits_agrees_with_a_gauntlet_and_verifies(stockfish):
    plan = """
        profile = "profile.toml"
        doses = []
        erasure_games = 0
        hypotheses = {cost_over_whole_games = ["bishop_pair"]}
        shifts = {concepts = ["bishop_pair"]}
        papers_probes = {sample = 12_000, most_per_class = 300, probes = ["mlp"]}
        in_depth = {concepts = ["bishop_pair"], games = {2 = 20}}
    """
    done = run("planned-study", write_plan(plan, EDITS), "--out", "out")
    pair, dark = done["prices"]
    assert pair["left"] < pair["worth"]["worth"] and pair["by_parabola"] and dark["cost"] is None
    assert not done["missing"] and api.verify("out", 2)["problems"] == []
    folder = StudyFolder(Path("out"))
    assert 0.01 < folder.parts(folder.plan())["ignoring_bishop_pair"].predictors.changed_by < 0.05
    (alone,) = api.gauntlet("bishop_pair", profile="profile.toml", out="gauntlet")["contrasts"]
    assert [pair["cost"][end] for end in ("value", "low")] == pytest.approx([alone["extra_drop"], alone["low"]])
