"""An erasure's control: a change of the same size that has nothing to do with the concept."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from testbed.base import seeds
from testbed.base.threads import stop_if_cancelled
from testbed.board.positions import Positions, in_check
from testbed.erasure.leace import Erasure, Matrix, Moments, as_written, layer_weights
from testbed.nnue.architecture import INTERNAL_PAWN, Net
from testbed.nnue.inference import Evaluator

DRAWS = 64
SCALINGS = 6
MOST_MATCHED = 1500  # level positions


class _Trial(NamedTuple):
    control: Erasure
    shift: float


def level_positions(net: Net, positions: Positions) -> Positions:
    """Returns the positions that the net rates within a pawn of level."""
    positions = positions.compress(~in_check(positions))
    return positions.compress(np.abs(Evaluator(net).values(positions)) <= INTERNAL_PAWN)


def _shift_on(level: Positions, original: Net) -> Callable[[Net], float | None]:
    """Measures a changed net's shift of these positions. The original is evaluated only once, here."""
    if not len(level):
        return lambda _: None
    before = Evaluator(original).values(level)
    return lambda net: float(np.sqrt(np.mean(((Evaluator(net).values(level) - before) / INTERNAL_PAWN) ** 2)))


def level_shifts(original: Net, changed: Sequence[Net], positions: Positions) -> list[float | None]:
    """Returns the root mean square change of the evaluation in pawns, where the original is within a pawn of level."""
    shift_of = _shift_on(level_positions(original, positions), original)
    return [shift_of(net) for net in changed]


def matched_control(net: Net, moments: Moments, like: Erasure, positions: Positions, seed: int) -> Erasure:
    """Moves the erasure's neurons in the same proportions, but in step with random read-outs of the activations.

    Such changes still differ in how far they shift the evaluation, and Elo follows that shift. So this takes the
    draw whose shift of `positions` is nearest to the erasure's, and scales it to close the gap that is left.
    """
    level = level_positions(net, positions)
    spaced = level[:: len(level) // MOST_MATCHED + 1]
    shift_of = _shift_on(spaced, net)
    wanted = shift_of(like.net) or 0.0

    def tried(change: Matrix) -> _Trial:
        stop_if_cancelled()
        control = as_written(net, moments, change, np.rint(layer_weights(net) + change).clip(-127, 127))
        return _Trial(control, shift_of(control.net) or 0.0)

    def gap(trial: _Trial) -> float:
        return abs(trial.shift - wanted)

    lottery = seeds.stream(seed, "matched control")
    pattern = _output_pattern(moments, like)
    draws = (lottery.standard_normal((pattern.shape[1], net.width)) for _ in range(DRAWS))
    changes = (pattern @ _inverse_root(readouts @ moments.covariance @ readouts.T) @ readouts for readouts in draws)
    trials = [min(map(tried, changes), key=gap)]
    # Rounding keeps the shift from being quite proportional to the change, so it is scaled several times.
    while len(trials) <= SCALINGS and trials[-1].shift:
        trials.append(tried(trials[-1].control.change * wanted / trials[-1].shift))
    return min(trials, key=gap).control


def _output_pattern(moments: Moments, erasure: Erasure) -> Matrix:
    """Returns the matrix that turns uncorrelated unit noise into changes of the neurons with the erasure's
    covariance.
    """
    variances, directions = np.linalg.eigh(erasure.change @ moments.covariance @ erasure.change.T)
    largest = slice(-max(erasure.rank, 1), None)
    return np.asarray(directions[:, largest] * np.sqrt(variances[largest].clip(0)))


def _inverse_root(covariance: Matrix) -> Matrix:
    variances, directions = np.linalg.eigh(covariance)
    return np.asarray(directions * variances.clip(1e-12) ** -0.5 @ directions.T)
