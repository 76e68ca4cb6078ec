/* A long reduction as a reduce-window over blocks, and then a short reduction. */
#include "passes/expand/reduction.h"

/* Sums of narrow floats are kept in f32 between the stages, as they would be within one. */
static Instr *rewrite_as_tree(PassContext *cx, Builder *b, Instr *in)
{
    if (!instr_is_plain(in, OP_REDUCE) || !shape_is_array(in->shape))
        return NULL;
    Computation *reducer = attr_computation(in, ATTR_TO_APPLY);
    Opcode op = reducer_op(reducer);
    Ints dims = in->operands[0]->shape->dims, axes = attr_ints(in, ATTR_DIMENSIONS);
    int64_t most = max64(pass_option(cx, "window-size"), 2);
    WindowDim window[MAX_RANK];
    bool is_long = false;
    for (int64_t axis = 0; axis < dims.count; axis++) {
        int64_t size = ints_contain(axes, axis) ? max64(min64(dims.at[axis], most), 1) : 1;
        int64_t lacking = (size - dims.at[axis] % size) % size;
        window[axis] = (WindowDim){size, size, lacking / 2, lacking - lacking / 2, 1, 1, 0};
        is_long |= size > 1 && dims.at[axis] > most;
    }
    Type type = in->shape->type;
    if (!is_long || op == OP_COUNT || reducer->root->shape->type != type)
        return NULL;
    Type wide = op_is_idempotent(op) ? type : working_type(type);
    if (wide != type)
        reducer = build_reducer(b, op, wide);
    Instr *x = build_as(b, in->operands[0], wide), *init = build_as(b, in->operands[1], wide);
    Instr *blocks = build(b, OP_REDUCE_WINDOW, NULL, INSTRS(x, build_neutral(b, reducer, 0, init)),
                          ATTRS(WITH(WINDOW, .window = {window, dims.count}),
                                WITH(TO_APPLY, .computation = reducer)));
    return build_as(b, build_reduce(b, blocks, init, axes, reducer), type);
}

CONTEXT_EXPANDER_PASS(tree_reduction_rewriter, rewrite_as_tree)
