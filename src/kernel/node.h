/* The loop-nest IR. A kernel is a graph of scalar nodes, interned, so that equal values are
 * computed once. Nothing says where a node goes: it knows which loop counters it varies with, and
 * loops.c puts it just inside the innermost of those. A reduction is a node that binds a counter of
 * its own. Counters are named by depth and range, so two loops over the same row share their
 * bodies' nodes. */
#pragma once

#include "analysis/index.h"
#include "ir/module.h"

typedef enum {
    NODE_CONSTANT, /* The bytes of an element, in `bits`. */
    NODE_INDEX,    /* The value of `index`. */
    NODE_GUARD,    /* index >= 0 */
    NODE_LOAD,     /* array[index]. If known, bits[0] <= its value < bits[1]. */
    NODE_OP,       /* An elementwise opcode. */
    /* These are only found in a loop of ITERATE_AT_ONCE. */
    NODE_LANES,   /* Operand i, where the counter is i. */
    NODE_SHUFFLE, /* Lane i is that which byte i of `bits` picks from two vectors end to end. */
    /* These are loops over the counter `index`. */
    NODE_REDUCE, /* Combines the operand's values by `op`, in any order. */
    NODE_FOLD,   /* In order. Its operands are n initial values, n states and n next values. */
    NODE_FOR,    /* Runs its operands, which are stores and loops. */
    NODE_STATE,  /* A variable of a fold. */
    NODE_RESULT, /* The last value of state `number` of its operand. */
    NODE_STORE,  /* if (operand 1) array[index] = operand 0 */
} NodeKind;

/* What may be done with the iterations of a NODE_FOR. */
typedef enum {
    ITERATE_FREELY,
    ITERATE_ON_ONE_THREAD,
    ITERATE_IN_ORDER,
    ITERATE_AT_ONCE, /* As the lanes of one vector. */
    ITERATE_ROWS,    /* An epilogue's, whose caller gives the range. */
    ITERATE_COLUMNS, /* Likewise. */
} Iteration;

typedef struct Node Node;
typedef SLICE(const Node *) Nodes;
typedef VEC(const Node *) NodeVec;

#define NODES(...)                                                                                 \
    ((Nodes){(const Node *[]){__VA_ARGS__}, COUNT_OF(((const Node *[]){__VA_ARGS__}))})

struct Node {
    NodeKind kind;
    Type type;
    Opcode op;
    int number;       /* The array, the state, a comparison's Direction, or a loop's Iteration. */
    uint64_t bits[2]; /* For reduce-precision: exponent and mantissa bits. */
    const Index *index;
    LoopSet loops;  /* Those that it varies with. */
    Nodes operands; /* Followed by the nodes that `index` reads. */
    int id;
};

typedef struct {
    Arena *arena;
    Indices *indices;
    Map interned;
    NodeVec nodes; /* By id. */
} Graph;

static inline Nodes nodes_of(NodeVec vec)
{
    return (Nodes){vec.at, vec.count};
}

static inline bool node_is_loop(const Node *n)
{
    return n->kind == NODE_REDUCE || n->kind == NODE_FOLD || n->kind == NODE_FOR;
}

/* The floats that C lacks. Their values are held in f32, and only convert, bitcast-convert and
 * select nodes ever see them. */
static inline bool type_is_narrow_float(Type type)
{
    return type_is(type, CLASS_FLOAT) && type_bits(type) < 32;
}

/* The type of the loads and stores of an array's elements. */
Type type_in_memory(Type type);

Type index_type(const Index *index); /* s32 if that holds it amply, else s64. */

/* Interns a node, adding to its `loops` those of its operands and index. */
const Node *node_new(Graph *g, Node n);

const Node *node_constant(Graph *g, Type type, const void *element);
const Node *node_number(Graph *g, Type type, double value);
const Node *node_index(Graph *g, Type type, const Index *index);
const Node *node_guard(Graph *g, const Index *index); /* Whose range spans 0. */

/* A load that depends on `loops` is not moved out of them. */
const Node *node_load(Graph *g, Type type, int array, const Index *offset, LoopSet loops);

/* The same load of an integer, known to lie within bounds that are not negative. */
const Node *node_bounded(Graph *g, const Node *load, int64_t low, int64_t high);
bool node_needs_clamp(const Node *n, int64_t low, int64_t high);

typedef struct {
    int array;
    const Index *offset;
    const Node *value;
    LoopSet loops;         /* All those around it. */
    const Node *condition; /* NULL for always. */
} Store;

void node_store(Graph *g, NodeVec *effects, Store store);

/* These take any types that HLO does, and spell them in the few cases that the printer knows. */
const Node *node_op(Graph *g, Opcode op, Type type, Nodes operands);
const Node *node_compare(Graph *g, Direction direction, const Node *x, const Node *y);
const Node *node_total_order(Graph *g,
                             const Node *x); /* An integer that sorts as the float does. */
const Node *node_select(Graph *g, const Node *condition, const Node *x, const Node *y);
const Node *node_convert(Graph *g, const Node *x, Type type);
const Node *node_bitcast(Graph *g, const Node *x, Type type);
const Node *node_reduce_precision(Graph *g, const Node *x, int exponent_bits, int mantissa_bits);

/* An integer, clamped, as an index. */
const Index *node_as_index(Graph *g, const Node *x, int64_t low, int64_t high);
