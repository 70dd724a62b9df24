import json
import shutil
from pathlib import Path

import chess
import numpy as np
import pytest

from testbed import api
from testbed.base.errors import UserError
from testbed.concepts.catalogue import built_in
from testbed.experiment.design import gauntlet_design
from testbed.experiment.profile_files import load_profile, shipped_profiles
from testbed.generation.sampling import SAMPLE_FILE, SamplePositions
from testbed.generation.targeted import at_stake
from testbed.nnue.architecture import zero_net
from testbed.nnue.inference import Evaluator
from testbed.probing.jobs import TrainAutoencoder
from testbed.runtime.local import Runtime
from tests.helpers import ROOT, edit_json, finish, lines_in, pgn_games, read_json, refusal, run, slow, start, wait_until


def test_the_main_job_says_all_it_should_and_a_second_run_reuses_what_exists(first_run):
    said = first_run.said
    for words in (
        "W/D/L",
        "depth 2",
        "pooled",
        "21.7 ± 3.6",
        "This is a smoke run, and so no finding",
        "Around it",
        "Ridge",
    ):
        assert words in said
    shutil.copytree(first_run.home / "runs", "runs", symlinks=True)
    _, again, err = finish(start("gauntlet", "Bishop-Pair", "--profile", first_run.profile, "--games", 24, "--json"))
    assert "Reusing regular" in err and not any(step in err for step in ("Training", "Generating", "Probing"))
    longer = json.loads(again)
    row, control = longer["rows"]
    assert [(each["name"], each["elo"]) for each in longer["explanation"]] == [
        (each["name"], pytest.approx(each["elo"])) for each in (row, control)
    ]
    assert " ".join(longer["verdict"].split()) in said and control["name"] == "control_bishop_pair"
    assert (longer["games_reused"], row["name"], row["games"]) == (120, "without_bishop_pair", 48)
    assert api.load_net(Path(longer["folder"], "nets/regular.npz")).width == 16


@slow
def test_the_smoke_profile_runs_all_three_probes(stockfish):
    results = run("gauntlet", "bishop_pair", "--profile", "smoke")
    assert {row["probe"] for row in results["probes"] if row["accuracy"]} == {"ridge", "lightgbm", "mlp"}


@slow
def test_two_seeds_have_their_own_openings_controls_and_a_noise_floor(without_the_slow_last_steps, capsys):
    folder, profile = Path("out"), ROOT / "tests/stored/v2/profile.toml"
    api.gauntlet("bishop_pair", "rook_pair", profile=profile, seeds=2, match={"depths": [1], "games": 20}, out=folder)
    results, manifest = read_json(folder / "results.json"), read_json(folder / "manifest.json")
    assert [row["games"] for row in results["rows"]] == [40] * 4
    assert all(row["elo"] == pytest.approx(np.mean(row["elo_by_seed"])) for row in results["rows"])
    for contrast, row in zip(results["contrasts"], results["rows"][::2], strict=True):
        assert contrast["drop"]["value"] == pytest.approx(-row["elo"]) and contrast["p_holm"] >= contrast["p"]
        assert min(contrast["by_seed"]) < contrast["extra_drop"] < max(contrast["by_seed"])
    # So little data leaves one control the regular net itself, which has no match to add.
    assert [contrast["games"] for contrast in results["contrasts"]] == [120, 80]
    assert (
        len(results["noise_floor"]) == 1 and manifest["nets"][0]["regular_other_seed"] == manifest["nets"][1]["regular"]
    )
    openings = [
        {game.headers["FEN"] for game in pgn_games((folder / part / "games.pgn").read_text())}
        for part in manifest["matches"][:2]
    ]
    assert not openings[0] & openings[1]
    said = capsys.readouterr().err
    assert (
        "seed 1 against regular: 100 of 260 games" in said
        and "seed 2 against regular: 260 games, 100 already done" in said
    )

    (pooled,) = api.compare(folder)["studies"]
    assert [row | {"seeds": 2, "runs": ["out"]} for row in results["rows"]] == pooled["rows"]
    assert [each | {"described": {}} for each in results["contrasts"]] == pooled["contrasts"]
    assert results["noise"]["elo"]["degrees_of_freedom"] == 1


@slow
def test_a_study_links_its_probes_to_its_drops(study):
    results = read_json(study / "results.json")
    accuracy = {(row["concept"], row["net"]): row["accuracy"] for row in results["probes"]}
    amnesic = results["link"][1]
    assert amnesic["by_concept"]["rook_pair"] == [
        accuracy["rook_pair", "regular"] - accuracy["rook_pair", "restricted"],
        -results["rows"][4]["elo"],
    ]
    assert amnesic["r"] == pytest.approx(np.corrcoef(np.transpose(list(amnesic["by_concept"].values())))[0, 1])
    assert str(study.parent) not in (study / "results.json").read_text() + (study / "manifest.json").read_text()


@slow
def test_doses_and_targeted_openings_are_measures_of_their_own(stockfish, tiny_profile):
    Path("out/nets").mkdir(parents=True)
    Path("out/nets/regular.npz").write_text("the user's")
    results = run(
        "gauntlet",
        "bishop_pair",
        "--profile",
        tiny_profile,
        "--remove",
        "0.5,1",
        "--book",
        "concept",
        *("--no-controls", "--depths", 1, "--adjudicate", "Early", "--out", "out"),
    )
    assert read_json(Path("out/match.json"))["adjudicate"] == "early"
    assert (
        [row["name"] for row in results["targeted"]]
        == [row["name"] for row in results["rows"]]
        == ["without_bishop_pair", "without_bishop_pair-50pct"]
    )
    _, whole, half = (record["removed_share"] for record in results["nets"])
    assert 0.3 < half / whole < 0.7 and Path("out/figures/dose_response.svg").exists()
    starts = [game.board() for game in pgn_games(Path("out/targeted/bishop_pair/games.pgn").read_text())]
    assert np.abs(api.evaluate("official", api.from_fens(board.fen() for board in starts))).max() <= 361
    assert api.verify("out", 2)["ok"] and Path("out/nets/regular.npz").read_text() == "the user's"
    message = refusal("gauntlet", "bishop_pair", "--profile", tiny_profile, "--seed", 7, "--out", "out")
    assert "seed was 1 and is now 7" in message and "Training" not in message
    assert run("gauntlet", "--remove", 1, "--no-targeted", "--out", "out")["targeted"] == results["targeted"]


def test_a_targeted_opening_comes_just_before_a_lasting_trade():
    def opening(moves):
        board, fens = chess.Board(), []
        for move in moves.split():
            board.push_san(move)
            fens.append(board.fen())
        return at_stake(api.from_fens(fens), built_in()["bishop_pair"], Evaluator(zero_net()))["ply"].tolist()

    assert opening("e4 e5 Nf3 Nc6 Bb5 a6 Bxc6 dxc6 O-O f6 d4") == [4]
    assert opening("e4 e5 d4 d5 Bg5 Be7 Bxe7 Qxe7 Nc3 c6 Nf3 Nf6") == []


@slow
def test_erasure_is_a_method(stockfish, tiny_profile, monkeypatch):
    results = api.gauntlet("bishop_pair", profile=tiny_profile, method="erase", match={"depths": [1], "games": 4})
    assert (results["baseline"], [row["name"] for row in results["rows"]]) == (
        "official",
        ["erased_bishop_pair", "control_bishop_pair"],
    )
    page = Path(results["report"]).read_text()
    assert "PSQT path" in page and "21.7" not in page
    assert results["provenance"]["positions"]["positions"] + results["nets"][1]["making"]["fitting_positions"] == 12_000
    assert results["training_noise"] is None and [link["against"] for link in results["erasure_link"]] == ["the paper"]


@slow
def test_a_killed_run_goes_on_to_the_results_of_one_that_was_left_alone(without_the_slow_last_steps):
    profile, games = ROOT / "tests/stored/v2/profile.toml", 60
    process = start(
        "gauntlet", "bishop_pair", "--profile", profile, "--depths", 2, "--games", games, "--seed", 5, "--out", "killed"
    )
    wait_until(lambda: lines_in(Path("killed/pairs.log")) >= 3)
    process.kill()
    process.wait()
    assert api.status("killed")["state"] == "stopped"
    resumed = api.gauntlet(out="killed")
    whole = api.gauntlet("bishop_pair", profile=profile, match={"depths": [2], "games": games}, seed=5, out="whole")
    assert resumed["games_reused"] >= 6 and (resumed["rows"], resumed["explained"]) == (
        whole["rows"],
        whole["explained"],
    )

    api.gauntlet(out="killed")
    made_with = read_json("whole/manifest.json")["made_with"]
    assert {"data", "trained"} <= made_with.keys() and read_json("killed/manifest.json")["made_with"] == made_with


@slow
def test_a_run_takes_nothing_from_the_folders_beside_it_or_from_what_else_the_cache_holds(without_the_slow_last_steps):
    def results():
        return api.gauntlet("bishop_pair", profile=profile, controls=False)

    profile = ROOT / "tests/stored/v2/profile.toml"
    alone = results()
    sibling = load_profile(profile, method="erase")
    folder = shutil.copytree(
        alone["folder"], gauntlet_design(sibling, [built_in()["bishop_pair"]], "gauntlet").default_folder
    )
    edit_json(folder / "results.json", lambda file: file["rows"][0].update(elo=-999))
    settings = sibling.autoencoder
    sample = Runtime().run_one(SamplePositions.of(None, settings.sample, settings.seed))
    Runtime().run_one(TrainAutoencoder(positions=sample.folder / SAMPLE_FILE, settings=settings))
    assert results() == alone | {"games_reused": alone["rows"][0]["games"]} and alone["autoencoder"] is None


def test_the_paper_profile_has_the_papers_protocol_and_never_generates_inputs(book):
    profile = load_profile("paper")
    assert (profile.training.width, profile.training.steps, profile.training.random_skipping) == (1024, 500 * 6104, 4)
    assert (profile.match.limits, profile.match.games, profile.match.hash) == (
        ["depth 14", "depth 15", "depth 16"],
        3000,
        32,
    )
    message = refusal("gauntlet", "queen", "--profile", "paper", "--book", book)
    assert "training_data.binpack" in message and "lichess" in message and "noob_3moves" not in message


def test_deep_games_are_few_unless_more_are_asked_for():
    def games(**match):
        return load_profile("laptop", match=match).match.games

    assert [games(), games(depths=[9]), games(depths=[4, 14]), games(depths=[14], games=100)] == [3000, 3000, 60, 100]
    Path("a.toml").write_text('extends = "laptop"\nmatch = {depths = [14], hash = 256}')
    assert (load_profile("a.toml").match.games, load_profile("a.toml").match.hash) == (60, 256)


def test_nodes_replace_a_profiles_depths_and_many_are_deep():
    match = load_profile("laptop", match={"nodes": [1_000_000], "depths": None}).match
    assert (match.limits, match.games, match.hash) == (["nodes 1000000"], 60, 32)


def test_depths_replace_a_profiles_nodes_unless_both_are_named():
    Path("a.toml").write_text('extends = "laptop"\nmatch.nodes = [500]')
    assert load_profile("a.toml", match={"depths": [3]}).match.limits == ["depth 3"]
    assert load_profile("a.toml", match={"depths": [3], "nodes": [200]}).match.limits == ["depth 3", "nodes 200"]


def test_settings_may_be_written_as_people_write_them():
    loose = {"method": "Erase", "data": Path("a"), "book": Path("b"), "probing": {"probes": "Ridge"}}
    strict = {"method": "erase", "data": ["a"], "book": "b", "probing": {"probes": ["ridge"]}}
    assert load_profile(**loose, match={"depths": 3, "options": {"MultiPV": 2}}) == load_profile(
        **strict, match={"depths": [3], "options": {"MultiPV": "2"}}
    )


@slow
def test_an_unfit_concept_is_named_before_training_and_in_the_conclusion(stockfish, tiny_profile, capsys):
    never = api.define("never", "kings == 3")
    results = api.gauntlet(never, profile=tiny_profile, controls=False, match={"depths": [1], "games": 2})
    assert results["explanation"] == [] and "never holds" in results["explained"][0]["message"]
    said, sentence = capsys.readouterr().err, "never may be unfit for removal: it holds in 0.0%"
    assert sentence in said.partition("Training")[0] and sentence in Path(results["report"]).read_text()


def test_controls_can_be_given_to_some_concepts_only():
    concepts = [built_in()[name] for name in ("queen", "bishop_pair")]
    plan = gauntlet_design(load_profile(controls=["Bishop-Pair"]), concepts, "study")
    assert [arm.name for arm in plan.arms] == ["without_queen", "without_bishop_pair", "control_bishop_pair"]
    assert len(gauntlet_design(load_profile(controls="all"), concepts, "gauntlet").arms) == 4
    assert gauntlet_design(load_profile(remove=0.5), concepts, "study").arms[1].name == "control_queen-50pct"
    with pytest.raises(UserError, match="is not a concept"):
        api.gauntlet("queen", controls=["quean"])
    assert not Path("runs").exists()


def test_a_copied_profile_may_be_saved_any_way_and_names_files_beside_it():
    Path("mine").mkdir()
    text = 'book = "a.epd"\n' + shipped_profiles()["quick"].read_text() + '[define]\nmine = "pawns == 3"\n'
    Path("mine/a.toml").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    mine = load_profile("mine/a.toml")
    assert (mine.training, mine.book, mine.define) == (
        load_profile("quick").training,
        "mine/a.epd",
        {"mine": "pawns == 3"},
    )


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("[training]\nwidht = 3", r"training\.widht is not a setting"),
        ("seeds = ", "not valid TOML.*"),
        ("version = 2\n", "format version 2"),
        ("match = 3", "match must"),
    ],
)
def test_a_bad_profile_is_named_with_its_cause(text, complaint):
    Path("a.toml").write_text(text)
    with pytest.raises(UserError, match=rf"a\.toml: .*{complaint}"):
        load_profile("a.toml")


@pytest.mark.parametrize("flag", ["--data", "--book", "--positions"])
@pytest.mark.parametrize("content", [None, b"", b"\0\1\2"])
def test_a_bad_input_stops_the_run_before_any_work(flag, content):
    if content is not None:
        Path("input").write_bytes(content)
    message = refusal("gauntlet", "queen", flag, "input")
    assert message.startswith("error: input") and message.count("\n") == 1 and not Path("runs").exists()
