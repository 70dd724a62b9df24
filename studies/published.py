"""The few figures of our study that come with the nets, so that a run can be placed among them."""

from pathlib import Path

from testbed.experiment.planned.findings import findings_of
from testbed.experiment.planned.folder import StudyFolder
from testbed.experiment.records import PublishedStudy

RESULTS = Path(__file__).parent / "confirmation" / "results"

# Every run stores these figures, so they have no more digits than a report needs.
ELO_DIGITS, SHARE_DIGITS = 2, 4


def published_study(folder: StudyFolder) -> PublishedStudy:
    plan = folder.plan()
    parts = folder.parts(plan)
    importance = findings_of(plan, parts).importance
    assert importance and importance.curve
    rows = importance.contrasts
    drops = {row.concept: row.drop for row in rows if row.drop}
    return PublishedStudy(
        seeds=plan.settings.seeds,
        limit=f"depth {plan.depth}",
        noise=importance.noise,
        drops={concept: (_elo(drop.value), _elo(drop.low), _elo(drop.high)) for concept, drop in drops.items()},
        removed_shares={row.concept: round(row.removed_share or 0, SHARE_DIGITS) for row in rows},
        shams=tuple(row.concept for row in rows if row.is_sham),
        control_drop=_elo(importance.curve.mean),
    )


def _elo(value: float) -> float:
    return round(value, ELO_DIGITS)
