/* The integer forward pass of Stockfish 15.1 to 17.1, for a net of any even width up to MAX_WIDTH. */
#pragma once
#include "board.h"

#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__SANITIZE_ADDRESS__)
#define VECTORISED __attribute__((target_clones("avx2", "default")))
#else
#define VECTORISED
#endif

enum { MAX_WIDTH = 3072, BUCKETS = 8, LAYER_A = 16, LAYER_B = 32 };

/* Mirrored by Weights in __init__.py. Dense weights are widened so that dot products vectorise. */
typedef struct {
    int64_t width;
    const int16_t *bias, *rows;
    const int32_t *psqt;
    const int32_t *a_bias;
    const int16_t *a_weights;
    const int32_t *b_bias;
    const int16_t *b_weights;
    const int32_t *out_bias;
    const int16_t *out_weights;
} Weights;

/* The last accumulator for each side and king square. A similar position costs only its difference. */
typedef struct {
    int16_t *sums;
    uint32_t psqt[BUCKETS];
    Bitboard men[2][6];
} Accumulator;

typedef struct {
    Accumulator by_king[2][64];
    int16_t all_sums[];
} Accumulators;

/* NULL if memory ran out; free() releases it. */
Accumulators *new_accumulators(const Weights *net);

/* The raw value in internal units, from the side to move's view. */
int32_t nnue_value(const Weights *net, Accumulators *cache, const Position *p);
