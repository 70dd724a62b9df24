"""What predicts the Elo drop: a probe's accuracy, as in the paper's Tables 5 and 6, or the drop from erasure."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from statistics import fmean
from typing import Final, Literal

from testbed.base.records import Record
from testbed.concepts.catalogue import is_built_in
from testbed.experiment import paper
from testbed.experiment.records import ConceptSurvey, NetScore
from testbed.experiment.rows import Drops
from testbed.probing.settings import Probe
from testbed.stats.association import associate

PREDICTORS = ("regular", "regular - restricted", "regular - untrained")
MEAN_PROBE: Final = "mean"
PAPERS_BEST: Final = ("mlp", "regular - restricted")

ProbeOrMean = Probe | Literal["mean"]


class Link(Record):
    """How well one number predicts another over the concepts. None where there are too few, or no spread."""

    points: int
    r: float | None
    r_low: float | None
    r_high: float | None
    p: float | None
    leave_one_out_error: float | None
    error_of_mean: float | None
    by_concept: dict[str, tuple[float, float]]

    @staticmethod
    def between(predictor: Mapping[str, float | None], drops: Mapping[str, float | None]) -> "Link":
        """Returns the link over the concepts that have both numbers."""
        points = {name: (x, y) for name, x in predictor.items() if x is not None and (y := drops.get(name)) is not None}
        fit = associate([x for x, _ in points.values()], [y for _, y in points.values()])
        return Link(**asdict(fit), by_concept=points)


class ProbeLink(Link):
    probe: ProbeOrMean | None  # None for a predictor that is no probe
    predictor: str


class ErasureLink(Link):
    against: Literal["retraining", "the paper"]


def probe_links(scores: Sequence[NetScore], drops: Drops) -> list[ProbeLink]:
    """Returns one for each probe and predictor. With several probes, their mean counts as one more."""
    probes: list[ProbeOrMean] = list(dict.fromkeys(score.probe for score in scores))
    if len(probes) > 1:
        probes.append(MEAN_PROBE)
    links = []
    for probe in probes:
        for predictor in PREDICTORS:
            values = {concept: _predictor(scores, concept, probe, predictor) for concept in drops}
            links.append(ProbeLink(**Link.between(values, drops).set_fields(), probe=probe, predictor=predictor))
    return links


def terms_of(
    scores: Sequence[NetScore], concept: str, probe: ProbeOrMean | None, predictor: str
) -> list[list[NetScore]]:
    """Returns, for each net that the predictor names, the scores whose mean it takes."""
    ours = [score for score in scores if score.concept == concept and probe in (score.probe, MEAN_PROBE)]
    return [[score for score in ours if score.net == net] for net in predictor.split(" - ")]


def _predictor(scores: Sequence[NetScore], concept: str, probe: ProbeOrMean, predictor: str) -> float | None:
    means = []
    for term in terms_of(scores, concept, probe, predictor):
        accuracies = [score.accuracy for score in term if score.accuracy is not None]
        if not term or len(accuracies) < len(term):
            return None
        means.append(fmean(accuracies))
    return means[0] - sum(means[1:])


def erasure_against_the_paper(erased: Drops, concepts: Sequence[ConceptSurvey]) -> ErasureLink:
    """Returns how well the drop from erasure predicts the paper's drop from retraining."""
    as_built_in = {concept.name for concept in concepts if is_built_in(concept.name, concept.definition)}
    papers = {concept: row.drop for concept, row in paper.DROPS.items() if concept in as_built_in}
    return ErasureLink(**Link.between(erased, papers).set_fields(), against="the paper")
