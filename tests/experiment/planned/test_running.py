"""A tiny planned study with the real engine, and plans that cannot be followed."""

import shutil
from pathlib import Path

import pytest

from testbed import api
from testbed.base.errors import BadFile
from testbed.experiment.planned.folder import StudyFolder
from testbed.experiment.planned.plan import games_folder, read_plan
from testbed.files.locks import locked
from testbed.generation.book import generated_openings
from testbed.matches.folder import MatchFolder
from testbed.runtime.choice import RuntimeChoice
from tests.helpers import edit_json, refusal, run, slow

PROFILE = """
    extends = "smoke"
    seeds = 2
    concepts = ["bishop_pair"]
    training = {width = 16, samples = 60_000, batch = 2048}
    probing = {probes = ["ridge"]}
    match = {depths = [1], games = 30}
"""
PLAN = """
    profile = "profile.toml"
    doses = [0.1, 0.4]
    erasure_games = 20
    hypotheses = {cost_at_stake = ["bishop_pair"]}
    larger_probes = {concepts = ["bishop_pair"], most_per_class = 400}
    papers_probes = {sample = 12_000, most_per_class = 300, probes = ["ridge"]}
    in_depth = {concepts = ["Bishop_Pair"], games = {2 = 20}}
"""


def match_of(name, seed):
    return MatchFolder(Path("out", games_folder(name, seed)))


def write_plan(plan=PLAN, profile=PROFILE):
    Path("profile.toml").write_text(profile)
    Path("plan.toml").write_text(plan)
    return Path("plan.toml")


@slow
def test_a_part_that_another_process_has_taken_is_left_to_it(stockfish):
    folder, (plan, _) = StudyFolder(Path("out")), read_plan(write_plan())
    with locked(folder.lock_file(plan.dose_parts[0])):
        found = run("planned-study", "plan.toml", "--out", "out", "--only", "controls")
    assert found["missing"] == ["random-10pct", "without_bishop_pair", "without_bishop_pair-depth-2"]
    assert found["importance"] is None and found["games"] == 60
    result = folder.parts(plan)["random-40pct"]
    assert result.removed_shares == pytest.approx([0.4, 0.4], abs=0.12)
    scores = [match_of(result.name, seed).ratings().rows[0].score for seed in plan.settings.all_seeds]
    assert [sum(map(int, match.half_points)) / 60 for match in result.matches] == pytest.approx(scores)


@slow
def test_a_machine_that_trains_other_regular_nets_plays_no_games(stockfish):
    command = ["planned-study", write_plan(), "--out", "out"]
    run(*command, "--only", "random-10pct")
    edit_json(Path("out/parts/random-10pct.json"), lambda stored: stored["matches"][1].update(baseline="0" * 64))
    assert "random-40pct has other regular nets than random-10pct" in refusal(*command)
    assert not match_of("random-40pct", 1).has_games


@slow
def test_a_study_runs_and_verifies(stockfish):
    plan = write_plan(PLAN + "skipped_books = 2\ndiagnosed_positions = 20_000")
    done = run("planned-study", plan, "--out", "out")
    assert match_of("without_bishop_pair", 2).openings()[:3] == generated_openings(3, part=3)
    (checked,) = done["checks"]["concepts"]
    assert 0 < checked["net_ignored"] < 1 and checked["named_first"] in (0, 1, 2) and len(done["hypotheses"]) == 5
    assert [int(size) for size in checked["lost"]] == pytest.approx([400], abs=5)
    assert not done["missing"] and done["games"] == 260 and done["importance"] and done["in_depth"]
    assert api.verify("out", 0)["problems"] == []


@slow
def test_a_study_goes_on_from_its_parts_alone_agrees_with_a_gauntlet_and_verifies(without_the_slow_last_steps):
    command, folder = ["planned-study", write_plan(), "--out", "out"], StudyFolder(Path("out"))
    plan, _ = read_plan(Path("plan.toml"))
    run(*command, "--only", "random-10pct")
    shutil.rmtree(folder.games)
    done = run(*command)
    assert not done["missing"] and not match_of("random-10pct", 1).has_games and done["games"] == 260
    drops = [-match_of("without_bishop_pair", seed).ratings().rows[0].elo for seed in (1, 2)]
    assert done["contrasts"][0]["drop_by_seed"] == pytest.approx(drops)
    assert done["in_depth"]["drop"][0]["by_depth"].keys() == {"1", "2"}
    assert run("verify", "out", "--games", 2)["games_replayed"] == 16

    as_gauntlet = api.gauntlet(profile="profile.toml", controls=False, out="gauntlet")
    (row,), (explained,), (pooled,) = as_gauntlet["rows"], as_gauntlet["explanation"], api.compare("gauntlet")["rows"]
    (contrast,) = done["contrasts"]
    for figure, own, key in [
        (contrast["drop"], row, "elo"),
        (contrast["drop"], pooled, "elo"),
        (contrast["described"]["at_stake"]["own"], explained, "at_stake"),
    ]:
        assert (-figure["value"], -figure["high"], -figure["low"]) == pytest.approx(
            (own[key], own[f"{key}_low"], own[f"{key}_high"])
        )

    part = folder.part_file(plan.concept_part("bishop_pair"))
    sound = part.read_bytes()
    edit_json(part, lambda stored: stored["matches"][0]["judged"]["bishop_pair"]["at_stake"].update(value=-99.0))
    api.experiments.planned_study(Path("plan.toml"), [], Path("out"), RuntimeChoice())
    assert "at_stake.value is -99.0, but the games of seed 1 give" in api.verify("out", 0)["problems"][0]
    part.write_bytes(sound)
    edit_json(part, lambda stored: stored["predictors"]["erasure"][0].update(games_sha256="0"))
    assert "games_sha256 is 0, but the games in" in refusal("verify", "out", "--games", 0)

    write_plan(PLAN.replace("0.4", "0.5"))
    assert "terms.doses was [0.1, 0.4] and is now [0.1, 0.5]" in refusal(*command)


@slow
def test_the_same_games_give_the_same_cost_through_a_gauntlet_a_planned_study_and_compare(without_the_slow_last_steps):
    plan = PLAN.replace("[0.1, 0.4]", "[]")
    (planned,) = run("planned-study", write_plan(plan, f"direct = 2\n{PROFILE}"), "--out", "out")["contrasts"]
    (played,) = api.gauntlet(profile="profile.toml", out="gauntlet")["contrasts"]
    (pooled,) = api.compare("gauntlet")["contrasts"]
    for other in (planned, pooled):
        assert (other["references"], other["games"], other["answer"]) == (
            ["control_bishop_pair"],
            240,
            played["answer"],
        )
        for key in ("extra_drop", "low", "high", "p", "by_seed", "reference_share"):
            assert other[key] == pytest.approx(played[key]) and played[key]
    assert api.verify("out", 2)["problems"] == []


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("[0.1, 0.4]", "[0.1, 0.1]", "doses must list at least two"),
        ("[0.1, 0.4]", "[10, 40]", "doses must be less than"),
        ("erasure_games", "erased_games", "erased_games is not a setting"),
        ("seeds = 2", "seeds = 1", "two seeds or more"),
        ("depths = [1]", "depths = [1, 3]", "one depth"),
        ("games = 30", "games = 30, precision = 5", "neither sprt nor precision"),
        ("{2 = 20}", "{1 = 20}", "another depth"),
        ("{2 = 20}", "{2 = 21}", "multiple of 2"),
        ("Bishop_Pair", "queen", "every concept that the plan names, also queen"),
        ("erasure_games = 20", 'shams = {rim = "bishop_pair"}', "also rim"),
        ('["bishop_pair"]', '["bishop_pear"]', "is not a concept"),
        ('["bishop_pair"]', "[]", "must list `concepts`"),
        ("seeds = 2", 'seeds = 2\nmethod = "erase"', "the method retrain"),
        ("seeds = 2", 'seeds = 2\nbook = "concept"', "ordinary openings"),
    ],
)
def test_a_plan_that_cannot_be_followed_is_refused_with_its_cause(old, new, cause):
    plan = write_plan(PLAN.replace(old, new), PROFILE.replace(old, new))
    with pytest.raises(BadFile, match=f"plan.toml.*{cause}"):
        read_plan(plan)


@slow
def test_an_unknown_part_and_a_folder_of_other_files_are_refused():
    assert "without_bishop_pair" in refusal("planned-study", write_plan(), "--only", "without_bishop_pear")
    assert "holds other files" in refusal("planned-study", "plan.toml", "--out", ".")
    assert sorted(path.name for path in Path().iterdir()) == ["plan.toml", "profile.toml"]
