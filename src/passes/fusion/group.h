/* The fusion pass's working state: groups of instructions that will become one kernel each, and
 * what each group demands of the instructions that it reads. */
#pragma once

#include "analysis/access.h"
#include "passes/pass.h"

enum { MAX_NEEDS = 48 };

typedef struct {
    /* The group runs where its anchor stood. All other members come before that. */
    Instr *anchor;
    InstrVec members; /* Users first. A member may be in other groups too. */
    InstrVec outputs;
    Instr *hero;  /* The dot or convolution whose epilogue the members are, or its transpose. */
    bool updates; /* The anchor writes only a part of its first operand, in place. */
    bool reduces; /* Some member is a reduction. */
    int64_t size; /* Roughly how many statements its kernel will have. */
} Group;

/* One place in a group's loops where an instruction's element is needed. */
typedef struct {
    const Index *offset;
    const double *trips; /* trips[d]: how often the code inside d loops runs. */
    double share;        /* The fraction of those times that guards let through. */
} Need;

typedef VEC(Need) NeedVec;

typedef struct {
    Group *group;
    const Instr *of;
    NeedVec needs; /* With different offsets. */
    int repeated;  /* The most instructions between it and an output that are computed twice. */
    bool moved;    /* Some element of an output needs one of it at another offset. */
    bool indirect; /* More than elementwise operations and reshapes lie between them. */
    bool apart;    /* It is to be read from memory. */
    bool joined;
} Demand;

typedef struct {
    VEC(Demand *) demands;
    int stored_for; /* The first position where it must be in memory; INT_MAX if there is none. */
    int updated_at; /* The last position where it is updated in place; INT_MAX likewise. */
} Plan;

/* A position is an instruction's id. */
typedef struct {
    Arena *arena;
    Indices indices;
    Plan *plans; /* By id. */
    Map demands;
    VEC(Group *) groups; /* Last first. */
} Fuser;

/* demand.c */

Demand *demand_find(const Fuser *f, const Group *g, const Instr *of); /* NULL if there is none. */
Demand *demand_of(Fuser *f, Group *g, const Instr *of);

/* The needs of loops that store every element of an array. */
NeedVec needs_of_output(Fuser *f, const Shape *shape);

bool needs_contain(NeedVec needs, const Index *offset);
void needs_add(Fuser *f, NeedVec *needs, Need need);

/* How many times they would compute the average element of `in`. */
double needs_repetition(NeedVec needs, const Instr *in);

/* Passes a member's needs on to its operands. */
void demand_operands(Fuser *f, const Demand *d);

/* The same for the anchor of a group that updates; the updated arrays are not demanded. */
void demand_updates(Fuser *f, Group *g);

/* hero.c */

/* The dot or convolution that `in` is, or is the only user and a transpose of; else NULL. */
Instr *hero_core(Instr *in);

/* The array that a hero's operand is a strided view of, which may be the operand itself. */
Instr *hero_source(Fuser *f, Instr *operand);

/* outline.c */

/* Replaces the groups by fusions, and returns whether any was worth one. */
bool groups_outline(Fuser *f, PassContext *cx, Computation *c);
