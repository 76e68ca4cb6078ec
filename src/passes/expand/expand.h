/* What the expanders share. Each rewrites a rare opcode in terms of common ones. */
#pragma once

#include "analysis/reducer.h"
#include "passes/pass.h"

/* Builds the value of `in`. Returns NULL to leave it alone, or after a builder error. */
typedef Instr *Expander(Builder *b, Instr *in);

/* Offers each instruction to the expander. Returns whether it took any. */
bool expand_each(PassContext *cx, Computation *c, Expander *expander);

/* Defines a PASS that does only that. */
#define EXPANDER_PASS(id, expander)                                                                \
    bool pass_##id(PassContext *cx, Computation *c)                                                \
    {                                                                                              \
        return expand_each(cx, c, expander);                                                       \
    }

/* The same for an expander that needs the pass's options. */
typedef Instr *ContextExpander(PassContext *cx, Builder *b, Instr *in);
bool expand_each_in_context(PassContext *cx, Computation *c, ContextExpander *expander);

#define CONTEXT_EXPANDER_PASS(id, expander)                                                        \
    bool pass_##id(PassContext *cx, Computation *c)                                                \
    {                                                                                              \
        return expand_each_in_context(cx, c, expander);                                            \
    }

/* The same for one instruction, and what an expander returned for it. */
bool expand_replace(PassContext *cx, Builder *b, Instr *in, Instr *result);

/* Whether it or an operand has a dynamic shape. The expanders leave those to dynamic_padder. */
bool instr_is_dynamic(const Instr *in);

/* Whether it has that opcode, is static, and yields no other floating-point type than its first
 * operand's, as the verifier would allow. Products and conversions have types of their own. */
bool instr_is_plain(const Instr *in, Opcode op);

/* A counted loop:
 *
 *     CountedLoop loop = loop_begin(b, n, INSTRS(sum));
 *     loop.state[0] = build_binary(&loop.body, OP_ADD, loop.state[0], loop.index);
 *     sum = loop_end(b, &loop)[0];
 *
 * After a builder error, all instructions in it and in the result are NULL. */
typedef struct {
    Builder body;
    Instr *index;  /* An integer scalar, from 0. The caller may replace it, to skip iterations. */
    Instr **state; /* At first this iteration's; the caller sets the next one's. */
    Instr *initial;
    int64_t trips, width;
} CountedLoop;

CountedLoop loop_begin(Builder *b, int64_t trips, Instrs initial);
Instr **loop_end(Builder *b, CountedLoop *loop);

/* s32 if that can count so far, else s64. */
Type index_type_for(int64_t count);

/* Like the builder's, these accept NULL. The first three add nothing if `x` is right already. */
Instr *build_as(Builder *b, Instr *x, Type type);
Instr *build_with_dims(Builder *b, Instr *x, Ints dims);
Instr *build_with_order(Builder *b, Instr *x, Ints permutation);

/* The halves of a bitcast: `x` with its axes in the order of its layout, and the array that has the
 * elements of `x` in memory if it has the dimensions and the layout of `like`. */
Instr *build_to_memory_order(Builder *b, Instr *x);
Instr *build_from_memory_order(Builder *b, Instr *x, const Shape *like);

/* `x` with each floating-point array within it in the type that it has in `wanted`. */
Instr *build_leaves_as(Builder *b, Instr *x, const Shape *wanted);

/* `x op value`, `x direction value` and a splat of x's shape, for a number. */
Instr *build_with_int(Builder *b, Opcode op, Instr *x, int64_t value);
Instr *build_with_real(Builder *b, Opcode op, Instr *x, double value);
Instr *build_compare_int(Builder *b, Direction direction, Instr *x, int64_t value);
Instr *build_filled(Builder *b, const Instr *like, double value);

/* The slice at `index` along one axis, which keeps size 1 or goes; and `x` with such a slice, of
 * either form, replaced. */
Instr *build_slice_at(Builder *b, Instr *x, int64_t axis, Instr *index);
Instr *build_slice_without_axis(Builder *b, Instr *x, int64_t axis, Instr *index);
Instr *build_update_at(Builder *b, Instr *x, int64_t axis, Instr *index, Instr *slice);

/* A scalar in every place of an array. */
static inline Instr *build_everywhere(Builder *b, Instr *scalar, Ints dims)
{
    return build_broadcast(b, scalar, dims, NO_INTS);
}

/* Each element along the axis, `times` times in a row. */
Instr *build_repeated(Builder *b, Instr *x, int64_t axis, int64_t times);

/* Each element's row-major position. */
Instr *build_positions(Builder *b, Type type, Ints dims);

/* A stable sort along the last axis by the first array, with floats in their total order. */
Instr *build_sort_by_key(Builder *b, Instrs arrays, Direction direction);

/* `c` on the elements of arrays of one size: as a map, or as a loop of calls, which may have
 * several results but needs at least one element. */
Instr *build_map(Builder *b, Computation *c, Instrs arrays);
Instr **build_for_each(Builder *b, Computation *c, Instrs arrays);
