"""All that follows from a planned study's parts."""

from testbed.experiment.planned.depth import DepthSeries, depth_findings
from testbed.experiment.planned.design import Design
from testbed.experiment.planned.importance import Importance, Results, importance_of
from testbed.experiment.planned.measures import Measure
from testbed.experiment.planned.prediction import Target, TargetFindings, predictions_of
from testbed.files.versioned import StoredRecord


class Findings(StoredRecord):
    """findings.json. A question is answered only once all its parts are there, so no result can end a study early."""

    design: str  # its key
    missing: list[str]  # parts
    games: int
    importance: Importance | None
    prediction: dict[Target, TargetFindings] | None
    in_depth: dict[Measure, list[DepthSeries]] | None


def findings_of(design: Design, results: Results) -> Findings:
    has_main_parts = all(part.name in results for part in design.main_parts)
    series = [*design.depth_parts, *map(design.concept_part, design.terms.in_depth.concepts)]
    has_depths = bool(series) and all(part.name in results for part in series)
    importance = importance_of(design, results) if has_main_parts else None
    return Findings(
        design=design.key,
        missing=[part.name for part in design.parts if part.name not in results],
        games=sum(2 * len(match.half_points) for result in results.values() for match in result.all_matches),
        importance=importance,
        prediction=predictions_of(design, results, importance.concepts) if importance else None,
        in_depth=depth_findings(design, results) if has_depths else None,
    )
