/* A backend compiles a reducer or comparator as straight-line scalar code. One that is more than
 * that, with a loop or an array inside, has to be called by control flow instead. So the
 * instruction that applies it becomes loops that call it on one element at a time. */
#include "analysis/call_graph.h"
#include "passes/expand/reduction.h"
#include "passes/expand/scatter.h"

enum { MOST_INSTRUCTIONS = 2000 }; /* That a backend inlines. */

static Instr *build_results(Builder *b, const Instr *in, Instr **arrays)
{
    bool is_tuple = shape_is_tuple(in->shape);
    int64_t count = is_tuple ? in->shape->elements.count : 1;
    for (int64_t i = 0; i < count; i++)
        arrays[i] =
            build_with_dims(b, arrays[i], (is_tuple ? in->shape->elements.at[i] : in->shape)->dims);
    return build_results_like(b, in, (Instrs){arrays, count});
}

static const Shape *first_result(const Instr *in)
{
    return shape_is_tuple(in->shape) ? in->shape->elements.at[0] : in->shape;
}

/* Folds matrices, with a column for each result, down their `rows` rows. An `is_real` matrix after
 * them says which elements count. */
static Instr *fold_rows(Builder *b, const Instr *in, InstrVec matrices, int64_t rows)
{
    int count = in->operand_count / 2;
    Ints row = INTS(first_result(in)->element_count);
    InstrVec state = {0};
    for (int i = 0; i < count; i++)
        VEC_PUSH(b->arena, &state, build_broadcast(b, in->operands[count + i], row, NO_INTS));
    if (rows == 0 || row.at[0] == 0)
        return build_results(b, in, state.at);
    FOR_EACH(matrix, matrices)
        VEC_PUSH(b->arena, &state, build_with_dims(b, *matrix, INTS(rows, row.at[0])));

    CountedLoop loop = loop_begin(b, rows, instrs_of(state));
    for (int i = 0; i < state.count; i++)
        state.at[i] = i < count
                          ? loop.state[i]
                          : build_slice_without_axis(&loop.body, loop.state[i], 0, loop.index);
    Instr **next = build_for_each(&loop.body, instr_callee(in, 0), (Instrs){state.at, 2 * count});
    for (int i = 0; i < count; i++)
        loop.state[i] = matrices.count == count
                            ? next[i]
                            : build_select(&loop.body, VEC_LAST(&state), next[i], loop.state[i]);
    return build_results(b, in, loop_end(b, &loop));
}

static Instr *expand_reduce(Builder *b, const Instr *in)
{
    const Shape *x = in->operands[0]->shape;
    Ints axes = ints_sorted(b->arena, attr_ints(in, ATTR_DIMENSIONS));
    Ints order = ints_concat(b->arena, axes, ints_complement(b->arena, axes, x->rank));
    InstrVec matrices = {0};
    for (int i = 0; i < in->operand_count / 2; i++)
        VEC_PUSH(b->arena, &matrices, build_transpose(b, in->operands[i], order));
    return fold_rows(b, in, matrices, ints_product(ints_select(b->arena, x->dims, axes)));
}

static Instr *build_take(Builder *b, Instr *x, int64_t axis, Instr *indices)
{
    if (b->error)
        return NULL;
    int rank = x->shape->rank, added = indices->shape->rank;
    int64_t *sizes = COPY_ARRAY(b->arena, x->shape->dims.at, rank);
    sizes[axis] = 1;
    Ints taken = ints_range(b->arena, axis, axis + added);
    return build_gather(
        b, x, indices,
        (GatherSpec){.offset_dims = ints_complement(b->arena, taken, rank - 1 + added),
                     .collapsed_slice_dims = INTS(axis),
                     .start_index_map = INTS(axis),
                     .index_vector_dim = added,
                     .slice_sizes = {sizes, rank}});
}

/* From an array to all its windows: the taps' axes, and then the result's. */
static Instr *build_windows(Builder *b, const Instr *in, Instr *x, Instr *filler)
{
    Window window = attr(in, ATTR_WINDOW).window;
    int64_t rank = window.count, *order = NEW_ARRAY(b->arena, int64_t, 2 * rank);
    for (int64_t axis = rank - 1; axis >= 0; axis--) {
        WindowDim w = window.at[axis];
        const Shape *grid =
            shape_array(builder_shapes(b), TYPE_S64, INTS(w.size, first_result(in)->dims.at[axis]));
        Instr *taps = build_with_int(b, OP_MULTIPLY, build_iota(b, grid, 0), w.window_dilation);
        Instr *starts = build_with_int(b, OP_MULTIPLY, build_iota(b, grid, 1), w.stride);
        x = build_pad_axis(b, x, filler, axis,
                           (PadDim){w.pad_low, w.pad_high, w.base_dilation - 1});
        x = build_take(b, x, axis, build_binary(b, OP_ADD, taps, starts));
        order[axis] = 2 * axis;
        order[rank + axis] = 2 * axis + 1;
    }
    return build_transpose(b, x, (Ints){order, 2 * rank});
}

static Instr *expand_reduce_window(Builder *b, const Instr *in)
{
    Window window = attr(in, ATTR_WINDOW).window;
    int count = in->operand_count / 2;
    InstrVec matrices = {0};
    if (first_result(in)->element_count == 0)
        return fold_rows(b, in, matrices, 0);
    if (2 * window.count > MAX_RANK)
        return NULL;
    for (int i = 0; i < count; i++)
        VEC_PUSH(b->arena, &matrices,
                 build_windows(b, in, in->operands[i], in->operands[count + i]));
    Instr *is_real = build_splat(b, shape_with_type(in->operands[0]->shape, TYPE_PRED), 1);
    is_real = build_windows(b, in, is_real, build_scalar(b, TYPE_PRED, 0));
    VEC_PUSH(b->arena, &matrices, is_real);
    return is_real ? fold_rows(b, in, matrices,
                               is_real->shape->element_count / first_result(in)->element_count)
                   : NULL;
}

/* Where in the operand each element of the updates goes: the gather that mirrors the scatter. */
static Instr *build_targets(Builder *b, const Instr *in)
{
    return build_gather(
        b, build_positions(b, TYPE_S64, in->operands[0]->shape->dims),
        in->operands[in->operand_count / 2],
        (GatherSpec){attr_ints(in, ATTR_UPDATE_WINDOW_DIMS),
                     attr_ints(in, ATTR_INSERTED_WINDOW_DIMS),
                     attr_ints(in, ATTR_SCATTER_INDEX_MAP), attr_ints(in, ATTR_INPUT_BATCHING_DIMS),
                     attr_ints(in, ATTR_SCATTER_BATCHING_DIMS), attr_int(in, ATTR_INDEX_VECTOR_DIM),
                     scatter_window(b->arena, in)});
}

static Instr *expand_scatter(Builder *b, const Instr *in)
{
    int count = in->operand_count / 2;
    const Shape *x = in->operands[0]->shape, *updates = in->operands[count + 1]->shape;
    Instr **state = COPY_ARRAY(b->arena, in->operands, in->operand_count);
    if (x->element_count == 0 || updates->element_count == 0)
        return build_results(b, in, state);
    Ints batch = ints_complement(b->arena, attr_ints(in, ATTR_UPDATE_WINDOW_DIMS), updates->rank);
    Instr *fits = build_broadcast(b, build_windows_fit(b, in), updates->dims, batch);
    Instr *targets = build_targets(b, in);
    state[count] = build_select(b, fits, targets, build_filled(b, targets, -1));
    for (int i = 0; i < in->operand_count; i++)
        state[i] = build_with_dims(b, state[i], INTS((i < count ? x : updates)->element_count));

    CountedLoop loop = loop_begin(b, updates->element_count, (Instrs){state, in->operand_count});
    Builder *body = &loop.body;
    Instr *target = build_slice_without_axis(body, loop.state[count], 0, loop.index);
    for (int i = 0; i < count; i++) {
        state[i] = build_slice_without_axis(body, loop.state[i], 0, target);
        state[count + i] = build_slice_without_axis(body, loop.state[count + 1 + i], 0, loop.index);
    }
    Instr **new = build_for_each(body, instr_callee(in, 0), (Instrs){state, 2 * count});
    for (int i = 0; i < count; i++) {
        new[i] =
            build_select(body, build_compare_int(body, COMPARE_GE, target, 0), new[i], state[i]);
        loop.state[i] = build_update_at(body, loop.state[i], 0, target, new[i]);
    }
    return build_results(b, in, loop_end(b, &loop));
}

static Instr *build_less(Builder *b, const Instr *sort, Instr **x, Instr **y)
{
    InstrVec pairs = {0};
    for (int i = 0; i < sort->operand_count; i++) {
        VEC_PUSH(b->arena, &pairs, x[i]);
        VEC_PUSH(b->arena, &pairs, y[i]);
    }
    return build_for_each(b, instr_callee(sort, 0), instrs_of(pairs))[0];
}

/* Orders each element with the one whose index differs by `mask`, if there is one. After the
 * arrays, `mine` has their original indices, which break ties. */
static void compare_and_swap(Builder *b, const Instr *sort, Instr **mine, Instr *mask)
{
    int count = sort->operand_count;
    int64_t axis = attr_ints(sort, ATTR_DIMENSIONS).at[0];
    Ints dims = first_result(sort)->dims;
    const Shape *line = shape_array(builder_shapes(b), TYPE_S64, INTS(dims.at[axis]));
    Instr *self = build_iota(b, line, 0);
    Instr *other = build_binary(b, OP_XOR, self, build_broadcast_scalar(b, mask, line));
    other = build_select(b, build_compare_int(b, COMPARE_LT, other, dims.at[axis]), other, self);
    Instr **theirs = NEW_ARRAY(b->arena, Instr *, count + 1);
    for (int i = 0; i <= count; i++)
        theirs[i] = build_take(b, mine[i], axis, other);
    Instr *wins_tie =
        build_binary(b, OP_AND, build_unary(b, OP_NOT, build_less(b, sort, theirs, mine)),
                     build_compare(b, COMPARE_LT, mine[count], theirs[count]));
    Instr *precedes = build_binary(b, OP_OR, build_less(b, sort, mine, theirs), wins_tie);
    Instr *is_left =
        build_broadcast(b, build_compare(b, COMPARE_LT, self, other), dims, INTS(axis));
    /* The left one decides for both, so that a comparator that is no order loses no element. */
    Instr *stays = build_select(b, is_left, precedes, build_take(b, precedes, axis, other));
    for (int i = 0; i <= count; i++)
        mine[i] = build_select(b, stays, mine[i], theirs[i]);
}

/* A bitonic network, in the form whose comparisons all point one way, which suits any length. */
static Instr *expand_sort(Builder *b, const Instr *in)
{
    const Shape *x = first_result(in);
    int64_t axis = attr_ints(in, ATTR_DIMENSIONS).at[0];
    IntVec masks = {0};
    InstrVec arrays = {0};
    for (int64_t rest = x->dims.at[axis] - 1, sorted = 1; rest > 0 && x->element_count; rest /= 2) {
        VEC_PUSH(b->arena, &masks, sorted - 1 + sorted);
        for (int64_t distance = sorted / 2; distance > 0; distance /= 2)
            VEC_PUSH(b->arena, &masks, distance);
        sorted += rest > 1 ? sorted : 0;
    }
    for (int i = 0; i < in->operand_count; i++)
        VEC_PUSH(b->arena, &arrays, in->operands[i]);
    if (masks.count == 0)
        return build_results(b, in, arrays.at);
    VEC_PUSH(b->arena, &arrays, build_iota(b, shape_with_type(x, TYPE_S64), axis));
    CountedLoop loop = loop_begin(b, masks.count, instrs_of(arrays));
    Instr *all_masks = build_vector(&loop.body, TYPE_S64, ints_of(masks));
    compare_and_swap(&loop.body, in, loop.state,
                     build_slice_without_axis(&loop.body, all_masks, 0, loop.index));
    return build_results(b, in, loop_end(b, &loop));
}

static Instr *(*const expanders[OP_COUNT])(Builder *, const Instr *) = {
    [OP_REDUCE] = expand_reduce,
    [OP_REDUCE_WINDOW] = expand_reduce_window,
    [OP_SCATTER] = expand_scatter,
    [OP_SORT] = expand_sort,
};

static bool is_scalar_code(CallGraph graph, const Computation *c)
{
    const CallNode *node = call_node(graph, c);
    return !node->needs_memory && !node->has_effect && !node->has_control_flow &&
           c->instr_count <= MOST_INSTRUCTIONS;
}

bool pass_applied_loop_expander(PassContext *cx, Module *m)
{
    CallGraph graph = call_graph_build(cx->scratch, m);
    bool changed = false;
    for (Computation *c = m->last; c; c = c->previous) {
        FOR_EACH_INSTR(in, c) {
            if (!expanders[in->op] || !instr_callee_count(in) || instr_is_dynamic(in))
                continue;
            if (!computation_is_fused(c) && !is_scalar_code(graph, instr_callee(in, 0))) {
                Builder b = builder_before(in, cx->scratch);
                changed |= expand_replace(cx, &b, in, expanders[in->op](&b, in));
            }
        }
    }
    return changed;
}
