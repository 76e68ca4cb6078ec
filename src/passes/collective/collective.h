/* What the passes on collectives share. They assume that every device runs the same module, and so
 * change nothing where the context has peers. Unlike other passes, they merge and remove
 * collectives that have a channel. */
#pragma once

#include "passes/expand/expand.h"

/* Defines a PASS that offers each instruction to a ContextExpander. A collective that only the
 * replaced instruction used goes with it. */
#define COLLECTIVE_PASS(id, expander)                                                              \
    bool pass_##id(PassContext *cx, Computation *c)                                                \
    {                                                                                              \
        return collectives_rewrite(cx, c, expander);                                               \
    }

bool collectives_rewrite(PassContext *cx, Computation *c, ContextExpander *expander);

/* Whether it has that opcode, one static array, no fixed layout, and no fixed place: no control
 * edges and no scheduling group. */
bool collective_is_free(const Instr *in, Opcode op);

/* Whether only `user` needs its value. */
bool collective_only_serves(const Instr *in, const Instr *user);

/* Whether two do the same, but perhaps for their data, their channels and, in the second function,
 * their groups. */
bool collectives_alike(const Instr *a, const Instr *b);
bool collectives_alike_but_for_groups(const Instr *a, const Instr *b);

/* The operation of its reducer, if that is plain; else OP_COUNT. */
Opcode collective_operation(const Instr *in);

/* How many devices each group has; 0 if they differ in that, or if it depends on a number of
 * devices that the module leaves open. */
int64_t collective_group_size(const Instr *in);

/* Whether `x` is evidently the same on all devices of each group of the collective `among`. */
bool value_is_uniform(const Instr *x, const Instr *among);

/* Groups that name more devices than this are not looked into. */
enum { MOST_LISTED_DEVICES = 1 << 14 };

/* Its groups as lists; none for `{}`, or if they are too large. */
IntLists collective_groups(Arena *arena, const Instr *in);
