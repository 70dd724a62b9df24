"""What a net thinks the pieces are worth: its evaluation regressed on the differences in material."""

import numpy as np
from numpy.typing import NDArray

from testbed.board.positions import Positions, for_white
from testbed.probing.records import PieceValue
from testbed.probing.splits import folds_of
from testbed.stats.elo import Z95

# Name, bitboard, and the first and last of a side's pieces of that kind that it counts.
TERMS = (
    ("pawn", "pawns", 1, 16),
    ("knight", "knights", 1, 1),
    ("second knight", "knights", 2, 16),
    ("bishop", "bishops", 1, 1),
    ("second bishop", "bishops", 2, 16),
    ("rook", "rooks", 1, 1),
    ("second rook", "rooks", 2, 16),
    ("queen", "queens", 1, 16),
)
JACKKNIFE_GROUPS = 50
FEWEST_GAMES = 5  # with a difference in that piece


def material_differences(positions: Positions) -> NDArray[np.float64]:
    """Returns the side to move's surplus of material in each position, with one column for each of TERMS."""
    columns = []
    for _, kind, first, last in TERMS:
        white, black = (
            np.bitwise_count(positions[kind] & positions[side]).astype(float) for side in ("white", "black")
        )
        columns.append(white.clip(first - 1, last) - black.clip(first - 1, last))
    return np.asarray(np.stack(columns, axis=1) * for_white(positions)[:, None])


def piece_values(positions: Positions, values: NDArray[np.int32]) -> list[PieceValue]:
    """Returns the value of each term, with an error from leaving out groups of games."""
    return _with_errors(positions, _fits(positions, values))


def piece_changes(positions: Positions, values: NDArray[np.int32], baseline: NDArray[np.int32]) -> list[PieceValue]:
    """Returns one net's values minus another's. Both leave out the same games, so the error that they share cancels."""
    own, theirs = _fits(positions, values), _fits(positions, baseline)
    return _with_errors(positions, None if own is None or theirs is None else own - theirs)


def _fits(positions: Positions, values: NDArray[np.int32]) -> NDArray[np.float64] | None:
    """Returns the terms in pawns: a row from all games, and then one without each group.

    None if a pawn is worth nothing.
    """
    rows = np.column_stack([material_differences(positions), np.ones(len(values)), values])
    groups = folds_of(positions, 0, JACKKNIFE_GROUPS)
    by_group = [rows[groups == group].T @ rows[groups == group] for group in np.unique(groups)]
    total = rows.T @ rows
    leaving_one_out = [total - of_group for of_group in by_group]
    fits = np.array([np.linalg.lstsq(sums[:-1, :-1], sums[:-1, -1])[0] for sums in [total, *leaving_one_out]])
    return None if fits[:, 0].min() < 1e-6 else np.asarray(fits / fits[:, :1])


def _with_errors(positions: Positions, fits: NDArray[np.float64] | None) -> list[PieceValue]:
    differences = material_differences(positions)
    known = [len(np.unique(positions["game"][column != 0])) >= FEWEST_GAMES for column in differences.T]
    if not known[0] or fits is None:
        return [PieceValue(piece=name, value=None, error=None) for name, *_ in TERMS]
    errors = Z95 * fits[1:].std(axis=0) * np.sqrt(len(fits) - 2)
    return [
        PieceValue(piece=name, value=float(value) if is_known else None, error=float(error) if is_known else None)
        for (name, *_), value, error, is_known in zip(TERMS, fits[0], errors, known, strict=False)
    ]
