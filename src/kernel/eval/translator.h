/* What the files that translate a kernel into the evaluator's operations share. */
#pragma once

#include "kernel/eval/op.h"

/* The body of a loop, or the whole kernel, as far as it has been translated. */
typedef struct Scope Scope;
struct Scope {
    Scope *outer;
    int depth;
    OpVec ops;
};

typedef struct {
    int number;
    int lane_bytes;
    bool varies;  /* It has a lane for each element of a block, rather than one for all. */
    Scope *scope; /* Where it gets its value. */
} Register;

typedef SLICE(Register) Registers;

#define REGISTERS(...)                                                                             \
    ((Registers){(Register[]){__VA_ARGS__}, COUNT_OF(((Register[]){__VA_ARGS__}))})

typedef struct {
    Arena *arena, *scratch; /* For the result, and for the rest. */
    const Primitives *primitives;
    int block;                             /* Lanes. */
    Scope *root, *scope;                   /* The latter is the innermost that is open. */
    IntVec register_bytes;                 /* By number. */
    Map pure;                              /* What emit_pure has made. */
    Register *values;                      /* By node id. */
    Register counters[MAX_LOOP_DEPTH + 1]; /* By depth. Of a block, its first element's. */
    const Index *in_blocks; /* The counter of the open loop that runs in blocks, or NULL. */
} Translator;

Register register_new(Translator *t, int lane_bytes, bool varies);

/* Adds an operation to the open scope. It runs on every lane if `out` varies. */
void emit_into(Translator *t, Register out, Op op, Registers operands);

/* An operation whose result depends on its operands alone. It is made once, in the outermost scope
 * that has them all, and varies if one of them does. */
Register emit_pure(Translator *t, int lane_bytes, Op op, Registers operands);

Register emit_constant(Translator *t, int lane_bytes, uint64_t bits);
Register emit_varying(Translator *t, Register x); /* Itself, or a block full of it. */

/* A NODE_OP on these operands, or one step of a NODE_REDUCE. */
Register emit_operation(Translator *t, const Node *n, Registers operands);
bool operation_has_vector_form(const Node *n);

Register emit_integer_cast(Translator *t, Register x, Type from, Type to);

/* A NODE_INDEX, NODE_GUARD or NODE_LOAD; and a NODE_STORE. */
Register emit_indexed(Translator *t, const Node *n);
void emit_store(Translator *t, const Node *n);

Register value_of(Translator *t, const Node *n);
