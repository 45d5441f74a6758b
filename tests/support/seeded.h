/* Random numbers that are the same in every run. */
#pragma once

#include <stdint.h>

/* SplitMix64. Any state is a good seed. */
static inline uint64_t seeded_next(uint64_t *state) {
    uint64_t z = *state += UINT64_C(0x9e3779b97f4a7c15);
    z = (z ^ (z >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    z = (z ^ (z >> 27)) * UINT64_C(0x94d049bb133111eb);
    return z ^ (z >> 31);
}

static inline uint64_t seeded_below(uint64_t *state, uint64_t limit) {
    return seeded_next(state) % limit;
}

/* Strictly between 0 and 1. */
static inline double seeded_uniform(uint64_t *state) {
    return ((double)(seeded_next(state) >> 12) + 0.5) / 0x1p52;
}
