#include "nnue.h"

#include <stdlib.h>

enum { CACHE_LINE = 64 };

/* HalfKAv2_hm: the board is flipped so that the side's own king stands on files e to h. */
static inline int orientation(int side, int king) { return 56 * side ^ (king % 8 < 4 ? 7 : 0); }

static inline int first_feature(int oriented_king) {
    return 704 * (4 * (7 - oriented_king / 8) + 7 - oriented_king % 8);
}

/* By piece, and then by whether it is the other side's. */
static const int16_t PLANE_START[8][2] = {{0, 64}, {128, 192}, {256, 320}, {384, 448}, {512, 576}, {640, 640}};

static inline int clamp(int64_t value) { return value < 0 ? 0 : value > 127 ? 127 : (int)value; }

/* For each position: the numbers of 32 features of the side to move, then 32 of the other, padded with 0. */
void nnue_features(const Position *positions, const int64_t *order, int64_t length, const int16_t *numbers,
                   int16_t (*restrict features)[2][32]) {
    for (int64_t i = 0; i < length; i++) {
        const Position *p = &positions[order[i]];
        __builtin_prefetch(&positions[order[i + 4 < length ? i + 4 : i]]);
        int us = p->turn, our_king = king_square(p, us), their_king = king_square(p, !us), n = 0;
        int our_flip = orientation(us, our_king), their_flip = orientation(!us, their_king);
        const int16_t *ours = numbers + first_feature(our_king ^ our_flip);
        const int16_t *theirs = numbers + first_feature(their_king ^ their_flip);
        memset(features[i], 0, sizeof features[i]);
        for (Bitboard men = occupied(p); men && n < 32; n++) {
            int square = pop_lowest(&men), is_theirs = p->colour[!us] >> square & 1;
            const int16_t *start = PLANE_START[piece_on(p, square)];
            features[i][0][n] = ours[start[is_theirs] + (square ^ our_flip)];
            features[i][1][n] = theirs[start[!is_theirs] + (square ^ their_flip)];
        }
    }
}

Accumulators *new_accumulators(const Weights *net) {
    size_t row_bytes = (size_t)net->width * sizeof(int16_t);
    Accumulators *cache = malloc(sizeof *cache + 128 * row_bytes + CACHE_LINE);
    if (!cache) return NULL;
    int16_t *sums = cache->all_sums + -(uintptr_t)cache->all_sums % CACHE_LINE / sizeof(int16_t);
    for (int i = 0; i < 128; i++, sums += net->width)
        cache->by_king[i / 64][i % 64] = (Accumulator){.sums = memcpy(sums, net->bias, row_bytes)};
    return cache;
}

/* The rows of the pieces that have come, or of those that have gone. */
typedef struct {
    const int16_t *rows[64];
    int length;
} Changes;

static const int16_t NO_ROW[MAX_WIDTH];

static inline const int16_t *nth_row(const Changes *changes, int n) {
    return n < changes->length ? changes->rows[n] : NO_ROW;
}

VECTORISED static const Accumulator *accumulate(const Weights *net, Accumulators *cache, const Position *p, int side) {
    int king = king_square(p, side), flip = orientation(side, king), first = first_feature(king ^ flip);
    int64_t width = net->width;
    Accumulator *known = &cache->by_king[side][king];
    Changes come, gone;
    come.length = gone.length = 0;
    for (int owner = WHITE; owner <= BLACK; owner++)
        for (int piece = PAWN; piece <= KING; piece++) {
            Bitboard men = p->pieces[piece] & p->colour[owner], changed = men ^ known->men[owner][piece];
            known->men[owner][piece] = men;
            while (changed) {
                int square = pop_lowest(&changed), feature = first + PLANE_START[piece][owner != side] + (square ^ flip);
                bool has_come = men & BIT(square);
                Changes *changes = has_come ? &come : &gone;
                changes->rows[changes->length++] = net->rows + feature * width;
                for (int b = 0; b < BUCKETS; b++)
                    known->psqt[b] += (has_come ? 1u : -1u) * (uint32_t)net->psqt[feature * BUCKETS + b];
            }
        }
    /* Four rows at a time, because most of the time goes into waiting for them. */
    int16_t *restrict sums = known->sums;
    for (int n = 0; n < come.length || n < gone.length; n += 2) {
        const int16_t *restrict a = nth_row(&come, n), *restrict b = nth_row(&come, n + 1);
        const int16_t *restrict c = nth_row(&gone, n), *restrict d = nth_row(&gone, n + 1);
        for (int64_t j = 0; j < width; j++) sums[j] = (int16_t)(sums[j] + a[j] + b[j] - c[j] - d[j]);
    }
    return known;
}

VECTORISED static void transform(const Weights *net, Accumulators *cache, const Position *p, int16_t *restrict x,
                                 int32_t *psqt) {
    const Accumulator *views[2] = {accumulate(net, cache, p, p->turn), accumulate(net, cache, p, !p->turn)};
    int64_t half = net->width / 2;
    for (int view = 0; view < 2; view++) {
        const int16_t *restrict sums = views[view]->sums;
        for (int64_t j = 0; j < half; j++) {
            int16_t a = sums[j], b = sums[j + half];
            a = a < 0 ? 0 : a, a = a > 127 ? 127 : a;
            b = b < 0 ? 0 : b, b = b > 127 ? 127 : b;
            x[view * half + j] = (int16_t)((uint16_t)(a * b) >> 7);
        }
    }
    for (int b = 0; b < BUCKETS; b++) psqt[b] = (int32_t)(views[0]->psqt[b] - views[1]->psqt[b]) / 2;
}

/* A dense layer, four neurons at a time so that each input is loaded once for them. */
static inline void dense(const int16_t *restrict weights, const int32_t *bias, const int16_t *restrict x, int64_t inputs,
                         int32_t *restrict out, int neurons) {
    for (int i = 0; i < neurons; i += 4) {
        const int16_t *restrict w = weights + i * inputs;
        int32_t s0 = 0, s1 = 0, s2 = 0, s3 = 0;
#pragma GCC unroll 1
        for (int64_t j = 0; j < inputs; j++) {
            s0 += w[j] * x[j], s1 += w[inputs + j] * x[j];
            s2 += w[2 * inputs + j] * x[j], s3 += w[3 * inputs + j] * x[j];
        }
        out[i] = s0 + bias[i], out[i + 1] = s1 + bias[i + 1], out[i + 2] = s2 + bias[i + 2], out[i + 3] = s3 + bias[i + 3];
    }
}

/* Runs one stack and returns its positional value. Sums wrap as the engine's do (-fwrapv). */
VECTORISED static int32_t run_stack(const Weights *net, int stack, const int16_t *restrict x, int32_t *y, int32_t *z) {
    int first_a = stack * LAYER_A, first_b = stack * LAYER_B;
    dense(net->a_weights + first_a * net->width, net->a_bias + first_a, x, net->width, y, LAYER_A);
    int16_t u[LAYER_B] = {0};
    for (int i = 0; i < LAYER_A - 1; i++) {
        u[i] = (int16_t)clamp((int64_t)y[i] * y[i] >> 19);
        u[LAYER_A - 1 + i] = (int16_t)clamp(y[i] >> 6);
    }
    dense(net->b_weights + first_b * LAYER_B, net->b_bias + first_b, u, LAYER_B, z, LAYER_B);
    int32_t output = net->out_bias[stack];
    for (int i = 0; i < LAYER_B; i++) {
        int32_t shifted = z[i] >> 6;
        output += net->out_weights[first_b + i] * (shifted < 0 ? 0 : shifted > 127 ? 127 : shifted);
    }
    return output + y[LAYER_A - 1] * 9600 / 8128;
}

/* The two parts of a position's value, in sixteenths of an internal unit. */
typedef struct {
    int32_t psqt, positional;
} Parts;

static inline Parts value_parts(const Weights *net, Accumulators *cache, const Position *p) {
    _Alignas(CACHE_LINE) int16_t x[MAX_WIDTH];
    int32_t psqt[BUCKETS], y[LAYER_A], z[LAYER_B];
    int bucket = (count(occupied(p)) - 1) / 4;
    transform(net, cache, p, x, psqt);
    return (Parts){psqt[bucket], run_stack(net, bucket, x, y, z)};
}

int32_t nnue_value(const Weights *net, Accumulators *cache, const Position *p) {
    Parts parts = value_parts(net, cache, p);
    return (parts.psqt + parts.positional) / 16;
}

int64_t nnue_values(const Weights *net, const Position *positions, int64_t length, int32_t *values) {
    Accumulators *cache = new_accumulators(net);
    if (!cache) return -1;
    for (int64_t i = 0; i < length; i++) values[i] = nnue_value(net, cache, &positions[i]);
    free(cache);
    return length;
}

/* As nnue_values, but each part is rounded before they are added, as Stockfish 17.1 does. */
int64_t nnue_values_rounded_apart(const Weights *net, const Position *positions, int64_t length, int32_t *values) {
    Accumulators *cache = new_accumulators(net);
    if (!cache) return -1;
    for (int64_t i = 0; i < length; i++) {
        Parts parts = value_parts(net, cache, &positions[i]);
        values[i] = parts.psqt / 16 + parts.positional / 16;
    }
    free(cache);
    return length;
}

/* Every layer of all eight stacks, for each position. */
int64_t nnue_trace(const Weights *net, const Position *positions, int64_t length, int16_t *x,
                   int32_t (*y)[BUCKETS][LAYER_A], int32_t (*z)[BUCKETS][LAYER_B], int32_t (*psqt)[BUCKETS],
                   int32_t (*positional)[BUCKETS]) {
    Accumulators *cache = new_accumulators(net);
    if (!cache) return -1;
    for (int64_t i = 0; i < length; i++, x += net->width) {
        transform(net, cache, &positions[i], x, psqt[i]);
        for (int b = 0; b < BUCKETS; b++) positional[i][b] = run_stack(net, b, x, y[i][b], z[i][b]);
    }
    free(cache);
    return length;
}
