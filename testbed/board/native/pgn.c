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

/* Reads the tag that opens at `at`, and returns its end. A name may have any character but quotes and brackets.
   Quotes inside a value are often left unescaped. An unreadable tag ends with its bracket, or else with its line. */
static const char *read_tag(const char *at, const char *end, Tag *tag) {
    tag->is_readable = false;
    tag->name = at = skip_spaces(at + 1, end);
    while (at < end && *at != '"' && *at != '[' && *at != ']' && *at != '\n') at++;
    tag->name_end = trimmed_end(tag->name, at);
    if (at == end || *at != '"') return at < end && *at == ']' ? at + 1 : at;
    const char *value = ++at;
    for (; at < end && *at != '\n'; at++) {
        if (*at != '"') continue;
        const char *bracket = skip_blanks(at + 1, end);
        if (bracket == end || *bracket != ']') continue;
        if (at[-1] == '\\' && bracket + 1 < end && !is_blank(bracket[1])) continue;
        tag->value = skip_spaces(value, at);
        tag->value_end = trimmed_end(tag->value, at);
        tag->is_readable = tag->name < tag->name_end;
        return bracket + 1;
    }
    return at;
}

static bool opens_line_comment(char c) { return c == ';' || c == '%' || c == '#'; }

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
    for (const char *at = start + 1; at < end; at++) {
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

static inline Token read_token(const char *start, const char *end) {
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
static inline bool find_move(const Token *word, MoveText *move) {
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
    if (!moves) return false;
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
        Position *p = &game->line[game->plies];
        if (p->ply >= MAX_PLY) return TOO_LONG;
        p->move = read_san(p, move.start, move.end - move.start);
        if (p->move == NO_MOVE) return is_null_move(&move) ? NULL_MOVE : ILLEGAL_MOVE;
        p[1] = *p;
        play(&p[1], p->move);
        p[1].move = NO_MOVE;
        game->plies++;
    }
    return depth ? UNCLOSED : USABLE;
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
        Replay game = {.line = out, .result = NO_RESULT, .culprit = tags};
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

/* ---- Outlining: what a rating needs. No move is replayed, so games of any variant will do. ---- */

/* Mirrored by Ending in formats/pgn_outlines.py. */
enum { NORMAL_ENDING, UNPLAYED, ON_TIME, BY_ILLEGAL_MOVE, BY_FAULT };
enum { FIRST_PLIES = 32 };

typedef struct {
    uint64_t hash;
    int32_t start, end;
} Name;

/* Mirrored by OUTLINE in formats/pgn_outlines.py, which explains the fields. */
typedef struct {
    Name white, black;
    uint64_t start, book, moves, round, limit;
    int32_t plies;
    uint8_t tag_result, closing_result, ending, has_unreadable_tag;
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

/* A hash of a FEN without its two counters. */
static uint64_t hash_of_position(const char *at, const char *end) {
    uint64_t hash = 0;
    for (int field = 0; field < 4 && (at = skip_blanks(at, end)) < end; field++) {
        const char *field_end = word_end(at, end);
        hash = mix(hash + hash_of(at, field_end));
        at = field_end;
    }
    return hash;
}

/* A hash of a move that is the same with or without its signs for check, capture and promotion. */
static uint64_t hash_of_move(const MoveText *move) {
    uint64_t hash = 0;
    for (const char *at = move->start; at < move->end; at++)
        if ((is_letter(*at) && *at != 'x') || is_digit(*at)) hash = with_byte(hash, *at == '0' ? 'O' : *at);
    return mix(hash);
}

static Name name_in(const Tag *tag, const char *text) {
    return (Name){hash_of(tag->value, tag->value_end), (int32_t)(tag->value - text), (int32_t)(tag->value_end - text)};
}

/* A hash of the part of a round's number before any dot, or 0 if the round is not known. */
static uint64_t hash_of_round(const char *at, const char *end) {
    if (is_word(at, end, "?") || is_word(at, end, "-")) return 0;
    const char *dot = memchr(at, '.', (size_t)(end - at));
    return hash_of(at, dot ? dot : end);
}

/* The two `endings` get the Termination tags, which can be read only once the players and the moves are known. */
static void outline_tags(const char *text, const char *at, const char *end, Outline *game, Tag endings[2]) {
    uint64_t event = 0;
    Tag tag;
    while (next_tag(&at, end, &tag)) {
        if (!tag.is_readable) game->has_unreadable_tag = true;
        else if (is_named(&tag, "white")) game->white = name_in(&tag, text);
        else if (is_named(&tag, "black")) game->black = name_in(&tag, text);
        else if (is_named(&tag, "result")) game->tag_result = (uint8_t)result_in_tag(&tag);
        else if (is_named(&tag, "event")) event = hash_of(tag.value, tag.value_end);
        else if (is_named(&tag, "round")) game->round = hash_of_round(tag.value, tag.value_end);
        else if (is_named(&tag, "fen")) game->start = hash_of_position(tag.value, tag.value_end);
        else if (is_named(&tag, "searchlimit") || is_named(&tag, "timecontrol"))
            game->limit += hash_of(tag.value, tag.value_end);
        else if (is_named(&tag, "termination")) endings[0] = tag;
        else if (is_named(&tag, "terminationdetails")) endings[1] = tag;
    }
    if (game->round) game->round = mix(game->round) + event;
}

/* Whether a comment's first word is "book", as in {book}, { Book } and {book, mb=+0+0+0+0+0,}.
   {Book exit} is no mark, because writers put it on either side of the book's end. */
static bool is_book_mark(const Token *comment) {
    const char *at = comment->start;
    while (at < comment->end && !is_letter(*at)) at++;
    const char *after = skip_prefix(at, comment->end, "book");
    return after && !is_letter(*after) && !skip_prefix(after, comment->end, " exit");
}

static void outline_moves(const char *text, const char *at, const char *end, bool has_tags, Outline *game) {
    const char *after_last_move = at;
    int64_t depth = 0, book_plies = 0;
    bool has_left_book = false, has_comment = false;
    MoveText move;
    while ((at = token_start(at, end, has_tags)) < end) {
        Token token = read_token(at, end);
        at = token.end;
        depth += (token.kind == VARIATION_START) - (token.kind == VARIATION_END);
        if (depth > 0) continue;
        if (token.kind == RESULT) game->closing_result = (uint8_t)token.result;
        if (token.kind == COMMENT && game->plies && !has_left_book && is_book_mark(&token)) {
            game->book = game->moves;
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
        game->moves = mix(game->moves + hash);
        game->plies++;
    }
    note_ending(text, game, after_last_move, end);
}

void pgn_outline(const char *text, const GameSpan *games, int64_t length, Outline *out) {
    uint64_t usual_start = hash_of_position(START, START + sizeof START - 1);
    for (const GameSpan *span = games; span < games + length; span++, out++) {
        *out = (Outline){.tag_result = NO_RESULT, .closing_result = NO_RESULT};
        Tag endings[2] = {0};
        outline_tags(text, text + span->tags, text + span->moves, out, endings);
        outline_moves(text, text + span->moves, text + span->end, span->moves > span->tags, out);
        for (int i = 0; i < 2; i++)
            if (endings[i].is_readable) note_ending(text, out, endings[i].value, endings[i].value_end);
        if (out->start == usual_start) out->start = 0;
    }
}
