#include "notation.h"

static const char LETTERS[] = "PNBRQKpnbrqk", RIGHTS[] = "KQkq";

static inline int index_in(const char *letters, char c) {
    int found = -1;
    for (int i = 0; letters[i]; i++) found = letters[i] == c ? i : found; /* unrolled, this has no branch */
    return found;
}

static int read_square(const char *at) {
    char file = lower(at[0]);
    return file >= 'a' && file <= 'h' && at[1] >= '1' && at[1] <= '8' ? file - 'a' + 8 * (at[1] - '1') : -1;
}

static char *write_square(char *out, int square) {
    *out++ = (char)('a' + square % 8);
    *out++ = (char)('1' + square / 8);
    return out;
}

/* What word processors, phones and web pages put in place of ASCII. UTF-8 comes first, then Windows-1252. */
static const struct {
    const char *typeset, *typed;
} TYPOGRAPHY[] = {
    {"\u2010", "-"}, {"\u2011", "-"}, {"\u2012", "-"}, {"\u2013", "-"}, {"\u2014", "-"}, {"\u2015", "-"},
    {"\u2212", "-"}, {"\ufe63", "-"}, {"\uff0d", "-"}, {"\u00ad", "-"},
    {"\u2026", "..."}, {"\u00d7", "x"}, {"\u00bd", "1/2"}, {"\u2044", "/"},
    {"\u2654", "K"}, {"\u2655", "Q"}, {"\u2656", "R"}, {"\u2657", "B"}, {"\u2658", "N"}, {"\u2659", "P"},
    {"\u265a", "K"}, {"\u265b", "Q"}, {"\u265c", "R"}, {"\u265d", "B"}, {"\u265e", "N"}, {"\u265f", "P"},
    {"\x96", "-"}, {"\x97", "-"}, {"\x85", "..."}, {"\xd7", "x"}, {"\xbd", "1/2"},
};

static bool continues_utf8(char c) { return (c & 0xC0) == 0x80; }

/* The ASCII for the typeset character at *at, which moves past it. NULL if there is no such character. */
static const char *typed_form(const char **at, const char *end) {
    if (*at == end || is_ascii(**at)) return NULL;
    for (size_t i = 0; i < sizeof TYPOGRAPHY / sizeof *TYPOGRAPHY; i++) {
        const char *after = skip_prefix(*at, end, TYPOGRAPHY[i].typeset);
        if (!after) continue;
        *at = after;
        return TYPOGRAPHY[i].typed;
    }
    return NULL;
}

char *write_as_typed(char *out, const char *at, const char *end) {
    while (at < end) {
        const char *typed = typed_form(&at, end);
        if (typed) {
            out = write_text(out, typed);
            continue;
        }
        /* Any other character is copied whole, as its later bytes could pass for Windows-1252. */
        do *out++ = *at++;
        while (at < end && continues_utf8(*at) && !is_ascii(at[-1]));
    }
    return out;
}

/* One side's points in a result. Returns their end, or NULL. */
static const char *read_points(const char *at, const char *end, int *half_points) {
    static const struct {
        const char *text;
        int half_points;
    } SPELLINGS[] = {
        {"1/2", 1}, {"1\u20442", 1}, {"\u00bd", 1}, {"\xbd", 1}, {"0.5", 1}, {"0,5", 1}, {".5", 1},
        {"1.0", 2}, {"1,0", 2}, {"1", 2}, {"0.0", 0}, {"0,0", 0}, {"0", 0},
    };
    for (size_t i = 0; i < sizeof SPELLINGS / sizeof *SPELLINGS; i++) {
        const char *after = skip_prefix(at, end, SPELLINGS[i].text);
        if (!after) continue;
        *half_points = SPELLINGS[i].half_points;
        return after;
    }
    return NULL;
}

/* The end of the dash of any kind at `at`, or NULL. */
static const char *skip_dash(const char *at, const char *end) {
    if (at < end && *at == '-') return at + 1;
    const char *typed = typed_form(&at, end);
    return typed && *typed == '-' ? at : NULL;
}

/* The end of the dash or colon between the two sides' points, with any spaces round it, or NULL. */
static const char *skip_separator(const char *at, const char *end) {
    at = skip_spaces(at, end);
    const char *after = at < end && *at == ':' ? at + 1 : skip_dash(at, end);
    return after ? skip_spaces(after, end) : NULL;
}

const char *read_result(const char *at, const char *end, int *white_half_points) {
    int white, black;
    const char *white_end = read_points(at, end, &white);
    if (!white_end) return NULL;
    const char *black_start = skip_separator(white_end, end);
    const char *black_end = black_start ? read_points(black_start, end, &black) : NULL;
    if (black_end ? white + black != 2 : white != 1) return NULL; /* only a draw may be written as one half */
    if (black_end && skip_prefix(at, end, "1.0") && black_end - black_start == 1) return NULL; /* 1.0-0 castles */
    *white_half_points = white;
    return black_end ? black_end : white_end;
}

const char *skip_points(const char *at, const char *end) {
    int half_points;
    if (!(at = read_points(at, end, &half_points)) || !(at = skip_separator(at, end))) return NULL;
    return read_points(at, end, &half_points);
}

bool read_integer(const char *at, const char *end, int low, int high, int *value) {
    bool negative = at < end && *at == '-';
    if (at < end && (*at == '-' || *at == '+')) at++;
    if (at == end || end - at > 9) return false;
    for (*value = 0; at < end; at++) {
        if (!is_digit(*at)) return false;
        *value = 10 * *value + *at - '0';
    }
    if (negative) *value = -*value;
    return *value >= low && *value <= high;
}

char *write_integer(char *out, int value) {
    if (value < 0) *out++ = '-', value = -value;
    if (value >= 10) out = write_integer(out, value / 10);
    *out++ = (char)('0' + value % 10);
    return out;
}

static bool read_placement(const char *at, const char *end, Position *p) {
    int rank = 7, file = 0;
    for (; at < end; at++) {
        int letter = index_in(LETTERS, *at);
        if (*at == '/' && file == 8 && rank > 0) rank--, file = 0;
        else if (*at >= '1' && *at <= '8' && file < 8) file += *at - '0';
        else if (letter >= 0 && file < 8) put_piece(p, letter / 6, letter % 6, 8 * rank + file++);
        else return false;
    }
    return rank == 0 && file == 8;
}

const char *read_fen(const char *text, int64_t length, Position *p) {
    const char *end = text + length, *starts[6], *ends[6];
    int fields = 0, en_passant = -1, clock = 0, move_number = 1;
    for (const char *at = skip_blanks(text, end); at < end; at = skip_blanks(at, end)) {
        if (fields == 6) return "a FEN has at most six fields";
        starts[fields] = at;
        ends[fields++] = at = word_end(at, end);
    }
    *p = (Position){.score = NO_SCORE};
    if (fields < 4) return "a FEN needs pieces, side to move, castling rights and en-passant square";
    if (!read_placement(starts[0], ends[0], p)) return "the pieces are not eight ranks of eight squares";
    p->turn = is_word(starts[1], ends[1], "b");
    if (!p->turn && !is_word(starts[1], ends[1], "w")) return "the side to move is neither w nor b";
    if (skip_dash(starts[2], ends[2]) != ends[2])
        for (const char *at = starts[2]; at < ends[2]; at++) {
            int right = index_in(RIGHTS, *at);
            if (right < 0) return "the castling rights are not among KQkq (Chess960 is not supported)";
            p->castling |= 1 << right;
        }
    if (skip_dash(starts[3], ends[3]) != ends[3] &&
        (ends[3] - starts[3] != 2 || (en_passant = read_square(starts[3])) < 0))
        return "the en-passant field is not a square";
    if (fields > 4 && !read_integer(starts[4], ends[4], 0, MAX_PLY, &clock))
        return "the halfmove clock is not a number from 0 to 16383";
    if (fields > 5 && !read_integer(starts[5], ends[5], 0, (MAX_PLY + 1) / 2, &move_number))
        return "the move number is not a number from 0 to 8192";
    p->clock = (uint16_t)clock;
    p->ply = (uint16_t)(2 * (move_number ? move_number - 1 : 0) + p->turn);
    return settle_position(p, en_passant);
}

char *write_fen(char *out, const Position *p, int move_number) {
    for (int rank = 7; rank >= 0; rank--) {
        int empty = 0;
        for (int square = 8 * rank; square < 8 * rank + 8; square++) {
            if (!(occupied(p) & BIT(square))) {
                empty++;
                continue;
            }
            if (empty) *out++ = (char)('0' + empty);
            empty = 0;
            *out++ = LETTERS[piece_on(p, square) + (p->colour[BLACK] & BIT(square) ? 6 : 0)];
        }
        if (empty) *out++ = (char)('0' + empty);
        *out++ = rank ? '/' : ' ';
    }
    out = write_text(out, p->turn ? "b " : "w ");
    for (int right = 0; right < 4; right++)
        if (p->castling >> right & 1) *out++ = RIGHTS[right];
    out = write_text(out, p->castling ? " " : "- ");
    out = p->en_passant ? write_square(out, p->en_passant) : write_text(out, "-");
    out = write_integer(write_text(out, " "), p->clock);
    return write_integer(write_text(out, " "), move_number);
}

/* Castling that is written as the king's move: two squares aside, or onto its own rook as in Chess960. */
static Move castling_between(const Position *p, int from, int to) {
    int home = 56 * p->turn + 4;
    bool castles = from == home && (to == home + 2 || to == home - 2 || to == home + 3 || to == home - 4);
    return castles && may_castle(p, to > from) ? castling_move(p->turn, to > from) : NO_MOVE;
}

Move read_uci(const Position *p, const char *text, int64_t length) {
    if (length != 4 && length != 5) return NO_MOVE;
    int from = read_square(text), to = read_square(text + 2);
    int promotion = length == 5 ? index_in("nbrq", lower(text[4])) : 0;
    if (from < 0 || to < 0 || promotion < 0 || !(occupied(p) & BIT(from))) return NO_MOVE;
    int piece = piece_on(p, from);
    Move move = piece == KING ? castling_between(p, from, to) : NO_MOVE;
    if (!move) move = move_between(p, piece, from, to, promotion);
    return (move_kind(move) == PROMOTION) == (length == 5) && is_legal(p, move) ? move : NO_MOVE;
}

bool play_trusted_uci(Position *p, const char *text, int64_t length) {
    int from = length < 4 ? -1 : read_square(text), to = from < 0 ? -1 : read_square(text + 2);
    if (to < 0 || !(p->colour[p->turn] & BIT(from)) || p->pieces[KING] & BIT(to)) return false;
    int piece = piece_on(p, from);
    Move move = piece == KING || length > 4 ? read_uci(p, text, length) : move_between(p, piece, from, to, 0);
    if (move) play(p, move);
    return move;
}

char *write_uci(char *out, Move move) {
    if (move == NO_MOVE) return write_text(out, "0000");
    int from = move_from(move), to = move_to(move);
    if (move_kind(move) == CASTLING) to = to > from ? from + 2 : from - 2;
    out = write_square(write_square(out, from), to);
    if (move_kind(move) == PROMOTION) *out++ = LETTERS[6 + promoted_piece(move)];
    return out;
}

/* The squares among `candidates` from which such a piece can legally reach `to`. */
static Bitboard origins(const Position *p, int piece, Bitboard candidates, int to) {
    Bitboard found = 0;
    for (candidates &= p->pieces[piece] & p->colour[p->turn]; candidates;) {
        int from = pop_lowest(&candidates);
        if (is_legal(p, move_between(p, piece, from, to, 0))) found |= BIT(from);
    }
    return found;
}

static Bitboard file_of(int square) { return 0x0101010101010101ULL << square % 8; }
static Bitboard rank_of(int square) { return 0xFFULL << (square & 56); }

/* Signs of check and of praise, "e.p." in any spelling, and the bracket that closes a8(Q), in any order. */
static const char *without_suffixes(const char *at, const char *end) {
    for (;;) {
        if (end > at && index_in("+#!?.)", end[-1]) >= 0) end--;
        else if (end - at > 3 && lower(end[-1]) == 'p' && is_word(end - 3, end, "e.p")) end -= 3;
        else if (end - at > 2 && lower(end[-1]) == 'p' && is_word(end - 2, end, "ep")) end -= 2;
        else return end;
    }
}

Move read_san(const Position *p, const char *text, int64_t length) {
    const char *at = text, *end = text + length;
    end = without_suffixes(at, end);
    bool is_short = is_word(at, end, "o-o") || is_word(at, end, "0-0");
    if (is_short || is_word(at, end, "o-o-o") || is_word(at, end, "0-0-0"))
        return may_castle(p, is_short) ? castling_move(p->turn, is_short) : NO_MOVE;
    if (end - at < 2) return NO_MOVE;

    int piece = index_in("PNBRQK", *at), promotion = index_in("nbrq", lower(end[-1]));
    Move coordinates = piece < 0 ? read_uci(p, at, end - at) : NO_MOVE;
    if (coordinates) return coordinates;
    if (piece < 0) piece = PAWN;
    else at++;
    if (promotion >= 0) end -= index_in("=(/", end[-2]) >= 0 ? 2 : 1;
    int to = end - at < 2 ? -1 : read_square(end - 2);
    if (to < 0) return NO_MOVE;

    Bitboard candidates = piece == PAWN && end - at == 2 ? file_of(to) : ~0ULL;
    for (; at < end - 2; at++) {
        if (*at >= 'a' && *at <= 'h') candidates &= file_of(*at - 'a');
        else if (*at >= '1' && *at <= '8') candidates &= rank_of(8 * (*at - '1'));
        else if (*at != 'x' && *at != '-' && *at != ':') return NO_MOVE;
    }
    int king = king_square(p, p->turn);
    /* A bare Kg1 may be a slip, so it is not taken for castling. */
    bool may_be_castling = candidates == BIT(king) ? piece == KING || piece == PAWN
                                                   : piece == KING && p->colour[p->turn] & BIT(to);
    if (may_be_castling && promotion < 0 && (coordinates = castling_between(p, king, to))) return coordinates;
    candidates = origins(p, piece, candidates, to);
    if (count(candidates) != 1) return NO_MOVE;
    Move move = move_between(p, piece, lowest(candidates), to, promotion & 3);
    return (move_kind(move) == PROMOTION) == (promotion >= 0) ? move : NO_MOVE;
}

char *write_san(char *out, const Position *p, Move move) {
    int from = move_from(move), to = move_to(move), piece = piece_on(p, from);
    if (move_kind(move) == CASTLING) {
        out = write_text(out, to > from ? "O-O" : "O-O-O");
    } else {
        bool captures = is_capture(p, move) || move_kind(move) == EN_PASSANT;
        Bitboard rivals = piece == PAWN ? 0 : origins(p, piece, ~BIT(from), to);
        if (piece != PAWN) *out++ = LETTERS[piece];
        if (piece == PAWN ? captures : rivals && (!(rivals & file_of(from)) || rivals & rank_of(from)))
            *out++ = (char)('a' + from % 8);
        if (rivals & file_of(from)) *out++ = (char)('1' + from / 8);
        if (captures) *out++ = 'x';
        out = write_square(out, to);
        if (move_kind(move) == PROMOTION) *out++ = '=', *out++ = LETTERS[promoted_piece(move)];
    }
    Position after = *p;
    play(&after, move);
    if (in_check(&after, after.turn)) *out++ = has_legal_move(&after) ? '+' : '#';
    return out;
}

int64_t format_fen(char *out, const Position *p) { return write_fen(out, p, p->ply / 2 + 1) - out; }
int64_t format_uci(char *out, int64_t move) { return write_uci(out, (Move)move) - out; }
