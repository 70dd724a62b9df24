#include "board.h"

Bitboard PAWN_ATTACKS[2][64], KNIGHT_ATTACKS[64], KING_ATTACKS[64], LINES[64][3];
uint8_t RANK_ATTACKS[64][8], RIGHTS_KEPT[64];

static Bitboard step(int square, int files, int ranks) {
    int file = square % 8 + files, rank = square / 8 + ranks;
    return file < 0 || file > 7 || rank < 0 || rank > 7 ? 0 : BIT(8 * rank + file);
}

__attribute__((constructor)) static void fill_tables(void) {
    for (int square = 0; square < 64; square++) {
        PAWN_ATTACKS[WHITE][square] = step(square, -1, 1) | step(square, 1, 1);
        PAWN_ATTACKS[BLACK][square] = step(square, -1, -1) | step(square, 1, -1);
        for (int files = -7; files <= 7; files++)
            for (int ranks = -7; ranks <= 7; ranks++) {
                int distance_squared = files * files + ranks * ranks;
                Bitboard target = distance_squared ? step(square, files, ranks) : 0;
                if (distance_squared <= 2) KING_ATTACKS[square] |= target;
                if (distance_squared == 5) KNIGHT_ATTACKS[square] |= target;
                if (files == 0) LINES[square][0] |= target;
                if (files == ranks) LINES[square][1] |= target;
                if (files == -ranks) LINES[square][2] |= target;
            }
    }
    for (int inner = 0; inner < 64; inner++)
        for (int file = 0; file < 8; file++)
            for (int way = -1; way <= 1; way += 2)
                for (int to = file + way; to >= 0 && to < 8; to += way) {
                    RANK_ATTACKS[inner][file] |= 1 << to;
                    if (inner << 1 >> to & 1) break;
                }
    memset(RIGHTS_KEPT, 15, sizeof RIGHTS_KEPT);
    for (int side = WHITE; side <= BLACK; side++) {
        RIGHTS_KEPT[56 * side] ^= WHITE_LONG << 2 * side;
        RIGHTS_KEPT[56 * side + 4] ^= (WHITE_LONG | WHITE_SHORT) << 2 * side;
        RIGHTS_KEPT[56 * side + 7] ^= WHITE_SHORT << 2 * side;
    }
}

static bool keeps_king_safe(const Position *p, Move move) {
    int from = move_from(move), to = move_to(move), king = king_square(p, p->turn);
    Bitboard taken = BIT(move_kind(move) == EN_PASSANT ? to ^ 8 : to);
    Bitboard blockers = (occupied(p) & ~BIT(from) & ~taken) | BIT(to);
    return !(attackers(p, from == king ? to : king, blockers, !p->turn) & ~taken);
}

void set_en_passant(Position *p, int square) {
    Bitboard takers = PAWN_ATTACKS[!p->turn][square] & p->pieces[PAWN] & p->colour[p->turn];
    while (takers)
        if (keeps_king_safe(p, make_move(EN_PASSANT, pop_lowest(&takers), square, 0)))
            p->en_passant = (uint8_t)square;
}

bool may_castle(const Position *p, bool is_short) {
    int king = 56 * p->turn + 4, way = is_short ? 1 : -1;
    Bitboard between = (is_short ? 0x60ULL : 0x0EULL) << 56 * p->turn;
    if (!has_right(p, is_short) || occupied(p) & between) return false;
    for (int steps = 0; steps <= 2; steps++)
        if (attackers(p, king + way * steps, occupied(p), !p->turn)) return false;
    return true;
}

bool is_legal(const Position *p, Move move) {
    int from = move_from(move), to = move_to(move);
    if (!(p->colour[p->turn] & BIT(from))) return false;
    if (move_kind(move) == CASTLING)
        return move == castling_move(p->turn, to > from) && may_castle(p, to > from);
    int piece = piece_on(p, from);
    return destinations(p, piece, from) & BIT(to) && move == move_between(p, piece, from, to, move & 3) &&
           keeps_king_safe(p, move);
}

/* The squares from which a move may leave the king in check: all in check, and else those in a line with the king. */
static Bitboard risky_squares(const Position *p) {
    int king = king_square(p, p->turn);
    if (in_check(p, p->turn)) return ~0ULL;
    return BIT(king) | bishop_attacks(king, occupied(p)) | rook_attacks(king, occupied(p));
}

int legal_moves(const Position *p, Move *moves) {
    int found = 0;
    Bitboard risky = risky_squares(p);
    for (Bitboard ours = p->colour[p->turn]; ours;) {
        int from = pop_lowest(&ours), piece = piece_on(p, from);
        for (Bitboard targets = destinations(p, piece, from); targets;) {
            Move move = move_between(p, piece, from, pop_lowest(&targets), 0);
            if ((risky & BIT(from) || move_kind(move) == EN_PASSANT) && !keeps_king_safe(p, move)) continue;
            for (int promotion = 0; promotion < (move_kind(move) == PROMOTION ? 4 : 1); promotion++)
                moves[found++] = (Move)(move | promotion);
        }
    }
    for (int is_short = 0; is_short <= 1; is_short++)
        if (may_castle(p, is_short)) moves[found++] = castling_move(p->turn, is_short);
    return found;
}

/* Castling need not be tried: where it is legal, so is the king's single step. */
bool has_legal_move(const Position *p) {
    for (Bitboard ours = p->colour[p->turn]; ours;) {
        int from = pop_lowest(&ours), piece = piece_on(p, from);
        for (Bitboard targets = destinations(p, piece, from); targets;)
            if (keeps_king_safe(p, move_between(p, piece, from, pop_lowest(&targets), 0))) return true;
    }
    return false;
}

const char *settle_position(Position *p, int en_passant) {
    for (int side = WHITE; side <= BLACK; side++) {
        if (count(p->pieces[KING] & p->colour[side]) != 1) return "each side needs exactly one king";
        if (count(p->colour[side]) > 16) return "a side has more than 16 pieces";
        if (count(p->pieces[PAWN] & p->colour[side]) > 8) return "a side has more than 8 pawns";
        for (int is_short = 0; is_short <= 1; is_short++) {
            Move move = castling_move(side, is_short);
            if (p->castling & (is_short ? WHITE_SHORT : WHITE_LONG) << 2 * side &&
                (king_square(p, side) != move_from(move) ||
                 !(p->pieces[ROOK] & p->colour[side] & BIT(move_to(move)))))
                return "a castling right without king and rook at home (Chess960 is not supported)";
        }
    }
    if (p->pieces[PAWN] & BACK_RANKS) return "a pawn stands on the first or last rank";
    if (in_check(p, !p->turn)) return "the side not to move is in check";
    p->en_passant = 0;
    if (en_passant < 0) return NULL;
    if (en_passant / 8 != (p->turn ? 2 : 5) ||
        !(p->pieces[PAWN] & p->colour[!p->turn] & BIT(en_passant ^ 8)) || occupied(p) & BIT(en_passant))
        return "the en-passant square is not behind a pawn that has just moved";
    set_en_passant(p, en_passant);
    return NULL;
}

/* Like fastchess, this stops at two bishops, so that the games are the same. */
static bool insufficient_material(const Position *p) {
    Bitboard others = occupied(p) & ~p->pieces[KING], bishops = p->pieces[BISHOP];
    if (count(others) <= 1) return others == (bishops | p->pieces[KNIGHT]);
    return count(others) == 2 && others == bishops && count(bishops & DARK_SQUARES) != 1;
}

const char *game_ending(const Position *history, int64_t last) {
    const Position *p = &history[last];
    bool stuck = !has_legal_move(p);
    if (stuck && in_check(p, p->turn)) return "checkmate";
    if (p->clock >= 100) return "fifty-move rule";
    if (insufficient_material(p)) return "insufficient material";
    int occurrences = 1;
    for (int64_t back = 4; back <= p->clock && back <= last; back += 2)
        occurrences += same_position(p, p - back);
    if (occurrences >= 3) return "threefold repetition";
    return stuck ? "stalemate" : NULL;
}
