"""Whether depth changes a concept's importance.

The same nets play at every depth, so these intervals cover the games alone and speak of those nets.
"""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from testbed.base.records import Record
from testbed.experiment.planned.measures import LOSSES, Loss, figures_of
from testbed.experiment.planned.plan import StudyPlan
from testbed.experiment.planned.records import Parts
from testbed.stats.estimate import Estimate, holm
from testbed.stats.seeds import BySeed
from testbed.stats.trend import sum_of, weighted_slope

LOSSES_IN_DEPTH: tuple[Loss, ...] = ("drop", "at_stake", "shunning")
PAPERS_DEPTHS = (14, 15, 16)


class DepthSeries(Record):
    """One measure of one concept."""

    concept: str
    by_depth: dict[int, Estimate]
    per_ply: Estimate
    per_ply_p_holm: float  # among the concepts
    at_papers_depths: Estimate | None  # their mean; None if none of them was played
    change: Estimate | None  # from the study's own depth to those


def depth_findings(plan: StudyPlan, parts: Parts) -> dict[Loss, list[DepthSeries]]:
    findings = {}
    for loss in LOSSES_IN_DEPTH:
        figures = {concept: _figures(plan, parts, concept, loss) for concept in plan.terms.in_depth.concepts}
        series = [_series(concept, own, loss, plan.depth) for concept, own in figures.items() if len(own) > 1]
        corrected = holm([each.per_ply.p for each in series])
        findings[loss] = [
            each.model_copy(update={"per_ply_p_holm": p}) for each, p in zip(series, corrected, strict=True)
        ]
    return findings


def _figures(plan: StudyPlan, parts: Parts, concept: str, loss: Loss) -> dict[int, BySeed]:
    figures = {}
    for depth in sorted({plan.depth, *plan.terms.in_depth.games}):
        matches = parts[plan.depth_part(concept, depth).name].matches
        if figure := figures_of(matches, concept, plan.settings.match.scale).get(LOSSES[loss].measure):
            figures[depth] = figure
    return figures


def _series(concept: str, figures: Mapping[int, BySeed], loss: Loss, own_depth: int) -> DepthSeries:
    depths, factor = np.array(list(figures)), LOSSES[loss].factor
    values = [float(figure.values.mean()) for figure in figures.values()]
    errors = [figure.error_of_games for figure in figures.values()]

    def combined(weights: ArrayLike) -> Estimate:
        return sum_of(values, errors, weights).times(factor)

    is_papers = np.isin(depths, PAPERS_DEPTHS) & (depths != own_depth)
    papers_mean = is_papers / max(1, is_papers.sum())
    per_ply = weighted_slope(depths, values, errors).times(factor)
    return DepthSeries(
        concept=concept,
        by_depth={depth: combined(depths == depth) for depth in figures},
        per_ply=per_ply,
        per_ply_p_holm=per_ply.p,
        at_papers_depths=combined(papers_mean) if is_papers.any() else None,
        change=combined(papers_mean - (depths == own_depth)) if is_papers.any() and own_depth in figures else None,
    )
