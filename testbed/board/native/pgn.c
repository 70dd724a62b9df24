/* Cuts PGN text into games. Replays their main lines, or outlines them for rating. */
#include "notation.h"

/* Mirrored by Verdict in formats/pgn.py. */
enum { USABLE, OTHER_VARIANT, BAD_START, ILLEGAL_MOVE, NULL_MOVE, UNCLOSED, TOO_LONG, UNREADABLE_TAG, NOT_A_GAME };

/* A result is White's half points, or one of the others. Mirrored by Result in formats/pgn_outlines.py. */
enum { WHITE_WINS = 2, NO_RESULT, UNFINISHED, UNREADABLE_RESULT };

/* Byte offsets into the text. Mirrored by GAME_SPAN in formats/pgn.py. */
typedef struct {
    int64_t tags, moves, end, verdict, culprit, positions;
} GameSpan;

static const char START[] = "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq - 0 1";

/* ---- Tags ---- */

typedef struct {
    const char *name, *name_end, *value, *value_end;
    bool is_readable;
} Tag;

static bool is_named(const Tag *tag, const char *name) {
    return tag->is_readable && is_word(tag->name, tag->name_end, name);
}

static const char *trimmed_end(const char *at, const char *end) {
    while (end > at && is_blank(end[-1])) end--;
    return end;
}

/* The end of the quote at `at`, or NULL. Word processors put curly ones and guillemets, in UTF-8 or Windows-1252. */
static inline const char *skip_quote(const char *at, const char *end) {
    static const char *const TYPESET[] = {"\u201c", "\u201d", "\u201e", "\u201f", "\u2033", "\uff02", "\u00ab",
                                          "\u00bb", "\x93",   "\x94",   "\x84",   "\xab",   "\xbb"};
    if (at == end || is_ascii(*at)) return at < end && *at == '"' ? at + 1 : NULL;
    const char *after = NULL;
    for (size_t i = 0; !after && i < sizeof TYPESET / sizeof *TYPESET; i++) after = skip_prefix(at, end, TYPESET[i]);
    return after;
}

/* Reads the tag that opens at `at`, and returns its end. A name may have any character but quotes and brackets.
   Quotes inside a value are often left unescaped. An unreadable tag ends with its bracket, or else with its line. */
static const char *read_tag(const char *at, const char *end, Tag *tag) {
    tag->is_readable = false;
    tag->name = at = skip_spaces(at + 1, end);
    const char *value = NULL;
    for (; at < end && *at != '[' && *at != ']' && *at != '\n'; at++)
        if ((*at == '"' || is_ascii(at[-1])) && (value = skip_quote(at, end))) break; /* not inside a letter of UTF-8 */
    tag->name_end = trimmed_end(tag->name, at);
    if (!value) return at < end && *at == ']' ? at + 1 : at;
    for (at = value; at < end && *at != '\n'; at++) {
        const char *bracket = (int8_t)*at > '"' ? NULL : skip_quote(at, end);
        if (!bracket) continue;
        bracket = skip_blanks(bracket, end);
        if (bracket == end || *bracket != ']') continue;
        if (at[-1] == '\\' && bracket + 1 < end && !is_blank(bracket[1])) continue;
        tag->value = skip_spaces(value, at);
        tag->value_end = trimmed_end(tag->value, at);
        tag->is_readable = tag->name < tag->name_end;
        return bracket + 1;
    }
    return at;
}

static inline bool opens_line_comment(char c) { return c == ';' || c == '%' || c == '#'; }

static inline const char *skip_line_comments(const char *at, const char *end) {
    while ((at = skip_blanks(at, end)) < end && opens_line_comment(*at)) at = line_end(at, end);
    return at;
}

/* Reads the tag at *at and moves to whatever follows it. False if no tag opens there. */
static bool next_tag(const char **at, const char *end, Tag *tag) {
    if (*at == end || **at != '[') return false;
    *at = skip_line_comments(read_tag(*at, end, tag), end);
    return true;
}

static int result_in_tag(const Tag *tag) {
    const char *at = tag->value, *end = tag->value_end;
    int half_points;
    if (at == end || is_word(at, end, "*") || is_word(at, end, "?")) return UNFINISHED;
    if (is_word(at, end, "=") || is_word(at, end, "=-=") || is_word(at, end, "draw")) return 1;
    return read_result(at, end, &half_points) == end ? half_points : UNREADABLE_RESULT;
}

/* ---- The tokens of the movetext ---- */

typedef enum { WORD, RESULT, COMMENT, UNCLOSED_COMMENT, VARIATION_START, VARIATION_END, TAG } TokenKind;

typedef struct {
    TokenKind kind;
    const char *start, *end;
    int result;
    bool is_typeset; /* a word that is not all ASCII */
} Token;

/* Whether a game's tags start on this line of a comment: with Event, or with any tag after a blank line. */
static bool interrupts_comment(const char *at, const char *end) {
    Tag tag;
    if (at == end || *at != '[') return false;
    read_tag(at, end, &tag);
    return at[-2] == '\n' ? tag.is_readable : is_named(&tag, "event");
}

/* Whether a game's tags start in the middle of a line, as after a file that was cut off: one tag, and another below. */
static bool starts_tags(const char *at, const char *end) {
    Tag tag;
    if (end - at < 2 || at[1] == '%') return false; /* a clock's reading, which most comments are */
    at = skip_spaces(read_tag(at, end, &tag), end);
    if (!tag.is_readable || end - at < 2 || at[0] != '\n' || at[1] != '[') return false;
    read_tag(at + 1, end, &tag);
    return tag.is_readable;
}

/* A comment also gives out where the next game starts, so that one lost brace does not swallow that game. */
static inline Token read_comment(const char *start, const char *end) {
    static const bool MAY_END[256] = {['}'] = true, ['\n'] = true, ['['] = true};
    for (const char *at = start + 1; at < end; at++) {
        while (end - at > 4 && !(MAY_END[(uint8_t)at[0]] | MAY_END[(uint8_t)at[1]] | MAY_END[(uint8_t)at[2]] |
                                 MAY_END[(uint8_t)at[3]]))
            at += 4;
        if (*at == '}') return (Token){COMMENT, start, at + 1};
        if (*at == '\n' && interrupts_comment(at + 1, end)) return (Token){UNCLOSED_COMMENT, start, at + 1};
        if (*at == '[' && starts_tags(at, end)) return (Token){UNCLOSED_COMMENT, start, at};
    }
    return (Token){UNCLOSED_COMMENT, start, end};
}

static bool opens_line(const char *at) {
    while (at[-1] == ' ' || at[-1] == '\t') at--;
    return at[-1] == '\n';
}

/* The start of the next token. Among moves, # and % open a comment only on a line of their own, so that a detached
   sign for mate hides nothing. A list without tags may also have "# " and a remark after its moves. */
static inline const char *token_start(const char *at, const char *end, bool has_tags) {
    while ((at = skip_blanks(at, end)) < end && opens_line_comment(*at)) {
        bool is_remark = !has_tags && skip_prefix(at, end, "# ");
        if (*at != ';' && !is_remark && !opens_line(at)) break;
        at = line_end(at, end);
    }
    return at;
}

static const bool ENDS_WORD[256] = {
    [' '] = true, ['\t'] = true, ['\n'] = true, ['\v'] = true, ['\f'] = true, ['\r'] = true,
    ['{'] = true, ['('] = true,  [')'] = true,  [';'] = true,  ['$'] = true,  ['['] = true,
};

/* A quick test that rules out moves and nearly all move numbers. */
static inline bool may_be_result(const char *at, const char *end) {
    if (*at == '1') return end - at > 2 && !is_digit(at[1]) && (at[1] != '.' || at[2] == '0');
    return *at == '0' || *at == '.' || !is_ascii(*at);
}

/* Whether a word goes on with a piece in brackets, as in a8(Q). No variation is that short. */
static inline bool is_bracketed_piece(const char *at, const char *end) {
    return end - at >= 3 && at[0] == '(' && at[2] == ')' && is_letter(at[1]) && is_digit(at[-1]);
}

/* Inlining lets each of the three loops drop the fields that it does not read. */
static inline __attribute__((always_inline)) Token read_token(const char *start, const char *end) {
    Token token = {WORD, start, start + 1};
    Tag tag;
    switch (*start) {
    case '{': return read_comment(start, end);
    case '(': return (Token){VARIATION_START, start, start + 1};
    case ')': return (Token){VARIATION_END, start, start + 1};
    case '*': return (Token){RESULT, start, start + 1, UNFINISHED};
    case '[':
        token.end = read_tag(start, end, &tag);
        token.kind = tag.is_readable ? TAG : WORD;
        return token;
    case '$':
        while (token.end < end && is_digit(*token.end)) token.end++;
        return token;
    }
    if (may_be_result(start, end)) {
        int result;
        const char *after = read_result(start, end, &result);
        if (after && (after == end || ENDS_WORD[(uint8_t)*after])) return (Token){RESULT, start, after, result};
    }
    char bits = *start;
    while (token.end < end && !ENDS_WORD[(uint8_t)*token.end]) bits |= *token.end++;
    if (is_bracketed_piece(token.end, end))
        for (token.end += 3; token.end < end && !ENDS_WORD[(uint8_t)*token.end];) bits |= *token.end++;
    token.is_typeset = !is_ascii(bits);
    return token;
}

enum { LONGEST_TYPESET_WORD = 32 };

/* A word without its move number. */
typedef struct {
    const char *start, *end;
    char typed[3 * LONGEST_TYPESET_WORD]; /* holds the text of a word that was typeset */
} MoveText;

static bool is_null_move(const MoveText *move) {
    const char *at = move->start, *end = move->end;
    while (end > at && (end[-1] == '!' || end[-1] == '?')) end--;
    return is_word(at, end, "--") || is_word(at, end, "z0") || is_word(at, end, "@@@@") || is_word(at, end, "0000");
}

static bool is_en_passant_mark(const char *at, const char *end) {
    while (!is_letter(end[-1]) && !is_digit(end[-1])) end--;
    return is_word(at, end, "e.p") || is_word(at, end, "ep");
}

/* Annotation glyphs such as $14, !?, +/- and their Unicode forms, and the "e.p." suffix. */
static inline bool is_annotation(const char *at, const char *end) {
    if (at < end && (*at == '$' || (*at == 'e' && is_en_passant_mark(at, end)))) return true;
    for (; at < end; at++)
        if (is_letter(*at) || is_digit(*at)) return false;
    return true;
}

/* Finds the move in a word. False if the word is only a move number or an annotation. */
static inline __attribute__((always_inline)) bool find_move(const Token *word, MoveText *move) {
    const char *start = word->start, *end = word->end;
    if (word->is_typeset && end - start <= LONGEST_TYPESET_WORD) {
        end = write_as_typed(move->typed, start, end);
        start = move->typed;
    }
    const char *at = start;
    while (at < end && is_digit(*at)) at++;
    if (at < end ? *at != '.' : is_word(start, end, "0000")) at = start; /* castling or a null move, in zeros */
    while (at < end && *at == '.') at++;
    move->start = at;
    move->end = end;
    return !is_annotation(at, end) || is_null_move(move);
}

/* ---- Cutting the text into games ---- */

/* The tags end at the first move, or at a repeated name: that opens the next game. */
static const char *tags_end(const char *at, const char *end) {
    unsigned seen = 0;
    Tag tag;
    for (const char *start = at; next_tag(&at, end, &tag); start = at) {
        unsigned name = is_named(&tag, "event") | is_named(&tag, "white") << 1 | is_named(&tag, "fen") << 2 |
                        is_named(&tag, "round") << 3;
        if (seen & name) return start;
        seen |= name;
    }
    return at;
}

/* Whether the text is the number of White's first move and the start of that move, as in "1. e4" or "1.e4". */
static bool is_first_move(const char *at, const char *end) {
    if (*at++ != '1') return false;
    if (at < end && *at == '.') at++;
    at = skip_blanks(at, end);
    return at < end && (is_letter(*at) || *at == '{' || skip_prefix(at, end, "\u2658"));
}

/* Whether the word starts with two letters and has no digit, which no move does. */
static bool is_prose(const Token *word) {
    for (const char *at = word->start; at < word->end; at++)
        if (is_digit(*at)) return false;
    return word->end - word->start > 1 && is_letter(word->start[0]) && is_letter(word->start[1]);
}

/* Whether the word starts another game or its title, though the moves before it have no result. */
static bool starts_next_game(const Token *word, const char *end, int64_t moves, bool has_tags, bool is_numbered) {
    const char *at = word->start;
    if (!moves || (has_tags && *at != '1')) return false;
    if (!is_first_move(at, end)) {
        if (has_tags || is_digit(*at) || !opens_line(at)) return false;
        return !is_numbered || is_prose(word); /* without move numbers, each line is a game */
    }
    /* Some writers put "1." before Black's first move too. */
    return has_tags ? moves > 1 && opens_line(at) : moves > 1 || opens_line(at);
}

/* A comment on the result's own line still belongs to its game, and may say how that ended. */
static const char *after_closing_comment(const char *at, const char *end) {
    const char *next = skip_spaces(at, end);
    if (next == end || *next != '{') return at;
    Token comment = read_comment(next, end);
    return comment.kind == COMMENT ? comment.end : at;
}

/* The moves end with the result. Without one they end at the next tag, or where the numbers start again from 1. */
static const char *moves_end(const char *at, const char *end, bool has_tags) {
    bool is_numbered = false;
    int64_t depth = 0, moves = 0;
    while ((at = token_start(at, end, has_tags)) < end) {
        Token token = read_token(at, end);
        if (token.kind == TAG) break;
        if (token.kind == UNCLOSED_COMMENT) return token.end;
        if (token.kind == RESULT && depth <= 0) return after_closing_comment(token.end, end);
        depth += (token.kind == VARIATION_START) - (token.kind == VARIATION_END);
        if (token.kind == WORD && depth <= 0) {
            if (starts_next_game(&token, end, moves, has_tags, is_numbered)) break;
            is_numbered |= *at >= '1' && *at <= '9';
            moves += token.end[-1] != '.';
        }
        at = token.end;
    }
    return at;
}

/* Finds up to `capacity` games. The last may be incomplete if more text follows. */
int64_t pgn_split(const char *text, int64_t size, GameSpan *games, int64_t capacity) {
    const char *at = text, *end = text + size;
    int64_t found = 0;
    while (found < capacity && (at = skip_line_comments(at, end)) < end) {
        Token remark;
        if (*at == '{' && (remark = read_comment(at, end)).kind == COMMENT) {
            at = remark.end; /* it stands between games */
            continue;
        }
        const char *moves = tags_end(at, end), *stop = moves_end(moves, end, moves > at);
        games[found++] = (GameSpan){.tags = at - text, .moves = moves - text, .end = stop - text};
        at = stop;
    }
    return found;
}

/* ---- Replaying ---- */

/* A game as far as it has been replayed. */
typedef struct {
    Position *line;
    bool keeps_line; /* or else `line` has just the latest position */
    int64_t plies;
    int result;
    const char *culprit;
} Replay;

static bool is_standard_chess(const char *at, const char *end) {
    return at == end || is_word(at, end, "standard") || is_word(at, end, "from position") ||
           is_word(at, end, "chess") || is_word(at, end, "normal") || is_word(at, end, "?");
}

static int replay_tags(const char *at, const char *end, Replay *game) {
    int verdict = USABLE;
    Tag tag;
    for (const char *start = at; next_tag(&at, end, &tag); start = at) {
        if (!tag.is_readable) {
            game->culprit = start;
            return UNREADABLE_TAG; /* it may have been the FEN */
        }
        if (is_named(&tag, "variant") && !is_standard_chess(tag.value, tag.value_end)) {
            game->culprit = tag.value;
            return OTHER_VARIANT;
        }
        if (is_named(&tag, "result")) game->result = result_in_tag(&tag);
        bool gives_start = is_named(&tag, "fen") && tag.value < tag.value_end;
        if (gives_start && read_fen(tag.value, tag.value_end - tag.value, game->line)) {
            game->culprit = tag.value;
            verdict = BAD_START;
        }
    }
    return verdict;
}

/* Whether the moves end here with a result such as 0-0, which both sides lose. That also spells castling, so it must
   be illegal, unless the Result tag is of that kind too. */
static bool is_odd_result(const char *at, const char *end, const Replay *game, Move as_move) {
    if (game->result <= WHITE_WINS || (as_move && game->result != UNREADABLE_RESULT)) return false;
    if (!(at = skip_points(at, end))) return false;
    while ((at = token_start(at, end, true)) < end && *at == '{') at = read_comment(at, end).end;
    return at == end;
}

static int replay_moves(const char *at, const char *end, bool has_tags, Replay *game) {
    int64_t depth = 0;
    MoveText move;
    while ((at = token_start(at, end, has_tags)) < end) {
        Token token = read_token(at, end);
        game->culprit = at;
        at = token.end;
        depth += (token.kind == VARIATION_START) - (token.kind == VARIATION_END);
        if (token.kind == UNCLOSED_COMMENT || depth < 0) return UNCLOSED;
        if (depth) continue;
        if (token.kind == RESULT && game->result > WHITE_WINS) game->result = token.result;
        if (token.kind != WORD || !find_move(&token, &move)) continue;
        Position *p = &game->line[game->keeps_line * game->plies], *next = p + game->keeps_line;
        if (p->ply >= MAX_PLY) return TOO_LONG;
        Move played = read_san(p, move.start, move.end - move.start);
        if (!is_letter(*move.start) && is_odd_result(token.start, end, game, played)) break;
        if (played == NO_MOVE) return is_null_move(&move) ? NULL_MOVE : ILLEGAL_MOVE;
        *next = *p;
        p->move = played;
        play(next, played);
        next->move = NO_MOVE;
        game->plies++;
    }
    return depth ? UNCLOSED : USABLE;
}

/* Plays the moves of a text on a position. Returns their number, or -1 if one is illegal.
   The reader looks back from a # or %, so a text that has nothing before it must start with a line end. */
int64_t play_moves(const char *text, int64_t length, Position *p) {
    Replay game = {.line = p};
    return replay_moves(text, text + length, true, &game) == USABLE ? game.plies : -1;
}

/* Gives each position the game's result, and a hash of the game as its id. */
static void label_positions(Position *line, int64_t length, int result) {
    int for_white = result > WHITE_WINS ? 0 : result - 1;
    uint64_t id = line->turn;
    for (int piece = PAWN; piece <= KING; piece++) id = mix(id + line->pieces[piece]);
    for (int64_t i = 0; i < length; i++) id = mix(id + line[i].colour[WHITE] + line[i].move);
    for (int64_t i = 0; i < length; i++) {
        line[i].game = id;
        line[i].result = (int8_t)(line[i].turn == WHITE ? for_white : -for_white);
    }
}

/* Writes each usable game's start and the position after every move, until `out` might overflow.
   Returns the number of games dealt with. */
int64_t pgn_replay(const char *text, GameSpan *games, int64_t length, Position *out, int64_t capacity) {
    Position start;
    read_fen(START, sizeof START - 1, &start);
    int64_t done = 0;
    for (; done < length && capacity > MAX_PLY; done++) {
        GameSpan *span = &games[done];
        const char *tags = text + span->tags, *moves = text + span->moves;
        Replay game = {.line = out, .keeps_line = true, .result = NO_RESULT, .culprit = tags};
        *out = start;
        int verdict = replay_tags(tags, moves, &game);
        bool has_tags = moves > tags;
        if (verdict == USABLE) verdict = replay_moves(moves, text + span->end, has_tags, &game);
        if (!has_tags && !game.plies && (verdict == USABLE || (verdict == ILLEGAL_MOVE && !is_digit(*moves)))) {
            verdict = NOT_A_GAME;
            game.culprit = moves;
        }
        span->verdict = verdict;
        span->culprit = game.culprit - text;
        span->positions = verdict == USABLE ? game.plies + 1 : 0;
        label_positions(out, span->positions, game.result);
        out += span->positions;
        capacity -= span->positions;
    }
    return done;
}

/* ---- Outlining: what a rating needs. Moves are replayed only where their text does not tell. ---- */

/* Mirrored by Ending in formats/pgn_outlines.py. */
enum { NORMAL_ENDING, UNPLAYED, ON_TIME, BY_ILLEGAL_MOVE, BY_FAULT };
enum { FIRST_PLIES = 32 };

typedef struct {
    uint64_t hash;
    int32_t start, end, fide_id, padding;
} Name;

/* Mirrored by OUTLINE in formats/pgn_outlines.py, which explains the fields. */
typedef struct {
    Name white, black;
    uint64_t start, book, moves, round, limit;
    int32_t plies;
    uint32_t variant;
    uint8_t tag_result, closing_result, ending, has_unreadable_tag, contradicts_mate, padding[3];
    uint16_t first_moves[FIRST_PLIES];
} Outline;

/* How cutechess, fastchess, TCEC, Lichess, Chess.com and the PGN standard word an abnormal ending. */
static const struct {
    const char *words;
    int ending;
} ENDINGS[] = {
    {"on time", ON_TIME}, {"time forfeit", ON_TIME}, {"timeout", ON_TIME}, {"time out", ON_TIME},
    {"out of time", ON_TIME}, {"outoftime", ON_TIME}, {"timeforfeit", ON_TIME}, {"time_forfeit", ON_TIME},
    {"by time", ON_TIME}, {"flag fell", ON_TIME}, {"illegal", BY_ILLEGAL_MOVE}, {"false draw", BY_FAULT},
    {"false win", BY_FAULT}, {"invalid", BY_FAULT}, {"abandon", BY_FAULT}, {"crash", BY_FAULT},
    {"disconnect", BY_FAULT}, {"connection", BY_FAULT}, {"infraction", BY_FAULT}, {"unterminated", BY_FAULT},
    {"emergency", BY_FAULT}, {"death", BY_FAULT}, {"withdraw", BY_FAULT}, {"forfeit", BY_FAULT},
    {"unplayed", UNPLAYED}, {"not played", UNPLAYED}, {"no show", UNPLAYED}, {"no-show", UNPLAYED},
    {"noshow", UNPLAYED}, {"nostart", UNPLAYED}, {"walkover", UNPLAYED}, {"bye", UNPLAYED}, {"default", UNPLAYED},
};

/* The end of the player's name if that stands here, as in "CrashTest won by resignation". */
static const char *after_name(const char *text, Name name, const char *at, const char *end) {
    int64_t length = name.end - name.start;
    bool is_there = length && length < end - at && !memcmp(at, text + name.start, (size_t)length);
    return is_there && !is_letter(at[length]) ? at + length : NULL;
}

static int ending_in(const char *text, const Outline *game, const char *start, const char *end) {
    if (is_word(start, end, "time")) return ON_TIME;
    int ending = NORMAL_ENDING;
    for (const char *at = start; at < end; at++) {
        if (is_blank(*at) || (at > start && is_letter(at[-1]))) continue;
        const char *white = after_name(text, game->white, at, end), *black = after_name(text, game->black, at, end);
        if (white || black) at = (white && (!black || white > black) ? white : black) - 1;
        else if (is_letter(*at))
            for (size_t i = 0; i < sizeof ENDINGS / sizeof *ENDINGS; i++) {
                /* A game with moves was played, whatever its ending is called. */
                int named = ENDINGS[i].ending == UNPLAYED && game->plies > 1 ? NORMAL_ENDING : ENDINGS[i].ending;
                if (named && skip_prefix(at, end, ENDINGS[i].words) && (!ending || named < ending)) ending = named;
            }
    }
    return ending;
}

/* A tag and a comment may both name the ending. The more exact one counts, which has the lower number. */
static void note_ending(const char *text, Outline *game, const char *at, const char *end) {
    int ending = ending_in(text, game, at, end);
    if (ending && (!game->ending || ending < game->ending)) game->ending = (uint8_t)ending;
}

static uint64_t with_byte(uint64_t hash, char byte) { return (hash ^ (uint8_t)byte) * 0x100000001B3ULL; }

/* The hash of no text is 0. */
static uint64_t hash_of(const char *at, const char *end) {
    uint64_t hash = 0;
    while (at < end) hash = with_byte(hash, *at++);
    return mix(hash);
}

static uint64_t hash_of_position(const Position *p) {
    uint64_t hash = mix(p->colour[WHITE]) + (p->turn | p->castling << 1 | p->en_passant << 5);
    for (int piece = PAWN; piece <= KING; piece++) hash = mix(hash + p->pieces[piece]);
    return hash;
}

/* Reads a FEN without its two counters, and returns its hash. One that is not of standard chess goes by its text, and
   leaves the board empty. */
static uint64_t read_start(const Tag *fen, Position *start) {
    const char *end = fen->value;
    for (int field = 0; field < 4; field++) end = word_end(skip_blanks(end, fen->value_end), fen->value_end);
    if (!read_fen(fen->value, end - fen->value, start)) return hash_of_position(start);
    *start = (Position){0};
    return hash_of(fen->value, end);
}

/* A hash of a move that is the same with or without its signs for check, capture and promotion. A piece's origin does
   not count, because SAN gives it or not by the order of the moves. */
static uint64_t hash_of_move(const MoveText *move) {
    uint64_t letters = 0;
    for (const char *at = move->start; at < move->end; at++)
        if ((is_letter(*at) && *at != 'x') || is_digit(*at)) letters = letters << 8 | (*at == '0' ? 'O' : *at);
    char first = *move->start;
    bool is_piece = (first == 'N') | (first == 'B') | (first == 'R') | (first == 'Q') | (first == 'K');
    return mix(is_piece ? (uint64_t)first << 16 | (letters & 0xFFFF) : letters);
}

static void read_name(const Tag *tag, const char *text, Name *name) {
    name->hash = hash_of(tag->value, tag->value_end);
    name->start = (int32_t)(tag->value - text);
    name->end = (int32_t)(tag->value_end - text);
}

static int fide_id_in(const Tag *tag) {
    int id;
    return read_integer(tag->value, tag->value_end, 1, INT32_MAX, &id) ? id : 0;
}

/* A hash of a variant's name without its case and spaces, or 0 for standard chess. */
static uint32_t variant_in(const Tag *tag) {
    uint64_t hash = 0;
    for (const char *at = tag->value; at < tag->value_end; at++)
        if (is_letter(*at) || is_digit(*at)) hash = with_byte(hash, lower(*at));
    return is_standard_chess(tag->value, tag->value_end) ? 0 : (uint32_t)mix(hash) | 1;
}

/* A hash of the part of a round's number before any dot, or 0 if the round is not known. */
static uint64_t hash_of_round(const char *at, const char *end) {
    if (is_word(at, end, "?") || is_word(at, end, "-")) return 0;
    const char *dot = memchr(at, '.', (size_t)(end - at));
    return hash_of(at, dot ? dot : end);
}

/* The two `endings` get the Termination tags, which can be read only once the players and the moves are known. */
static void outline_tags(const char *text, const char *at, const char *end, Outline *game, Position *start,
                         Tag endings[2]) {
    uint64_t event = 0;
    Tag tag;
    while (next_tag(&at, end, &tag)) {
        if (!tag.is_readable) game->has_unreadable_tag = true;
        else if (is_named(&tag, "white")) read_name(&tag, text, &game->white);
        else if (is_named(&tag, "black")) read_name(&tag, text, &game->black);
        else if (is_named(&tag, "result")) game->tag_result = (uint8_t)result_in_tag(&tag);
        else if (is_named(&tag, "event")) event = hash_of(tag.value, tag.value_end);
        else if (is_named(&tag, "round")) game->round = hash_of_round(tag.value, tag.value_end);
        else if (is_named(&tag, "fen") && tag.value < tag.value_end) game->start = read_start(&tag, start);
        else if (is_named(&tag, "whitefideid")) game->white.fide_id = fide_id_in(&tag);
        else if (is_named(&tag, "blackfideid")) game->black.fide_id = fide_id_in(&tag);
        else if (is_named(&tag, "variant")) game->variant = variant_in(&tag);
        else if (is_named(&tag, "searchlimit") || is_named(&tag, "timecontrol"))
            game->limit += hash_of(tag.value, tag.value_end);
        else if (is_named(&tag, "termination")) endings[0] = tag;
        else if (is_named(&tag, "terminationdetails")) endings[1] = tag;
    }
    game->has_unreadable_tag |= !game->variant && !occupied(start); /* as in Chess960 without a Variant tag */
    if (game->round) game->round = mix(game->round) + event;
    if (game->white.fide_id == game->black.fide_id) game->white.fide_id = game->black.fide_id = 0; /* a placeholder */
    game->white.hash += mix((uint64_t)game->white.fide_id);
    game->black.hash += mix((uint64_t)game->black.fide_id);
}

/* Whether a comment's first word is "book", as in {book}, { Book } and {book, mb=+0+0+0+0+0,}.
   {Book exit} is no mark, because writers put it on either side of the book's end. */
static bool is_book_mark(const Token *comment) {
    const char *at = comment->start;
    while (at < comment->end && !is_letter(*at)) at++;
    const char *after = skip_prefix(at, comment->end, "book");
    return after && !is_letter(*after) && !skip_prefix(after, comment->end, " exit");
}

/* Plays the moves of a text from the start of a game. False unless they are legal moves of standard chess. */
static bool replays(const Outline *game, const char *at, const char *end, Position *p) {
    return !game->variant && occupied(p) && play_moves(at, end - at, p) > 0;
}

/* Whether the moves end in mate, and the result is not a win for the side that gave it. */
static bool contradicts_mate(const Outline *game, const char *at, const char *end, Position p) {
    int result = game->tag_result <= WHITE_WINS ? game->tag_result : game->closing_result;
    int mating_side = (p.turn + game->plies + 1) % 2;
    if (result == (mating_side == WHITE ? WHITE_WINS : 0)) return false;
    return replays(game, at, end, &p) && in_check(&p, p.turn) && !has_legal_move(&p);
}

static void outline_moves(const char *text, const char *at, const char *end, bool has_tags, Position start,
                          Outline *game) {
    const char *first = at, *after_last_move = at, *after_book = at;
    int64_t depth = 0, book_plies = 0;
    bool has_left_book = false, has_comment = false, has_check_signs = false;
    char last_sign = 0;
    bool is_in_coordinates = true;
    Position latest = start; /* as long as it is */
    MoveText move;
    while ((at = token_start(at, end, has_tags)) < end) {
        Token token = read_token(at, end);
        at = token.end;
        depth += (token.kind == VARIATION_START) - (token.kind == VARIATION_END);
        if (depth > 0) continue;
        if (token.kind == RESULT) game->closing_result = (uint8_t)token.result;
        if (token.kind == COMMENT && game->plies && !has_left_book && is_book_mark(&token)) {
            game->book = game->start + game->moves;
            after_book = after_last_move;
            book_plies = game->plies;
        }
        has_comment |= token.kind == COMMENT;
        if (token.kind != WORD || !find_move(&token, &move)) continue;
        /* Once a move after the book has had another comment, a further mark is from an engine's own book. */
        has_left_book |= book_plies && book_plies < game->plies && has_comment;
        has_comment = false;
        after_last_move = at;
        uint64_t hash = hash_of_move(&move);
        if (game->plies < FIRST_PLIES) game->first_moves[game->plies] = (uint16_t)hash;
        game->moves += game->plies % 2 ? 3 * hash : hash; /* a sum, so that transposed games agree */
        game->plies++;
        last_sign = move.end[-1];
        has_check_signs |= last_sign == '+';
        is_in_coordinates = is_in_coordinates && play_trusted_uci(&latest, move.start, move.end - move.start);
        if (move.end - move.start > 2 && move.start[1] == '@' && !game->variant && !is_null_move(&move))
            game->variant = 2; /* a drop, as in crazyhouse */
    }
    /* Replaying every game would double the time. So a game that has signs for check is trusted to mark a mate too. */
    bool may_be_mate = is_in_coordinates ? game->plies && in_check(&latest, latest.turn)
                                         : !has_check_signs || !(is_digit(last_sign) || last_sign == 'O');
    game->contradicts_mate = may_be_mate && contradicts_mate(game, first, after_last_move, start);
    if (book_plies && replays(game, first, after_book, &start)) game->book = hash_of_position(&start);
    note_ending(text, game, after_last_move, end);
}

void pgn_outline(const char *text, const GameSpan *games, int64_t length, Outline *out) {
    Position usual;
    read_fen(START, sizeof START - 1, &usual);
    uint64_t usual_start = hash_of_position(&usual);
    for (const GameSpan *span = games; span < games + length; span++, out++) {
        *out = (Outline){.tag_result = NO_RESULT, .closing_result = NO_RESULT};
        Tag endings[2] = {0};
        Position start = usual;
        outline_tags(text, text + span->tags, text + span->moves, out, &start, endings);
        if (out->start == usual_start) out->start = 0;
        outline_moves(text, text + span->moves, text + span->end, span->moves > span->tags, start, out);
        for (int i = 0; i < 2; i++)
            if (endings[i].is_readable) note_ending(text, out, endings[i].value, endings[i].value_end);
    }
}
