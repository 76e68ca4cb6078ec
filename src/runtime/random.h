/* The counter-based generators behind rng-bit-generator, bit for bit as XLA:CPU has them. The
 * header includes nothing. */
#pragma once

typedef unsigned long long RandomWord;

/* An array of random bits. */
typedef struct {
    int is_threefry; /* Otherwise Philox, which is also the default. */
    int state_words; /* The key, then a counter of one word or, for Philox, of two. */
    int element_bits;
    int rank;
    const __INT64_TYPE__ *dims;
} RandomBits;

/* Fills `out` and `next_state`. An element narrower than a byte takes the low bits of its own. */
void random_bits(const RandomBits *r, const RandomWord *state, RandomWord *next_state, void *out);

/* The 128-bit state of `rng` and `rng-get-and-update-state` when a run starts. For a seed of 0 it
 * is XLA's. */
static inline void random_seed(RandomWord state[2], RandomWord seed)
{
    state[0] = 0x7012395;
    state[1] = seed * 0x9e3779b97f4a7c15ULL;
}

/* Adds to a 128-bit number, low word first. */
static inline void random_advance(RandomWord state[2], RandomWord delta)
{
    state[0] += delta;
    state[1] += state[0] < delta;
}
