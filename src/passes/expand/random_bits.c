/* rng-bit-generator as integer arithmetic, bit for bit as XLA has it. Threefry-2x32-20 and
 * Philox-4x32-10 are from Salmon et al., "Parallel random numbers: as easy as 1, 2, 3" (2011).
 * The state is u64s: the key, then a counter that advances by one for each block of words. */
#include "passes/expand/expand.h"

typedef struct {
    Instr *low, *high;
} Halves;

static Halves split_u64(Builder *b, Instr *x)
{
    Instr *high = build_with_int(b, OP_SHIFT_RIGHT_LOGICAL, x, 32);
    return (Halves){build_convert(b, x, TYPE_U32), build_convert(b, high, TYPE_U32)};
}

static Instr *join_u64(Builder *b, Instr *low, Instr *high)
{
    high = build_with_int(b, OP_SHIFT_LEFT, build_convert(b, high, TYPE_U64), 32);
    return build_binary(b, OP_OR, build_convert(b, low, TYPE_U64), high);
}

static Instr *counters(Builder *b, Instr *first, Ints dims)
{
    return build_binary(b, OP_ADD, build_positions(b, TYPE_U64, dims),
                        build_everywhere(b, first, dims));
}

static Instr *rotate_left(Builder *b, Instr *x, int bits)
{
    return build_binary(b, OP_OR, build_with_int(b, OP_SHIFT_LEFT, x, bits),
                        build_with_int(b, OP_SHIFT_RIGHT_LOGICAL, x, 32 - bits));
}

static Halves threefry(Builder *b, Instr *key, Instr *counter, Ints dims)
{
    static const int rotations[2][4] = {{13, 15, 26, 6}, {17, 29, 16, 24}};
    Halves k = split_u64(b, key), x = split_u64(b, counters(b, counter, dims));
    Instr *parity = build_with_int(b, OP_XOR, build_binary(b, OP_XOR, k.low, k.high), 0x1BD11BDA);
    Instr *keys[] = {k.low, k.high, parity};
    for (int i = 0;; i++) {
        Instr *numbered = build_with_int(b, OP_ADD, keys[(i + 1) % 3], i);
        x.low = build_binary(b, OP_ADD, x.low, build_everywhere(b, keys[i % 3], dims));
        x.high = build_binary(b, OP_ADD, x.high, build_everywhere(b, numbered, dims));
        if (i == 5)
            return x;
        for (int round = 0; round < 4; round++) {
            x.low = build_binary(b, OP_ADD, x.low, x.high);
            x.high =
                build_binary(b, OP_XOR, x.low, rotate_left(b, x.high, rotations[i % 2][round]));
        }
    }
}

/* The first axis of even size, or else the first of the longest. */
static int64_t axis_to_halve(Ints dims)
{
    int64_t longest = 0;
    for (int64_t axis = 0; axis < dims.count; axis++) {
        if (dims.at[axis] % 2 == 0)
            return axis;
        longest = dims.at[axis] > dims.at[longest] ? axis : longest;
    }
    return longest;
}

/* Each of these returns u32s or u64s, and says how many blocks that took. */
static Instr *threefry_bits(Builder *b, Instr **state, const Shape *shape, int64_t *blocks)
{
    if (type_bits(shape->type) == 64 || shape->rank == 0) {
        Halves x = threefry(b, state[0], state[1], shape->dims);
        *blocks = shape->element_count;
        return type_bits(shape->type) == 64 ? join_u64(b, x.low, x.high) : x.low;
    }
    /* The two words of a block are neighbours along one axis. */
    int64_t axis = axis_to_halve(shape->dims), size = shape->dims.at[axis];
    int64_t outer = ints_product((Ints){shape->dims.at, axis});
    int64_t inner = ints_product((Ints){shape->dims.at + axis + 1, shape->rank - axis - 1});
    Ints half = INTS(outer, (size + 1) / 2, 1, inner);
    Halves x = threefry(b, state[0], state[1], half);
    *blocks = ints_product(half);
    Instr *words = build_concatenate(b, INSTRS(x.low, x.high), 2);
    words = build_reshape(b, words, INTS(outer, 2 * half.at[1], inner));
    return build_reshape(b, build_slice_axis(b, words, 1, 0, size), shape->dims);
}

static void philox(Builder *b, Instr *x[4], Halves key, Ints dims)
{
    for (int round = 0; round < 10; round++) {
        Instr *first = build_with_int(b, OP_MULTIPLY, build_convert(b, x[0], TYPE_U64), 0xD2511F53);
        Instr *second =
            build_with_int(b, OP_MULTIPLY, build_convert(b, x[2], TYPE_U64), 0xCD9E8D57);
        Halves p = split_u64(b, first), q = split_u64(b, second);
        x[0] = build_binary(b, OP_XOR, build_binary(b, OP_XOR, q.high, x[1]),
                            build_everywhere(b, key.low, dims));
        x[2] = build_binary(b, OP_XOR, build_binary(b, OP_XOR, p.high, x[3]),
                            build_everywhere(b, key.high, dims));
        x[1] = q.low;
        x[3] = p.low;
        key.low = build_with_int(b, OP_ADD, key.low, 0x9E3779B9);
        key.high = build_with_int(b, OP_ADD, key.high, 0xBB67AE85);
    }
}

/* The upper half of a counter whose lower half went from `before` to `after`. */
static Instr *with_carry(Builder *b, Instr *high, Instr *before, Instr *after)
{
    return build_binary(b, OP_ADD, high,
                        build_convert(b, build_compare(b, COMPARE_LT, after, before), TYPE_U64));
}

static Instr *philox_bits(Builder *b, Instr **state, const Shape *shape, int64_t *blocks)
{
    bool is_wide = type_bits(shape->type) == 64;
    int64_t per_block = is_wide ? 2 : 4, count = shape->element_count;
    *blocks = count / per_block + (count % per_block != 0);
    Ints dims = INTS(*blocks, 1);
    Instr *counter = counters(b, state[1], dims);
    Halves low = split_u64(b, counter);
    Halves high = split_u64(b, with_carry(b, build_everywhere(b, state[2], dims),
                                          build_everywhere(b, state[1], dims), counter));
    Instr *x[] = {low.low, low.high, high.low, high.high};
    philox(b, x, split_u64(b, state[0]), dims);
    if (is_wide) {
        x[0] = join_u64(b, x[0], x[1]);
        x[1] = join_u64(b, x[2], x[3]);
    }
    Instr *all = build_concatenate(b, (Instrs){x, per_block}, 1);
    all = build_slice_axis(b, build_reshape(b, all, INTS(*blocks * per_block)), 0, 0, count);
    return build_reshape(b, all, shape->dims);
}

static Instr *expand_bit_generator(Builder *b, Instr *in)
{
    if (in->op != OP_RNG_BIT_GENERATOR || instr_is_dynamic(in))
        return NULL;
    const Shape *old = in->operands[0]->shape;
    const Shape *shape = shape_is_tuple(in->shape) ? in->shape->elements.at[1] : in->shape;
    int64_t width = old->element_count, blocks;
    if (old->type != TYPE_U64 || old->rank != 1 || width < 2 || width > 3)
        return builder_fail(b, "the state must be u64[2] or u64[3], not %s",
                            shape_text(b->arena, old));
    Type bits_type = type_integer(CLASS_UNSIGNED, type_bits(shape->type));
    if (bits_type == TYPE_COUNT)
        return builder_fail(b, "it cannot make %s", shape_text(b->arena, shape));

    Instr *state[3]; /* A short state has its key for the counter's upper half. */
    for (int i = 0; i < 3; i++)
        state[i] = build_reshape(
            b, build_slice_axis(b, in->operands[0], 0, i % width, i % width + 1), NO_INTS);
    bool is_threefry = attr_int(in, ATTR_RNG_ALGORITHM) == RNG_THREE_FRY;
    Instr *bits = (is_threefry ? threefry_bits : philox_bits)(b, state, shape, &blocks);
    bits = build_as(b, bits, bits_type);
    bits = bits_type == shape->type ? bits : build_bitcast_convert(b, bits, shape->type);
    if (!shape_is_tuple(in->shape))
        return bits;

    Instr *advanced = build_with_int(b, OP_ADD, state[1], blocks);
    state[2] = is_threefry ? state[2] : with_carry(b, state[2], state[1], advanced);
    state[1] = advanced;
    for (int i = 0; i < width; i++)
        state[i] = build_reshape(b, state[i], INTS(1));
    return build_tuple(b, INSTRS(build_concatenate(b, (Instrs){state, width}, 0), bits));
}

bool pass_rng_bit_generator_expander(PassContext *cx, Computation *c)
{
    return expand_each(cx, c, expand_bit_generator);
}
