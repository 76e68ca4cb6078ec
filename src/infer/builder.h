/* Makes instructions whose shapes come from the shape rules.
 *
 *     Builder b = builder_before(in, scratch);
 *     Instr *mean = build_binary(&b, OP_DIVIDE, sum, build_splat(&b, sum->shape, count));
 *
 * The first error sticks: that call and every later one add nothing and return NULL. Every function
 * accepts NULL for an instruction or a computation, so callers need not check each call.
 *
 * Nothing is simplified or broadcast implicitly. An elementwise result has its operand's layout; a
 * shape that is passed in keeps its own; all else is row-major. Lists are copied. */
#pragma once

#include "ir/module.h"

typedef struct {
    Computation *computation;
    Instr *before;       /* New instructions go before this one; NULL is the end. */
    const Instr *origin; /* They take its span and metadata; may be NULL. */
    Arena *arena;        /* Scratch, for the builder and its user. */
    Instr *latest;       /* The last instruction made that may be a root. */
    const char *error;   /* The first error, in `arena`; NULL so far. */
} Builder;

/* For rewriting `in`: builds just before it, or just after, with it as the origin. */
Builder builder_before(Instr *in, Arena *scratch);
Builder builder_after(Instr *in, Arena *scratch);
Builder builder_at_end(Computation *c, Arena *scratch);

/* Starts a new computation in the same module, with the same origin. builder_finish_inner gives it
 * its root and returns it, or passes its error to `b`, removes it and returns NULL. */
Builder builder_inner(const Builder *b, const char *name);
Computation *builder_finish_inner(Builder *b, Builder *inner, Instr *root);

/* Sets the root. If `root` is NULL that is the last instruction made, but never an after-all, send,
 * send-done or outfeed. Returns false after adding the first error, if there was one. */
bool builder_finish(Builder *b, Instr *root, Diags *diags);

/* Records an error, unless there is one already. Returns NULL. */
Instr *builder_fail(Builder *b, const char *format, ...) PRINTF_LIKE(2);

static inline Shapes *builder_shapes(const Builder *b)
{
    return b->computation->module->shapes;
}

/* Attributes for `build`, in any order: ATTRS(WITH(INDEX, .number = 1), WITH(SLICE, .slice = s)) */
#define WITH(name, ...) ((Attr){.id = ATTR_##name, .value = {__VA_ARGS__}})
#define ATTRS(...) ((Attrs){(Attr[]){__VA_ARGS__}, COUNT_OF(((Attr[]){__VA_ARGS__}))})
#define NO_ATTRIBUTES ((Attrs){NULL, 0})

/* Any opcode but parameter. With a NULL `shape` the rule derives it; otherwise the rule checks it.
 * Strings, lists of numbers or computations, windows, paddings, slices and dimension labels are
 * copied; any other value must live as long as the module. */
Instr *build(Builder *b, Opcode op, const Shape *shape, Instrs operands, Attrs attrs);

/* The opcode and attributes of `in` on other operands; `shape` is as for `build`. Sharding and
 * origin, which describe the old shape, are left out. */
Instr *build_like(Builder *b, const Instr *in, const Shape *shape, Instrs operands);

/* Sources. A splat is a scalar constant, broadcast unless `shape` is a scalar. */
Instr *build_parameter(Builder *b, const Shape *shape);    /* With the next number. */
Instr *build_constant(Builder *b, const Literal *literal); /* Which lives in the module. */
Instr *build_scalar(Builder *b, Type type, double value);
Instr *build_scalar_int(Builder *b, Type type, int64_t value);
Instr *build_vector(Builder *b, Type type, Ints values);
Instr *build_splat(Builder *b, const Shape *shape, double value);
Instr *build_splat_int(Builder *b, const Shape *shape, int64_t value);
Instr *build_zeros(Builder *b, const Shape *shape); /* Of tuples and tokens too. */
Instr *build_iota(Builder *b, const Shape *shape, int64_t axis);

/* Elementwise. build_unary serves any opcode with one operand and no attributes, such as copy. */
Instr *build_unary(Builder *b, Opcode op, Instr *x);
Instr *build_binary(Builder *b, Opcode op, Instr *x, Instr *y);
Instr *build_compare(Builder *b, Direction direction, Instr *x, Instr *y);
Instr *build_select(Builder *b, Instr *condition, Instr *if_true, Instr *if_false);
Instr *build_clamp(Builder *b, Instr *low, Instr *x, Instr *high);
Instr *build_convert(Builder *b, Instr *x, Type type);
Instr *build_bitcast_convert(Builder *b, Instr *x, Type type);

/* Moving data. Operand axis i of a broadcast is result axis axes[i]. */
Instr *build_broadcast(Builder *b, Instr *x, Ints dims, Ints axes);
Instr *build_broadcast_scalar(Builder *b, Instr *x,
                              const Shape *like); /* x, for a scalar `like`. */
Instr *build_reshape(Builder *b, Instr *x, Ints dims);
Instr *build_transpose(Builder *b, Instr *x, Ints permutation);
Instr *build_reverse(Builder *b, Instr *x, Ints axes);
Instr *build_slice(Builder *b, Instr *x, Slice slice);
Instr *build_slice_axis(Builder *b, Instr *x, int64_t axis, int64_t start, int64_t limit);
Instr *build_dynamic_slice(Builder *b, Instr *x, Instrs starts, Ints sizes);
Instr *build_dynamic_update_slice(Builder *b, Instr *x, Instr *update, Instrs starts);
Instr *build_pad(Builder *b, Instr *x, Instr *value, Padding padding);
Instr *build_pad_axis(Builder *b, Instr *x, Instr *value, int64_t axis, PadDim pad);
Instr *build_concatenate(Builder *b, Instrs parts, int64_t axis);

typedef struct {
    Ints offset_dims, collapsed_slice_dims, start_index_map;
    Ints operand_batching_dims, start_batching_dims;
    int64_t index_vector_dim;
    Ints slice_sizes;
} GatherSpec;
Instr *build_gather(Builder *b, Instr *x, Instr *indices, GatherSpec spec);

typedef struct {
    Ints lhs_batch, lhs_contracting, rhs_batch, rhs_contracting;
} DotSpec;
Instr *build_dot(Builder *b, Instr *lhs, Instr *rhs, DotSpec spec);

/* Computations on two scalars of a type: `op(x, y)`, and a comparison for sort. */
Computation *build_reducer(Builder *b, Opcode op, Type type);
Computation *build_comparator(Builder *b, Direction direction, Type type);

Instr *build_reduce(Builder *b, Instr *x, Instr *init, Ints axes, Computation *reducer);
Instr *build_sum(Builder *b, Instr *x, Ints axes); /* For pred, "or". */

/* Tuples and calls. */
Instr *build_tuple(Builder *b, Instrs elements);
Instr *build_get_tuple_element(Builder *b, Instr *tuple, int64_t index);
Instr *build_call(Builder *b, Computation *callee, Instrs arguments);
Instr *build_while(Builder *b, Instr *init, Computation *condition, Computation *body);
Instr *build_conditional(Builder *b, Instr *selector, Instrs arguments, Computations branches);

/* Tokens. build_after_all takes one or more. */
Instr *build_token(Builder *b);
Instr *build_after_all(Builder *b, Instrs tokens);

/* Transfers that are ordered by a token. A send or recv is made together with its done. Sending
 * yields a token, and receiving the tuple (data, token). */
Instr *build_send_with_token(Builder *b, Instr *x, Instr *token, int64_t channel);
Instr *build_recv_with_token(Builder *b, const Shape *shape, Instr *token, int64_t channel);
Instr *build_outfeed_with_token(Builder *b, Instr *x, Instr *token);
Instr *build_infeed_with_token(Builder *b, const Shape *shape, Instr *token);

/* The same on a new token. Receiving yields the data alone. */
Instr *build_send(Builder *b, Instr *x, int64_t channel);
Instr *build_recv(Builder *b, const Shape *shape, int64_t channel);
Instr *build_outfeed(Builder *b, Instr *x);
Instr *build_infeed(Builder *b, const Shape *shape);
