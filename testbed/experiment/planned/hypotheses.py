"""The tests that a plan names before its first game, with one correction for all of them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from testbed.base.records import Record
from testbed.concepts.catalogue import PAPER_CONCEPTS
from testbed.experiment.findings import Contrast
from testbed.experiment.link import PAPERS_BEST, Link, ProbeLink, ProbeOrMean
from testbed.experiment.planned.plan import Hypotheses, StudyPlan
from testbed.experiment.planned.records import Parts, difference_of_means
from testbed.stats.estimate import Estimate, holm, is_significant

# The first two say that a net loses more than the controls, and the others that a predictor goes with the drop.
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


def links_of(plan: StudyPlan, parts: Parts, rows: Sequence[Contrast]) -> list[ProbeLink]:
    """Returns how well each predictor goes with the drop, over the concepts that are no shams."""
    real = [row for row in rows if not row.is_sham]
    table: dict[tuple[ProbeOrMean | None, str], dict[str, float | None]] = defaultdict(dict)
    for row in real:
        measured = parts[plan.concept_part(row.concept).name].predictors
        assert measured
        for each in measured.papers_probes:
            table[each.probe, "regular"][row.concept] = difference_of_means(each.regular, [0])
            table[each.probe, "regular - restricted"][row.concept] = each.lost
        erased = [
            elo.mean.value if (elo := each.summary(plan.settings.match, 0).elo()) else None for each in measured.erasure
        ]
        table[None, "data removed"][row.concept] = row.removed_share
        table[None, "extra error"][row.concept] = difference_of_means(measured.restricted_error, measured.regular_error)
        table[None, "cost of erasure"][row.concept] = difference_of_means([0], erased)
    drops = {row.concept: row.drop.value for row in real if row.drop}
    return [
        ProbeLink(**Link.between(values, drops).set_fields(), probe=probe, predictor=predictor)
        for (probe, predictor), values in table.items()
    ]


def tested(named: Hypotheses, rows: Sequence[Contrast], of_the_drop: Sequence[ProbeLink]) -> list[Hypothesis]:
    """Returns the outcome of each hypothesis. One holds if its figure is positive and its corrected p is below 0.05."""
    by_concept = {row.concept: row for row in rows}
    around = {row.concept: row.described["at_stake"].excess for row in rows if "at_stake" in row.described}
    tests = [
        *(_Test("costs_at_stake", around.get(concept), concept) for concept in named.cost_at_stake),
        *(_Test("costs_whole_games", by_concept[concept].cost, concept) for concept in named.cost_over_whole_games),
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


def _predictions(of_the_drop: Sequence[ProbeLink]) -> list[_Test]:
    points = {(each.probe, each.predictor): each.by_concept for each in of_the_drop}
    of_probe = points.get(PAPERS_BEST, {})
    return [
        _correlation("probe_loss_of_six", {name: of_probe[name] for name in PAPER_CONCEPTS if name in of_probe}),
        _correlation("probe_loss", of_probe),
        _correlation("absolute_probe_change", {name: (abs(lost), drop) for name, (lost, drop) in of_probe.items()}),
        _correlation("extra_error", points.get((None, "extra error"), {})),
    ]


def _correlation(claim: Claim, points: Mapping[str, tuple[float, float]]) -> _Test:
    predictor = {name: x for name, (x, _) in points.items()}
    drops = {name: y for name, (_, y) in points.items()}
    link = Link.between(predictor, drops)
    if link.r is None or link.r_low is None or link.r_high is None or link.p is None:
        return _Test(claim, None)
    return _Test(claim, Estimate(value=link.r, low=link.r_low, high=link.r_high, p=link.p), link=link)
