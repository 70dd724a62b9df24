/* The rules of standard chess on bitboards. Squares: a1 = 0, b1 = 1, ..., h8 = 63. */
#pragma once
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef uint64_t Bitboard;

/* kind << 14 | from << 8 | to << 2 | promotion, as in a binpack. Castling names the rook's square. */
typedef uint16_t Move;

enum { WHITE, BLACK };
enum { PAWN, KNIGHT, BISHOP, ROOK, QUEEN, KING };
enum { NORMAL, PROMOTION, CASTLING, EN_PASSANT };
enum { WHITE_SHORT = 1, WHITE_LONG = 2, BLACK_SHORT = 4, BLACK_LONG = 8 };
enum { NO_MOVE = 0, NO_SCORE = 32002, MAX_PLY = 16383, MAX_MOVES = 512 };

/* Mirrored by POSITION in positions.py. */
typedef struct {
    Bitboard pieces[6];
    Bitboard colour[2];
    uint64_t game;
    int16_t score; /* internal units, side to move's view */
    Move move;
    uint16_t ply;
    uint16_t clock;
    int8_t result; /* 1, 0 or -1, side to move's view */
    uint8_t turn;
    uint8_t castling;
    uint8_t en_passant; /* 0 unless the capture is legal */
    uint32_t padding;
} Position;

/* Where and why input was refused. Mirrored by Fault in __init__.py. */
typedef struct {
    int64_t at;
    const char *why;
} Fault;

static inline int64_t refuse(Fault *fault, int64_t at, const char *why) {
    *fault = (Fault){at, why};
    return -1;
}

#define BIT(square) (1ULL << (square))
#define BACK_RANKS 0xFF000000000000FFULL
#define FILE_A 0x0101010101010101ULL
#define FILE_H 0x8080808080808080ULL
#define DARK_SQUARES 0xAA55AA55AA55AA55ULL

extern Bitboard PAWN_ATTACKS[2][64], KNIGHT_ATTACKS[64], KING_ATTACKS[64], LINES[64][3];
extern uint8_t RANK_ATTACKS[64][8], RIGHTS_KEPT[64];

static inline int count(Bitboard squares) { return __builtin_popcountll(squares); }
static inline int lowest(Bitboard squares) { return __builtin_ctzll(squares); }

static inline int pop_lowest(Bitboard *squares) {
    int square = lowest(*squares);
    *squares &= *squares - 1;
    return square;
}

/* SplitMix64's finaliser: hashes, and random numbers that are the same on every machine. */
static inline uint64_t mix(uint64_t x) {
    x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9ULL;
    x = (x ^ (x >> 27)) * 0x94D049BB133111EBULL;
    return x ^ (x >> 31);
}

static inline uint64_t next_random(uint64_t *state) { return mix(*state += 0x9E3779B97F4A7C15ULL); }

static inline Move make_move(int kind, int from, int to, int promotion) {
    return (Move)(kind << 14 | from << 8 | to << 2 | promotion);
}
static inline int move_kind(Move move) { return move >> 14; }
static inline int move_from(Move move) { return move >> 8 & 63; }
static inline int move_to(Move move) { return move >> 2 & 63; }
static inline int promoted_piece(Move move) { return KNIGHT + (move & 3); }

static inline Bitboard occupied(const Position *p) { return p->colour[WHITE] | p->colour[BLACK]; }
static inline int king_square(const Position *p, int side) {
    return lowest(p->pieces[KING] & p->colour[side]);
}

/* The squares on which the two positions differ. */
static inline Bitboard changed_squares(const Position *a, const Position *b) {
    Bitboard changed = (a->colour[WHITE] ^ b->colour[WHITE]) | (a->colour[BLACK] ^ b->colour[BLACK]);
    for (int piece = PAWN; piece <= KING; piece++) changed |= a->pieces[piece] ^ b->pieces[piece];
    return changed;
}

/* The square must be occupied. */
static inline int piece_on(const Position *p, int square) {
    const Bitboard *b = p->pieces;
    return (int)(((b[KNIGHT] | b[ROOK] | b[KING]) >> square & 1) |
                 ((b[BISHOP] | b[ROOK]) >> square & 1) << 1 |
                 ((b[QUEEN] | b[KING]) >> square & 1) << 2);
}

static inline void put_piece(Position *p, int side, int piece, int square) {
    p->pieces[piece] |= BIT(square);
    p->colour[side] |= BIT(square);
}

/* Hyperbola quintessence: needs no large table and no particular instruction set. */
static inline Bitboard line_attacks(int square, Bitboard blockers, Bitboard line) {
    Bitboard up = blockers & line, down = __builtin_bswap64(up);
    return ((up - BIT(square)) ^ __builtin_bswap64(down - BIT(square ^ 56))) & line;
}

static inline Bitboard bishop_attacks(int square, Bitboard blockers) {
    return line_attacks(square, blockers, LINES[square][1]) |
           line_attacks(square, blockers, LINES[square][2]);
}

static inline Bitboard rook_attacks(int square, Bitboard blockers) {
    int rank_start = square & 56;
    return line_attacks(square, blockers, LINES[square][0]) |
           (Bitboard)RANK_ATTACKS[blockers >> (rank_start + 1) & 63][square & 7] << rank_start;
}

static inline Bitboard attackers(const Position *p, int square, Bitboard blockers, int side) {
    const Bitboard *b = p->pieces;
    return p->colour[side] & ((PAWN_ATTACKS[!side][square] & b[PAWN]) |
                              (KNIGHT_ATTACKS[square] & b[KNIGHT]) | (KING_ATTACKS[square] & b[KING]) |
                              (bishop_attacks(square, blockers) & (b[BISHOP] | b[QUEEN])) |
                              (rook_attacks(square, blockers) & (b[ROOK] | b[QUEEN])));
}

static inline bool in_check(const Position *p, int side) {
    return attackers(p, king_square(p, side), occupied(p), !side) != 0;
}

/* Where a piece of the side to move may go, ignoring checks and castling. */
static inline Bitboard destinations(const Position *p, int piece, int from) {
    Bitboard all = occupied(p), open = ~p->colour[p->turn];
    switch (piece) {
    case PAWN: {
        Bitboard step = (p->turn ? BIT(from) >> 8 : BIT(from) << 8) & ~all;
        Bitboard leap = (p->turn ? (step & 0xFFULL << 40) >> 8 : (step & 0xFFULL << 16) << 8) & ~all;
        Bitboard prey = p->colour[!p->turn] | (BIT(p->en_passant) & ~1ULL);
        return step | leap | (PAWN_ATTACKS[p->turn][from] & prey);
    }
    case KNIGHT: return KNIGHT_ATTACKS[from] & open;
    case BISHOP: return bishop_attacks(from, all) & open;
    case ROOK: return rook_attacks(from, all) & open;
    case QUEEN: return (bishop_attacks(from, all) | rook_attacks(from, all)) & open;
    default: return KING_ATTACKS[from] & open;
    }
}

/* The move from `from` to one of its destinations; `promotion` is 0 (knight) to 3 (queen). */
static inline Move move_between(const Position *p, int piece, int from, int to, int promotion) {
    if (piece == PAWN && BIT(to) & BACK_RANKS) return make_move(PROMOTION, from, to, promotion);
    return make_move(piece == PAWN && to == p->en_passant ? EN_PASSANT : NORMAL, from, to, 0);
}

static inline Move castling_move(int side, bool is_short) {
    return make_move(CASTLING, 56 * side + 4, 56 * side + 7 * is_short, 0);
}

static inline bool has_right(const Position *p, bool is_short) {
    return p->castling & (is_short ? WHITE_SHORT : WHITE_LONG) << 2 * p->turn;
}

static inline bool is_capture(const Position *p, Move move) {
    return p->colour[!p->turn] & BIT(move_to(move));
}

void set_en_passant(Position *p, int square);
bool may_castle(const Position *p, bool is_short);

/* Plays a pseudo-legal move. Score, move and game are left as they were. */
static inline void play(Position *p, Move move) {
    int us = p->turn, from = move_from(move), to = move_to(move), piece = piece_on(p, from);
    bool irreversible = (piece == PAWN) | is_capture(p, move);
    Bitboard vacated = BIT(from) | BIT(to);
    if (move_kind(move) == EN_PASSANT) vacated |= BIT(to ^ 8);
    for (int each = PAWN; each <= KING; each++) p->pieces[each] &= ~vacated;
    p->colour[WHITE] &= ~vacated;
    p->colour[BLACK] &= ~vacated;
    if (move_kind(move) == CASTLING) {
        put_piece(p, us, KING, to > from ? from + 2 : from - 2);
        put_piece(p, us, ROOK, to > from ? from + 1 : from - 1);
    } else {
        put_piece(p, us, move_kind(move) == PROMOTION ? promoted_piece(move) : piece, to);
    }
    p->castling &= RIGHTS_KEPT[from] & RIGHTS_KEPT[to];
    p->clock = irreversible ? 0 : p->clock + 1;
    p->ply++;
    p->result = -p->result;
    p->turn = !us;
    p->en_passant = 0;
    if ((piece == PAWN) & ((from ^ to) == 16)) set_en_passant(p, to ^ 8);
}

static inline bool same_position(const Position *a, const Position *b) {
    return !memcmp(a, b, 8 * sizeof(Bitboard)) && a->turn == b->turn && a->castling == b->castling &&
           a->en_passant == b->en_passant;
}

bool is_legal(const Position *p, Move move);
int legal_moves(const Position *p, Move *moves);
bool has_legal_move(const Position *p);

/* Why the position cannot occur in a game, or NULL. Drops an unusable en-passant square. */
const char *settle_position(Position *p, int en_passant);

/* Why the game is over at history[last], or NULL. */
const char *game_ending(const Position *history, int64_t last);
