"""Whether depth changes a concept's importance.

The same nets play at every depth, so these intervals cover the games alone and speak of those nets.
"""

import math
from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from testbed.base.records import Record
from testbed.experiment.planned.design import Design
from testbed.experiment.planned.importance import Results
from testbed.experiment.planned.measures import MEASURES, Measure, by_seed
from testbed.explaining.records import Measured
from testbed.stats.dose import BySeed
from testbed.stats.importance import holm
from testbed.stats.trend import weighted_slope, weighted_sum

PAPERS_DEPTHS = (14, 15, 16)


class DepthSeries(Record):
    """One measure of one concept."""

    concept: str
    by_depth: dict[int, Measured]
    per_ply: Measured
    per_ply_p_holm: float  # among the concepts
    at_papers_depths: Measured | None  # their mean; None if none of them was played
    change: Measured | None  # from the study's own depth to those


def depth_findings(design: Design, results: Results) -> dict[Measure, list[DepthSeries]]:
    findings = {}
    for measure in MEASURES:
        figures = {concept: _figures(design, results, concept, measure) for concept in design.terms.in_depth.concepts}
        series = [_series(concept, own, design.depth) for concept, own in figures.items() if len(own) > 1]
        corrected = holm([each.per_ply.p for each in series])
        findings[measure] = [
            each.model_copy(update={"per_ply_p_holm": p}) for each, p in zip(series, corrected, strict=True)
        ]
    return findings


def _figures(design: Design, results: Results, concept: str, measure: Measure) -> dict[int, BySeed]:
    figures = {}
    for depth in sorted({design.depth, *design.terms.in_depth.games}):
        matches = results[design.depth_part(concept, depth).name].matches
        if figure := by_seed(matches, measure, concept, design.settings.match.scale):
            figures[depth] = figure
    return figures


def _series(concept: str, figures: Mapping[int, BySeed], own_depth: int) -> DepthSeries:
    depths = np.array(list(figures))
    values = [float(figure.values.mean()) for figure in figures.values()]
    errors = [math.sqrt(figure.game_variance / len(figure.values)) for figure in figures.values()]

    def combined(weights: ArrayLike) -> Measured:
        return Measured.of(weighted_sum(values, errors, weights))

    is_papers = np.isin(depths, PAPERS_DEPTHS) & (depths != own_depth)
    papers_mean = is_papers / max(1, is_papers.sum())
    per_ply = Measured.of(weighted_slope(depths, values, errors))
    return DepthSeries(
        concept=concept,
        by_depth={depth: combined(depths == depth) for depth in figures},
        per_ply=per_ply,
        per_ply_p_holm=per_ply.p,
        at_papers_depths=combined(papers_mean) if is_papers.any() else None,
        change=combined(papers_mean - (depths == own_depth)) if is_papers.any() and own_depth in figures else None,
    )
