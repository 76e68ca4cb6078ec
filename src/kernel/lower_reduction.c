/* One result of a reduce or reduce-window. A plain reducer's terms combine in any order, and the
 * identity stands in for padding. Any other reducer is a fold, which steps over padding. */
#include "analysis/reducer.h"
#include "kernel/frame.h"

typedef struct {
    Frame *f;
    const Instr *in;
    const Index *at;
} Reduction;

/* The real or the imaginary parts of one array of a plain reduction. */
typedef struct {
    int operand;
    Opcode part, op;
    const Node *identity; /* In the type of the accumulator. */
} Terms;

static const Node *term_of(Graph *g, Terms terms, const Node *element)
{
    return node_op(g, terms.part, terms.identity->type, NODES(element));
}

static const Node *term_at(const Reduction *r, Terms terms, const Index *within)
{
    Frame *f = r->f;
    Access access = access_operand(&f->accessor, r->in, terms.operand, r->at, within);
    if (!access.offset)
        return terms.identity;
    const Node *element = frame_value(f, r->in->operands[terms.operand], 0, access.offset);
    return node_select(f->g, frame_condition(f, access), term_of(f->g, terms, element),
                       terms.identity);
}

static const Node *terms_combine(Graph *g, Terms terms, const Node *x, const Node *y)
{
    if (x == terms.identity || y == terms.identity)
        return x == terms.identity ? y : x;
    return node_op(g, terms.op, x->type, NODES(x, y));
}

static const Node *reduce_segments(const Reduction *r, Terms terms, Segments segments,
                                   const Node *total)
{
    Graph *g = r->f->g;
    FOR_EACH(segment, segments) {
        const Node *part = segment->counter
                               ? reduce_segments(r, terms, segment->body, terms.identity)
                               : term_at(r, terms, segment->offset);
        if (segment->counter)
            part = node_new(g, (Node){NODE_REDUCE, part->type, terms.op, .index = segment->counter,
                                      .operands = NODES(part, terms.identity)});
        total = terms_combine(g, terms, total, part);
    }
    return total;
}

static const Node *reduce_array(const Reduction *r, int operand, const Node *initial,
                                Segments segments)
{
    Graph *g = r->f->g;
    Opcode op = reducer_operation(attr_computation(r->in, ATTR_TO_APPLY), operand);
    Type wide = working_type(type_real_part(initial->type));
    bool is_complex = type_is(initial->type, CLASS_COMPLEX);
    const Node *parts[2];
    for (int imag = 0; imag <= is_complex; imag++) {
        Terms terms = {operand, imag ? OP_IMAG : OP_REAL, op,
                       node_number(g, wide, op_identity(op, wide))};
        parts[imag] = reduce_segments(r, terms, segments, term_of(g, terms, initial));
    }
    return is_complex ? node_op(g, OP_COMPLEX, initial->type, (Nodes){parts, 2})
                      : node_convert(g, parts[0], initial->type);
}

/* The state after the elements at one offset in the box. The arrays all have the same guards. */
static Nodes fold_step(const Reduction *r, const Index *within, Nodes state)
{
    Frame *f = r->f;
    Access access = access_operand(&f->accessor, r->in, 0, r->at, within);
    if (!access.offset)
        return state;
    NodeVec arguments = {0}, kept = {0};
    FOR_EACH(value, state)
        VEC_PUSH(f->g->arena, &arguments, *value);
    for (int i = 0; i < state.count; i++)
        VEC_PUSH(f->g->arena, &arguments,
                 frame_operand(f, r->in, i, access.offset, state.at[i]->type));
    Nodes next = frame_apply(f, attr_computation(r->in, ATTR_TO_APPLY), nodes_of(arguments));
    for (int i = 0; i < state.count; i++)
        VEC_PUSH(f->g->arena, &kept,
                 node_select(f->g, frame_condition(f, access), next.at[i], state.at[i]));
    return nodes_of(kept);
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
    FOR_EACH(segment, segments)
        state = segment->counter ? fold_loop(r, segment, state, loops)
                                 : fold_step(r, segment->offset, state);
    return state;
}

Nodes lower_reduction(Frame *f, const Instr *in, const Index *at)
{
    Graph *g = f->g;
    Reduction r = {f, in, at};
    NodeVec values = {0};
    LoopSet loops = at->loops | f->loops;
    int count = in->operand_count / 2;
    for (int i = 0; i < count; i++)
        VEC_PUSH(
            g->arena, &values,
            frame_operand(f, in, count + i, frame_origin(f), frame_leaf_shape(f, in, i)->type));
    Axis box = {ints_product(reduction_dims(g->arena, in)), .stride = 1};
    Segments segments = cuts_apply(f->l->cuts, &box, depth_inside(loops), reduction_unrolls(in));
    if (!reducer_is_plain(attr_computation(in, ATTR_TO_APPLY)))
        return fold_segments(&r, segments, nodes_of(values), loops);
    for (int i = 0; i < count; i++)
        values.at[i] = reduce_array(&r, i, values.at[i], segments);
    return nodes_of(values);
}
