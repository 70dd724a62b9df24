"""Diagnoses two nets on positions that the official net has valued."""

from collections.abc import Sequence

import numpy as np

from testbed.base.errors import UserError
from testbed.base.threads import one_blas_thread
from testbed.board.positions import Positions, for_white
from testbed.concepts.catalogue import Concept, define
from testbed.diagnosing.findings import find_differences, least_share
from testbed.diagnosing.gaps import Floats, Valued, distance_from_official, slope_on_official, steepness, white_pawns
from testbed.diagnosing.records import Diagnosis, Finding
from testbed.explaining.boards import NetPair, find_examples, valuations
from testbed.nnue.architecture import INTERNAL_PAWN
from testbed.nnue.inference import Evaluator
from testbed.sources.source import Source

FEWEST_POSITIONS = 2_000
FEWEST_GAMES = 100
LEVEL = 1.0  # pawns
LEAST_AGREEMENT = 0.3  # a net whose values correlate less with the official net's has no scale to speak of
NEAREST_TO_JUDGE = 0.1  # pawns; a net that is nearer stems from the official one, as two seeds differ by 0.25
MOST_FOR_BOARDS = 100_000  # positions


def check_enough(positions: Positions, source: str) -> None:
    games = len(np.unique(positions["game"]))
    if len(positions) < FEWEST_POSITIONS or games < FEWEST_GAMES:
        raise UserError(
            f"{source} gives {len(positions):,} quiet positions from {games:,} games, and a diagnosis needs "
            f"{FEWEST_POSITIONS:,} from {FEWEST_GAMES}"
        )


def _values(source: Source, positions: Positions, official: Floats) -> Floats:
    if source.has_own_pawn:
        source.calibrate(positions)
    values = source.white_pawns(positions).astype(np.float32)
    if not values.std() or not np.corrcoef(values, official)[0, 1] > LEAST_AGREEMENT:
        raise UserError(
            f"{source.name} cannot be diagnosed, because its values hardly follow the official net's; is it trained?"
        )
    return values


def _with_examples(finding: Finding, valued: Valued, nets: NetPair | None) -> Finding:
    """Only nets can also show the moves that they would choose."""
    concept = define(finding.concept, finding.definition)
    few = valued.only(np.arange(min(len(valued.official), MOST_FOR_BOARDS)))
    if nets:
        return finding.model_copy(update={"examples": find_examples(concept, few.positions, nets)})
    values = (each.astype(np.float64) * for_white(few.positions) for each in (few.baseline, few.challenger))
    return finding.model_copy(update={"examples": valuations(concept, few.positions, *values)})


def diagnose(
    baseline: Source,
    challenger: Source,
    positions: Positions,
    concepts: Sequence[Concept],
    judge: Evaluator,
    source: str | None = None,
    jobs: int = 1,
) -> Diagnosis:
    """The scores of the positions are the values of the `judge`, which is the official net."""
    official = white_pawns(positions, positions["score"])
    baselines, challengers = (_values(each, positions, official) for each in (baseline, challenger))
    with one_blas_thread():
        scale = slope_on_official(challengers, official) / slope_on_official(baselines, official)
        valued = Valued(positions, official, baselines, challengers / np.float32(scale))
        gaps = np.abs(valued.challenger - valued.baseline)
        distance = distance_from_official(valued)
        # The official net cannot judge itself, even when it is rescaled or fine-tuned, nor a net that is stronger.
        is_official = distance < NEAREST_TO_JUDGE**2 * np.sum(steepness(official) ** 2)
        has_judge = not (is_official or baseline.has_own_pawn or challenger.has_own_pawn)
        # Only for a net does that distance say how much another seed would change it.
        least = least_share(valued, distance if baseline.evaluator and challenger.evaluator else 0)
        findings = find_differences(valued, concepts, least, has_judge=has_judge, jobs=jobs) if least < 1 else []
    nets = None
    if baseline.evaluator and challenger.evaluator:
        pawns = [abs(each.pawn or INTERNAL_PAWN) for each in (baseline, challenger)]
        nets = NetPair(baseline.evaluator, challenger.evaluator, (pawns[0], pawns[1] * scale), judge)
    level_gaps = gaps[np.abs(official) < LEVEL]
    return Diagnosis(
        baseline=baseline.name,
        challenger=challenger.name,
        positions=len(positions),
        source=source,
        scale=scale,
        typical_gap=float(np.median(level_gaps if len(level_gaps) else gaps)),
        has_judge=has_judge,
        least_share=least,
        pawn_units={each.name: abs(each.pawn) for each in (baseline, challenger) if each.pawn},
        rows=[_with_examples(finding, valued, nets) if finding.stands_out else finding for finding in findings],
    )
