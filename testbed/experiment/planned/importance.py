"""Which concepts cost more than losing data at random."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from testbed.base.records import Record
from testbed.experiment.noise import training_noise
from testbed.experiment.planned.measures import LOSSES, Loss, figures_of
from testbed.experiment.planned.plan import StudyPlan
from testbed.experiment.planned.records import Parts
from testbed.explaining.judging import Figures
from testbed.explaining.records import TrainingNoise
from testbed.stats.dose import line_weights, slope_weights
from testbed.stats.estimate import Estimate, holm, is_significant
from testbed.stats.seeds import BySeed, Noise


class Outcome(Record):
    """One measure of a concept. Intervals cover games and training."""

    own: Estimate
    excess: Estimate  # over the controls
    p_holm: float  # of the excess, among all concepts
    own_by_seed: list[float]
    excess_by_seed: list[float]


class ConceptRow(Record):
    concept: str
    removed_share: float
    outcomes: dict[Loss, Outcome]  # without those that the games cannot give


class DoseRow(Record):
    removed_share: float
    drop: Estimate


class DoseCurve(Record):
    """What removing games at random costs."""

    controls: list[DoseRow]
    mean: float
    at_no_dose: float  # the height of the line through them, which is the luck of the regular nets
    per_halving: Estimate

    @property
    def has_slope(self) -> bool:
        """With a slope, a concept is compared with the line at its own dose, and else with the controls' mean."""
        return is_significant(self.per_halving.p)


class Importance(Record):
    concepts: list[ConceptRow]
    curve: DoseCurve | None  # None if a control won or lost every game
    noise: TrainingNoise
    training_share: float | None  # of the variance of one seed's drop


@dataclass(frozen=True)
class _Evidence:
    """One concept's restricted net, and the controls as judged on that concept."""

    removed_share: float
    own: Figures
    controls: Sequence[Figures]


def importance_of(plan: StudyPlan, parts: Parts) -> Importance:
    evidence = {concept: _evidence(plan, parts, concept) for concept in plan.concepts}
    published = parts[plan.main_parts[0].name].published_noise
    noise = training_noise([each.own for each in evidence.values()], published)
    doses = [fmean(parts[part.name].removed_shares) for part in plan.dose_parts]
    curve = _curve(next(iter(evidence.values())).controls, doses, noise.elo)
    sloping = doses if curve and curve.has_slope else None
    outcomes = {loss: _outcomes(evidence, loss, sloping, noise) for loss in LOSSES}
    rows = [
        ConceptRow(
            concept=concept,
            removed_share=each.removed_share,
            outcomes={loss: own[concept] for loss, own in outcomes.items() if concept in own},
        )
        for concept, each in evidence.items()
    ]
    shares = [each.own["elo"].training_share(noise.elo) for each in evidence.values() if "elo" in each.own]
    return Importance(concepts=rows, curve=curve, noise=noise, training_share=fmean(shares) if shares else None)


def _evidence(plan: StudyPlan, parts: Parts, concept: str) -> _Evidence:
    own, scale = parts[plan.concept_part(concept).name], plan.settings.match.scale
    controls = [figures_of(parts[part.name].matches, concept, scale) for part in plan.dose_parts]
    return _Evidence(fmean(own.removed_shares), figures_of(own.matches, concept, scale), controls)


def _outcomes(
    evidence: Mapping[str, _Evidence], loss: Loss, sloping_doses: Sequence[float] | None, noise: TrainingNoise
) -> dict[str, Outcome]:
    measure, factor = LOSSES[loss]
    excesses: dict[str, BySeed] = {}
    for concept, each in evidence.items():
        if all(measure in figures for figures in (each.own, *each.controls)):
            weights = line_weights(sloping_doses, each.removed_share) if sloping_doses else None
            excesses[concept] = each.own[measure].minus([control[measure] for control in each.controls], weights)
    estimates = [excess.estimate(noise.of(measure)) for excess in excesses.values()]
    corrected = holm([estimate.p for estimate in estimates])
    return {
        concept: Outcome(
            own=evidence[concept].own[measure].estimate(noise.of(measure)).times(factor),
            excess=estimate.times(factor),
            p_holm=p_holm,
            own_by_seed=(factor * evidence[concept].own[measure].values).tolist(),
            excess_by_seed=(factor * excess.values).tolist(),
        )
        for (concept, excess), estimate, p_holm in zip(excesses.items(), estimates, corrected, strict=True)
    }


def _curve(controls: Sequence[Figures], doses: Sequence[float], noise: Noise | None) -> DoseCurve | None:
    if not all("elo" in control for control in controls):
        return None
    elos = [control["elo"] for control in controls]
    drops = [-elo.estimate(noise) for elo in elos]
    return DoseCurve(
        controls=[DoseRow(removed_share=dose, drop=drop) for dose, drop in zip(doses, drops, strict=True)],
        mean=fmean(drop.value for drop in drops),
        at_no_dose=float(np.dot(line_weights(doses, 0), [drop.value for drop in drops])),
        per_halving=-BySeed.contrast(elos, slope_weights(doses)).estimate(noise),
    )
