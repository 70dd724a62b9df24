"""The shipped nets, and the published study that comes with them."""

import shutil
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from testbed import api
from testbed.base import machine
from testbed.concepts.catalogue import PAPER_CONCEPTS, built_in
from testbed.experiment.design import gauntlet_design
from testbed.experiment.method import Inputs
from testbed.experiment.profile_files import load_profile
from testbed.experiment.results import Results
from testbed.experiment.sizing import spread_games
from testbed.files.hashes import sha256_of
from testbed.formats.sampling import write_sample
from testbed.runtime.local import Runtime
from tests.helpers import ROOT, read_json, slow

DEFAULT_RUN = ROOT / "studies/default_run.json"


class WorkNeeded(Exception):
    pass


class Idle(Runtime):
    def perform(self, job, place):
        raise WorkNeeded(job.CACHE_NAME)


@pytest.fixture(autouse=True)
def _sample(boards):
    write_sample(Path("sample.npz"), boards[1])


def nets_for(*concepts, files=None, **changes):
    plan = gauntlet_design(load_profile(**changes), [built_in()[name] for name in concepts], "gauntlet")
    by_name = {concept.name: concept for concept in plan.concepts}
    inputs = Inputs(plan.profile, by_name, Idle(), Path("unused"), Path("sample.npz"), None, files or {})
    return plan.method, inputs, plan.method.make_nets(inputs, plan.nets)


def test_the_default_profile_needs_no_data_and_no_training_for_the_papers_concepts():
    method, inputs, nets = nets_for(*PAPER_CONCEPTS)
    controls = {net.making.net.removeprefix("control_"): net.file.stem for net in nets[2::2]}
    assert [net.file.stem for net in nets[1::2]] == [f"without_{name}" for name in PAPER_CONCEPTS]
    assert {name for name, file in controls.items() if file == "control_rook_pair"} == {
        "queen",
        "rook_pair",
        "opposite_bishops",
    }
    assert set(controls.values()) == {"control_rook_pair", "control_bishop_pair"}
    assert sum(path.stat().st_size for path in (ROOT / "nets").iterdir()) < 20_000_000
    known = [SimpleNamespace(making=net.making.plain()) for net in nets]
    assert method.data_files(inputs, known) == Results.read(DEFAULT_RUN).provenance.data


def test_only_nets_of_the_published_studys_recipe_borrow_its_noise():
    method, inputs, _ = nets_for("queen")
    narrower = replace(inputs, profile=load_profile(ROOT / "studies/earlier_laptop.toml"))
    assert method.has_published_recipe(inputs) and not method.has_published_recipe(narrower)
    assert not method.has_published_recipe(replace(inputs, data={"own": Path("own.binpack")}))


@pytest.mark.parametrize(
    ("concept", "changes"),
    [
        ("passed_pawn", {}),
        ("queen", {"seed": 2}),
        ("queen", {"retrain": True}),
        ("queen", {"shared_controls": False}),
        ("queen", {"remove": [0.5]}),
        ("queen", {"device": "cuda"}),
        ("queen", {"training": {"samples": 1000}}),
        ("queen", {"generation": {"seed": 2}}),
    ],
)
def test_anything_else_is_trained(concept, changes):
    with pytest.raises(WorkNeeded, match="data"):
        nets_for(concept, **changes)


@pytest.mark.parametrize(
    ("concept", "changes", "seeds", "games"),
    [
        ("bishop_pair", {}, 3, 1000),
        ("bishop_pair", {"match": {"games": 8000}}, 2, 4000),
        ("bishop_pair", {"match": {"games": 600}}, 1, 600),
        ("bishop_pair", {"seeds": 1}, 1, 3000),
        ("bishop_pair", {"seeds": 3}, 3, 3000),
        ("bishop_pair", {"retrain": True}, 1, 3000),
        ("queen", {}, 1, 3000),
    ],
)
def test_games_are_spread_only_over_shipped_seeds_that_were_not_asked_for(concept, changes, seeds, games):
    plan = spread_games(gauntlet_design(load_profile(**changes), [built_in()[concept]], "gauntlet"))
    assert (plan.profile.seeds, plan.profile.match.games) == (seeds, games)
    between_baselines = changes.get("seeds", 1) - 1
    assert sum(match.games for match in plan.matches) == (5 * seeds + between_baselines) * games


def test_the_shipped_nets_are_those_of_the_readmes_run():
    catalogue = read_json(ROOT / "nets/manifest.json")
    by_seed = Results.read(DEFAULT_RUN).provenance.nets
    assert {f"{name}.npz" for name in catalogue["nets"]} == {path.name for path in ROOT.glob("nets/*.npz")}
    for name, net in catalogue["nets"].items():
        assert sha256_of(ROOT / f"nets/{name}.npz") == net["sha256"]
    for nets, suffix in zip(by_seed, ("", "-2", "-3"), strict=True):
        assert nets == {name: catalogue["nets"][name + suffix]["nnue_sha256"] for name in nets}


def test_other_data_is_trained_on(data):
    with pytest.raises(WorkNeeded, match="trained"):
        nets_for("queen", data=[str(data)], files={sha256_of(data): data})


def test_a_swapped_net_is_not_taken_for_the_shipped_one(monkeypatch, capsys):
    shelf = shutil.copytree(ROOT / "nets", Path("nets").absolute())
    shutil.copy(shelf / "regular.npz", shelf / "without_queen.npz")
    monkeypatch.setattr(machine, "nets_folder", lambda: shelf)
    with pytest.raises(WorkNeeded):
        nets_for("queen")
    assert "without_queen.npz is missing or is not the net" in capsys.readouterr().err


@slow
def test_concepts_that_share_a_control_play_it_once_and_are_placed_among_those_of_our_study(stockfish):
    small = {"match": {"games": 20, "depths": [1]}, "probing": {"sample": 12_000, "probes": ["ridge"], "baselines": []}}
    results = api.study("queen", "rook_pair", **small, out="out")
    assert [row["name"] for row in read_json("out/ratings.json")["rows"]] == [
        "without_queen",
        "control_queen",
        "without_rook_pair",
    ]
    assert [row["games"] for row in results["rows"]] == [20] * 4 and results["games"] == 3 * 20 + 2 * 60
    assert api.status("out")["games_done"] == results["games"] and api.verify("out", 0)["problems"] == []
    said = " ".join(results["verdict"].split())
    assert "and 180 games at depth 1" in said and "measured at depth 4" in said and "as much data" not in said
    assert Path("out/figures/among_our_doses.svg").exists()


@pytest.mark.parametrize("text", ['{"version": 1}', '{"version": 1, "data": {}, "nets": {"regular": 3}}', "["])
def test_a_damaged_manifest_is_named(monkeypatch, text):
    Path("manifest.json").write_text(text)
    monkeypatch.setattr(machine, "nets_folder", Path.cwd)
    with pytest.raises(api.UserError, match=r"manifest\.json: is (damaged|not valid)"):
        nets_for("queen")
