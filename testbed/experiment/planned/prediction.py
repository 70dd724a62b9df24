"""What predicts a concept's importance."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Literal, get_args

from testbed.base.records import Record
from testbed.experiment.link import Link
from testbed.experiment.planned.importance import ConceptRow
from testbed.experiment.planned.measures import figures_of
from testbed.experiment.planned.plan import StudyPlan
from testbed.experiment.planned.records import PartResult, Parts, ProbeAccuracies, difference_of_means
from testbed.probing.settings import Asked, Probe
from testbed.stats.association import rank_correlation
from testbed.stats.elo import Scale
from testbed.stats.estimate import holm
from testbed.stats.prediction import Addition, Ceiling, addition, ceiling

# What is predicted: the Elo drop as in the paper, its excess over the dose, and the excess of its part at stake.
Target = Literal["drop", "excess", "excess_at_stake"]
TARGETS: tuple[Target, ...] = get_args(Target)

CHANCE = 0.5  # every probe chooses between two classes of equal size

Kind = Literal["readable", "lost", "frequency", "extra_error", "erasure"]
Probing = Literal["paper", "profile"]
Questions = Mapping[Probing, Asked]


class Predictor(Record):
    """`readable` is a probe's skill on the regular net, and `lost` how much less it has on the restricted one.

    Skill runs from 0 at chance to 1 for no mistake.
    """

    kind: Kind
    probe: Probe | None = None
    probing: Probing | None = None  # whose settings the probe has


FREQUENCY = Predictor(kind="frequency")
EXTRA_ERROR = Predictor(kind="extra_error")
PAPERS_BEST = Predictor(kind="lost", probe="mlp", probing="paper")


class Prediction(Link):
    predictor: Predictor
    question: Asked | None  # that its probe is asked, of a concept that a side owns
    rank_r: float | None
    p_holm: float | None  # among all predictors of this target
    beyond_frequency: Addition | None
    beyond_frequency_p_holm: float | None


class TargetFindings(Record):
    ceiling: Ceiling | None
    predictions: list[Prediction]


def predictions_of(plan: StudyPlan, parts: Parts, rows: Sequence[ConceptRow]) -> dict[Target, TargetFindings]:
    rows = [row for row in rows if row.concept not in plan.terms.shams]
    by_concept = {
        row.concept: predictor_values(parts[plan.concept_part(row.concept).name], plan.settings.match.scale)
        for row in rows
    }
    predictors = dict.fromkeys(predictor for values in by_concept.values() for predictor in values)
    table = {each: {concept: values.get(each) for concept, values in by_concept.items()} for each in predictors}
    questions: Questions = {"paper": plan.terms.papers_probes.labels, "profile": plan.settings.probing.labels}
    return {target: _findings(table, _target_by_seed(rows, target), questions) for target in TARGETS}


def predictor_values(result: PartResult, scale: Scale) -> dict[Predictor, float | None]:
    """Returns each predictor's value for one concept, as a mean over the seeds."""
    measured = result.predictors
    assert measured
    values = _probe_values(measured.papers_probes, "paper") | _probe_values(measured.profiles_probes, "profile")
    erasure = figures_of(measured.erasure, "", scale).get("elo")
    return values | {
        FREQUENCY: fmean(result.removed_shares),
        EXTRA_ERROR: difference_of_means(measured.restricted_error, measured.regular_error),
        Predictor(kind="erasure"): -float(erasure.values.mean()) if erasure else None,
    }


def _probe_values(probes: Sequence[ProbeAccuracies], probing: Probing) -> dict[Predictor, float | None]:
    values = {}
    for kind in ("readable", "lost"):
        for each in probes:
            gain = each.lost if kind == "lost" else difference_of_means(each.regular, [CHANCE])
            skill = None if gain is None else gain / (1 - CHANCE)
            values[Predictor(kind=kind, probe=each.probe, probing=probing)] = skill
    return values


def _target_by_seed(rows: Sequence[ConceptRow], target: Target) -> dict[str, list[float]]:
    outcomes = {row.concept: row.outcomes.get("at_stake" if target == "excess_at_stake" else "drop") for row in rows}
    return {
        concept: outcome.own_by_seed if target == "drop" else outcome.excess_by_seed
        for concept, outcome in outcomes.items()
        if outcome
    }


def _findings(
    table: Mapping[Predictor, Mapping[str, float | None]],
    target_by_seed: Mapping[str, list[float]],
    questions: Questions,
) -> TargetFindings:
    target = {concept: fmean(values) for concept, values in target_by_seed.items()}
    links = {predictor: Link.between(values, target) for predictor, values in table.items()}
    additions = {predictor: _beyond_frequency(link, table[FREQUENCY]) for predictor, link in links.items()}
    link_ps = _corrected({predictor: link.p for predictor, link in links.items()})
    addition_ps = _corrected({predictor: each.p if each else None for predictor, each in additions.items()})
    predictions = [
        Prediction(
            **link.given(),
            predictor=predictor,
            question=questions[predictor.probing] if predictor.probing else None,
            rank_r=None if link.r is None else rank_correlation(list(link.by_concept.values())),
            p_holm=link_ps.get(predictor),
            beyond_frequency=additions[predictor],
            beyond_frequency_p_holm=addition_ps.get(predictor),
        )
        for predictor, link in links.items()
    ]
    return TargetFindings(ceiling=ceiling(list(target_by_seed.values())), predictions=predictions)


def _beyond_frequency(link: Link, frequencies: Mapping[str, float | None]) -> Addition | None:
    points = link.by_concept
    known = [frequencies[concept] or 0.0 for concept in points]
    return addition([x for x, _ in points.values()], known, [y for _, y in points.values()])


def _corrected(p_values: Mapping[Predictor, float | None]) -> dict[Predictor, float]:
    tested = {predictor: p for predictor, p in p_values.items() if p is not None}
    return dict(zip(tested, holm(list(tested.values())), strict=True))
