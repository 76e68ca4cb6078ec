/* The C for single nodes, as scalars or as vectors.
 *
 * A value is held in a *carrier*: s32 or u32 for an integer of up to 32 bits, extended by its sign,
 * and f32 for a narrow float. A pred is 0 or 1, and in a vector a mask of all ones. */
#pragma once

#include "kernel/node.h"

enum { MAX_LANES = 16 };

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

/* A whole vector at an address, for a type that memory holds. */
const char *spell_load(Speller s, Type type, const char *address);
const char *spell_store(Speller s, Type type, const char *address, const char *value);
