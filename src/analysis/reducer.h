/* What a reducer computes, as far as that frees a reduction from its order.
 *
 * A reduction starts from its initial value, which counts once, and takes in its elements in
 * row-major order; padding takes no part. docs/semantics.md has the rule. Whatever departs from
 * that order, or lets a value stand in for padding, asks here first. */
#pragma once

#include "ir/module.h"

/* A reducer is *plain* if it combines each of its arrays apart, by one operation that associates,
 * commutes and has an identity. Its terms may then come in any order, and are not rounded to a type
 * narrower than f32 on the way. */
bool reducer_is_plain(const Computation *c);

/* The operation of a plain reducer on one of its arrays. Arithmetic on bits is given as logic. */
Opcode reducer_operation(const Computation *c, int array);

/* The operation of a plain reducer that yields a scalar; OP_COUNT for any other reducer. */
Opcode reducer_op(const Computation *c);

/* The type to compute and accumulate in: f32 for narrower floats, otherwise the type itself. But
 * f8e8m0fnu takes f64, since a result that underflowed to 0 would become its NaN. */
static inline Type working_type(Type type)
{
    if (type == TYPE_F8E8M0FNU)
        return TYPE_F64;
    return type_is(type, CLASS_FLOAT) && type_bits(type) < 32 ? TYPE_F32 : type;
}

/* Whether op(x, x) = x, so that a term may count any number of times. */
static inline bool op_is_idempotent(Opcode op)
{
    return op == OP_MAXIMUM || op == OP_MINIMUM || op == OP_AND || op == OP_OR;
}

Opcode op_on_preds(Opcode op); /* Arithmetic on them is logic. */

/* The number e with op(x, e) = x, for the operation of a plain reducer, once element_set_real has
 * stored it in the type. For a maximum or minimum of floats it is an infinity, which some lack. */
double op_identity(Opcode op, Type type);

/* Whether the element is that, for any opcode. Zeros of either sign count as 0. */
bool op_has_identity(Opcode op, Type type, const void *element);

/* What the comparisons in a reducer of (value, index) pairs amount to, however they are spelled. */
typedef struct {
    Opcode op;       /* The first result is this of the values: maximum, minimum, or OP_COUNT. */
    bool with_index; /* The second is the index of the first such value, or of the first NaN. */
} Extremum;

Extremum reducer_extremum(const Computation *c);
