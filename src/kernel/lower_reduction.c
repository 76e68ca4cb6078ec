/* A reducer of one operation may combine elements in any order. Any other is a fold. */
#include "kernel/frame.h"

/* One result element of a reduce or reduce-window. */
typedef struct {
    Frame *f;
    const Instr *in;
    const Index *at;
    Nodes initial;
    Opcode op;            /* If the reducer is just that. */
    const Node *identity; /* Then this is not NULL, and has the type of the accumulator. */
} Reduction;

/* Padding holds the initial value. */
static const Node *reduction_element(const Reduction *r, int operand, const Index *within)
{
    Frame *f = r->f;
    const Node *padding = r->initial.at[operand];
    Access access = access_operand(&f->accessor, r->in, operand, r->at, within);
    if (!access.offset)
        return padding;
    return node_select(f->g, frame_condition(f, access),
                       frame_operand(f, r->in, operand, access.offset, padding->type), padding);
}

static const Node *reduction_combine(const Reduction *r, const Node *x, const Node *y)
{
    if (x == r->identity || y == r->identity)
        return x == r->identity ? y : x;
    return node_op(r->f->g, r->op, x->type, NODES(x, y));
}

static const Node *reduce_segments(const Reduction *r, Segments segments)
{
    const Node *total = r->identity;
    FOR_EACH(segment, segments) {
        const Node *part = segment->counter ? reduce_segments(r, segment->body)
                                            : reduction_element(r, 0, segment->offset);
        if (segment->counter)
            part =
                node_new(r->f->g, (Node){NODE_REDUCE, part->type, r->op, .index = segment->counter,
                                         .operands = NODES(part, r->identity)});
        total = reduction_combine(r, total, part);
    }
    return total;
}

static Nodes fold_segments(const Reduction *r, Segments segments, Nodes state, LoopSet loops);

static Nodes fold_loop(const Reduction *r, const Segment *loop, Nodes initial, LoopSet loops)
{
    Graph *g = r->f->g;
    NodeVec operands = {0}, results = {0};
    FOR_EACH(value, initial)
        VEC_PUSH(g->arena, &operands, *value);
    loops |= loop->counter->loops;
    FOR_EACH(value, initial) /* The number makes it a new node. */
        VEC_PUSH(g->arena, &operands,
                 node_new(g, (Node){NODE_STATE, (*value)->type, .number = (int)g->nodes.count,
                                    .loops = loops}));
    Nodes next =
        fold_segments(r, loop->body, (Nodes){operands.at + initial.count, initial.count}, loops);
    FOR_EACH(value, next)
        VEC_PUSH(g->arena, &operands, *value);
    const Node *fold =
        node_new(g, (Node){NODE_FOLD, .index = loop->counter, .operands = nodes_of(operands)});
    for (int i = 0; i < initial.count; i++)
        VEC_PUSH(g->arena, &results,
                 node_new(g, (Node){NODE_RESULT, initial.at[i]->type, .number = i,
                                    .operands = NODES(fold)}));
    return nodes_of(results);
}

static Nodes fold_segments(const Reduction *r, Segments segments, Nodes state, LoopSet loops)
{
    Arena *arena = r->f->g->arena;
    FOR_EACH(segment, segments) {
        if (segment->counter) {
            state = fold_loop(r, segment, state, loops);
            continue;
        }
        NodeVec arguments = {0};
        FOR_EACH(value, state)
            VEC_PUSH(arena, &arguments, *value);
        for (int i = 0; i < state.count; i++)
            VEC_PUSH(arena, &arguments, reduction_element(r, i, segment->offset));
        state = frame_apply(r->f, attr_computation(r->in, ATTR_TO_APPLY), nodes_of(arguments));
    }
    return state;
}

Nodes lower_reduction(Frame *f, const Instr *in, const Index *at)
{
    Graph *g = f->g;
    const Computation *reducer = attr_computation(in, ATTR_TO_APPLY);
    Reduction r = {f, in, at, .op = reducer->root->op};
    Type type = instr_array_shape(in)->type, wide = type_is_narrow_float(type) ? TYPE_F32 : type;
    r.op = type == TYPE_PRED ? op_on_preds(r.op) : r.op;
    if (reducer_is_one_operation(reducer))
        r.identity = node_identity(g, r.op, wide);
    NodeVec initial = {0};
    LoopSet loops = at->loops | f->loops;
    for (int i = 0, count = in->operand_count / 2; i < count; i++)
        VEC_PUSH(g->arena, &initial,
                 frame_operand(f, in, count + i, frame_origin(f),
                               r.identity ? wide : frame_leaf_shape(f, in, i)->type));
    r.initial = nodes_of(initial);
    Axis box = {ints_product(reduction_dims(g->arena, in)), .stride = 1};
    Segments segments = cuts_apply(f->l->cuts, &box, depth_inside(loops), reduction_unrolls(in));
    if (!r.identity)
        return fold_segments(&r, segments, r.initial, loops);
    initial.at[0] = node_convert(
        g, reduction_combine(&r, r.initial.at[0], reduce_segments(&r, segments)), type);
    return r.initial;
}
