"""Whether depth changes a concept's drop. The same nets play at every depth, so their luck cancels out of a change."""

from collections.abc import Mapping
from typing import Literal

import numpy as np

from testbed.base.records import Record
from testbed.experiment.analysis import DESCRIPTIONS
from testbed.experiment.arms import Comparison
from testbed.experiment.findings import Description
from testbed.experiment.planned.plan import StudyPlan
from testbed.experiment.planned.records import Parts
from testbed.experiment.planned.trials import trial_of
from testbed.explaining.records import Measure, TrainingNoise
from testbed.stats.estimate import Estimate, holm
from testbed.stats.sample_mean import Floats
from testbed.stats.seeds import BySeed, Noise

Loss = Literal["drop"] | Description
LOSSES: dict[Loss, tuple[Measure, float]] = {"drop": ("elo", -1)}
LOSSES.update(DESCRIPTIONS.items())
PAPERS_DEPTHS = (14, 15, 16)


class DepthSeries(Record):
    """One measure of one concept."""

    concept: str
    by_depth: dict[int, Estimate]
    per_ply: Estimate
    per_ply_p_holm: float = 1  # among the concepts
    at_papers_depths: Estimate | None  # their mean; None if none of them was played
    change: Estimate | None  # from the study's own depth to those


def depth_findings(plan: StudyPlan, parts: Parts, noise: TrainingNoise) -> dict[Loss, list[DepthSeries]]:
    by_concept = {concept: _figures(plan, parts, concept) for concept in plan.terms.in_depth.concepts}
    findings = {}
    for loss, (measure, factor) in LOSSES.items():
        series = [
            _series(concept, own[measure], factor, noise.of(measure), plan.depth)
            for concept, own in by_concept.items()
            if len(own.get(measure, ())) > 1
        ]
        corrected = holm([each.per_ply.p for each in series])
        findings[loss] = [
            each.model_copy(update={"per_ply_p_holm": p}) for each, p in zip(series, corrected, strict=True)
        ]
    return findings


def _figures(plan: StudyPlan, parts: Parts, concept: str) -> dict[Measure, dict[int, BySeed]]:
    figures: dict[Measure, dict[int, BySeed]] = {}
    for depth in sorted({plan.depth, *plan.terms.in_depth.games}):
        part = plan.depth_part(concept, depth)
        arm = part.arms[0].name
        trial = trial_of(plan, parts, Comparison(concept, arm, ()), [part])
        for measure, figure in trial.figures(arm).items():
            figures.setdefault(measure, {})[depth] = figure
    return figures


def _series(
    concept: str, figures: Mapping[int, BySeed], factor: float, noise: Noise | None, own_depth: int
) -> DepthSeries:
    def combined(weights: Floats) -> Estimate:
        weighted = BySeed.contrast(list(figures.values()), weights.tolist(), 2 * weights.sum() ** 2)
        return weighted.estimate(noise).times(factor)

    depths, games = np.array(list(figures)), np.array([figure.seeds[0].pairs for figure in figures.values()])
    centred = depths - np.average(depths, weights=games)
    is_papers = np.isin(depths, PAPERS_DEPTHS) & (depths != own_depth)
    papers_mean = is_papers / max(1, is_papers.sum())
    return DepthSeries(
        concept=concept,
        by_depth={depth: figure.estimate(noise).times(factor) for depth, figure in figures.items()},
        per_ply=combined(games * centred / (games @ centred**2)),
        at_papers_depths=combined(papers_mean) if is_papers.any() else None,
        change=combined(papers_mean - (depths == own_depth)) if is_papers.any() and own_depth in figures else None,
    )
