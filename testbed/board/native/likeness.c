/* The two loops with which games.py puts positions that look alike into groups. */
#include "board.h"

#define HOME_RANKS 0xFFFF00000000FFFFULL

/* The men in which two positions differ, as a percentage of what they have in common. All games share the
   start position, so only changes to it count: a man on a new square fully, and an emptied square half. */
static int unlikeness(const Position *a, const Position *b) {
    Bitboard changed = changed_squares(a, b), same = occupied(a) & ~changed;
    Bitboard at_home = (a->pieces[PAWN] & 0x00FF00000000FF00ULL) | (a->pieces[KNIGHT] & 0x4200000000000042ULL) |
                       (a->pieces[BISHOP] & 0x2400000000000024ULL) | (a->pieces[ROOK] & 0x8100000000000081ULL) |
                       (a->pieces[QUEEN] & 0x0800000000000008ULL) | (a->pieces[KING] & 0x1000000000000010ULL);
    int differing = count(occupied(a) & changed) + count(occupied(b) & changed);
    int common_halves = 2 * count(same & ~at_home) + count(HOME_RANKS & ~occupied(a) & ~occupied(b));
    return 200 * differing / (common_halves + 1);
}

/* For each place in `order`, finds the position among the next `reach` that is most like the one there.
   The unlikeness stops at 255, which the last place gets too. */
void find_partners(const Position *positions, const int32_t *order, int64_t length, int64_t reach,
                   int32_t *partners, uint8_t *unlikenesses) {
    for (int64_t place = 0; place < length; place++) {
        if (place + 16 < length) {
            __builtin_prefetch(positions[order[place + 16]].pieces);
            __builtin_prefetch(&positions[order[place + 16]].colour[BLACK]);
        }
        int least = UINT8_MAX;
        partners[place] = order[place];
        for (int64_t later = place + 1; later <= place + reach && later < length; later++) {
            int found = unlikeness(&positions[order[place]], &positions[order[later]]);
            if (found < least) least = found, partners[place] = order[later];
        }
        unlikenesses[place] = (uint8_t)least;
    }
}

/* Mirrored by GROUP in games.py. Only a group's leader, which leads to itself, has the figures of the whole group. */
typedef struct {
    int32_t leads_to, size, first_stage, last_stage;
} Group;

static int32_t leader_of(Group *groups, int32_t member) {
    int32_t leader = member;
    while (groups[leader].leads_to != leader) leader = groups[leader].leads_to;
    return groups[member].leads_to = leader;
}

static int32_t lower(int32_t a, int32_t b) { return a < b ? a : b; }
static int32_t higher(int32_t a, int32_t b) { return a > b ? a : b; }

/* Joins the groups of each pair in turn, unless they would be too large or their stages overlap too far.
   In the end every member leads straight to its leader. */
void join_groups(Group *groups, int64_t length, const int32_t (*pairs)[2], int64_t pair_count, int64_t largest,
                 int64_t most_overlap) {
    for (int64_t i = 0; i < pair_count; i++) {
        Group *a = &groups[leader_of(groups, pairs[i][0])], *b = &groups[leader_of(groups, pairs[i][1])];
        int32_t overlap = lower(a->last_stage, b->last_stage) - higher(a->first_stage, b->first_stage);
        if (a == b || a->size + b->size > largest || overlap > most_overlap) continue;
        *a = *b = (Group){(a->size < b->size ? b : a)->leads_to, a->size + b->size,
                          lower(a->first_stage, b->first_stage), higher(a->last_stage, b->last_stage)};
    }
    for (int32_t i = 0; i < length; i++) leader_of(groups, i);
}
