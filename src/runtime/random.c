/* Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3" (2011). */
#include "runtime/random.h"

#include <stdint.h>
#include <string.h>

/* Threefry-2x32 with 20 rounds. */
static uint64_t threefry(uint64_t key, uint64_t counter)
{
    static const int rotations[8] = {13, 15, 26, 6, 17, 29, 16, 24};
    const uint32_t keys[3] = {key, key >> 32, key ^ key >> 32 ^ 0x1bd11bda};
    uint32_t a = counter + keys[0], b = (counter >> 32) + keys[1];
#pragma GCC unroll 20
    for (int round = 0; round < 20; round++) {
        a += b;
        b = (b << rotations[round % 8] | b >> (32 - rotations[round % 8])) ^ a;
        if (round % 4 == 3) {
            int injection = round / 4 + 1;
            a += keys[injection % 3];
            b += keys[(injection + 1) % 3] + injection;
        }
    }
    return (uint64_t)b << 32 | a;
}

/* Philox-4x32 with 10 rounds, on the counter in `x`. */
static void philox(uint64_t key, uint32_t x[4])
{
    uint32_t low_key = key, high_key = key >> 32;
    for (int round = 0; round < 10; round++, low_key += 0x9e3779b9, high_key += 0xbb67ae85) {
        uint64_t first = x[0] * 0xd2511f53ULL, second = x[2] * 0xcd9e8d57ULL;
        x[0] = second >> 32 ^ x[1] ^ low_key;
        x[1] = second;
        x[2] = first >> 32 ^ x[3] ^ high_key;
        x[3] = first;
    }
}

/* An element of up to 32 bits takes the low ones of a word. */
static void put(const RandomBits *r, void *out, int64_t position, uint32_t word)
{
    if (r->element_bits >= 32)
        ((uint32_t *)out)[position] = word;
    else if (r->element_bits == 16)
        ((uint16_t *)out)[position] = word;
    else
        ((uint8_t *)out)[position] = word & ((1U << r->element_bits) - 1);
}

static int64_t product(const RandomBits *r, int begin, int end)
{
    int64_t count = 1;
    for (int axis = begin; axis < end; axis++)
        count *= r->dims[axis];
    return count;
}

/* The first axis of even size, or else the longest. */
static int paired_axis(const RandomBits *r)
{
    int longest = 0;
    for (int axis = 0; axis < r->rank; axis++) {
        if (r->dims[axis] % 2 == 0)
            return axis;
        longest = r->dims[axis] > r->dims[longest] ? axis : longest;
    }
    return longest;
}

/* The halves of a block go to neighbours along one axis. Returns the counter after the last. */
static uint64_t threefry_pairs(const RandomBits *r, uint64_t key, uint64_t counter, void *out)
{
    int axis = paired_axis(r);
    int64_t outer = product(r, 0, axis), inner = product(r, axis + 1, r->rank);
    int64_t length = r->rank ? r->dims[axis] : 1;
    for (int64_t i = 0; i < outer; i++) {
        for (int64_t j = 0; j < length; j += 2) {
            for (int64_t k = 0; k < inner; k++) {
                uint64_t block = threefry(key, counter++);
                put(r, out, (i * length + j) * inner + k, block);
                if (j + 1 < length)
                    put(r, out, (i * length + j + 1) * inner + k, block >> 32);
            }
        }
    }
    return counter;
}

/* With a state of two words, the key is also the counter's high word. */
static void philox_words(const RandomBits *r, RandomWord *state, int64_t words, void *out)
{
    RandomWord counter[2] = {state[1], state[r->state_words > 2 ? 2 : 0]};
    for (int64_t i = 0; i < words; i += 4) {
        uint32_t block[4];
        memcpy(block, counter, sizeof block);
        philox(state[0], block);
        for (int k = 0; k < 4 && i + k < words; k++)
            put(r, out, i + k, block[k]);
        random_advance(counter, 1);
    }
    memcpy(state + 1, counter, (r->state_words > 2 ? 2 : 1) * sizeof *counter);
}

void random_bits(const RandomBits *r, const RandomWord *state, RandomWord *next_state, void *out)
{
    memmove(next_state, state, r->state_words * sizeof *state);
    for (int axis = 0; axis < r->rank; axis++)
        if (r->dims[axis] == 0)
            return;
    int64_t count = product(r, 0, r->rank);
    if (!r->is_threefry)
        philox_words(r, next_state, r->element_bits == 64 ? 2 * count : count, out);
    else if (r->element_bits < 64)
        next_state[1] = threefry_pairs(r, next_state[0], next_state[1], out);
    else
        for (int64_t i = 0; i < count; i++)
            ((uint64_t *)out)[i] = threefry(next_state[0], next_state[1]++);
}
