"""Which concepts matter beyond their dose."""

from collections.abc import Mapping
from dataclasses import dataclass
from statistics import fmean

from testbed.base.records import Record
from testbed.experiment.planned.design import Design
from testbed.experiment.planned.measures import MEASURES, Measure, by_seed
from testbed.experiment.planned.records import PartResult
from testbed.explaining.records import Measured
from testbed.stats.dose import BySeed, excess_over, on_the_line, pooled_over_concepts, slope_of_the_line
from testbed.stats.importance import holm

Results = Mapping[str, PartResult]  # by the part's name


class Outcome(Record):
    """One measure of a concept. Intervals cover games and training."""

    own: Measured
    excess: Measured  # over the controls' line
    p_holm: float  # of the excess, among all concepts
    own_by_seed: list[float]
    excess_by_seed: list[float]


class ConceptRow(Record):
    concept: str
    removed_share: float
    outcomes: dict[Measure, Outcome]  # without those that the games cannot give


class DoseRow(Record):
    removed_share: float
    drop: Measured


class DoseCurve(Record):
    """What removing games at random costs."""

    controls: list[DoseRow]
    at_no_dose: float  # the line's height, which is the luck of the regular nets
    per_halving: Measured


class Importance(Record):
    concepts: list[ConceptRow]
    curve: DoseCurve | None  # None if a control won or lost every game
    training_share: float | None  # of the variance of one seed's drop


@dataclass(frozen=True)
class _Figures:
    own: BySeed
    excess: BySeed


def importance_of(design: Design, results: Results) -> Importance:
    figures = {measure: _figures(design, results, measure) for measure in MEASURES}
    outcomes = {measure: _outcomes(of_measure) for measure, of_measure in figures.items()}
    rows = [
        ConceptRow(
            concept=concept,
            removed_share=fmean(results[design.concept_part(concept).name].removed_shares),
            outcomes={measure: own[concept] for measure, own in outcomes.items() if concept in own},
        )
        for concept in design.concepts
    ]
    drops = [each.own for each in figures["drop"].values()]
    return Importance(
        concepts=rows,
        curve=_curve(design, results, drops),
        training_share=pooled_over_concepts(drops)[0].training_share if drops else None,
    )


def _controls(design: Design, results: Results, measure: Measure, concept: str) -> list[BySeed] | None:
    scale = design.settings.match.scale
    found = [by_seed(results[part.name].matches, measure, concept, scale) for part in design.dose_parts]
    return None if any(each is None for each in found) else [each for each in found if each]


def _doses(design: Design, results: Results) -> list[float]:
    return [fmean(results[part.name].removed_shares) for part in design.dose_parts]


def _figures(design: Design, results: Results, measure: Measure) -> dict[str, _Figures]:
    figures = {}
    for concept in design.concepts:
        result = results[design.concept_part(concept).name]
        own = by_seed(result.matches, measure, concept, design.settings.match.scale)
        controls = _controls(design, results, measure, concept)
        if own and controls:
            expected = on_the_line(controls, _doses(design, results), fmean(result.removed_shares))
            figures[concept] = _Figures(own, excess_over(own, expected))
    return figures


def _outcomes(figures: Mapping[str, _Figures]) -> dict[str, Outcome]:
    owns = pooled_over_concepts([each.own for each in figures.values()])
    excesses = pooled_over_concepts([each.excess for each in figures.values()])
    corrected = holm([excess.p for excess in excesses])
    return {
        concept: Outcome(
            own=Measured.of(own),
            excess=Measured.of(excess),
            p_holm=p_holm,
            own_by_seed=each.own.values.tolist(),
            excess_by_seed=each.excess.values.tolist(),
        )
        for (concept, each), own, excess, p_holm in zip(figures.items(), owns, excesses, corrected, strict=True)
    }


def _curve(design: Design, results: Results, drops: list[BySeed]) -> DoseCurve | None:
    controls, doses = _controls(design, results, "drop", ""), _doses(design, results)
    if not controls:
        return None

    def among_concepts(figure: BySeed) -> Measured:
        """Its spread over the seeds is pooled with the concepts'."""
        return Measured.of(pooled_over_concepts([figure, *drops])[0])

    return DoseCurve(
        controls=[
            DoseRow(removed_share=dose, drop=among_concepts(control))
            for dose, control in zip(doses, controls, strict=True)
        ],
        at_no_dose=float(on_the_line(controls, doses, 0).values.mean()),
        per_halving=among_concepts(slope_of_the_line(controls, doses)),
    )
