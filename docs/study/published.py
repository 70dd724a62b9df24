"""The few figures of our study that come with the nets, so that a run can be placed among them."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean

from nulls import RESULTS as NULLS
from nulls import Nulls

from testbed.experiment.planned.design import Design
from testbed.experiment.planned.folder import StudyFolder
from testbed.experiment.planned.importance import Results, importance_of
from testbed.experiment.planned.measures import by_seed
from testbed.experiment.planned.records import Predictors, ProbeAccuracies
from testbed.experiment.records import DoseLine, PublishedStudy
from testbed.stats.importance import SeedNoise, seed_noise

RESULTS = Path(__file__).parent / "results"

# Every run stores these figures, so they have no more digits than a report needs.
ELO_DIGITS, SHARE_DIGITS = 2, 4


def published_study(folder: StudyFolder) -> PublishedStudy:
    design = folder.design()
    parts = folder.results(design)
    importance = importance_of(design, parts)
    assert importance.curve
    drops = {row.concept: row.outcomes["drop"].own for row in importance.concepts}
    return PublishedStudy(
        seeds=design.settings.seeds,
        limit=f"depth {design.depth}",
        training_noise=_training_noise(design, parts),
        drops={concept: (_elo(drop.value), _elo(drop.low), _elo(drop.high)) for concept, drop in drops.items()},
        explanation_noise=Nulls.read(NULLS).noise,
        probe_losses=_probe_losses(design, parts),
        removed_shares={row.concept: round(row.removed_share, SHARE_DIGITS) for row in importance.concepts},
        dose_line=DoseLine(
            at_no_dose=_elo(importance.curve.at_no_dose), per_halving=_elo(importance.curve.per_halving.value)
        ),
    )


def _elo(value: float) -> float:
    return round(value, ELO_DIGITS)


def _training_noise(design: Design, parts: Results) -> SeedNoise:
    matches = [parts[design.concept_part(concept).name].matches for concept in design.concepts]
    drops = [drop for each in matches if (drop := by_seed(each, "drop", "", design.settings.match.scale))]
    noise = seed_noise([drop.values for drop in drops], [drop.errors for drop in drops])
    return SeedNoise(**{name: _elo(value) for name, value in vars(noise).items()})


def _probe_losses(design: Design, parts: Results) -> dict[str, dict[str, float]]:
    """By the probes' labels, and then by concept."""
    predictors: Mapping[str, Predictors] = {
        concept: found for concept in design.concepts if (found := parts[design.concept_part(concept).name].predictors)
    }
    return {
        design.settings.probing.labels: _losses({name: each.profiles_probes for name, each in predictors.items()}),
        design.terms.papers_probes.labels: _losses({name: each.papers_probes for name, each in predictors.items()}),
    }


def _losses(by_concept: Mapping[str, Sequence[ProbeAccuracies]]) -> dict[str, float]:
    """Means over the probes and seeds, without the concepts that were too rare to probe."""
    losses = {}
    for concept, probes in by_concept.items():
        pairs = [pair for probe in probes for pair in zip(probe.regular, probe.restricted, strict=True)]
        lost = [before - after for before, after in pairs if before is not None and after is not None]
        if len(lost) == len(pairs):
            losses[concept] = round(fmean(lost), SHARE_DIGITS)
    return losses
