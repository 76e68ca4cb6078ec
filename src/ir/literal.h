/* The value of a constant. Immutable once an instruction holds it. */
#pragma once

#include "ir/shape.h"

typedef struct Literal Literal;

struct Literal {
    const Shape *shape;
    /* An array's elements (see type.h), in row-major order whatever the shape's layout. NULL for a
     * tuple or a token, and for an array whose text was `{...}`. */
    void *data;
    Literal *elements; /* Of a tuple. */
};

/* A literal of zeros, to be filled in. The caller has checked that its size is reasonable. */
Literal *literal_new(Arena *arena, const Shape *shape);

/* False if any array in it was `{...}`. Such a literal equals only itself. */
bool literal_is_known(const Literal *l);

/* Whether it is a known, non-empty array whose elements all have the same bits. */
bool literal_is_splat(const Literal *l);

/* By bits, so NaN equals NaN and -0 differs from 0. Layouts are ignored. */
bool literal_equal(const Literal *a, const Literal *b);
uint64_t literal_hash(const Literal *l);
