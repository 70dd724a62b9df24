"""A tiny planned study with the real engine, and plans that cannot be followed."""

import shutil
from pathlib import Path

import pytest

from testbed import api
from testbed.base.errors import BadFile
from testbed.experiment.planned.folder import StudyFolder
from testbed.experiment.planned.plan import read_plan
from testbed.files.locks import locked
from testbed.generation.book import generated_openings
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
    scores = [folder.match(result.name, seed).ratings().rows[0].score for seed in plan.settings.all_seeds]
    assert [match.scores.mean() for match in result.matches] == pytest.approx(scores)


@slow
def test_a_machine_that_trains_other_regular_nets_plays_no_games(stockfish):
    command, folder = ["planned-study", write_plan(), "--out", "out"], StudyFolder(Path("out"))
    run(*command, "--only", "random-10pct")
    edit_json(Path("out/parts/random-10pct.json"), lambda stored: stored["matches"][1].update(baseline="0" * 64))
    assert "other regular nets than those trained here" in refusal(*command)
    assert not folder.match("random-40pct", 1).has_games


def test_a_study_runs_and_verifies(stockfish):
    plan = write_plan(PLAN + "skipped_books = 2\ndiagnosed_positions = 20_000")
    done = run("planned-study", plan, "--out", "out")
    assert StudyFolder(Path("out")).match("without_bishop_pair", 2).openings()[:3] == generated_openings(3, part=3)
    (checked,) = done["checks"]["concepts"]
    assert 0 < checked["net_ignored"] < 1 and checked["named_first"] in (0, 1, 2) and len(done["hypotheses"]) == 5
    assert [int(size) for size in done["checks"]["probes"][0]["lost"]] == pytest.approx([400], abs=5)
    assert not done["missing"] and done["games"] == 260 and done["importance"] and done["in_depth"]
    assert api.verify("out", 0)["problems"] == []


@slow
def test_a_study_goes_on_from_its_parts_alone_agrees_with_a_gauntlet_and_verifies(without_the_slow_last_steps):
    command, folder = ["planned-study", write_plan(), "--out", "out"], StudyFolder(Path("out"))
    plan, _ = read_plan(Path("plan.toml"))
    run(*command, "--only", "random-10pct")
    shutil.rmtree(folder.games)
    done = run(*command)
    assert not done["missing"] and not folder.match("random-10pct", 1).has_games and done["games"] == 260
    drops = [-folder.match("without_bishop_pair", seed).ratings().rows[0].elo for seed in (1, 2)]
    assert done["importance"]["concepts"][0]["outcomes"]["drop"]["own_by_seed"] == pytest.approx(drops)
    assert done["in_depth"]["drop"][0]["by_depth"].keys() == {"1", "2"}
    assert run("verify", "out", "--games", 2)["games_replayed"] == 16

    as_gauntlet = api.gauntlet(profile="profile.toml", controls=False, out="gauntlet")
    (row,), (explained,), (pooled,) = as_gauntlet["rows"], as_gauntlet["explanation"], api.compare("gauntlet")["rows"]
    outcomes = done["importance"]["concepts"][0]["outcomes"]
    for loss, own, key in [
        ("drop", row, "elo"),
        ("drop", pooled, "elo"),
        *((key, explained, key) for key in ("at_stake", "beyond_share")),
    ]:
        figure = outcomes[loss]["own"]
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


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("[0.1, 0.4]", "[0.1, 0.1]", "doses must list at least two"),
        ("[0.1, 0.4]", "[10, 40]", "doses must be less than"),
        ("erasure_games", "erased_games", "erased_games is not a setting"),
        ("seeds = 2", "seeds = 1", "two seeds or more"),
        ("depths = [1]", "depths = [1, 3]", "one depth"),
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
