"""What could make a planned study's figures mislead, and whether a blind diagnosis finds each concept."""

from testbed.base.records import Record
from testbed.concepts.starving import LeanestInput
from testbed.experiment.planned.importance import Importance
from testbed.experiment.planned.measures import LOSSES, Loss, figures_of
from testbed.experiment.planned.plan import StudyPlan
from testbed.experiment.planned.records import Parts, Predictors
from testbed.stats.estimate import Estimate

LOSSES_AGAINST_SHAMS: tuple[Loss, ...] = ("drop", "at_stake")


class ConceptCheck(Record):
    concept: str
    net_ignored: float | None  # the share of its positions that get the hand-written evaluation
    leanest_input: LeanestInput | None
    named_first: int | None  # in so many seeds, by a blind diagnosis


class ShamCheck(Record):
    """How much more a concept costs than a meaningless one of its shape. Each is judged on its own moves."""

    concept: str
    sham: str
    beyond_sham: dict[Loss, Estimate]


class ProbeCheck(Record):
    """The accuracy that the neural probe loses in the restricted net, by the number of positions in each class."""

    concept: str
    lost: dict[int, float]


class Checks(Record):
    concepts: list[ConceptCheck]  # without those whose parts did not record these
    shams: list[ShamCheck]
    probes: list[ProbeCheck]


def checks_of(plan: StudyPlan, parts: Parts, importance: Importance) -> Checks:
    measured = {name: found for name in plan.concepts if (found := parts[plan.concept_part(name).name].predictors)}
    return Checks(
        concepts=[_concept_check(name, found) for name, found in measured.items() if found.leanest_input],
        shams=[_sham_check(plan, parts, importance, sham, concept) for sham, concept in plan.terms.shams.items()],
        probes=[_probe_check(name, found) for name, found in measured.items() if found.larger_probes],
    )


def _concept_check(concept: str, measured: Predictors) -> ConceptCheck:
    named_first = sum(first.concept == concept for first in measured.diagnoses) if measured.diagnoses else None
    return ConceptCheck(
        concept=concept, net_ignored=measured.net_ignored, leanest_input=measured.leanest_input, named_first=named_first
    )


def _sham_check(plan: StudyPlan, parts: Parts, importance: Importance, sham: str, concept: str) -> ShamCheck:
    real, meaningless = (
        figures_of(parts[plan.concept_part(name).name].matches, name, plan.settings.match.scale)
        for name in (concept, sham)
    )
    beyond_sham = {}
    for loss in LOSSES_AGAINST_SHAMS:
        measure, factor = LOSSES[loss]
        if measure in real and measure in meaningless:
            difference = real[measure].minus([meaningless[measure]])
            beyond_sham[loss] = difference.estimate(importance.noise.of(measure)).times(factor)
    return ShamCheck(concept=concept, sham=sham, beyond_sham=beyond_sham)


def _probe_check(concept: str, measured: Predictors) -> ProbeCheck:
    neural = [each for each in (*measured.papers_probes, *measured.larger_probes) if each.probe == "mlp"]
    return ProbeCheck(
        concept=concept,
        lost={each.per_class: each.lost for each in neural if each.per_class and each.lost is not None},
    )
