"""Our positions as the boards of python-chess."""

from collections.abc import Iterator

import chess

from testbed.board.positions import BITBOARDS, Positions

# The rook of each bit of `castling`, from the lowest.
_CASTLING_ROOKS = (chess.BB_H1, chess.BB_A1, chess.BB_H8, chess.BB_A8)
_ROOKS_THAT_MAY_CASTLE = [
    sum(rook for bit, rook in enumerate(_CASTLING_ROOKS) if rights >> bit & 1) for rights in range(16)
]


def to_boards(positions: Positions) -> Iterator[chess.Board]:
    """Yields a new board for each position, without the moves that led to it.

    Setting the bitboards is over ten times as fast as parsing a FEN.
    """
    fields = [*BITBOARDS, "turn", "castling", "en_passant", "clock", "ply"]
    for row in positions[fields].tolist():
        board = chess.Board(None)
        board.pawns, board.knights, board.bishops, board.rooks, board.queens, board.kings = row[:6]
        white, black, turn, castling, en_passant, clock, ply = row[6:]
        board.occupied_co[chess.WHITE] = white
        board.occupied_co[chess.BLACK] = black
        board.occupied = white | black
        board.turn = turn == 0
        board.castling_rights = _ROOKS_THAT_MAY_CASTLE[castling]
        board.ep_square = en_passant or None
        board.halfmove_clock = clock
        board.fullmove_number = 1 + ply // 2
        yield board
