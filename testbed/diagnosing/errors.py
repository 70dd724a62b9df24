"""Where the challenger is further from the official net's values than the baseline is."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from testbed.board.positions import Mask, piece_counts
from testbed.diagnosing.gaps import Floats, Valued, error_by_game, expected_score, slope_on_official
from testbed.stats.estimate import Estimate


@dataclass(frozen=True)
class Misjudging:
    """The challenger's squared errors in some positions, beyond what its general strength explains."""

    explained: Estimate  # their sum, in the unit of `Gaps.total`
    ratio: float  # its squared error there, as a multiple of what its errors elsewhere predict


def _squared_errors(values: Floats, official: Floats) -> Floats:
    on_its_scale = values / np.float32(slope_on_official(values, official))
    errors: Floats = (expected_score(on_its_scale) - expected_score(official)) ** 2
    return errors


class ExtraErrors:
    """A weaker net errs more everywhere, and most where all nets do. So errors are set against the baseline's."""

    def __init__(self, valued: Valued) -> None:
        self._errors = _squared_errors(valued.challenger, valued.official)
        usual = _squared_errors(valued.baseline, valued.official)
        self._men = piece_counts(valued.positions).astype(np.int64)
        factors = np.bincount(self._men, self._errors) / np.bincount(self._men, usual).clip(1e-12)
        self._expected: Floats = factors.astype(np.float32)[self._men] * usual
        self.values: Floats = self._errors - self._expected

    def misjudging(self, holds: Mask, games: NDArray[np.int64]) -> Misjudging | None:
        """Returns None unless the concept holds in some of the positions but not all, and they have extra errors."""
        extra = float(self.values @ holds)
        if holds.all() or not extra > 0:
            return None
        # The extra errors add up to 0 for each number of men, so centring changes only the standard error.
        shares = np.bincount(self._men, holds) / np.bincount(self._men).clip(1)
        terms = self.values * (holds - shares.astype(np.float32)[self._men])
        error = error_by_game(terms - terms.mean(), games)
        inside, outside = (
            float(self._errors @ part) / max(float(self._expected @ part), 1e-12) for part in (holds, ~holds)
        )
        return Misjudging(Estimate.of(extra, max(error, 1e-12)), inside / max(outside, 1e-12))
