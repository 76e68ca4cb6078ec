/* Values at run time: arrays, tuples and tokens, freed when their last reference goes. A tensor
 * needs no module and has no layout. Its counts are not atomic, so it belongs to one thread; others
 * may read it, or borrow its elements. */
#pragma once

#include "base/diag.h"
#include "ir/literal.h"

typedef struct Tensor Tensor;
typedef SLICE(Tensor *) Tensors;

struct Tensor {
    Type type;
    Ints dims;     /* A dynamic dimension has its present size, not its bound. */
    int64_t count; /* Elements of an array or of a tuple; 0 for a token. */
    union {
        char *data;        /* Row-major and dense, as in a literal. */
        Tensor **elements; /* A tuple holds a reference to each. */
    };
    int64_t references;
    bool borrowed; /* `data` is another's, and is not to be written. */
};

/* Each of these returns one reference, or NULL if memory cannot hold the tensor. */
Tensor *tensor_new(Type type,
                   Ints dims);           /* Of zeros; or a token. Large ones are 64-byte aligned. */
Tensor *tensor_new_tuple(int64_t count); /* Of NULLs, to be filled in. */
Tensor *tensor_of_shape(const Shape *shape); /* Of zeros, at the shape's bounds; tuples too. */
Tensor *tensor_copy(const Tensor *array);
Tensor *tensor_resize(const Tensor *array, Ints dims);         /* Cropped, or padded with zeros. */
Tensor *tensor_borrow(Type type, Ints dims, const void *data); /* `data` must outlive it. */
Tensor *tensor_borrow_literal(const Literal *known);

static inline Tensor *tensor_retain(Tensor *t)
{
    t->references++;
    return t;
}

void tensor_release(Tensor *t);                        /* Accepts NULL. */
void tensors_release(Tensor **tensors, int64_t count); /* And sets each to NULL. */

static inline int64_t tensor_bytes(const Tensor *array)
{
    return array->count * type_bytes(array->type);
}

/* Where the element at a row-major position is. */
static inline char *tensor_at(const Tensor *array, int64_t position)
{
    return array->data + position * type_bytes(array->type);
}

/* The elements of a tuple; anything else is its own only part. */
static inline Tensors tensor_parts(Tensor *const *value)
{
    const Tensor *t = *value;
    return t->type == TYPE_TUPLE ? (Tensors){t->elements, t->count} : (Tensors){value, 1};
}

/* The arrays within a value, depth first, without tokens. No references are added. */
Tensors tensor_arrays(Arena *arena, Tensor *value);

/* The reverse: a value of that shape around the arrays at `*next`, which it moves past them. */
Tensor *tensor_assemble(const Shape *shape, Tensor *const **next);

/* Whether an array has the shape's type and dimensions, or is within its dynamic ones. */
bool tensor_fits(const Tensor *array, const Shape *shape);

/* A literal of the tensor's present shape. It shares the tensor's elements. */
Literal tensor_as_literal(Shapes *table, const Tensor *t);

const char *tensor_shape_text(Arena *arena, const Tensor *array);                   /* f32[2,3] */
const char *tensor_index_text(Arena *arena, const Tensor *array, int64_t position); /* [1,2] */

/* Whether the process can fill that many more bytes without being killed for it. */
bool memory_has_room(int64_t bytes);
