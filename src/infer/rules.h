/* What the shape rules share. Only src/infer includes this. */
#pragma once

#include "infer/infer.h"

#include <inttypes.h>

typedef struct {
    const Instr *in;
    Diags *diags;
    Shapes *shapes;
    bool must_run; /* See infer_check_runnable. */
    Arena arena;   /* Scratch. */
} Infer;

/* A rule returns NULL after adding an error. */
typedef const Shape *ShapeRule(Infer *cx, const Instr *in);
#define OP(id, text, arity, traits, rule, ...) ShapeRule infer_##rule;
#include "ir/op.def"
#undef OP

/* Errors at the instruction, an operand or an attribute. Each returns NULL, which is also false. */
void *infer_error(Infer *cx, const char *format, ...) PRINTF_LIKE(2);
void *operand_error(Infer *cx, int operand, const char *format, ...) PRINTF_LIKE(3);
void *attr_error(Infer *cx, AttrId id, const char *format, ...) PRINTF_LIKE(3);

static inline const char *show(Infer *cx, const Shape *s)
{
    return shape_text(&cx->arena, s);
}

static inline const char *attr_name(AttrId id)
{
    return attr_table[id].name.at;
}

static inline const Shape *operand_shape(const Instr *in, int operand)
{
    return in->operands[operand]->shape;
}

static inline bool sizes_agree(int64_t a, int64_t b)
{
    return a == b || a == DIM_UNBOUNDED || b == DIM_UNBOUNDED;
}

static inline bool types_agree_loosely(Type a, Type b)
{
    return a == b || (type_is(a, CLASS_FLOAT) && type_is(b, CLASS_FLOAT));
}

bool dims_agree(const Shape *a, const Shape *b);

/* The type of a result computed from both: the wider, or the one of the more general class. */
Type type_promote(Type a, Type b);

/* Requirements. Each returns NULL or false after adding an error. `classes` are TypeClasses. */
const Shape *expect_declared(Infer *cx);
const Shape *expect_declared_array(Infer *cx, unsigned classes);
const Shape *expect_array(Infer *cx, int operand, unsigned classes);
const Shape *expect_scalar(Infer *cx, int operand, unsigned classes);
bool expect_operand(Infer *cx, int operand, const Shape *wanted); /* Loosely. */
bool expect_token(Infer *cx, int operand);
bool expect_same_type(Infer *cx, int operand, int other); /* Of arrays; loosely. */
bool expect_same_dims(Infer *cx, int operand, int other); /* Of arrays. */
bool expect_operands(Infer *cx, int at_least);

/* The attribute lists distinct axes of `array`. */
bool expect_axes(Infer *cx, AttrId id, const Shape *array);

/* The attribute, a number or a list of one, is an axis of `array`. */
bool expect_axis(Infer *cx, AttrId id, const Shape *array, int64_t *axis);

/* The attribute, of any list kind, has an entry for each axis of `array`. */
bool expect_one_per_axis(Infer *cx, AttrId id, const Shape *array);

/* The computation that attribute `id` names takes so many parameters; takes an argument, as `agree`
 * judges; yields a shape. */
typedef bool ShapesAgree(const Shape *a, const Shape *b);
bool expect_parameter_count(Infer *cx, AttrId id, const Computation *callee, int64_t count);
bool expect_parameter(Infer *cx, AttrId id, const Computation *callee, int64_t number,
                      const Shape *argument, ShapesAgree *agree);
bool expect_root(Infer *cx, AttrId id, const Computation *callee, const Shape *wanted);

/* The computation that `id` names folds the elements of `count` operands from `values` on into
 * accumulators that start like the elements of those from `starts` on. Returns its root's shape. */
const Shape *expect_reducer(Infer *cx, AttrId id, int count, int starts, int values);

/* An element of operand 0, the tuple that an asynchronous start yields. */
const Shape *expect_started(Infer *cx, int64_t element);

/* The sizes of a result, gathered one at a time. Start with `Dims dims = {0}`. */
typedef struct {
    int rank; /* Counts on past MAX_RANK, which result_array reports. */
    uint64_t dynamic;
    int64_t at[MAX_RANK];
} Dims;

Dims dims_of(const Shape *array);
void dims_add(Dims *dims, int64_t size, bool dynamic);
void dims_add_axis(Dims *dims, const Shape *array, int64_t axis);

/* Adds the axes of `array` whose bits are not in `skipped`. */
void dims_add_others(Dims *dims, const Shape *array, uint64_t skipped);
uint64_t axes_mask(Ints axes);

/* Adds how many places the instruction's window has along each of `axes` of `base`. */
bool dims_add_windows(Infer *cx, Dims *dims, const Dims *base, Ints axes);

/* Results. The first two return the declared shape if it fits, which saves interning one. */
const Shape *result_array(Infer *cx, Type type, const Dims *dims);
const Shape *result_retyped(Infer *cx, const Shape *array, Type type);
const Shape *result_scalar(Infer *cx, Type type);

/* The only shape of the list, or else their tuple. */
const Shape *result_one_or_tuple(Infer *cx, ShapeList shapes);

/* The tuple of both, followed by any further elements of the declared shape. */
const Shape *result_with_context(Infer *cx, const Shape *operands, const Shape *result);

/* The shapes of the first `count` operands, in scratch memory. */
ShapeList operand_shapes(Infer *cx, int count);
