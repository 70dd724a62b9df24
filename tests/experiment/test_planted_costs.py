"""Real games of nets whose cost is planted. The answer must follow whole games, whatever happens around the concept."""

from pathlib import Path

import chess
import pytest

from benchmarks.flaws import PlantedFlaw
from testbed import api
from tests.helpers import slow

pytestmark = pytest.mark.usefixtures("without_the_slow_last_steps")


def gauntlet(pawns, depth, games):
    """Each net of three seeds is a shipped regular one, with its bishops so many pawns dearer."""
    nets = {}
    for role, dearer in zip(("regular", "control_bishop_pair", "without_bishop_pair"), pawns, strict=True):
        nets[role] = [f"{role}-{seed}.npz" for seed in (1, 2, 3)]
        for shipped, file in zip(("regular", "regular-2", "regular-3"), nets[role], strict=True):
            api.save_net(PlantedFlaw(chess.BISHOP, chess.BB_ALL, dearer).planted_in(api.load_net(shipped)), Path(file))
    probing = {"sample": 12_000, "probes": ["ridge"], "baselines": []}
    (contrast,) = api.gauntlet(nets=nets, match={"depths": [depth], "games": games}, probing=probing)["contrasts"]
    return contrast


@pytest.mark.parametrize(
    ("pawns", "answer"),
    [
        pytest.param((0, 0.01, -2.5), "costs", marks=slow),
        ((0, 0.01, 2.5), "costs"),
        pytest.param((2.5, 2.51, 0), "gains", marks=slow),
    ],
)
def test_a_flaw_of_either_sign_costs_and_a_restricted_net_that_is_the_better_one_gains(pawns, answer):
    assert gauntlet(pawns, depth=2, games=60)["answer"] == answer


@slow
def test_a_net_that_only_loses_around_the_concept_has_no_cost():
    found = gauntlet((0.25, 0.26, 0), depth=4, games=1000)
    assert found["described"]["at_stake"]["excess"]["value"] > 0 and found["answer"] != "costs"
