/* Random numbers. `rng` takes the run's state as rng-get-and-update-state does, with its element
 * count for delta; draws a u64 for each element from that state as rng-bit-generator does, with
 * Philox; and shapes each in 64-bit arithmetic. */
#include "interp/element.h"
#include "interp/eval.h"

#include <math.h>

bool eval_rng_state(Step *s)
{
    memcpy(s->result->data, s->eval->random,
           min64(tensor_bytes(s->result), sizeof s->eval->random));
    random_advance(s->eval->random, attr_int(s->in, ATTR_DELTA));
    return true;
}

/* (the next state, bits) */
bool eval_rng_bit_generator(Step *s)
{
    const Tensor *state = s->operands[0];
    int64_t words = tensor_bytes(state) / (int64_t)sizeof(RandomWord);
    if (s->result->type != TYPE_TUPLE || state->type != TYPE_U64 || words < 2 || words > 3)
        return step_error(s, "cannot run rng-bit-generator unless its state is u64[2] or u64[3] "
                             "and its result holds the next one");
    Tensor *bits = step_output(s, 1);
    if (!type_is(bits->type, CLASS_INTEGER | CLASS_FLOAT))
        return step_error(s, "cannot generate random bits of type %s", type_name(bits->type));
    RandomBits r = {.is_threefry = attr_int(s->in, ATTR_RNG_ALGORITHM) == RNG_THREE_FRY,
                    .state_words = (int)words,
                    .element_bits = type_bits(bits->type),
                    .rank = (int)bits->dims.count,
                    .dims = bits->dims.at};
    random_bits(&r, (RandomWord *)state->data, (RandomWord *)step_output(s, 0)->data, bits->data);
    return true;
}

/* In [low, high), which rounding must not leave. */
static void uniform_real(Type type, char *result, double low, double high, uint64_t bits)
{
    element_set_real(type, result, 0, low + (high - low) * ((double)(bits >> 11) * 0x1p-53));
    if (element_real(type, result, 0) >= high)
        element_set_real(type, result, 0, low);
}

static void uniform_integer(Type type, char *result, ScalarInt low, ScalarInt high, uint64_t bits)
{
    element_set_int(type, result, 0, high == low ? low : low + bits % (high - low));
}

/* By the method of Box and Muller. */
static double standard_normal(uint64_t bits)
{
    double radius = sqrt(-2 * log((double)((bits >> 32) + 1) * 0x1p-32));
    return radius * cos(2 * M_PI * ((double)(uint32_t)bits * 0x1p-32));
}

bool eval_rng(Step *s)
{
    Type type = s->result->type;
    Tensor *words = step_temporary(s, TYPE_U64, s->result->dims), *a = s->operands[0];
    if (!words)
        return false;
    Tensor *b = s->operands[1];
    RandomWord unused[2];
    RandomBits r = {.state_words = 2, .element_bits = 64, .rank = 1, .dims = &words->count};
    random_bits(&r, s->eval->random, unused, words->data);
    random_advance(s->eval->random, words->count);
    bool normal = attr_int(s->in, ATTR_DISTRIBUTION) == RNG_NORMAL;
    double x = element_real(a->type, a->data, 0), y = element_real(b->type, b->data, 0);
    for (int64_t i = 0; i < words->count; i++) {
        uint64_t bits = ((uint64_t *)words->data)[i];
        char *result = tensor_at(s->result, i);
        if (normal)
            element_set_real(type, result, 0, x + y * standard_normal(bits));
        else if (type_is(type, CLASS_FLOAT))
            uniform_real(type, result, x, y, bits);
        else
            uniform_integer(type, result, element_int(a->type, a->data, 0),
                            element_int(b->type, b->data, 0), bits);
    }
    return true;
}
