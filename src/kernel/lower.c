/* The loops that store a region's results. */
#include "analysis/in_place.h"
#include "kernel/frame.h"

enum {
    MAX_ROUNDS = 24,
    BORDER_BUDGET = 500, /* Nodes that borders may always bring a kernel to. */
};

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

static void store_segments(const Storer *s, Segments segments, LoopSet loops, NodeVec *effects)
{
    Graph *g = s->f->g;
    FOR_EACH(segment, segments) {
        if (!segment->counter) {
            s->store(s, segment->offset, loops, effects);
            continue;
        }
        NodeVec body = {0};
        store_segments(s, segment->body, loops | segment->counter->loops, &body);
        VEC_PUSH(
            g->arena, effects,
            node_new(g, (Node){NODE_FOR, .number = segment->iteration, .index = segment->counter,
                               .loops = loops, .operands = nodes_of(body)}));
    }
}

static void store_outputs(const Storer *s, const Index *at, LoopSet loops, NodeVec *effects)
{
    Graph *g = s->f->g;
    for (int leaf = 0; leaf < s->outputs.count; leaf++) {
        if (s->outputs.at[leaf]->element_count != s->count)
            continue;
        const Node *value = frame_value(s->f, s->root, leaf, at);
        int array = s->first_output + leaf;
        if (value->kind != NODE_LOAD || value->number != array)
            node_store(g, effects, (Store){array, at, value, .loops = loops});
    }
}

static void store_update(const Storer *s, const Index *at, LoopSet loops, NodeVec *effects)
{
    Frame *f = s->f;
    node_store(f->g, effects,
               (Store){s->first_output, access_updated(&f->accessor, s->root, at),
                       frame_operand(f, s->root, 1, at, s->root->shape->type), .loops = loops});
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
        VEC_PUSH(g->arena, &arguments, frame_value(f, s->root->operands[count + 1 + i], 0, update));
    Nodes results = frame_apply(f, attr_computation(s->root, ATTR_TO_APPLY), nodes_of(arguments));
    for (int i = 0; i < count; i++)
        node_store(g, effects,
                   (Store){s->first_output + i, target.offset, results.at[i], loops,
                           frame_condition(f, target)});
}

static void lower_update(Storer s, NodeVec *effects)
{
    const Cuts *cuts = s.f->l->cuts;
    if (s.root->op == OP_DYNAMIC_UPDATE_SLICE) {
        s.store = store_update;
        Axis all = {s.root->operands[1]->shape->element_count, .stride = 1};
        store_segments(&s, cuts_apply(cuts, &all, 0, SHORT_AXIS), 0, effects);
        return;
    }
    ScatterBox box = scatter_box(s.f->g->arena, s.root);
    s.store = store_scattered;
    s.count = ints_product(box.window_dims);
    Axis window = {s.count, 1, box.disjoint ? ITERATE_FREELY : ITERATE_ON_ONE_THREAD, NULL};
    int64_t windows = ints_product(box.batch_dims) / box.independent;
    Axis batch = {windows, s.count, ITERATE_IN_ORDER, &window};
    Axis apart = {box.independent, windows * s.count, ITERATE_FREELY, &batch};
    store_segments(&s, cuts_apply(cuts, &apart, 0, 0), 0, effects);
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
        store_segments(&s, cuts_apply(l->cuts, &all, 0, unrolled), 0, &nest->effects);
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
