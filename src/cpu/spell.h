/* The C for single nodes, as scalars or as vectors.
 *
 * A value is held in a *carrier*: s32 or u32 for an integer of up to 32 bits, extended by its sign,
 * and f32 for a narrow float. In vectors of narrow integers alone, the carrier is as narrow as the
 * widest of them. A pred is 0 or 1, and in a vector a mask of all ones. A vector of complex numbers
 * is a pair of vectors, `re` and `im`. */
#pragma once

#include "kernel/node.h"

enum { MAX_LANES = 64 };

typedef struct {
    Arena *arena; /* For the results. */
    int lanes;    /* 0 for a scalar. */
    int mask_bits;
} Speller;

const char *spell_carrier(Speller s, Type type);
const char *spell_constant(Arena *arena, const Node *n); /* A scalar. */

/* An operation, or one step of a reduction. Operands are names, or in parentheses. */
const char *spell_op(Speller s, const Node *n, const char *const *operands);
bool spell_has_vector_form(const Node *n);

const char *spell_splat(Speller s, Type type, const char *scalar);
/* Lane i is lane from[i] of the two vectors end to end. */
const char *spell_shuffle(Speller s, Type type, const char *low, const char *high, const int *from);
const char *spell_mask(Speller s, Type compared, const char *comparison);

/* Whether the functions of runtime/vector_memory.h serve for a type that memory holds. */
static inline bool spell_moves_as_float(Type type)
{
    return type_bits(type) >= 32;
}

/* The name of a function of the runtime's vector templates, for lanes as wide as the type's. */
const char *spell_function(Speller s, const char *name, Type type);

/* A whole vector at an address, for a type that memory holds. */
const char *spell_load(Speller s, Type type, const char *address);
const char *spell_store(Speller s, Type type, const char *address, const char *value);
