/* FEN, UCI, SAN and results. Writers return the end of what they wrote and add no terminator. */
#pragma once
#include "board.h"

static inline bool is_blank(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
static inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
static inline bool is_ascii(char c) { return !(c & 0x80); }
static inline bool is_letter(char c) { return (c | 32) >= 'a' && (c | 32) <= 'z'; }
static inline char lower(char c) { return c >= 'A' && c <= 'Z' ? (char)(c + 32) : c; }

/* Unlike skip_blanks, this stays on the line. */
static inline const char *skip_spaces(const char *at, const char *end) {
    while (at < end && (*at == ' ' || *at == '\t')) at++;
    return at;
}

static inline const char *skip_blanks(const char *at, const char *end) {
    while (at < end && is_blank(*at)) at++;
    return at;
}

static inline const char *word_end(const char *at, const char *end) {
    while (at < end && !is_blank(*at)) at++;
    return at;
}

static inline const char *line_end(const char *at, const char *end) {
    const char *newline = memchr(at, '\n', (size_t)(end - at));
    return newline ? newline : end;
}

static inline char *write_text(char *out, const char *text) {
    while (*text) *out++ = *text++;
    return out;
}

/* The end of `prefix` if the text starts with it in any letter case, or else NULL. `prefix` must be lower case. */
static inline const char *skip_prefix(const char *at, const char *end, const char *prefix) {
    while (at < end && *prefix && lower(*at) == *prefix) at++, prefix++;
    return *prefix ? NULL : at;
}

/* Compares in any letter case; `word` must be lower case. */
static inline bool is_word(const char *at, const char *end, const char *word) {
    const char *after = skip_prefix(at, end, word);
    return after && after == end;
}

/* Copies text with ASCII for its typographic dashes, dots and figurines. It may grow to three times its length. */
char *write_as_typed(char *out, const char *at, const char *end);

/* Reads a result in any of its spellings, such as 1-0, 1/2, 0.5 - 0.5 or 0:1. Returns its end, or NULL. */
const char *read_result(const char *at, const char *end, int *white_half_points);

/* The end of two sides' points that need not add up to one, as in 0-0 for a double forfeit, or NULL. */
const char *skip_points(const char *at, const char *end);

bool read_integer(const char *at, const char *end, int low, int high, int *value);
char *write_integer(char *out, int value);

/* Four to six fields. Returns why the FEN is refused, or NULL. */
const char *read_fen(const char *text, int64_t length, Position *p);
char *write_fen(char *out, const Position *p, int move_number);

/* Both return NO_MOVE unless the text names exactly one legal move. */
Move read_uci(const Position *p, const char *text, int64_t length);
Move read_san(const Position *p, const char *text, int64_t length);

/* Plays a move in coordinates at little cost, trusting that it is legal. False if the text is no such move. */
bool play_trusted_uci(Position *p, const char *text, int64_t length);

char *write_uci(char *out, Move move);
char *write_san(char *out, const Position *p, Move move);
