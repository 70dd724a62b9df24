"""Which probe result predicts the Elo drop: the paper's Tables 5 and 6."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from statistics import fmean

from testbed.stats.association import associate
from testbed.store import Json

PREDICTORS = ("regular", "regular - restricted", "regular - untrained")
MEAN_PROBE = "mean"


def _predictor(probes: Sequence[Json], concept: str, probe: str, predictor: str) -> float | None:
    terms = []
    for net in predictor.split(" - "):
        rows = [
            row
            for row in probes
            if (row["concept"], row["net"]) == (concept, net) and probe in (row["probe"], MEAN_PROBE)
        ]
        if not rows or any(row["accuracy"] is None for row in rows):
            return None
        terms.append(fmean(row["accuracy"] for row in rows))
    return terms[0] - sum(terms[1:])


def linked(predictor: Mapping[str, float | None], drops: Mapping[str, float | None]) -> Json:
    """Over the concepts that have both numbers."""
    points = {name: (x, y) for name, x in predictor.items() if x is not None and (y := drops.get(name)) is not None}
    fit = associate([x for x, _ in points.values()], [y for _, y in points.values()])
    return {**asdict(fit), "by_concept": {name: list(point) for name, point in points.items()}}


def link_rows(probes: Sequence[Json], drops: Mapping[str, float | None]) -> list[Json]:
    names = list(dict.fromkeys(row["probe"] for row in probes))
    return [
        {"probe": probe, "predictor": predictor}
        | linked({concept: _predictor(probes, concept, probe, predictor) for concept in drops}, drops)
        for probe in [*names, MEAN_PROBE][: len(names) + (len(names) > 1)]
        for predictor in PREDICTORS
    ]
