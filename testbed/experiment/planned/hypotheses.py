"""The tests that a plan names before its first game, with one correction for all of them."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from testbed.base.records import Record
from testbed.concepts.catalogue import PAPER_CONCEPTS
from testbed.experiment.link import Link
from testbed.experiment.planned.importance import ConceptRow
from testbed.experiment.planned.measures import Loss
from testbed.experiment.planned.plan import Hypotheses
from testbed.experiment.planned.prediction import EXTRA_ERROR, PAPERS_BEST, Prediction
from testbed.stats.estimate import Estimate, holm, is_significant

# The first two say that a concept costs more than the controls. The others say that a predictor goes with the drop.
Claim = Literal[
    "costs_at_stake", "costs_whole_games", "probe_loss_of_six", "probe_loss", "absolute_probe_change", "extra_error"
]


class Hypothesis(Record):
    """One claim and its test. The figure is an excess in Elo, or else a correlation."""

    claim: Claim
    concept: str | None
    figure: Estimate | None  # None if the study cannot give it, and then the claim does not hold
    p_holm: float
    holds: bool
    leave_one_out_error: float | None  # of a predictor, in Elo
    error_of_mean: float | None  # the same without any predictor


class _Test(NamedTuple):
    claim: Claim
    figure: Estimate | None
    concept: str | None = None
    link: Link | None = None


def tested(named: Hypotheses, rows: Sequence[ConceptRow], of_the_drop: Sequence[Prediction]) -> list[Hypothesis]:
    """Returns the outcome of each hypothesis. One holds if its figure is positive and its corrected p is below 0.05."""
    by_concept = {row.concept: row for row in rows}
    tests = [
        *(_cost("costs_at_stake", by_concept[concept], "at_stake") for concept in named.cost_at_stake),
        *(_cost("costs_whole_games", by_concept[concept], "drop") for concept in named.cost_over_whole_games),
        *_predictions(of_the_drop),
    ]
    corrected = holm([test.figure.p if test.figure else 1.0 for test in tests])
    return [
        Hypothesis(
            claim=test.claim,
            concept=test.concept,
            figure=test.figure,
            p_holm=p_holm,
            holds=test.figure is not None and test.figure.value > 0 and is_significant(p_holm),
            leave_one_out_error=test.link.leave_one_out_error if test.link else None,
            error_of_mean=test.link.error_of_mean if test.link else None,
        )
        for test, p_holm in zip(tests, corrected, strict=True)
    ]


def _cost(claim: Claim, row: ConceptRow, loss: Loss) -> _Test:
    outcome = row.outcomes.get(loss)
    return _Test(claim, outcome.excess if outcome else None, row.concept)


def _predictions(of_the_drop: Sequence[Prediction]) -> list[_Test]:
    points = {each.predictor: each.by_concept for each in of_the_drop}
    of_probe = points.get(PAPERS_BEST, {})
    return [
        _correlation("probe_loss_of_six", {name: of_probe[name] for name in PAPER_CONCEPTS if name in of_probe}),
        _correlation("probe_loss", of_probe),
        _correlation("absolute_probe_change", {name: (abs(lost), drop) for name, (lost, drop) in of_probe.items()}),
        _correlation("extra_error", points[EXTRA_ERROR]),
    ]


def _correlation(claim: Claim, points: Mapping[str, tuple[float, float]]) -> _Test:
    predictor = {name: x for name, (x, _) in points.items()}
    drops = {name: y for name, (_, y) in points.items()}
    link = Link.between(predictor, drops)
    if link.r is None or link.r_low is None or link.r_high is None or link.p is None:
        return _Test(claim, None)
    return _Test(claim, Estimate(value=link.r, low=link.r_low, high=link.r_high, p=link.p), link=link)
