"""Edits of real nets, and the experiment that plays them."""

from pathlib import Path

import chess
import pytest

from benchmarks.flaws import PlantedFlaw
from testbed import api
from testbed.base.job import Workplace
from testbed.engine.nets import weights_file
from testbed.worth import editing
from testbed.worth.jobs import EDITED_FILE, TWIN_FILE, EditWorth
from tests.helpers import read_json, refusal, slow

RIM = api.define("rim", "one_side(own.knights & (file_a | file_h))")
FEW_PROBES = {"sample": 12_000, "probes": ["ridge"], "baselines": []}


def edited(folder, net, cores=1, **changes):
    Path(folder).mkdir(exist_ok=True)
    job = EditWorth(net=net, concept=RIM.text, seed=1, is_smoke=True, **{"samples": 100_000, "amount": 0.3} | changes)
    return job.run(Workplace(Path(folder), cores))


@pytest.mark.parametrize("by", [-0.3, pytest.param(0.3, marks=slow)])
def test_an_edit_reaches_its_aim_and_changes_little_else(by):
    done = edited("out", weights_file("regular"), amount=by, is_relative=True, samples=400_000)
    assert done.reached and done.after - done.before == pytest.approx(by, abs=0.03) and 0 < done.elsewhere < 0.1


def test_an_interrupted_edit_on_other_cores_ends_with_the_same_bytes(narrow, monkeypatch, capsys):
    whole, write = edited("whole", narrow, with_twin=True), editing.write_arrays

    def write_and_stop(path, kind, done, arrays):
        write(path, kind, done, arrays)
        if done.epochs == 4:
            raise InterruptedError

    with monkeypatch.context() as patch, pytest.raises(InterruptedError):
        patch.setattr(editing, "write_arrays", write_and_stop)
        edited("resumed", narrow, 2)
    assert edited("resumed", narrow, 2) == whole and "after epoch 4" in capsys.readouterr().err
    first, second, twin = (
        path.read_bytes()
        for path in (Path("whole", EDITED_FILE), Path("resumed", EDITED_FILE), Path("whole", TWIN_FILE))
    )
    assert first == second != twin and [path.name for path in Path("resumed").iterdir()] == [EDITED_FILE]


def test_a_change_that_the_net_does_not_hold_is_reported(narrow):
    done = edited("out", narrow, amount=5, samples=25_000)
    assert not done.reached and done.after < 4


@pytest.mark.parametrize(
    ("concept", "aim", "complaint"),
    [
        ("queen", {"by": float("nan")}, "no net can hold"),
        ("opposite_bishops", {"worth": 2}, "share by which a lead shrinks"),
        ("queen", {}, "either the worth"),
        ("queen", {"worth": 0, "by": 1}, "either the worth"),
        (api.define("x", "one_side(count(own.pawns) > 8)"), {"worth": 0}, "x holds in none of"),
        (api.define("x", "any(kings)"), {"worth": 0}, "x holds in all of"),
    ],
)
def test_an_edit_that_cannot_be_made_is_refused_before_any_work(concept, aim, complaint):
    with pytest.raises(api.UserError, match=complaint):
        api.edit("regular", concept, "new.nnue", **aim)
    assert not Path("new.nnue").exists()


def test_the_command_names_a_worth_that_no_net_can_hold():
    assert "a worth of 50" in refusal("edit", "regular", "--concept=queen", "--worth=50", "--out=new.nnue")


def test_an_edit_never_replaces_its_source():
    api.save_net(api.load_net("regular"), "mine.npz")
    with pytest.raises(api.UserError, match=r"mine\.npz"):
        api.edit("mine.npz", "queen", "mine.npz", worth=0)


def test_only_ignore_takes_a_net():
    with pytest.raises(api.UserError, match="takes no net"):
        api.gauntlet("queen", net="regular")


def test_a_sham_gets_its_answer_without_games():
    sham = api.define("rook_on_fifth", "one_side(own.rooks & own.rank_5)")
    found = api.gauntlet(sham, method="ignore", net="regular", profile="smoke")
    assert found["games"] == 0 and "no games were played" in " ".join(found["verdict"].split())
    assert abs(found["unplayed"][0]["worth"]) < 0.1 and not Path("runs").exists()


@slow
def test_a_concept_without_games_stays_in_the_verdict_of_a_run_that_is_extended():
    sham = api.define("rook_on_fifth", "one_side(own.rooks & own.rank_5)")
    api.gauntlet(sham, RIM, method="ignore", net="regular", profile="smoke", out="out", probing=FEW_PROBES)
    found = api.gauntlet(net="regular", out="out", match={"games": 22})
    assert [row["concept"] for row in found["unplayed"]] == ["rook_on_fifth"] and "rook_on_fifth" in found["verdict"]


@slow
def test_ignoring_a_false_value_wins_its_elo_back():
    flaw = PlantedFlaw(chess.KNIGHT, chess.BB_FILE_A | chess.BB_FILE_H, 1.5)
    api.save_net(flaw.planted_in(api.load_net("regular")), "flawed.npz")
    sizes = {"match": {"depths": [3], "games": 100}, "probing": FEW_PROBES}
    found = api.gauntlet(RIM, method="ignore", net="flawed.npz", out="out", **sizes)
    worths = {row["net"]: row["worth"] for row in found["worths"]}
    assert worths["unedited"] > 1 and abs(worths["ignoring_rim"]) < 0.15
    assert worths["control_rim"] == pytest.approx(worths["unedited"], abs=0.05)
    assert found["contrasts"][0]["answer"] == "gains" and api.verify("out")["ok"]
    assert read_json(Path("out/results.json"))["provenance"]["net"] == "flawed.npz"
    api.gauntlet(RIM, method="ignore", net="regular", out="other", **sizes)
    assert len(api.compare("out", "other")["studies"]) == 2
    with pytest.raises(api.UserError, match=r"--net flawed\.npz"):
        api.gauntlet(out="out")


@slow
def test_a_concept_that_the_same_trades_change_is_not_said_to_have_moved():
    done = api.edit("regular", "bishop_pair", "out.npz", worth=0)
    assert done["reached"] and abs(done["moved"].get("knight_pair", 0)) < 0.15
