from types import SimpleNamespace

import pytest

from testbed.concepts.catalogue import PAPER_CONCEPTS, built_in
from testbed.experiment import importance, link
from testbed.experiment.arms import Arm
from testbed.experiment.methods import method_named
from testbed.matches.ratings import ChallengerRow, LimitRow, Ratings
from testbed.matches.settings import MatchSettings


def match(**elos):
    def row(name, elo):
        rating = {"elo": elo, "elo_low": elo - 6, "elo_high": elo + 6}
        games = {"games": 2, "wins": 1, "draws": 0, "losses": 1, "draw_rate": 0, "score": 0.5, **rating}
        return ChallengerRow(name=name, **games, by_limit=[LimitRow(limit="depth 8", **games)])

    rows = [row(*named) for named in elos.items()]
    return Ratings(baseline="official", settings=MatchSettings(), complete=True, rows=rows, comparisons=[])


def test_erased_nets_do_not_share_the_noise_of_their_controls():
    arms = [Arm(name=kind, kind=kind, concept="queen", share=1) for kind in ("restricted", "control")]
    matches = [match(restricted=0, control=elo) for elo in (-20, -100, -180)]
    erased, control = importance.arm_rows(method_named("erase"), arms, matches)
    assert erased.elo_high == pytest.approx(6 / 3**0.5) and control.elo_high > 0
    assert importance.training_noise(method_named("erase"), arms, matches) is None
    assert importance.training_noise(method_named("retrain"), arms, matches).of_training > 50


def test_games_saved_is_the_ratio_of_evidence_per_game():
    def row(elo, reach, games):
        return SimpleNamespace(elo=elo, error_of_games=reach, games=games)

    assert importance.games_saved(row(-10, 10, 4000), row(-60, 20, 1000)) == pytest.approx(36)
    assert importance.games_saved(row(10, 10, 4000), row(-60, 20, 1000)) is None


def test_erasure_is_linked_to_our_retraining_and_to_the_papers():
    erased, retrained = dict(zip("abcd", (10, 20, 30, 50), strict=True)), dict(zip("abcd", (1, 2, 3, 5), strict=True))
    ours, papers = link.erasure_links({"erase": erased, "retrain": retrained}, [])
    assert ours.r == pytest.approx(1) and papers.points == 0
    assert link.erasure_links({"erase": None, "retrain": retrained}, []) == []


def test_a_redefined_name_is_not_set_against_the_papers_drop():
    definitions = {name: built_in()[name].definition for name in PAPER_CONCEPTS}
    definitions["queen"] = "one_side(own.queens >= 2)"
    concepts = [SimpleNamespace(name=name, definition=definition) for name, definition in definitions.items()]
    (papers,) = link.erasure_links({"erase": {name: len(name) for name in PAPER_CONCEPTS}}, concepts)
    assert papers.by_concept.keys() == set(PAPER_CONCEPTS) - {"queen"}
