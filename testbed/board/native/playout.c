/* Games without a search: the net judges a few candidate moves and plays the best of them. */
#include <stdlib.h>

#include "exchange.h"
#include "nnue.h"

/* Values are in internal units. */
enum { PAWN_VALUE = 300, NOISE = 64, CAPTURE_BONUS = 100, CHECK_PENALTY = 50, MATE_VALUE = 30000 };
enum { SURPRISE = 150, DECIDED = 1600, DECIDED_PLIES = 4, LONGEST_SHUFFLE = 24, LONGEST_EXCHANGE = 6 };

/* Plays out the winning captures. */
static void settle(Position *p) {
    Move capture;
    for (int i = 0; i < LONGEST_EXCHANGE && (capture = winning_capture(p)); i++) play(p, capture);
}

/* Writes what each legal move settles to, with that move and the number of its position, for as many positions as
   surely fit. An outcome in check is left out, because no net has learnt those. */
int64_t settle_moves(const Position *positions, int64_t length, Position *out, int64_t capacity, int64_t *parents) {
    int64_t found = 0;
    for (int64_t parent = 0; parent < length && found + MAX_MOVES <= capacity; parent++) {
        Move moves[MAX_MOVES];
        for (int i = 0, options = legal_moves(&positions[parent], moves); i < options; i++) {
            Position *p = &out[found];
            *p = positions[parent];
            play(p, p->move = moves[i]);
            settle(p);
            if (!in_check(p, p->turn)) parents[found++] = parent;
        }
    }
    return found;
}

/* For the side that has just moved, once the winning captures have been played out. */
static int settled_value(const Weights *net, Accumulators *cache, const Position *history, int64_t last) {
    Position p = history[last];
    for (int64_t back = 2; back <= p.clock && back <= last; back += 2)
        if (same_position(&p, &history[last - back])) return 0;
    bool checks = in_check(&p, p.turn);
    if (checks && !has_legal_move(&p)) return MATE_VALUE;
    settle(&p);
    int sign = p.turn == history[last].turn ? -1 : 1;
    return sign * nnue_value(net, cache, &p) - CHECK_PENALTY * checks; /* the net never learnt checks */
}

/* A move's promise is a cheap guess at its worth: the material it takes, less the material it leaves hanging. */
static int material_won(const Position *p, Move move) {
    int won = is_capture(p, move) ? PAWNS_WORTH[piece_on(p, move_to(move))] : 0;
    if (move_kind(move) == PROMOTION) won += PAWNS_WORTH[promoted_piece(move)] - 1;
    return PAWN_VALUE * won + (won ? CAPTURE_BONUS : 0);
}

static int material_hanging(const Position *p, Move move) {
    Position after = *p;
    int lost;
    play(&after, move);
    best_capture(&after, &lost);
    return PAWN_VALUE * lost;
}

/* A promise and its move's number in one integer, so that a plain maximum finds the first of the best. */
static inline int ranked(int promise, int number) { return promise * MAX_MOVES + (MAX_MOVES - 1 - number); }

/* Hanging material only lowers a promise, so it is worked out just for the moves that come to the top. */
VECTORISED static int most_promising(const Position *p, const Move *moves, int options, int *ranks, bool *is_final) {
    int in_eights = (options + 7) & ~7;
    for (;;) {
        int most = INT32_MIN;
        for (int i = 0; i < in_eights; i++) most = ranks[i] > most ? ranks[i] : most;
        int top = MAX_MOVES - 1 - (most & (MAX_MOVES - 1));
        if (is_final[top]) return top;
        int hanging = material_hanging(p, moves[top]);
        if (!hanging) return top;
        ranks[top] -= hanging * MAX_MOVES;
        is_final[top] = true;
    }
}

/* What a player remembers: by how much each move, as a piece and its target, fell short when last tried. */
typedef int Regrets[6][64];

/* Sets the move of history[last] and returns its value. A move that was poor a turn ago is mostly poor
   now, so regrets choose the candidates. The move already there, if any, was taken back; the score there is
   what the reply to it was worth. */
static int choose_move(const Weights *net, Accumulators *cache, Position *history, int64_t last, int64_t candidates,
                       Regrets regrets, uint64_t *random_state) {
    Position *p = &history[last];
    Move moves[MAX_MOVES];
    int ranks[MAX_MOVES], *regret[MAX_MOVES], values[MAX_MOVES], tried[MAX_MOVES];
    bool is_final[MAX_MOVES];
    int options = legal_moves(p, moves), tries = options < candidates ? options : (int)candidates, best = 0;
    for (int i = 0; i < options; i++) {
        regret[i] = &regrets[piece_on(p, move_from(moves[i]))][move_to(moves[i])];
        *regret[i] -= *regret[i] / 8;
        ranks[i] = ranked(material_won(p, moves[i]) - *regret[i] + (int)(next_random(random_state) % NOISE), i);
        is_final[i] = false;
    }
    for (int i = options; i % 8; i++) ranks[i] = INT32_MIN;
    if (tries < 1) return 0;
    for (int t = 0; t < tries; t++) {
        int next = most_promising(p, moves, options, ranks, is_final);
        ranks[next] = INT32_MIN, tried[t] = next;
        p[1] = *p;
        play(&p[1], moves[next]);
        values[t] = moves[next] == p->move ? -p->score : settled_value(net, cache, history, last + 1);
        if (values[t] > values[best]) best = t;
    }
    for (int t = 0; t < tries; t++) {
        int shortfall = values[best] - values[t];
        *regret[tried[t]] = (shortfall < PAWN_VALUE ? shortfall : PAWN_VALUE) - NOISE;
    }
    p->move = moves[tried[best]];
    return values[best];
}

/* Plays on from history[0], and returns the number of positions, at most `longest` + 1.
   A move whose reply comes as a surprise is taken back once, which stands in for a search. */
int64_t play_out(const Weights *net, Position *history, int64_t longest, int64_t candidates, uint64_t random_state) {
    Accumulators *cache = new_accumulators(net);
    if (!cache) return -1;
    Regrets regrets[2] = {0};
    int expected = MATE_VALUE, decided_plies = 0;
    int64_t last = 0, settled = 0; /* earlier moves stand */
    history->move = NO_MOVE;
    while (last < longest && decided_plies < DECIDED_PLIES) {
        Position *p = &history[last];
        if (p->clock >= LONGEST_SHUFFLE || game_ending(history, last)) break;
        int value = choose_move(net, cache, history, last, candidates, regrets[p->turn], &random_state);
        if (last > settled && value + expected > SURPRISE) {
            settled = last--;
            p[-1].score = (int16_t)value;
            continue;
        }
        p[1] = *p;
        play(&p[1], p->move);
        p[1].move = NO_MOVE;
        last++, expected = value;
        decided_plies = abs(value) >= DECIDED ? decided_plies + 1 : 0;
    }
    free(cache);
    return last + 1;
}
