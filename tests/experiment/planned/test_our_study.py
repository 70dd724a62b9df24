"""The study in docs/study, as a reader gets it: its parts and findings, without its games."""

import shutil
from pathlib import Path

import pytest

from testbed.experiment.planned.design import read_plan
from testbed.experiment.planned.findings import Findings
from testbed.experiment.planned.folder import StudyFolder
from testbed.report.planned.words import answers
from tests.helpers import ROOT, edit_json, finish, refusal, run, slow, start

PLAN, RESULTS = ROOT / "docs/study/plan.toml", ROOT / "docs/study/results"


@pytest.fixture
def ours():
    return StudyFolder(shutil.copytree(RESULTS, Path("ours"), ignore=shutil.ignore_patterns("games")))


def test_its_plan_is_still_the_one_that_made_its_parts_and_they_give_its_findings(ours):
    assert read_plan(PLAN)[0].key == ours.design().key
    status, out, err = finish(start("verify", ours.path, "--games", 0))
    assert status == 0 and "the findings follow from the parts" in out, err


def test_its_answers_name_the_one_predictor_of_the_excess_at_stake():
    text = " ".join(answers(Findings.read(RESULTS / "findings.json")))
    assert "these predict the excess: none." in text
    assert "the excess at stake: Ridge loses it (as in a gauntlet), r = 0.60 (0.32 to 0.78)." in text


@slow
def test_the_shipped_nets_replay_its_results_and_expose_false_ones(ours, stockfish):
    design = ours.design()
    kept = ours.part_file(design.concept_part("bishop_pair"))
    for file in set(kept.parent.iterdir()) - {kept}:
        file.unlink()
    run("planned-study", PLAN, "--only", "none", "--out", ours.path)
    assert run("verify", ours.path, "--games", 10)["games_replayed"] == 30

    def falsify(stored):
        second_seed = stored["matches"][1]
        second_seed["half_points"] = second_seed["half_points"].translate(str.maketrans("01234", "12340"))

    edit_json(kept, falsify)
    err = refusal("verify", ours.path, "--games", 2)
    assert "seed 2, opening" in err and "but replays with" in err and "seed 1" not in err
