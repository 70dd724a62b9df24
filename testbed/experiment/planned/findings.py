"""All that follows from a planned study's parts."""

from pydantic import ConfigDict

from testbed.experiment.planned.checks import Checks, checks_of
from testbed.experiment.planned.depth import DepthSeries, depth_findings
from testbed.experiment.planned.folder import StudyFolder
from testbed.experiment.planned.hypotheses import Hypothesis, tested
from testbed.experiment.planned.importance import Importance, importance_of
from testbed.experiment.planned.measures import Loss
from testbed.experiment.planned.plan import StudyPlan
from testbed.experiment.planned.prediction import Target, TargetFindings, predictions_of
from testbed.experiment.planned.records import Parts
from testbed.files.versioned import StoredRecord


class Analysed(StoredRecord):
    """The part of findings.json that is read again. The rest is derived anew."""

    FORMAT = "findings"
    model_config = ConfigDict(extra="ignore")

    design: str  # its key
    missing: list[str]  # parts


class StudyFindings(Analysed):
    """The content of findings.json. A question waits for all its parts, so no result can end a study early."""

    games: int
    importance: Importance | None
    prediction: dict[Target, TargetFindings] | None
    in_depth: dict[Loss, list[DepthSeries]] | None
    hypotheses: list[Hypothesis] | None = None
    checks: Checks | None = None


def findings_of(plan: StudyPlan, parts: Parts) -> StudyFindings:
    has_main_parts = all(part.name in parts for part in plan.main_parts)
    series = [*plan.depth_parts, *map(plan.concept_part, plan.terms.in_depth.concepts)]
    has_depths = bool(series) and all(part.name in parts for part in series)
    importance = importance_of(plan, parts) if has_main_parts else None
    prediction = predictions_of(plan, parts, importance.concepts) if importance else None
    hypotheses = None
    if plan.terms.hypotheses and importance and prediction:
        hypotheses = tested(plan.terms.hypotheses, importance.concepts, prediction["drop"].predictions)
    return StudyFindings(
        design=plan.key,
        missing=[part.name for part in plan.parts if part.name not in parts],
        games=sum(2 * len(match.half_points) for result in parts.values() for match in result.all_matches),
        importance=importance,
        prediction=prediction,
        hypotheses=hypotheses,
        checks=checks_of(plan, parts, importance) if importance else None,
        in_depth=depth_findings(plan, parts) if has_depths else None,
    )


def stored_findings(folder: StudyFolder) -> StudyFindings:
    """Returns the findings of the parts that were last analysed. Another process may have added more since."""
    plan, missing = folder.plan(), Analysed.read(folder.findings_file).missing
    return findings_of(plan, {name: part for name, part in folder.parts(plan).items() if name not in missing})
