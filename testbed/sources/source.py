"""All that `worth` and `diagnose` need of what they look into, and the source that is a net."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np

from testbed.base.errors import UserError
from testbed.board.positions import Positions, for_white, piece_counts
from testbed.nnue.architecture import INTERNAL_PAWN, Net
from testbed.nnue.inference import Evaluator
from testbed.stats.sample_mean import Floats
from testbed.worth.choices import material_of
from testbed.worth.measuring import white_pawns

SLIGHT_LEAD = 5  # of material; beyond it, engines differ in how soon they call a game won
WON = 15  # pawns; a mate counts as this much, and so does any larger lead
LEAST_AGREEMENT = 0.2  # with the material, as a correlation of signs
# The largest value over the ninth decile. Pawns give above 2 in ordinary games, and chances of winning about 1.1.
SHORT_TAIL, LONG_TAIL = 1.3, 1.75


def _tail(values: Floats) -> float:
    return float(np.abs(values).max() / np.quantile(np.abs(values[values != 0]), 0.9))


class Source(ABC):
    name: str
    identity: object  # all that decides its values
    pawn: float | None = None  # how many of its units were taken for a pawn; None if it has the official net's

    @property
    def evaluator(self) -> Evaluator | None:
        """What values any position at once, if there is such a thing."""
        return None

    @property
    def has_own_pawn(self) -> bool:
        return True

    @abstractmethod
    def scores(self, positions: Positions) -> Floats:
        """Returns its values in its own units, each for White or each for the side to move. A mate is infinite."""

    def calibrate(self, positions: Positions) -> None:
        """Finds whose view its scores have, and the pawn with which it values material as the official net does.

        The positions have that net's values. Only those with more men count, since engines differ most in endings.
        """
        official = (positions["score"] / INTERNAL_PAWN * for_white(positions)).clip(-WON, WON)
        material, scores = material_of(positions), self.scores(positions)
        men = piece_counts(positions)
        slight = material * (np.abs(material) <= SLIGHT_LEAD) * (men >= np.median(men))
        agrees = np.sign(scores) * np.sign(slight)
        as_white, as_mover = abs(agrees.sum()), abs(agrees @ for_white(positions))
        has_size = (agrees != 0) & np.isfinite(scores)
        if not (max(as_white, as_mover) > LEAST_AGREEMENT * np.count_nonzero(slight) and has_size.any()):
            raise UserError(f"the values of {self.name} hardly follow the material; a level game must be near zero")
        if _tail(scores[np.isfinite(scores)]) < SHORT_TAIL and _tail(official) > LONG_TAIL:
            raise UserError(f"the values of {self.name} level off as chances of winning do; give them as pawns")
        self._is_for_mover = bool(as_mover > as_white)
        scores = self._for_white(scores, positions)
        self.pawn = float(np.median(scores[has_size] / slight[has_size]))
        for _ in range(3):  # what counts as won depends on the pawn
            self.pawn *= float(slight @ (scores / self.pawn).clip(-WON, WON) / (slight @ official))

    def _for_white(self, scores: Floats, positions: Positions) -> Floats:
        return np.asarray(scores * for_white(positions)) if self._is_for_mover else scores

    def white_pawns(self, positions: Positions) -> Floats:
        """A source with its own pawn must have been calibrated."""
        assert self.pawn
        return (self._for_white(self.scores(positions), positions) / self.pawn).clip(-WON, WON)


class NetSource(Source):
    def __init__(self, name: str, net: Net, identity: object = None, jobs: int = 0) -> None:
        self.name, self.identity, self._net, self._jobs = name, identity, net, jobs

    @cached_property
    def evaluator(self) -> Evaluator:
        return Evaluator(self._net)

    @property
    def has_own_pawn(self) -> bool:
        return self._net.is_later

    def scores(self, positions: Positions) -> Floats:
        return white_pawns(self._net, positions, self._jobs) * INTERNAL_PAWN

    def white_pawns(self, positions: Positions) -> Floats:
        return super().white_pawns(positions) if self.pawn else white_pawns(self._net, positions, self._jobs)
