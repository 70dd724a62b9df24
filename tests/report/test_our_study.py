"""A run among the concepts of our study."""

import pytest

from testbed.experiment.results import Results
from testbed.experiment.shipped import ShippedNets
from testbed.report.sections.drops import among_our_doses
from tests.helpers import ROOT


@pytest.fixture
def results():
    return Results.read(ROOT / "studies/default_run.json")


def test_a_run_is_drawn_at_its_own_dose_and_drop_beside_every_concept_and_the_controls_line(results):
    study = ShippedNets().study
    (plot,) = among_our_doses(results)
    (panel,) = plot.draw().axes
    *ours, (share, drop) = (tuple(bars.lines[0].get_xydata()[0]) for bars in panel.containers)
    assert ours == [(study.removed_shares[concept], drops[0]) for concept, drops in study.drops.items()]
    assert (share, drop) == (pytest.approx(results.nets[1].removed_share, abs=1e-4), results.rows[0].drop)
    _, drops = next(line for line in panel.lines if line.get_label() == "Its random controls").get_data()
    assert drops[0] == study.control_drop


def test_a_run_of_another_recipe_is_told_that_the_comparison_is_rough(results):
    (plot,) = among_our_doses(results.model_copy(update={"has_its_recipe": False}))
    assert "have another recipe or other data" in plot.note


def test_nets_of_an_unknown_dose_are_not_placed(results):
    assert (
        among_our_doses(
            results.model_copy(update={"contrasts": [results.contrasts[0].model_copy(update={"removed_share": None})]})
        )
        == []
    )
