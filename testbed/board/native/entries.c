#include "entries.h"

#include <math.h>

const char *entry_flaw(const Position *entry) {
    if (entry->move != NO_MOVE && !is_legal(entry, entry->move)) return "the move is illegal";
    if (entry->ply > MAX_PLY) return "the ply is above 16383";
    return entry->result < -1 || entry->result > 1 ? "the result is not 1, 0 or -1" : NULL;
}

bool continues_chain(const Position *before, const Position *after) {
    if (before->move == NO_MOVE || after->move == NO_MOVE || after->ply != before->ply + 1) return false;
    Position played = *before;
    play(&played, before->move);
    return played.result == after->result && same_position(&played, after);
}

/* Whether at most that many moves lead to `goal`. Only pieces that are not yet in their place are tried. */
static bool can_reach(const Position *start, const Position *goal, int plies) {
    Bitboard changed = changed_squares(start, goal);
    if (!plies || count(changed) > 2 * plies + 2) return false; /* a move changes two squares, and castling four */
    Move moves[MAX_MOVES];
    for (int i = legal_moves(start, moves); i--;) {
        if (!(changed & BIT(move_from(moves[i])))) continue;
        Position next = *start;
        play(&next, moves[i]);
        if (same_position(&next, goal) || can_reach(&next, goal, plies - 1)) return true;
    }
    return false;
}

/* Some converters write the same ply into every entry. Then only the boards show that a game goes on. */
static bool follows_at_same_ply(const Position *before, const Position *after) {
    if (before->move == NO_MOVE || after->move == NO_MOVE || after->ply != before->ply) return false;
    Position played = *before;
    play(&played, before->move);
    if (same_position(&played, after)) return true;
    /* The stored move need not be the one that was played, and a filter may have left positions out. */
    return can_reach(before, after, before->turn == after->turn ? 4 : 3);
}

/* The formats store no game id, and filters cut a game into several chains. Entries stay in one
   game while the later could have come from the earlier. Generated walks, which have no move,
   are stored by rising ply, so a fall in ply starts the next game. */
static bool same_game(const Position *before, const Position *after) {
    int plies = after->ply - before->ply;
    if (before->move == NO_MOVE || after->move == NO_MOVE) return before->move == after->move && plies >= 0;
    if (plies == 0) return follows_at_same_ply(before, after);
    if (plies < 0 || after->result != (plies % 2 ? -before->result : before->result)) return false;
    if (after->castling & ~before->castling || count(occupied(before) ^ occupied(after)) > 4 * plies)
        return false;
    for (int side = WHITE; side <= BLACK; side++) {
        Bitboard was = before->colour[side], is = after->colour[side];
        if (count(is) > count(was) || count(is & after->pieces[PAWN]) > count(was & before->pieces[PAWN]))
            return false;
        if (is & after->pieces[PAWN] & ~(was & before->pieces[PAWN]) & 0xFF00ULL << 40 * side) return false;
    }
    return true;
}

/* A game's id is a hash of its first chain, so that a copy in another file gets the same id. */
void label_chain(GameTracker *tracker, Position *chain, int64_t length) {
    uint64_t game = tracker->last.game;
    if (!tracker->games || !same_game(&tracker->last, chain)) {
        tracker->games++;
        game = 0;
        for (int64_t i = 0; i < length; i++)
            game = mix(game + chain[i].colour[WHITE] + 3 * chain[i].colour[BLACK] + chain[i].move);
    }
    for (int64_t i = 0; i < length; i++) chain[i].game = game;
    tracker->last = chain[length - 1];
}

static bool continues_run(const Position *before, const Position *after) {
    return continues_chain(before, after) || follows_at_same_ply(before, after);
}

void label_games(GameTracker *tracker, Position *entries, int64_t length) {
    for (int64_t start = 0, end = 1; end <= length; end++)
        if (end == length || !continues_run(&entries[end - 1], &entries[end])) {
            label_chain(tracker, entries + start, end - start);
            start = end;
        }
}

/* The probability, by nnue-pytorch's model of December 2022, of the result the game really had. */
static float result_probability(const Position *entry) {
    float t = (entry->ply < 240 ? entry->ply : 240) / 64.0f, x = 100.0f * entry->score / 208;
    x = x > 2000 ? 2000 : x < -2000 ? -2000 : x;
    float a = ((-3.68389304f * t + 30.07065921f) * t - 60.52878723f) * t + 149.53378557f;
    float b = 1.5f * (((-2.0181857f * t + 15.85685038f) * t - 29.83452023f) * t + 47.59078827f);
    float win = 1 / (1 + expf((a - x) / b)), loss = 1 / (1 + expf((a + x) / b));
    return entry->result > 0 ? win : entry->result < 0 ? loss : 1 - win - loss;
}

/* The rules are independent, so one random number is tested against the product of their shares,
   cheapest rule first. Every entry draws one, which keeps the streams of paired nets in step. */
static bool passes(const SkipRules *rules, const Position *entry, double chance) {
    if (entry->score == NO_SCORE) return false;
    if (entry->move == NO_MOVE) return true;
    double share = rules->keep_share * rules->keep_by_piece_count[count(occupied(entry))];
    if (chance >= share) return false;
    if (rules->drop_tactical && (is_capture(entry, entry->move) || in_check(entry, entry->turn))) return false;
    return !rules->follow_wdl || chance < share * result_probability(entry);
}

int64_t apply_skipping(SkipRules *rules, Position *entries, int64_t length) {
    int64_t kept = 0;
    for (int64_t i = 0; i < length; i++)
        if (passes(rules, &entries[i], (double)(int64_t)(next_random(&rules->random_state) >> 11) * 0x1p-53))
            entries[kept++] = entries[i];
    return kept;
}

void find_checks(const Position *positions, int64_t length, bool *checks) {
    for (int64_t i = 0; i < length; i++) checks[i] = in_check(&positions[i], positions[i].turn);
}

/* Guards the writers, whose input may come from a user's own arrays. */
int64_t check_entries(Position *entries, int64_t length, Fault *fault) {
    for (int64_t i = 0; i < length; i++) {
        Position *entry = &entries[i];
        Bitboard seen = 0;
        int men = 0;
        for (int piece = PAWN; piece <= KING; piece++) seen |= entry->pieces[piece], men += count(entry->pieces[piece]);
        if (seen != occupied(entry) || men != count(seen) || entry->colour[WHITE] & entry->colour[BLACK] ||
            entry->turn > BLACK || entry->castling > 15)
            return refuse(fault, i, "the fields contradict each other");
        Position settled = *entry;
        const char *why = settle_position(&settled, entry->en_passant ? entry->en_passant : -1);
        if (why || (why = entry_flaw(&settled))) return refuse(fault, i, why);
    }
    return length;
}
