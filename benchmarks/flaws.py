"""Nets with a known flaw: planted in the piece-square weights, or learnt from labels that are biased."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import chess
import numpy as np
from numpy.typing import NDArray

from testbed.board.positions import PIECES, Positions
from testbed.concepts.language import Definition
from testbed.formats.files import PositionFile, write_positions
from testbed.nnue.architecture import FEATURES_PER_KING, INTERNAL_PAWN, KING_BUCKETS, Net

PSQT_UNITS = 16  # in one internal unit
SIZES = (0.075, 0.15, 0.3, 0.6)  # pawns
RAREST = 0.03  # a flaw concerns at least this share of the positions

# A net mirrors the board, so every region is the same on both wings.
_FILE_PAIRS = [chess.BB_FILES[file] | chess.BB_FILES[7 - file] for file in range(4)]
_LONG_DIAGONALS = chess.ray(chess.A1, chess.H8) | chess.ray(chess.H1, chess.A8)
_RING = sum(chess.BB_FILES[2:6]) & sum(chess.BB_RANKS[2:6]) & ~chess.BB_CENTER

# What a side has, in the concept language. None of these is a sum over pieces and squares, so hidden layers learn them.
LEARNT_FLAWS = (
    "SIDE.passed_pawns",
    "SIDE.isolated_pawns",
    "SIDE.doubled_pawns",
    "SIDE.rooks & open_files",
    "SIDE.knights & SIDE.outposts",
    "SIDE.blocked_pawns",
    "SIDE.rooks & SIDE.half_open_files",
    "SIDE.minors & SIDE.pawn_attacks",
    "SIDE.pawns & SIDE.king_zone",
    "SIDE.pawns & beside(SIDE.pawns)",
)


@dataclass(frozen=True)
class PlantedFlaw:
    piece: chess.PieceType
    squares: chess.Bitboard  # as White sees them
    pawns: float

    def planted_in(self, net: Net) -> Net:
        """Returns a net that values the piece on these squares so much higher."""
        psqt = net.psqt.copy().reshape(KING_BUCKETS, FEATURES_PER_KING // 64, 64, -1)
        own, bonus = np.array(list(chess.SquareSet(self.squares))), round(self.pawns * INTERNAL_PAWN * PSQT_UNITS)
        psqt[:, 2 * (self.piece - 1), own] += bonus
        psqt[:, 2 * (self.piece - 1) + 1, own ^ 56] -= bonus
        return replace(net, psqt=psqt.reshape(net.psqt.shape))

    def balance(self, positions: Positions) -> NDArray[np.int64]:
        """Returns how many such pieces White has, minus Black's."""
        men, squares = positions[PIECES[self.piece - 1]], np.uint64(self.squares)
        whites, blacks = men & positions["white"] & squares, (men & positions["black"]).byteswap() & squares
        balance: NDArray[np.int64] = np.bitwise_count(whites).astype(np.int64) - np.bitwise_count(blacks)
        return balance


def _random_region(random: np.random.Generator) -> chess.Bitboard:
    """Most are bands of ranks, of files or of both. One in ten has a shape for which the search has no words."""
    first_rank, first_file = int(random.integers(8)), int(random.integers(4))
    ranks = sum(chess.BB_RANKS[first_rank : first_rank + int(random.integers(1, 5))])
    files = sum(_FILE_PAIRS[first_file : first_file + int(random.integers(1, 3))])
    regions = [chess.BB_ALL, ranks, files, ranks & files, _LONG_DIAGONALS, _RING]
    return regions[random.choice(len(regions), p=[0.1, 0.3, 0.2, 0.3, 0.05, 0.05])]


def random_flaws(seed: int, positions: Positions) -> Iterator[PlantedFlaw]:
    """Yields flaws of each size in turn, without end."""
    random = np.random.default_rng(seed)
    while True:
        for size in SIZES:
            flaw = PlantedFlaw(chess.PAWN, chess.BB_EMPTY, 0)
            while np.mean(flaw.balance(positions) != 0) < RAREST:
                pawns = size * float(random.choice([-1, 1]))
                flaw = PlantedFlaw(int(random.integers(chess.PAWN, chess.KING)), _random_region(random), pawns)
            yield flaw


@dataclass(frozen=True)
class LearntFlaw:
    men: str
    pawns: float

    def balance(self, positions: Positions) -> NDArray[np.int64]:
        whites, blacks = (self.men.replace("SIDE", colour) for colour in ("white", "black"))
        return Definition(f"count({whites}) - count({blacks})").numbers(positions)

    def write_biased(self, data: Path, out: Path) -> None:
        def biased(block: Positions) -> Positions:
            bonus = np.where(block["turn"] == 0, 1, -1) * self.balance(block) * round(self.pawns * INTERNAL_PAWN)
            block["score"] = (block["score"] + bonus).clip(-30_000, 30_000)
            return block

        write_positions(out, map(biased, PositionFile(data)))
