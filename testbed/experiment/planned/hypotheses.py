"""The tests that a plan names before its first game, with one correction for all of them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from testbed.base.records import Record
from testbed.concepts.catalogue import PAPER_CONCEPTS
from testbed.experiment.findings import Contrast
from testbed.experiment.link import PAPERS_BEST, Link, ProbeLink, ProbeOrMean
from testbed.experiment.planned.plan import Hypotheses, StudyPlan
from testbed.experiment.planned.prices import Price
from testbed.experiment.planned.records import Parts, difference_of_means
from testbed.stats.association import lead_in_correlation, ranked
from testbed.stats.estimate import Estimate, equivalence, holm, is_significant

Claim = Literal[
    "costs_at_stake",
    "costs_whole_games",
    "costs_more",
    "follows_outside",
    "follows_better",
    "parabola",
    # These say that a predictor goes with the Elo.
    "probe_loss_of_six",
    "probe_loss",
    "absolute_probe_change",
    "extra_error",
    "worth_and_frequency",
    "probe_accuracy",
]

WORTH_AND_FREQUENCY = "squared worth times frequency"
PARABOLA_MARGIN = 4  # Elo; the parabola gives the cost if it surely misses by less, as a root mean square

Points = Mapping[tuple[ProbeOrMean | None, str], Mapping[str, tuple[float, float]]]  # by predictor, then by concept


class Hypothesis(Record):
    """One claim and its test. The figure is a difference in Elo, or else of correlations."""

    claim: Claim
    concept: str | None
    than: str | None  # the concept that should cost less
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
    than: str | None = None


def links_of(plan: StudyPlan, parts: Parts, rows: Sequence[Contrast]) -> list[ProbeLink]:
    """Returns how well each predictor goes with the drop, over the concepts that are no shams.

    An edited net's drop is the one against its twin, which is its cost.
    """
    real = [row for row in rows if not row.is_sham]
    table: dict[tuple[ProbeOrMean | None, str], dict[str, float | None]] = defaultdict(dict)
    for row in real:
        result = parts[plan.concept_part(row.concept).name]
        measured, worth = result.predictors, result.worth
        assert measured
        for each in measured.papers_probes:
            table[each.probe, "regular"][row.concept] = difference_of_means(each.regular, [0])
            table[each.probe, "regular - restricted"][row.concept] = each.lost
        erased = [
            elo.mean.value if (elo := each.summary(plan.settings.match, 0).elo()) else None for each in measured.erasure
        ]
        table[None, "data removed"][row.concept] = row.removed_share
        table[None, "extra error"][row.concept] = difference_of_means(measured.restricted_error, measured.regular_error)
        table[None, "cost of erasure"][row.concept] = difference_of_means([0], erased or [None])
        if worth and worth.unit == "pawns":  # an error spoils choices in proportion to its size, and each by as much
            table[None, WORTH_AND_FREQUENCY][row.concept] = (worth.worth or 0) ** 2 * (measured.changed_by or 0)
    drops = {row.concept: row.drop.value if plan.method.is_the_papers else row.extra_drop for row in real if row.drop}
    return [
        ProbeLink(**Link.between(values, drops).set_fields(), probe=probe, predictor=predictor)
        for (probe, predictor), values in table.items()
    ]


def tested(
    named: Hypotheses, rows: Sequence[Contrast], links: Sequence[ProbeLink], prices: Sequence[Price] | None
) -> list[Hypothesis]:
    """Returns the outcome of each hypothesis. One holds if its figure is positive and its corrected p is below 0.05."""
    costs = {row.concept: row.cost for row in rows if row.cost}
    around = {row.concept: row.described["at_stake"].excess for row in rows if "at_stake" in row.described}
    points = defaultdict(dict, {(each.probe, each.predictor): each.by_concept for each in links})

    def lead(first: str, second: str) -> Estimate | None:
        return costs[first].minus(costs[second]) if {first, second} <= costs.keys() else None

    tests = [
        *(_Test("costs_at_stake", around.get(concept), concept) for concept in named.cost_at_stake),
        *(_Test("costs_whole_games", costs.get(concept), concept) for concept in named.cost_over_whole_games),
        *(_Test("costs_more", lead(*pair), pair[0], than=pair[1]) for pair in named.cost_more_than.items()),
        *_against_outside(named, {concept: cost.value for concept, cost in costs.items()}),
        *(_of_retraining(points) if prices is None else _of_edits(points, prices)),
    ]
    corrected = holm([test.figure.p if test.figure else 1.0 for test in tests])
    return [
        Hypothesis(
            claim=test.claim,
            concept=test.concept,
            than=test.than,
            figure=test.figure,
            p_holm=p_holm,
            holds=test.figure is not None and test.figure.value > 0 and is_significant(p_holm),
            leave_one_out_error=test.link.leave_one_out_error if test.link else None,
            error_of_mean=test.link.error_of_mean if test.link else None,
        )
        for test, p_holm in zip(tests, corrected, strict=True)
    ]


def _of_retraining(points: Points) -> list[_Test]:
    of_probe = points[PAPERS_BEST]
    return [
        _correlation("probe_loss_of_six", {name: of_probe[name] for name in PAPER_CONCEPTS if name in of_probe}),
        _correlation("probe_loss", of_probe),
        _correlation("absolute_probe_change", {name: (abs(lost), drop) for name, (lost, drop) in of_probe.items()}),
        _correlation("extra_error", points[None, "extra error"]),
    ]


def _of_edits(points: Points, prices: Sequence[Price]) -> list[_Test]:
    misses = [each.by_parabola.minus(each.cost) for each in prices if each.by_parabola and each.cost]
    return [
        _correlation("worth_and_frequency", points[None, WORTH_AND_FREQUENCY]),
        _correlation("probe_accuracy", points["mlp", "regular"]),
        *([_Test("parabola", equivalence(misses, PARABOLA_MARGIN))] if misses else []),
    ]


def _against_outside(named: Hypotheses, costs: Mapping[str, float]) -> list[_Test]:
    """Goes by ranks, because another engine and time can agree with ours at best in the order."""
    shared = [name for name in named.outside if name in costs]
    of_all = [name for name in shared if name in named.retrained]

    def ranks(names: Sequence[str], *measures: Mapping[str, float]) -> list[list[float]]:
        return [ranked([measure[name] for name in names]) for measure in measures]

    points = zip(*ranks(shared, named.outside, costs), strict=True)
    follows = _correlation("follows_outside", dict(zip(shared, points, strict=True)))
    better = _Test("follows_better", lead_in_correlation(*ranks(of_all, named.outside, costs, named.retrained)))
    return [follows._replace(link=None)] * bool(named.outside) + [better] * bool(named.retrained)


def _correlation(claim: Claim, points: Mapping[str, tuple[float, float]]) -> _Test:
    predictor = {name: x for name, (x, _) in points.items()}
    drops = {name: y for name, (_, y) in points.items()}
    link = Link.between(predictor, drops)
    if link.r is None or link.r_low is None or link.r_high is None or link.p is None:
        return _Test(claim, None)
    return _Test(claim, Estimate(value=link.r, low=link.r_low, high=link.r_high, p=link.p), link=link)
