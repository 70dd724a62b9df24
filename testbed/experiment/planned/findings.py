"""All that follows from a planned study's parts."""

from pydantic import ConfigDict

from testbed.base.records import Record
from testbed.concepts.starving import LeanestInput
from testbed.experiment.analysis import analyse, contrast_of
from testbed.experiment.arms import Comparison, comparisons_of
from testbed.experiment.findings import Contrast, Findings
from testbed.experiment.link import ProbeLink
from testbed.experiment.planned.depth import DepthSeries, Loss, depth_findings
from testbed.experiment.planned.folder import StudyFolder
from testbed.experiment.planned.hypotheses import Hypothesis, links_of, tested
from testbed.experiment.planned.plan import StudyPlan
from testbed.experiment.planned.prices import Price, prices_of
from testbed.experiment.planned.records import Parts, Predictors
from testbed.experiment.planned.trials import trial_of
from testbed.explaining.records import UNKNOWN_NOISE
from testbed.files.versioned import StoredRecord


class ConceptCheck(Record):
    """What could make a concept's figures mislead, and whether a blind diagnosis finds it."""

    concept: str
    net_ignored: float | None  # the share of its positions that get the hand-written evaluation
    leanest_input: LeanestInput | None
    named_first: int | None  # in so many seeds
    lost: dict[int, float]  # the accuracy that the neural probe loses, by its positions of each class, if it had more


class Checks(Record):
    concepts: list[ConceptCheck]  # without those whose parts did not record these
    shams: list[Contrast]  # each real concept, against a meaningless one of its shape


class Analysed(StoredRecord):
    """The part of findings.json that is read again. The rest is derived anew."""

    FORMAT = "findings"
    model_config = ConfigDict(extra="ignore")

    design: str  # its key
    missing: list[str]  # parts


class StudyFindings(Analysed):
    """The content of findings.json. A question waits for all its parts, so no result can end a study early."""

    games: int
    importance: Findings | None
    prediction: list[ProbeLink] | None
    in_depth: dict[Loss, list[DepthSeries]] | None
    hypotheses: list[Hypothesis] | None = None
    checks: Checks | None = None
    prices: list[Price] | None = None  # of a study of edits


def findings_of(plan: StudyPlan, parts: Parts) -> StudyFindings:
    importance = prediction = hypotheses = checks = prices = None
    is_complete = all(part.name in parts for part in (*plan.main_parts, *plan.shift_parts.values()))
    played = [part for part in plan.main_parts if is_complete and parts[part.name].matches]
    if played:
        trials = [
            trial_of(plan, parts, each, [plan.concept_part(each.concept), *plan.dose_parts])
            for each in comparisons_of([arm for part in played for arm in part.arms])
        ]
        importance = analyse(trials, parts[played[0].name].published_noise)
        prediction = links_of(plan, parts, importance.contrasts)
        checks = _checks(plan, parts, importance) if plan.method.is_the_papers else None  # an edit starves no input
    if is_complete and plan.method.takes_a_net:
        prices = prices_of(plan, parts, importance)
    if importance and plan.terms.hypotheses:
        hypotheses = tested(plan.terms.hypotheses, importance.contrasts, prediction or [], prices)
    series = [*plan.depth_parts, *map(plan.concept_part, plan.terms.in_depth.concepts)]
    has_depths = bool(series) and all(part.name in parts for part in series)
    return StudyFindings(
        design=plan.key,
        missing=[part.name for part in plan.parts if part.name not in parts],
        games=sum(2 * len(match.half_points) for result in parts.values() for match in result.all_matches),
        importance=importance,
        prediction=prediction,
        hypotheses=hypotheses,
        checks=checks,
        prices=prices,
        in_depth=depth_findings(plan, parts, importance.noise if importance else UNKNOWN_NOISE) if has_depths else None,
    )


def _checks(plan: StudyPlan, parts: Parts, importance: Findings) -> Checks:
    shams = []
    for sham, concept in (pair for pair in plan.terms.shams.items() if pair[1]):
        real, meaningless = both = [plan.concept_part(concept), plan.concept_part(sham)]
        trial = trial_of(plan, parts, Comparison(concept, real.name, (meaningless.name,)), both)
        shams.append(contrast_of(trial, importance.noise))
    measured = {name: parts[plan.concept_part(name).name].predictors for name in plan.concepts}
    return Checks(
        concepts=[_check(name, own) for name, own in measured.items() if own and own.leanest_input], shams=shams
    )


def _check(concept: str, measured: Predictors) -> ConceptCheck:
    probes = (*measured.papers_probes, *measured.larger_probes) if measured.larger_probes else ()
    return ConceptCheck(
        concept=concept,
        net_ignored=measured.net_ignored,
        leanest_input=measured.leanest_input,
        named_first=sum(first.concept == concept for first in measured.diagnoses) if measured.diagnoses else None,
        lost={
            each.per_class: each.lost
            for each in probes
            if each.probe == "mlp" and each.per_class and each.lost is not None
        },
    )


def stored_findings(folder: StudyFolder) -> StudyFindings:
    """Returns the findings of the parts that were last analysed. Another process may have added more since."""
    plan, missing = folder.plan(), Analysed.read(folder.findings_file).missing
    return findings_of(plan, {name: part for name, part in folder.parts(plan).items() if name not in missing})
