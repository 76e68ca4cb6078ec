/* Buffers: the sets of values that must share storage. A value shares with its sources and with
 * the operand that it updates in place. copy-insertion makes that safe. */
#pragma once

#include "analysis/dataflow.h"

typedef struct {
    int id;          /* Its position in Aliasing.buffers. */
    ValueVec values; /* In order of id. Tuples have no buffer; tokens share only with tokens. */
    int64_t bytes;
} Buffer;

typedef struct {
    const Dataflow *flow;
    VEC(Buffer *) buffers;
    Buffer **buffer_of; /* By Value.id. */
} Aliasing;

const Aliasing *aliasing_analyze(Arena *arena, const Dataflow *flow);

/* The value whose storage `v` takes over within its computation: the operand that it updates in
 * place, or a loop's initial state. NULL if it has storage of its own. */
Value *value_updated(const Dataflow *flow, const Value *v);

/* By Value.id, the value whose storage each would do best to take over, or NULL. That is the one
 * that it updates; or for a conditional or call, an argument that a callee hands back, updated in
 * place or not at all. Values without storage have none. */
Value *const *aliasing_ancestors(Arena *arena, const Dataflow *flow);

/* Whether its computation may destroy it once it has been read: it has storage, and is neither a
 * constant, a result, nor a parameter other than loop state. */
bool value_is_writable(const Value *v);

/* Whether `v` may be written over `old`, an operand that its instruction is the last to read. */
bool value_may_overwrite(const Dataflow *flow, const Value *v, const Value *old);

void aliasing_print(Buf *out, const Module *m);
