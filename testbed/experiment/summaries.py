"""The statistics that a report shows beyond those in results.json. Each follows from the results alone."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from testbed.concepts.catalogue import is_built_in
from testbed.experiment.arms import main_arms
from testbed.experiment.importance import ArmRow
from testbed.experiment.link import ProbeLink, ProbeOrMean, terms_of
from testbed.experiment.records import NetScore
from testbed.experiment.results import Results
from testbed.probing.records import AutoencoderRun, PieceValue
from testbed.probing.settings import Probe
from testbed.probing.splits import FOLDS
from testbed.stats.elo import Z95
from testbed.stats.estimate import differ, holm, is_significant


def _mean(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if len(known) == len(values) else None


def piece_values(results: Results) -> dict[str, list[PieceValue]]:
    """Returns each net's values, as means over the seeds. The pawn is their unit, and is left out."""
    return _over_seeds([(quality.net, quality.piece_values) for quality in results.appraisals])


def piece_changes(results: Results) -> dict[str, list[PieceValue]]:
    """Returns each arm's values minus the baseline's."""
    changes = _over_seeds([(quality.net, quality.piece_changes) for quality in results.appraisals])
    return {arm.name: changes[arm.name] for arm in results.arms}


def _difference(first: float | None, second: float | None) -> float | None:
    return None if first is None or second is None else first - second


def _over_seeds(nets: Sequence[tuple[str, list[PieceValue]]]) -> dict[str, list[PieceValue]]:
    by_net: dict[str, list[list[PieceValue]]] = {}
    for net, terms in nets:
        by_net.setdefault(net, []).append(terms[1:])
    return {
        net: [
            PieceValue(
                piece=of_piece[0].piece,
                value=_mean([v.value for v in of_piece]),
                error=_mean([v.error for v in of_piece]),
            )
            for of_piece in zip(*by_seed, strict=True)
        ]
        for net, by_seed in by_net.items()
    }


def extra_loss(results: Results, net: str, concept: str) -> float | None:
    """Returns how much higher a net's loss is than the baseline's, on the positions with a concept, over all seeds."""
    own, baseline = (
        _mean([quality.loss_by_concept.get(concept) for quality in results.appraisals if quality.net == name])
        for name in (net, results.baseline)
    )
    return _difference(own, baseline)


@dataclass(frozen=True)
class ProbeLoss:
    """The accuracy that a probe loses in the restricted net. Each `sd` is over the folds, which all nets share."""

    concept: str
    probe: ProbeOrMean
    regular: float  # its accuracy there
    against_regular: float
    against_regular_sd: float
    against_control: float | None
    against_control_sd: float | None


def baseline_accuracy(results: Results, concept: str, probe: ProbeOrMean) -> float | None:
    """Returns what the probe reaches from the number of pieces alone, which a net has to beat."""
    by_fold = _by_fold(terms_of(results.probes, concept, probe, "piece_count")[0])
    return None if by_fold is None else float(by_fold.mean())


def probe_loss(results: Results, concept: str, probe: ProbeOrMean) -> ProbeLoss | None:
    """Returns the accuracy that the restricted net loses, or None if the concept was too rare to probe."""
    regular, restricted, control = (
        _by_fold(terms_of(results.probes, concept, probe, role)[0]) for role in ("regular", "restricted", "control")
    )
    if regular is None or restricted is None:
        return None
    lost = regular - restricted
    beyond = None if control is None else control - restricted
    return ProbeLoss(
        concept,
        probe,
        float(regular.mean()),
        float(lost.mean()),
        float(lost.std(ddof=1)),
        None if beyond is None else float(beyond.mean()),
        None if beyond is None else float(beyond.std(ddof=1)),
    )


def _by_fold(scores: Sequence[NetScore]) -> NDArray[np.float64] | None:
    """Returns the mean accuracy in each fold, over these scores and their seeds."""
    if not scores or not all(score.folds for score in scores):
        return None
    return np.asarray(np.reshape([score.folds for score in scores], (-1, FOLDS)).mean(axis=0))


def standing_out(p_values: Mapping[str, float]) -> list[str]:
    """Returns the names whose test holds after Holm's correction for all of them."""
    return [name for name, p in zip(p_values, holm(list(p_values.values())), strict=True) if is_significant(p)]


def predictor_sd(results: Results, link: ProbeLink, concept: str) -> float:
    """Returns the standard deviation of a link's predictor over the folds, which all nets share."""
    terms = terms_of(results.probes, concept, link.probe, link.predictor)
    first, *others = (by_fold for term in terms if (by_fold := _by_fold(term)) is not None)
    return float(np.std(first - sum(others), ddof=1))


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
