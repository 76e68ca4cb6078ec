/* Lowering asks for the value of an instruction at an offset, from the stores back to the loads. */
#include "cpu/lower.h"

#include "analysis/in_place.h"
#include "cpu/cuts.h"
#include "passes/fusion/access.h"

enum {
    MAX_APPLIED = 2000, /* Instructions in a reducer or comparator. */
    MAX_ROUNDS = 24,
    BORDER_BUDGET = 500, /* Nodes that borders may always bring a kernel to. */
};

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

typedef struct {
    const Frame *frame;
    const Instr *in;
    const Index *at;
    Nodes values; /* By leaf. */
} Known;

static const Node *value_at(Frame *f, const Instr *in, int64_t leaf, const Index *at);

static const Index *zero(const Frame *f)
{
    return index_constant(f->g->indices, 0);
}

static const Index *start_index(Accessor *self, const Instr *operand, const Index *offset,
                                int64_t low, int64_t high)
{
    Frame *f = (Frame *)self;
    return node_as_index(f->g, value_at(f, operand, 0, offset), low, high);
}

static Frame *frame_new(Lowerer *l, Nodes arguments)
{
    Frame *f = NEW(l->g->arena, Frame);
    *f = (Frame){{l->g->indices, start_index}, l, l->g, arguments, 0};
    FOR_EACH(argument, arguments)
        f->loops |= (*argument)->loops;
    return f;
}

static const Shape *leaf_shape(const Frame *f, const Instr *in, int64_t leaf)
{
    return shape_is_tuple(in->shape) ? shape_leaves(f->g->arena, in->shape).at[leaf] : in->shape;
}

/* The results of a reducer, in the types of the first of its arguments. */
static Nodes apply(Frame *f, const Computation *c, Nodes arguments)
{
    NodeVec converted = {0}, results = {0};
    for (int64_t i = 0; i < arguments.count; i++)
        VEC_PUSH(f->g->arena, &converted,
                 node_convert(f->g, arguments.at[i], c->parameters.at[i]->shape->type));
    Frame *inner = frame_new(f->l, nodes_of(converted));
    if (c->instr_count > MAX_APPLIED) {
        f->l->unsupported = c->root;
        return arguments;
    }
    for (int64_t leaf = 0; leaf < arguments.count / 2; leaf++)
        VEC_PUSH(
            f->g->arena, &results,
            node_convert(f->g, value_at(inner, c->root, leaf, zero(f)), arguments.at[leaf]->type));
    return nodes_of(results);
}

static const Node *condition_of(Frame *f, Access access)
{
    const Node *all = node_number(f->g, TYPE_PRED, access.offset != NULL);
    FOR_EACH(guard, access.guards)
        all = node_op(f->g, OP_AND, TYPE_PRED, NODES(all, node_guard(f->g, *guard)));
    return all;
}

static Access access_of(Frame *f, const Instr *in, int operand, const Index *at)
{
    return access_operand(&f->accessor, in, operand, at, zero(f));
}

static const Node *operand_as(Frame *f, const Instr *in, int operand, const Index *offset,
                              Type type)
{
    return node_convert(f->g, value_at(f, in->operands[operand], 0, offset), type);
}

static const Node *lower_elementwise(Frame *f, const Instr *in, const Index *at)
{
    const Node *x[3] = {0};
    for (int i = 0; i < in->operand_count; i++)
        x[i] = value_at(f, in->operands[i], 0, access_of(f, in, i, at).offset);
    Graph *g = f->g;
    Type type = in->shape->type;
    switch (in->op) {
    case OP_COMPARE:
        if (attr_int(in, ATTR_COMPARE_ORDER) == ORDER_TOTAL && type_is(x[0]->type, CLASS_FLOAT)) {
            Type wider = x[1]->type == TYPE_F64 ? TYPE_F64 : x[0]->type;
            x[0] = node_total_order(g, node_convert(g, x[0], wider));
            x[1] = node_total_order(g, wider == TYPE_F64 ? node_convert(g, x[1], wider) : x[1]);
        }
        return node_compare(g, attr_int(in, ATTR_DIRECTION), x[0], x[1]);
    case OP_SELECT:
        return node_select(g, x[0], node_convert(g, x[1], type), node_convert(g, x[2], type));
    case OP_CLAMP:
        return node_op(g, OP_MINIMUM, type,
                       NODES(node_op(g, OP_MAXIMUM, type, NODES(x[1], x[0])), x[2]));
    case OP_CONVERT:
    case OP_COPY:
        return node_convert(g, x[0], type);
    case OP_BITCAST_CONVERT:
        return node_bitcast(g, x[0], type);
    case OP_REDUCE_PRECISION:
        return node_convert(g,
                            node_reduce_precision(g, x[0],
                                                  (int)min64(attr_int(in, ATTR_EXPONENT_BITS), 64),
                                                  (int)min64(attr_int(in, ATTR_MANTISSA_BITS), 64)),
                            type);
    default:
        return node_op(g, in->op, type, (Nodes){x, in->operand_count});
    }
}

/* An element of one operand where its guards hold, and else of another. */
static const Node *lower_either(Frame *f, const Instr *in, const Index *at, int guarded, int other)
{
    Type type = in->shape->type;
    Access access = access_of(f, in, guarded, at);
    const Node *value = access.offset ? operand_as(f, in, guarded, access.offset, type) : NULL;
    if (value && !access.guards.count)
        return value;
    const Node *fallback = operand_as(f, in, other, access_of(f, in, other, at).offset, type);
    return value ? node_select(f->g, condition_of(f, access), value, fallback) : fallback;
}

/* Halves the operands [first, end), which begin at `start` along the axis. */
static const Node *lower_concatenate(Frame *f, const Instr *in, const Index *at, int first, int end,
                                     int64_t start)
{
    Indices *table = f->g->indices;
    if (end - first == 1) {
        Access access = access_operand(&f->accessor, in, first, at, index_constant(table, start));
        return access.offset ? operand_as(f, in, first, access.offset, in->shape->type)
                             : node_number(f->g, in->shape->type, 0);
    }
    int64_t axis = attr_ints(in, ATTR_DIMENSIONS).at[0], split = start;
    int middle = (first + end) / 2;
    for (int i = first; i < middle; i++)
        split += in->operands[i]->shape->dims.at[axis];
    Ints dims = in->shape->dims;
    int64_t minor = ints_product((Ints){dims.at + axis + 1, dims.count - axis - 1});
    const Index *past =
        index_affine(table, index_mod(table, at, dims.at[axis] * minor), 1, -split * minor);
    const Node *before = past->low < 0 ? lower_concatenate(f, in, at, first, middle, start) : NULL;
    const Node *after = past->high >= 0 ? lower_concatenate(f, in, at, middle, end, split) : NULL;
    if (!before || !after)
        return before ? before : after;
    return node_select(f->g, node_guard(f->g, past), after, before);
}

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
    return node_select(f->g, condition_of(f, access),
                       operand_as(f, r->in, operand, access.offset, padding->type), padding);
}

static const Node *reduction_combine(const Reduction *r, const Node *x, const Node *y)
{
    if (x == r->identity || y == r->identity)
        return x == r->identity ? y : x;
    return node_op(r->f->g, r->op, x->type, NODES(x, y));
}

static const Node *reduce_pieces(const Reduction *r, Pieces pieces)
{
    const Node *total = r->identity;
    FOR_EACH(piece, pieces) {
        const Node *part =
            piece->counter ? reduce_pieces(r, piece->body) : reduction_element(r, 0, piece->offset);
        if (piece->counter)
            part = node_new(r->f->g, (Node){NODE_REDUCE, part->type, r->op, .index = piece->counter,
                                            .operands = NODES(part, r->identity)});
        total = reduction_combine(r, total, part);
    }
    return total;
}

static Nodes fold_pieces(const Reduction *r, Pieces pieces, Nodes state, LoopSet loops);

static Nodes fold_loop(const Reduction *r, const Piece *loop, Nodes initial, LoopSet loops)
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
        fold_pieces(r, loop->body, (Nodes){operands.at + initial.count, initial.count}, loops);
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

static Nodes fold_pieces(const Reduction *r, Pieces pieces, Nodes state, LoopSet loops)
{
    Arena *arena = r->f->g->arena;
    FOR_EACH(piece, pieces) {
        if (piece->counter) {
            state = fold_loop(r, piece, state, loops);
            continue;
        }
        NodeVec arguments = {0};
        FOR_EACH(value, state)
            VEC_PUSH(arena, &arguments, *value);
        for (int i = 0; i < state.count; i++)
            VEC_PUSH(arena, &arguments, reduction_element(r, i, piece->offset));
        state = apply(r->f, attr_computation(r->in, ATTR_TO_APPLY), nodes_of(arguments));
    }
    return state;
}

static Nodes lower_reduction(Frame *f, const Instr *in, const Index *at)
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
        VEC_PUSH(
            g->arena, &initial,
            operand_as(f, in, count + i, zero(f), r.identity ? wide : leaf_shape(f, in, i)->type));
    r.initial = nodes_of(initial);
    Axis box = {ints_product(reduction_dims(g->arena, in)), .stride = 1};
    Pieces pieces = cuts_apply(f->l->cuts, &box, depth_inside(loops), reduction_unrolls(in));
    if (!r.identity)
        return fold_pieces(&r, pieces, r.initial, loops);
    initial.at[0] =
        node_convert(g, reduction_combine(&r, r.initial.at[0], reduce_pieces(&r, pieces)), type);
    return r.initial;
}

static const Node *lower_constant(Frame *f, const Instr *in, const Index *at)
{
    const Literal *literal = attr(in, ATTR_VALUE).literal;
    Type type = in->shape->type;
    if (!literal->data || (!index_is_constant(at) && !literal_is_splat(literal)))
        return NULL;
    int64_t element = index_is_constant(at) ? at->constant : 0;
    return node_constant(f->g, type, (const char *)literal->data + element * type_bytes(type));
}

/* NULL for what no loop can compute. */
static const Node *lower_array(Frame *f, const Instr *in, const Index *at)
{
    switch (in->op) {
    case OP_PARAMETER:
        return f->arguments.at[attr_int(in, ATTR_NUMBER)];
    case OP_CONSTANT:
        return lower_constant(f, in, at);
    case OP_IOTA:
        return node_index(f->g, in->shape->type,
                          index_coordinate(f->g->indices, at, in->shape->dims,
                                           attr_int(in, ATTR_IOTA_DIMENSION)));
    case OP_PAD:
        return lower_either(f, in, at, 0, 1);
    case OP_DYNAMIC_UPDATE_SLICE:
        return lower_either(f, in, at, 1, 0);
    case OP_CONCATENATE:
        return lower_concatenate(f, in, at, 0, in->operand_count, 0);
    default:
        break;
    }
    if (instr_is_view(in) || in->op == OP_GATHER) {
        const Index *offset = access_of(f, in, 0, at).offset;
        return offset ? operand_as(f, in, 0, offset, in->shape->type)
                      : node_number(f->g, in->shape->type, 0);
    }
    return instr_is_loopable(in) || in->op == OP_COPY ? lower_elementwise(f, in, at) : NULL;
}

const Instr *leaf_source(const Instr *in, int64_t *leaf)
{
    for (;;) {
        int operand = 0;
        if (in->op == OP_GET_TUPLE_ELEMENT) {
            for (int64_t i = 0; i < attr_int(in, ATTR_INDEX); i++)
                *leaf += in->operands[0]->shape->elements.at[i]->leaf_count;
        } else if (in->op == OP_TUPLE) {
            while (*leaf >= in->operands[operand]->shape->leaf_count)
                *leaf -= in->operands[operand++]->shape->leaf_count;
        } else if (!op_has(in->op, TRAIT_FORWARDS)) {
            return in;
        }
        in = in->operands[operand];
    }
}

static bool same_known(const void *item, const void *key)
{
    const Known *a = item, *b = key;
    return a->frame == b->frame && a->in == b->in && a->at == b->at;
}

/* The array that holds it, or -1. */
static int array_of(const Frame *f, const Instr *in)
{
    if (in == f->l->region->hero)
        return f->l->region->hero_array;
    return f->arguments.count ? -1 : (int)(intptr_t)map_get(&f->l->input_numbers, in) - 1;
}

static const Node *value_at(Frame *f, const Instr *in, int64_t leaf, const Index *at)
{
    if (array_of(f, in) < 0)
        in = leaf_source(in, &leaf);
    if (array_of(f, in) >= 0)
        return node_load(f->g, in->shape->type, array_of(f, in), at, 0);
    Known wanted = {f, in, at, {0}};
    uint64_t hash = hash_word(hash_word((uintptr_t)f, (uintptr_t)in), at->id);
    const Known *known = map_find(&f->l->known, hash, same_known, &wanted);
    if (known)
        return known->values.at[leaf];
    if (instr_is_reduction(in)) {
        wanted.values = lower_reduction(f, in, at);
    } else {
        const Node *value = shape_is_array(in->shape) ? lower_array(f, in, at) : NULL;
        if (!value) {
            f->l->unsupported = in;
            return node_number(f->g, leaf_shape(f, in, leaf)->type, 0);
        }
        wanted.values = (Nodes){COPY_ARRAY(f->g->arena, &value, 1), 1};
    }
    *map_slot(&f->l->known, hash, same_known, &wanted) = COPY_ARRAY(f->g->arena, &wanted, 1);
    return wanted.values.at[leaf];
}

/* Adds the stores for one offset of a loop nest. */
typedef struct Storer Storer;
struct Storer {
    void (*store)(const Storer *s, const Index *at, LoopSet loops, NodeVec *effects);
    Frame *f;
    const Instr *root;
    int first_output;
    ShapeList outputs;
    int64_t count; /* Of the outputs to store, or of a scatter's window. */
};

static void store_pieces(const Storer *s, Pieces pieces, LoopSet loops, NodeVec *effects)
{
    Graph *g = s->f->g;
    FOR_EACH(piece, pieces) {
        if (!piece->counter) {
            s->store(s, piece->offset, loops, effects);
            continue;
        }
        NodeVec body = {0};
        store_pieces(s, piece->body, loops | piece->counter->loops, &body);
        VEC_PUSH(g->arena, effects,
                 node_new(g, (Node){NODE_FOR, .number = piece->iteration, .index = piece->counter,
                                    .loops = loops, .operands = nodes_of(body)}));
    }
}

static void store_outputs(const Storer *s, const Index *at, LoopSet loops, NodeVec *effects)
{
    Graph *g = s->f->g;
    for (int leaf = 0; leaf < s->outputs.count; leaf++) {
        if (s->outputs.at[leaf]->element_count != s->count)
            continue;
        const Node *value = value_at(s->f, s->root, leaf, at);
        int array = s->first_output + leaf;
        if (value->kind != NODE_LOAD || value->number != array)
            node_store(g, effects, (Store){array, at, value, .loops = loops});
    }
}

static void store_update(const Storer *s, const Index *at, LoopSet loops, NodeVec *effects)
{
    Frame *f = s->f;
    node_store(f->g, effects, (Store){s->first_output, access_updated(&f->accessor, s->root, at),
                        operand_as(f, s->root, 1, at, s->root->shape->type), .loops = loops});
}

static void store_scattered(const Storer *s, const Index *at, LoopSet loops, NodeVec *effects)
{
    Frame *f = s->f;
    Graph *g = f->g;
    const Index *batch = index_div(g->indices, at, s->count);
    const Index *within = index_mod(g->indices, at, s->count);
    Access target = access_scatter_target(&f->accessor, s->root, batch, within);
    if (!target.offset)
        return;
    const Index *update = access_scatter_update(&f->accessor, s->root, batch, within);
    int count = (int)s->outputs.count;
    NodeVec arguments = {0};
    for (int i = 0; i < count; i++)
        VEC_PUSH(g->arena, &arguments,
                 node_load(g, s->outputs.at[i]->type, s->first_output + i, target.offset, loops));
    for (int i = 0; i < count; i++)
        VEC_PUSH(g->arena, &arguments, value_at(f, s->root->operands[count + 1 + i], 0, update));
    Nodes results = apply(f, attr_computation(s->root, ATTR_TO_APPLY), nodes_of(arguments));
    for (int i = 0; i < count; i++)
        node_store(g, effects, (Store){s->first_output + i, target.offset, results.at[i], loops, condition_of(f, target)});
}

static void lower_update(Storer s, NodeVec *effects)
{
    const Cuts *cuts = s.f->l->cuts;
    if (s.root->op == OP_DYNAMIC_UPDATE_SLICE) {
        s.store = store_update;
        Axis all = {s.root->operands[1]->shape->element_count, .stride = 1};
        store_pieces(&s, cuts_apply(cuts, &all, 0, SHORT_AXIS), 0, effects);
        return;
    }
    ScatterBox box = scatter_box(s.f->g->arena, s.root);
    s.store = store_scattered;
    s.count = ints_product(box.window_dims);
    Axis window = {s.count, 1, box.disjoint ? ITERATE_FREELY : ITERATE_ON_ONE_THREAD, NULL};
    Axis batch = {ints_product(box.batch_dims), s.count, ITERATE_IN_ORDER, &window};
    store_pieces(&s, cuts_apply(cuts, &batch, 0, 0), 0, effects);
}

/* The distinct sizes of the outputs, ascending. */
static Ints output_counts(Arena *arena, ShapeList outputs)
{
    IntVec counts = {0};
    FOR_EACH(shape, outputs)
        if ((*shape)->element_count && !ints_contain(ints_of(counts), (*shape)->element_count))
            VEC_PUSH(arena, &counts, (*shape)->element_count);
    return ints_sorted(arena, ints_of(counts));
}

static void lower_once(Lowerer *l, Nest *nest)
{
    Arena *arena = l->cuts->by_counter.arena;
    const Region *region = l->region;
    *nest = (Nest){.graph = {arena, l->cuts->indices, {.arena = arena}, {0}}};
    l->g = &nest->graph;
    l->known = (Map){.arena = arena};
    Storer s = {store_outputs,
                frame_new(l, (Nodes){0}),
                region->root,
                (int)region->inputs.count,
                shape_leaves(arena, region->root->shape),
                0};
    if (region->updates) {
        lower_update(s, &nest->effects);
        return;
    }
    Ints counts = output_counts(arena, s.outputs);
    FOR_EACH(count, counts) {
        s.count = *count;
        Axis all = {s.count, .stride = 1}, columns = {region->columns, 1, ITERATE_COLUMNS, NULL};
        int64_t unrolled = region->unrolled ? REGISTER_FUSION_ELEMENTS : SHORT_AXIS;
        if (region->columns) {
            all = (Axis){s.count / region->columns, region->columns, ITERATE_ROWS, &columns};
            unrolled = 0;
        }
        store_pieces(&s, cuts_apply(l->cuts, &all, 0, unrolled), 0, &nest->effects);
    }
}

/* Each round lowers the kernel again, with the cuts that the round before showed a use for. */
static void lower_and_cut(Lowerer *l, Nest *nest)
{
    lower_once(l, nest);
    int64_t budget = 0;
    for (int round = 0; round < MAX_ROUNDS; round++) {
        if (cuts_add_factors(l->cuts, &nest->graph)) {
            lower_once(l, nest);
            continue;
        }
        if (!cuts_add_borders(l->cuts, &nest->graph))
            return;
        budget = budget ? budget : max64(BORDER_BUDGET, 2 * nest->graph.nodes.count);
        Nest before = *nest;
        lower_once(l, nest);
        if (nest->graph.nodes.count > budget) {
            cuts_undo_borders(l->cuts);
            *nest = before;
        }
    }
}

bool region_lower(Arena *arena, const Region *region, Nest *nest, Diags *diags)
{
    Indices *indices = NEW(arena, Indices);
    indices->interned.arena = arena;
    Cuts cuts = {indices, {.arena = arena}, {0}};
    Lowerer l = {region, .cuts = &cuts, .input_numbers = {.arena = arena}};
    for (intptr_t i = region->inputs.count - 1; i >= 0; i--)
        map_put(&l.input_numbers, region->inputs.at[i], (void *)(i + 1));
    /* Outputs of several sizes, such as rows and their sums, share their outer loops. */
    Ints counts = output_counts(arena, shape_leaves(arena, region->root->shape));
    for (int64_t i = 1; i < counts.count && !region->updates; i++)
        if (counts.at[i - 1] > 1 && counts.at[i] % counts.at[i - 1] == 0)
            cuts_add_factor(&cuts, counts.at[i], counts.at[i] / counts.at[i - 1]);
    lower_and_cut(&l, nest);
    return !l.unsupported ||
           diag_error(
               diags, instr_place(l.unsupported),
               "the CPU backend cannot compile this %s inside a reducer or comparator, which "
               "must be at most %d instructions without control flow; try "
               "--backend=interpreter",
               op_name(l.unsupported->op), MAX_APPLIED);
}
