/* Static exchanges: what captures win, without a search. */
#pragma once
#include "board.h"

static const int PAWNS_WORTH[6] = {1, 3, 3, 5, 9, 100};

/* The material `side` wins by capturing a piece worth `prize` on `square`, if it chooses to. */
static inline int exchange_gain(const Position *p, int square, Bitboard standing, int side, int prize, int *from) {
    Bitboard takers = attackers(p, square, standing, side) & standing;
    if (!takers) return 0;
    int piece = PAWN, unused;
    while (!(takers & p->pieces[piece])) piece++;
    *from = lowest(takers & p->pieces[piece]);
    int gain = prize - exchange_gain(p, square, standing ^ BIT(*from), !side, PAWNS_WORTH[piece], &unused);
    return gain > 0 ? gain : 0;
}

/* The squares that the side to move attacks. */
static inline Bitboard attacked_squares(const Position *p) {
    const Bitboard *b = p->pieces;
    Bitboard ours = p->colour[p->turn], all = occupied(p), pawns = ours & b[PAWN];
    Bitboard beside_pawns = (pawns & ~FILE_A) >> 1 | (pawns & ~FILE_H) << 1;
    Bitboard attacked = (p->turn ? beside_pawns >> 8 : beside_pawns << 8) | KING_ATTACKS[king_square(p, p->turn)];
    for (Bitboard men = ours & b[KNIGHT]; men;) attacked |= KNIGHT_ATTACKS[pop_lowest(&men)];
    for (Bitboard men = ours & (b[BISHOP] | b[QUEEN]); men;) attacked |= bishop_attacks(pop_lowest(&men), all);
    for (Bitboard men = ours & (b[ROOK] | b[QUEEN]); men;) attacked |= rook_attacks(pop_lowest(&men), all);
    return attacked;
}

/* The legal capture that wins most material, or NO_MOVE. `most` is what it wins, in pawns. */
static inline Move best_capture(const Position *p, int *most) {
    Move best = NO_MOVE;
    int from = 0;
    *most = 0;
    for (Bitboard prey = p->colour[!p->turn] & ~p->pieces[KING] & attacked_squares(p); prey;) {
        int to = pop_lowest(&prey);
        int gain = exchange_gain(p, to, occupied(p), p->turn, PAWNS_WORTH[piece_on(p, to)], &from);
        if (gain <= *most) continue;
        Move move = move_between(p, piece_on(p, from), from, to, QUEEN - KNIGHT);
        if (is_legal(p, move)) best = move, *most = gain;
    }
    return best;
}

static inline Move winning_capture(const Position *p) {
    int unused;
    return best_capture(p, &unused);
}
