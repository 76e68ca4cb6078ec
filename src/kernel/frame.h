/* What the files of lower.h share. */
#pragma once

#include "analysis/access.h"
#include "kernel/cuts.h"
#include "kernel/lower.h"

/* Instructions in a reducer or comparator. applied-loop-expander rewrites the users of longer ones.
 */
enum { MAX_APPLIED = 2000 };

typedef struct {
    const Region *region;
    Graph *g;
    Cuts *cuts;
    Map input_numbers; /* Plus 1. */
    Map known;
    const Instr *unsupported;
} Lowerer;

/* One evaluation of a computation: the kernel's own, or a reducer's on `arguments`. */
typedef struct {
    Accessor accessor;
    Lowerer *l;
    Graph *g;
    Nodes arguments;
    LoopSet loops; /* Those that the arguments vary with. */
} Frame;

Frame *frame_new(Lowerer *l, Nodes arguments);

/* The element at an offset in one leaf of an instruction's result. */
const Node *frame_value(Frame *f, const Instr *in, int64_t leaf, const Index *at);
const Node *frame_operand(Frame *f, const Instr *in, int operand, const Index *offset, Type type);

/* The results of a reducer, in the types of the first half of its arguments. */
Nodes frame_apply(Frame *f, const Computation *c, Nodes arguments);

const Node *frame_condition(Frame *f, Access access); /* That all its guards hold. */
const Index *frame_origin(const Frame *f);            /* The offset 0. */
const Shape *frame_leaf_shape(const Frame *f, const Instr *in, int64_t leaf);

/* By leaf. */
Nodes lower_reduction(Frame *f, const Instr *in, const Index *at);
