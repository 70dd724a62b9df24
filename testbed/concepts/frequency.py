"""How often a concept holds, and whether that makes it fit for removal."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from testbed.base.records import Record
from testbed.board.positions import BUCKETS, Mask, Positions, buckets, pieces_in
from testbed.concepts.catalogue import Concept
from testbed.stats.elo import Z95

RAREST = 0.002
COMMONEST = 0.25
MOST_OF_A_PHASE = 0.6
FEWEST_IN_A_PHASE = 200  # positions, for a share to say anything
LEAST_REVERSIBLE = 0.1
FEWEST_GAMES = 20


class Frequency(Record):
    """The share of positions in which a concept holds, overall and in each of the net's buckets."""

    share: float
    by_bucket: list[float | None]
    error_by_bucket: list[float | None]  # 95% half-widths
    unfit: list[str]  # objections to removing the concept


def _share_with_error(holds: Mask, games: NDArray[np.int64]) -> tuple[float | None, float | None]:
    """Returns the share of positions in which the concept holds, and its 95% half-width.

    The error is clustered by game, because the positions of a game resemble each other.
    """
    if not len(holds):
        return None, None
    share = float(holds.mean())
    return share, Z95 * float(np.linalg.norm(np.bincount(games, holds - share))) / len(holds)


def _reversible_share(holds: Mask, games: NDArray[np.int64], plies: NDArray[np.uint16]) -> float | None:
    """Returns the share of games in which the concept is false again later, among those in which it arises."""
    first_true, last_false = np.full(games.max() + 1, np.inf), np.full(games.max() + 1, -1.0)
    np.minimum.at(first_true, games[holds], plies[holds])
    np.maximum.at(last_false, games[~holds], plies[~holds])
    # FENs without move numbers do not say which position of a game came later.
    has_move_numbers = np.bincount(games, plies > 1) > 0
    arises = np.isfinite(first_true) & (np.bincount(games) > 10) & has_move_numbers
    return float(np.mean(last_false[arises] > first_true[arises])) if arises.sum() >= FEWEST_GAMES else None


def frequency(concept: Concept, positions: Positions) -> Frequency:
    holds = concept(positions)
    phase = buckets(positions)
    games = np.unique(positions["game"], return_inverse=True)[1]
    shares, errors = zip(
        *(_share_with_error(holds[phase == b], games[phase == b]) for b in range(BUCKETS)), strict=True
    )
    share = float(holds.mean())
    reversible = _reversible_share(holds, games, positions["ply"])
    sizes = np.bincount(phase, minlength=BUCKETS)
    crowded = [pieces_in(b) for b in range(BUCKETS) if sizes[b] >= FEWEST_IN_A_PHASE and shares[b] > MOST_OF_A_PHASE]
    is_irreversible = reversible is not None and reversible < LEAST_REVERSIBLE
    objections = {
        f"it holds in {share:.1%} of positions, too few for its removal to show": share < RAREST,
        f"it holds in {share:.0%} of positions, so removing it removes much else": share > COMMONEST,
        f"it takes over {MOST_OF_A_PHASE:.0%} of the positions with {' or '.join(crowded)} men": bool(crowded),
        "once it holds it nearly always stays, so whole endings go": is_irreversible,
    }
    unfit = [objection for objection, applies in objections.items() if applies and games.max() + 1 >= FEWEST_GAMES]
    return Frequency(share=share, by_bucket=list(shares), error_by_bucket=list(errors), unfit=unfit)


def unfit_sentence(name: str, objections: Sequence[str]) -> str:
    return f"{name} may be unfit for removal: {'; '.join(objections)}."


def overlap(first: Concept, second: Concept, positions: Positions) -> float | None:
    """Returns the share of the second concept's positions that go when the first is removed."""
    having = positions.compress(second(positions))
    return float(first(having).mean()) if len(having) else None
