/* Values: where each array, token and tuple is defined, and which instructions read it.
 *
 * Every part of every instruction's result is exactly one value. An instruction either defines it,
 * or forwards an operand's, as tuple, get-tuple-element, bitcast and a row-major reshape do. A
 * value belongs to one computation; where data crosses a call, a value names its `sources`. Fused
 * computations are not analysed: a fusion is one operation. */
#pragma once

#include "analysis/call_graph.h"

typedef struct Value Value;
typedef VEC(Value *) ValueVec;

struct Value {
    int id;       /* Its position in Dataflow.values. */
    Instr *instr; /* Defines it. */
    Ints index;   /* Where in that instruction's shape. */
    int64_t leaf; /* The same place, as a count of the leaves before it. */
    const Shape *shape;
    int64_t bytes;    /* Of an array, at its bounds. Tuples and tokens have none. */
    Value **elements; /* Of a tuple. */
    InstrVec readers; /* In order, each once. Forwarding is not reading. */
    /* It is one of these, from another computation or iteration: a parameter's arguments, a call's
     * or conditional's roots, and for loop state the initial and the next value. */
    ValueVec sources;
    bool escapes; /* It is part of its computation's result. */
};

typedef struct {
    const Module *module;
    CallGraph calls;
    ValueVec values;  /* By computation, then in order of definition. */
    ValueVec *locals; /* By Computation.id: its stretch of `values`. */
    Value ***results; /* By Computation.id and Instr.id. */
} Dataflow;

/* A loop forwards the state that its body leaves alone. */
const Dataflow *dataflow_analyze(Arena *arena, const Module *m);

/* Tuple points-to: the same, but blind to what calls do. Control flow defines all of its result,
 * and no value has sources. */
const Dataflow *points_to_analyze(Arena *arena, const Module *m);

/* The value of the whole instruction. */
static inline Value *dataflow_value(const Dataflow *flow, const Instr *in)
{
    return flow->results[in->parent->id][in->id];
}

/* Whether it only names values that exist already, so that it needs no code. */
bool instr_only_forwards(const Instr *in);

/* Its non-tuple parts, depth first. */
ValueVec value_leaves(Arena *arena, Value *v);

/* As `%name{1,0}`. */
void value_print(Buf *out, const Value *v);

void dataflow_print(Buf *out, const Module *m);
void points_to_print(Buf *out, const Module *m);
