/* Hashes of a module's structure. They are blind to names, order and metadata, and can be compared
 * across modules. */
#pragma once

#include "ir/module.h"

/* What else to be blind to. `(Blindness){0}` is nothing. */
typedef struct {
    bool layouts;
    bool attrs[ATTR_COUNT];
} Blindness;

/* Adds a list such as "layout,sharding". Returns false after adding an error at `place`. */
bool blindness_add(Blindness *blind, const char *names, Place place, Diags *diags);

/* Each covers more than the one before. */
typedef struct {
    uint64_t shape;
    uint64_t label; /* The opcode and attributes too, but not what it calls. */
    uint64_t own;   /* And what it calls. */
    uint64_t deep;  /* And all that it depends on. */
} Fingerprint;

typedef struct {
    const Module *module;
    const Blindness *blind;
    Fingerprint **instrs;   /* By Computation.id and Instr.id. */
    uint64_t *computations; /* By id. Equal for computations with the same graph. */
    Map shapes;
} Fingerprints;

/* The module must be normal, and need not be valid. */
Fingerprints *module_fingerprints(Arena *arena, const Module *m, const Blindness *blind);

static inline const Fingerprint *fingerprint(const Fingerprints *f, const Instr *in)
{
    return &f->instrs[in->parent->id][in->id];
}

/* 0 for an attribute that is absent or not looked at. Callees add nothing but their number. */
uint64_t fingerprint_attr(Fingerprints *f, const Attr *a);
