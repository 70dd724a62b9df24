from types import SimpleNamespace

import pytest

from testbed.concepts.catalogue import PAPER_CONCEPTS, built_in
from testbed.experiment import link, rows


def test_games_saved_is_the_ratio_of_evidence_per_game():
    def row(elo, half_width, games):
        return SimpleNamespace(elo=elo, error_of_games=half_width, games=games, is_control=False)

    assert rows.games_saved(row(-10, 10, 4000), row(-60, 20, 1000)) == pytest.approx(36)
    assert rows.games_saved(row(10, 10, 4000), row(-60, 20, 1000)) is None


def test_a_redefined_name_is_not_set_against_the_papers_drop():
    definitions = {name: built_in()[name].definition for name in PAPER_CONCEPTS}
    definitions["queen"] = "one_side(own.queens >= 2)"
    concepts = [SimpleNamespace(name=name, definition=definition) for name, definition in definitions.items()]
    papers = link.erasure_against_the_paper({name: len(name) for name in PAPER_CONCEPTS}, concepts)
    assert papers.by_concept.keys() == set(PAPER_CONCEPTS) - {"queen"}
