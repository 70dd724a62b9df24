"""The statistics that a report shows beyond those in results.json. Each follows from the results alone."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, stdev

import numpy as np

from testbed.concepts.catalogue import is_built_in
from testbed.experiment.arms import main_arms
from testbed.experiment.link import ProbeOrMean, terms_of
from testbed.experiment.results import Results
from testbed.experiment.rows import ArmRow
from testbed.probing.records import AutoencoderRun, PieceValue
from testbed.probing.settings import Probe
from testbed.probing.splits import FOLDS
from testbed.stats.elo import Z95
from testbed.stats.estimate import Estimate, differ
from testbed.stats.sample_mean import MeanWithError, SampleMean
from testbed.stats.seeds import BySeed, SeedFigure
from testbed.worth.records import NetWorth

SMALL_ACCURACY = 0.001  # so that folds which all agree promise no certainty


def piece_values(results: Results, net: str) -> dict[str, Estimate | None]:
    """Returns a net's value of each piece. The pawn is their unit, and is left out."""
    return _pieces_over_seeds([each.piece_values for each in results.appraisals if each.net == net])


def piece_changes(results: Results, net: str) -> dict[str, Estimate | None]:
    """Returns a net's values minus the baseline's."""
    return _pieces_over_seeds([each.piece_changes for each in results.appraisals if each.net == net])


def _pieces_over_seeds(by_seed: Sequence[Sequence[PieceValue]]) -> dict[str, Estimate | None]:
    def over_seeds(terms: Sequence[PieceValue]) -> Estimate | None:
        known = [
            MeanWithError(term.value, term.error / Z95, 1) for term in terms if term.value is not None and term.error
        ]
        return BySeed.of(known).estimate(None) if len(known) == len(terms) else None

    return {terms[0].piece: over_seeds(terms) for terms in list(zip(*by_seed, strict=True))[1:]}


def accuracy(results: Results, concept: str, probe: ProbeOrMean | None, roles: str) -> Estimate | None:
    """Returns a probe's accuracy in one role, or a difference such as `regular - restricted`.

    The interval covers both the folds, which all nets share, and the seeds. None if the concept was too rare to probe.
    """
    terms = terms_of(results.probes, concept, probe, roles)
    if not all(term and all(score.folds for score in term) for term in terms):
        return None
    first, *others = (
        np.reshape([score.folds for score in term], (len(term), -1, FOLDS)).mean(axis=0) for term in terms
    )
    by_seed = [SeedFigure(SampleMean.of(folds, SMALL_ACCURACY), FOLDS, "folds") for folds in first - sum(others)]
    return BySeed(by_seed).estimate(None)


def worths(results: Results, concept: str) -> dict[str, NetWorth]:
    """Returns each net's mean over the seeds. They share their positions, so their scatter adds to that interval."""
    rows, means = [row for row in results.worths if row.concept == concept and row.worth is not None], {}
    for net in dict.fromkeys(row.net for row in rows):
        own = [row for row in rows if row.net == net]
        figures = {
            name: [getattr(row, name) for row in own] for name in ("worth", "worth_high", "gap_with", "gap_without")
        }
        mean, seeds = {name: fmean(values) for name, values in figures.items()}, len(own)
        of_seeds = Estimate.of(0, max(stdev(figures["worth"]), 1e-9) / seeds**0.5, seeds - 1).high if seeds > 1 else 0
        half_width = math.hypot(mean["worth_high"] - mean["worth"], of_seeds)
        ends = {"worth_low": mean["worth"] - half_width, "worth_high": mean["worth"] + half_width}
        means[net] = own[0].model_copy(update=mean | ends)
    return means


def drops_are_alike(results: Results) -> bool:
    """Says whether the concepts' drops differ no more than the luck of the games explains."""
    rows = main_arms(results.rows).values()
    measured = [(row.elo, row.error_of_games / Z95) for row in rows if row.elo is not None and row.error_of_games]
    return len(measured) > 1 and not differ([elo for elo, _ in measured], [error for _, error in measured])


def is_comparable(results: Results, row: ArmRow) -> bool:
    """Says whether a published drop of that name is of the same thing: a net retrained without all of the concept."""
    definition = next(concept.definition for concept in results.concepts if concept.name == row.concept)
    is_retrained_without_it = results.method.is_the_papers and not row.is_control and row.share == 1
    return is_built_in(row.concept, definition) and is_retrained_without_it


@dataclass(frozen=True)
class ProbeCourse:
    """How a probe of the autoencoder's code fares over the epochs."""

    peak: float
    peak_epoch: int
    last: float
    falls: bool  # from its peak, by over twice the standard error that the folds give


def probe_course(run: AutoencoderRun, concept: str, probe: Probe) -> ProbeCourse:
    wanted = (concept, "code", probe)
    scores = [s for epoch in run.epochs for s in epoch.probes if (s.concept, s.layer, s.probe) == wanted]
    peak, last = max(scores, key=lambda score: score.accuracy), scores[-1]
    error = math.hypot(peak.sd, last.sd) / math.sqrt(len(last.folds))
    return ProbeCourse(peak.accuracy, scores.index(peak) + 1, last.accuracy, peak.accuracy - last.accuracy > 2 * error)
