"""The gap between two nets' values, as far as it could change a game, and how much of it some balance explains."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from testbed.board.positions import Positions, for_white, piece_counts
from testbed.diagnosing.traits import Balance
from testbed.nnue.architecture import INTERNAL_PAWN
from testbed.stats.estimate import Estimate

Floats = NDArray[np.float32]

# The lead that gives an expected score of 73%. It is about that of the trainer's curve.
PAWNS_PER_LOGIT = 1.2


def expected_score(pawns: Floats) -> Floats:
    score: Floats = 0.5 + 0.5 * np.tanh(pawns * np.float32(0.5 / PAWNS_PER_LOGIT))
    return score


def white_pawns(positions: Positions, values: NDArray[np.integer]) -> Floats:
    """Turns raw values for the side to move into pawns for White."""
    return (values * for_white(positions)).astype(np.float32) / np.float32(INTERNAL_PAWN)


def steepness(pawns: Floats) -> Floats:
    """Returns how much a small error in each value changes the expected score. In a won position it changes nothing."""
    score = expected_score(pawns)
    slope: Floats = score * (1 - score) / np.float32(PAWNS_PER_LOGIT)
    return slope


@dataclass(frozen=True)
class Valued:
    """Positions with three values of each, in pawns for White. Both nets are on the baseline's scale."""

    positions: Positions
    official: Floats
    baseline: Floats
    challenger: Floats

    def only(self, chosen: NDArray[np.bool_] | NDArray[np.int64]) -> "Valued":
        places = np.flatnonzero(chosen) if chosen.dtype == np.bool_ else chosen
        return Valued(
            self.positions.take(places), self.official[places], self.baseline[places], self.challenger[places]
        )

    def corrected(self, balance: Balance, shift: float) -> "Valued":
        """Returns these values as they would be if the challenger did not have that shift."""
        return replace(self, challenger=self.challenger - np.float32(shift) * balance)


def slope_on_official(values: Floats, official: Floats) -> float:
    """Returns how many of a net's pawns one of the official net's is."""
    weighted = steepness(official) ** 2 * official
    return float(weighted @ values) / float(weighted @ official)


def error_by_game(terms: Floats, games: NDArray[np.int64]) -> float:
    """Returns the standard error of the sum of terms whose mean is 0. Those of one game are not independent."""
    return float(np.linalg.norm(np.bincount(games, terms)))


class Gaps:
    """The challenger's value minus the baseline's, in expected score.

    What follows the official value, the phase or the side to move is taken out first. Nets that differ only in scale or
    in the worth of a tempo would otherwise seem to value every piece differently.
    """

    def __init__(self, valued: Valued) -> None:
        self._steepness = steepness(valued.official)
        lead, phase = valued.official, piece_counts(valued.positions) / np.float32(32)
        tempo = for_white(valued.positions).astype(np.float32)
        general = np.array([lead, lead * phase, lead * np.abs(lead), tempo, tempo * phase]) * self._steepness
        # Orthonormal rows, so that taking them out is one product. A sample of a single phase lacks some.
        variances, directions = np.linalg.eigh((general @ general.T).astype(np.float64))
        is_present = variances > 1e-6 * variances.max()
        whitening = (directions[:, is_present] / np.sqrt(variances[is_present])).T.astype(np.float32)
        self._general: Floats = whitening @ general
        self.values = self._beyond_general((valued.challenger - valued.baseline) * self._steepness)

    def _beyond_general(self, values: Floats) -> Floats:
        rest: Floats = values - (self._general @ values) @ self._general
        return rest

    @property
    def total(self) -> float:
        """The sum of the squared gaps."""
        return float(self.values @ self.values)

    def explained_by(self, balance: Balance) -> float:
        """Returns how much of the total a shift in proportion to this balance accounts for."""
        weighted = balance * self._steepness
        along_general = self._general @ weighted
        whole = float(weighted @ weighted)
        own = whole - float(along_general @ along_general)
        return float(weighted @ self.values) ** 2 / own if own > 1e-3 * whole else 0.0

    def shift(self, balance: Balance, games: NDArray[np.int64]) -> Estimate | None:
        """Returns how many pawns more the challenger gives for each unit of the balance. None if that is always 0."""
        own = self._beyond_general(balance * self._steepness)
        if not (size := float(own @ own)):
            return None
        shift = float(own @ self.values) / size
        error = error_by_game(own * (self.values - np.float32(shift) * own), games) / size
        return Estimate.of(shift, max(error, 1e-9))


def distance_from_official(valued: Valued) -> float:
    """Returns the sum of the squared gaps between the official net and whichever of the two is nearer to it."""
    official = valued.official
    on_its_scale = (
        each / np.float32(slope_on_official(each, official)) for each in (valued.baseline, valued.challenger)
    )
    return min(Gaps(Valued(valued.positions, official, official, values)).total for values in on_its_scale)
