"""The few figures of our study that come with the nets, so that a run can be placed among them."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from statistics import fmean

from testbed.experiment.planned.folder import StudyFolder
from testbed.experiment.planned.importance import importance_of
from testbed.experiment.planned.plan import StudyPlan
from testbed.experiment.planned.records import Parts, Predictors, ProbeAccuracies
from testbed.experiment.records import PublishedStudy

RESULTS = Path(__file__).parent / "confirmation" / "results"

# Every run stores these figures, so they have no more digits than a report needs.
ELO_DIGITS, SHARE_DIGITS = 2, 4


def published_study(folder: StudyFolder) -> PublishedStudy:
    plan = folder.plan()
    parts = folder.parts(plan)
    importance = importance_of(plan, parts)
    assert importance.curve
    rows = [row for row in importance.concepts if row.concept not in plan.terms.shams]
    drops = {row.concept: row.outcomes["drop"].own for row in rows}
    return PublishedStudy(
        seeds=plan.settings.seeds,
        limit=f"depth {plan.depth}",
        noise=importance.noise,
        drops={concept: (_elo(drop.value), _elo(drop.low), _elo(drop.high)) for concept, drop in drops.items()},
        probe_losses=_probe_losses(plan, parts, drops),
        removed_shares={row.concept: round(row.removed_share, SHARE_DIGITS) for row in rows},
        control_drop=_elo(importance.curve.mean),
    )


def _elo(value: float) -> float:
    return round(value, ELO_DIGITS)


def _probe_losses(plan: StudyPlan, parts: Parts, concepts: Iterable[str]) -> dict[str, dict[str, float]]:
    """Returns the accuracy lost, by the probes' labels and then by concept."""
    predictors: Mapping[str, Predictors] = {
        concept: found for concept in concepts if (found := parts[plan.concept_part(concept).name].predictors)
    }
    return {
        plan.settings.probing.labels: _losses({name: each.profiles_probes for name, each in predictors.items()}),
        plan.terms.papers_probes.labels: _losses({name: each.papers_probes for name, each in predictors.items()}),
    }


def _losses(by_concept: Mapping[str, Sequence[ProbeAccuracies]]) -> dict[str, float]:
    """Means over the probes and seeds, without the concepts that were too rare to probe."""
    losses = {}
    for concept, probes in by_concept.items():
        lost = [probe.lost for probe in probes if probe.lost is not None]
        if len(lost) == len(probes):
            losses[concept] = round(fmean(lost), SHARE_DIGITS)
    return losses
