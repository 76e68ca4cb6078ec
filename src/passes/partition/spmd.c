/* Rewrites each computation that control flow reaches for one device, callers first. The new
 * instructions are built after the old ones, which then go. spmd.h explains the method. */
#include "passes/partition/spmd.h"

typedef struct {
    Spmd s;
    Tiling **results; /* By computation: how its caller wants the leaves of its root. */
    /* Of the computation at hand. */
    Instr **made;   /* By id: what stands for an instruction in control edges. */
    Tiling **goals; /* By id: see find_goal. */
    int *depths;    /* By id: for instr_is_free. */
    Map kept;       /* New instructions with the side effects of old ones. */
} Partitioner;

/* Tuples. Their leaves are values, so a tuple is built only where an instruction takes one. */

static Value **values_of(const Partitioner *p, const Instr *in)
{
    return p->s.values[in->id];
}

static Value **new_values(Spmd *s, const Instr *in)
{
    ShapeList leaves = shape_leaves(s->arena, in->shape);
    Annotation *given = annotations_of(&s->annotations, in);
    Value **values = NEW_ARRAY(s->arena, Value *, leaves.count);
    for (int64_t i = 0; i < leaves.count; i++) {
        Tiling t = tiling_without(given[i].tiling, BARRED);
        *(values[i] = NEW(s->arena, Value)) =
            (Value){leaves.at[i], in, tiling_without(t, MANUAL), .manual = tiling_only(t, MANUAL)};
    }
    return values;
}

static Tiling *homes_of(Spmd *s, const Instr *in)
{
    Value **values = new_values(s, in);
    Tiling *homes = NEW_ARRAY(s->arena, Tiling, in->shape->leaf_count);
    for (int64_t i = 0; i < in->shape->leaf_count; i++)
        homes[i] = values[i]->home;
    return homes;
}

static const Shape *local_shape(Spmd *s, const Shape *shape, const Tiling **next)
{
    if (!shape_is_tuple(shape))
        return shard_shape(s, shape, *(*next)++);
    const Shape **elements = NEW_ARRAY(s->arena, const Shape *, shape->elements.count);
    for (int64_t i = 0; i < shape->elements.count; i++)
        elements[i] = local_shape(s, shape->elements.at[i], next);
    return shape_tuple(shape->table, (ShapeList){elements, shape->elements.count});
}

static const Shape *shape_as(Spmd *s, const Shape *shape, const Tiling *tilings)
{
    return local_shape(s, shape, &tilings);
}

/* A tuple that was only taken apart is itself again, as the end of a transfer needs its start. */
static Instr *tuple_of(Spmd *s, Instrs elements)
{
    Instr *first = elements.count ? elements.at[0] : NULL;
    Instr *whole = first && first->op == OP_GET_TUPLE_ELEMENT ? first->operands[0] : NULL;
    bool is_whole = whole && whole->shape->elements.count == elements.count;
    for (int64_t i = 0; is_whole && i < elements.count; i++) {
        const Instr *x = elements.at[i];
        is_whole = x && x->op == OP_GET_TUPLE_ELEMENT && x->operands[0] == whole &&
                   attr_int(x, ATTR_INDEX) == i;
    }
    return is_whole ? whole : build_tuple(&s->b, elements);
}

/* Without tilings, all its arrays are whole. */
static Instr *assemble(Spmd *s, const Shape *shape, Value **leaves, const Tiling *tilings)
{
    if (!shape_is_tuple(shape))
        return value_as(s, *leaves, tilings ? *tilings : REPLICATED);
    InstrVec elements = {0};
    int64_t done = 0;
    FOR_EACH(element, shape->elements) {
        VEC_PUSH(s->arena, &elements,
                 assemble(s, *element, leaves + done, tilings ? tilings + done : NULL));
        done += (*element)->leaf_count;
    }
    return tuple_of(s, instrs_of(elements));
}

static Instr *operand_as(Partitioner *p, const Instr *in, int index, const Tiling *tilings)
{
    const Instr *x = in->operands[index];
    return assemble(&p->s, x->shape, values_of(p, x), tilings);
}

static void take_apart(Spmd *s, Instr *local, const Shape *shape, Value **leaves,
                       const Tiling *tilings)
{
    if (!shape_is_tuple(shape)) {
        VEC_PUSH(s->arena, &(*leaves)->versions, {local, tilings ? *tilings : REPLICATED});
        return;
    }
    for (int64_t i = 0, done = 0; i < shape->elements.count; i++) {
        take_apart(s, build_get_tuple_element(&s->b, local, i), shape->elements.at[i],
                   leaves + done, tilings ? tilings + done : NULL);
        done += shape->elements.at[i]->leaf_count;
    }
}

static Value **forwarded_values(Partitioner *p, const Instr *in)
{
    if (in->op == OP_GET_TUPLE_ELEMENT)
        return values_of(p, in->operands[0]) +
               leaves_before(in->operands[0]->shape, attr_int(in, ATTR_INDEX));
    if (in->op != OP_TUPLE)
        return values_of(p, in->operands[0]);
    Value **leaves = NEW_ARRAY(p->s.arena, Value *, in->shape->leaf_count), **next = leaves;
    for (int i = 0; i < in->operand_count; i++)
        for (int64_t leaf = 0; leaf < in->operands[i]->shape->leaf_count; leaf++)
            *next++ = values_of(p, in->operands[i])[leaf];
    return leaves;
}

/* Instructions without a rule. Each returns what it made, if anything. */

/* A copy of `in` whose results have those tilings. Its operands are as it needs them. */
static Instr *emit_copy(Partitioner *p, const Instr *in, Instr **operands, const Tiling *tilings)
{
    Spmd *s = &p->s;
    Instrs all = {operands, in->operand_count};
    Instr *copy = s->b.error ? NULL
                  : tilings  ? instr_clone(in->parent, NULL, in, all)
                             : build_copy_of(&s->b, in, all);
    if (copy && tilings)
        copy->shape = shape_as(s, in->shape, tilings);
    if (copy && (in->op != OP_PARAMETER || in->parent != s->cx->module->entry))
        attr_clear(copy, ATTR_SHARDING);
    take_apart(s, copy, in->shape, values_of(p, in), tilings);
    return copy;
}

static Instr **whole_operands(Partitioner *p, const Instr *in)
{
    Instr **operands = NEW_ARRAY(p->s.arena, Instr *, in->operand_count);
    for (int i = 0; i < in->operand_count; i++)
        operands[i] = operand_as(p, in, i, NULL);
    return operands;
}

static void warn_of_gathering(Partitioner *p, const Instr *in)
{
    for (int i = 0; i < in->operand_count; i++) {
        Value **leaves = values_of(p, in->operands[i]);
        for (int64_t leaf = 0; leaf < in->operands[i]->shape->leaf_count; leaf++) {
            if (!tiling_of_dims(leaves[leaf]->home).count ||
                !value_cost(&p->s, leaves[leaf], REPLICATED))
                continue;
            diag_warning(p->s.cx->diags, instr_place(in),
                         "this %s cannot be partitioned, so every device gathers the operands of "
                         "'%s' and does all of it",
                         op_name(in->op), in->name);
            return;
        }
    }
}

/* It hands its operand on, in its own sharding. */
static Instr *emit_forward(Partitioner *p, const Instr *in)
{
    Spmd *s = &p->s;
    Tiling *homes = homes_of(s, in);
    Instr *x = assemble(s, in->shape, forwarded_values(p, in), homes);
    if (instr_forwards(in) && in->op != OP_DOMAIN) {
        Instr *operands[] = {x, in->operand_count > 1 ? operand_as(p, in, 1, NULL) : NULL};
        return emit_copy(p, in, operands, homes);
    }
    if (instr_has_control_edges(in))
        x = build_unary(&s->b, OP_OPT_BARRIER, x);
    take_apart(s, x, in->shape, values_of(p, in), homes);
    return instr_has_control_edges(in) ? x : NULL;
}

static Instr *emit_control_flow(Partitioner *p, const Instr *in)
{
    Spmd *s = &p->s;
    Instr **operands = NEW_ARRAY(s->arena, Instr *, in->operand_count);
    Tiling *homes = homes_of(s, in);
    for (int i = 0; i < instr_callee_count(in); i++) {
        Computation *callee = instr_callee(in, i);
        bool is_condition = in->op == OP_WHILE && callee == attr_computation(in, ATTR_CONDITION);
        p->results[callee->id] = is_condition ? NEW(s->arena, Tiling) : homes;
        for (int k = 0; k < callee->parameters.count; k++) {
            Instr *parameter = callee->parameters.at[k];
            int operand = in->op == OP_CONDITIONAL ? i + 1 : k;
            if (in->op == OP_WHILE)
                attr_set(parameter, ATTR_SHARDING, attr(in, ATTR_SHARDING));
            operands[operand] = operand_as(p, in, operand, homes_of(s, parameter));
        }
    }
    if (in->op == OP_CONDITIONAL)
        operands[0] = operand_as(p, in, 0, NULL);
    return emit_copy(p, in, operands, homes);
}

/* Inside and outside a manual region, a device holds the same elements. Outside, the major axes of
 * a dimension account for its greater size; those after them carry over if they can. */
static Instr *emit_manual_boundary(Partitioner *p, const Instr *in, bool enters)
{
    Spmd *s = &p->s;
    Value *operand = *values_of(p, in->operands[0]), *result = *values_of(p, in);
    const Value *outer = enters ? operand : result, *inner = enters ? result : operand;
    Tiling outside = tiling_pinned(s->grid, tiling_only(outer->home, UNREDUCED), inner->manual);
    Tiling inside = {0};
    for (int dim = 0; dim < in->shape->rank; dim++) {
        Tiling axes = tiling_only(outer->home, dim);
        int64_t size = outer->shape->dims.at[dim], local = inner->shape->dims.at[dim];
        FOR_EACH(cut, axes) {
            int64_t tiles = tiles_along(s->grid, inside, dim) * axis_size(s->grid, cut->axis);
            bool is_manual = !tiling_admits(s->grid, inner->manual, cut->axis);
            if (is_manual ? tiling_only(inside, dim).count : size != local && local % tiles)
                break;
            tiling_add(s->grid, &outside, cut->axis, dim);
            if (!is_manual)
                tiling_add(s->grid, &inside, cut->axis, dim);
        }
    }
    if (!shape_same(shard_shape(s, outer->shape, outside), shard_shape(s, inner->shape, inside)))
        return builder_fail(&s->b, "the sharding of %s does not cut it into %s along manual axes",
                            tiling_text(&s->annotations, outer->shape, outer->home).at,
                            shape_text(s->arena, inner->shape));
    Instr *x = value_as(s, operand, enters ? outside : inside);
    VEC_PUSH(s->arena, &result->versions, {x, enters ? inside : outside});
    return NULL;
}

/* What the host sees happens once, on one device. */

static bool has_manual_values(Partitioner *p, const Instr *in)
{
    const Sharding *own = attr(in, ATTR_SHARDING).sharding;
    bool found = own && own->kind == SHARDING_MANUAL;
    for (int i = -1; i < in->operand_count; i++) {
        const Instr *x = i < 0 ? in : in->operands[i];
        Value **leaves = i < 0 ? new_values(&p->s, x) : values_of(p, x);
        for (int64_t leaf = 0; leaves && leaf < x->shape->leaf_count; leaf++)
            found |= leaves[leaf]->manual.count;
    }
    return found;
}

/* The device, or -1 if all do it. A send or recv answers for its done. */
static int64_t placement_of(Partitioner *p, const Instr *in)
{
    bool is_feed = in->op == OP_INFEED || in->op == OP_OUTFEED;
    const Instr *done = op_has(in->op, TRAIT_STARTS) ? instr_only_user(in) : NULL;
    bool is_host = op_has(in->op, TRAIT_TRANSFER) && attr_int(in, ATTR_IS_HOST_TRANSFER) && done &&
                   op_has(done->op, TRAIT_FINISHES) && !instr_is_root(in);
    if (in->op == OP_CUSTOM_CALL)
        return instr_placement(in);
    if ((!is_feed && !is_host) || has_manual_values(p, in))
        return -1;
    return is_feed ? 0 : max64(instr_placement(in), 0);
}

static Computation *build_branch(Spmd *s, const Instr *start, const Instr *end, const Shape *taken,
                                 bool does_it)
{
    Builder inner = builder_inner(&s->b, does_it ? "on_one_device" : "on_the_others");
    Instr *arguments = build_parameter(&inner, taken), *x = NULL;
    InstrVec operands = {0};
    for (int i = 0; does_it && i < start->operand_count; i++)
        VEC_PUSH(s->arena, &operands, build_get_tuple_element(&inner, arguments, i));
    if (does_it)
        x = build_like(&inner, start, start->shape, instrs_of(operands));
    if (does_it && end != start)
        x = build_like(&inner, end, end->shape, INSTRS(x));
    return builder_finish_inner(&s->b, &inner, does_it ? x : build_zeros(&inner, end->shape));
}

/* The others take zeros, so the result is the sum over all devices. */
static Instr *emit_placed(Partitioner *p, const Instr *start, const Instr *end, int64_t device)
{
    Spmd *s = &p->s;
    Instr *arguments = build_tuple(&s->b, (Instrs){whole_operands(p, start), start->operand_count});
    if (!arguments)
        return NULL;
    Computation *branches[] = {build_branch(s, start, end, arguments->shape, true),
                               build_branch(s, start, end, arguments->shape, false)};
    int *ids = NEW_ARRAY(s->arena, int, s->grid->devices);
    for (int id = 0; id < s->grid->devices; id++)
        ids[id] = id;
    Tiling all = grid_axes_of(s->grid, ids, s->grid->devices);
    Instr *is_here = build_compare_int(&s->b, COMPARE_EQ, build_tile_offset(s, all, 1), device);
    Instr *made = build_conditional(&s->b, is_here, INSTRS(arguments, arguments),
                                    (Computations){branches, 2});
    Value **results = values_of(p, end);
    Tiling *tilings = NEW_ARRAY(s->arena, Tiling, end->shape->leaf_count);
    for (int64_t i = 0; i < end->shape->leaf_count; i++)
        if (shape_is_array(results[i]->shape))
            tilings[i] = tiling_with(s->grid, REPLICATED, all, UNREDUCED);
    take_apart(s, made, end->shape, results, tilings);
    return p->made[start->id] = made;
}

/* All instructions. */

/* Where a value with one user will have to be. Its own sharding is only a guess at that, which is
 * wrong where two that were stated meet. NULL if nothing better is known. */
static Tiling *find_goal(Partitioner *p, const Instr *in)
{
    Spmd *s = &p->s;
    const Instr *user =
        shape_is_array(in->shape) && !instr_is_root(in) ? instr_only_user(in) : NULL;
    if (!user || in->shape->rank == 0)
        return NULL;
    int operand = use_operand_index(in->first_use);
    if (user->op == OP_TUPLE && instr_is_root(user) && in->use_count == 1)
        return p->results[in->parent->id] + leaves_before(user->shape, operand);
    if (instr_is_constraint(user))
        return homes_of(s, user);
    bool maps =
        op_has(user->op, TRAIT_ELEMENTWISE) || user->op == OP_TRANSPOSE || user->op == OP_COPY;
    const Rule *r = maps ? rule_of(s->arena, user) : NULL;
    if (!r)
        return NULL;
    Tiling wanted = p->goals[user->id] ? *p->goals[user->id] : *homes_of(s, user);
    Tiling *goal = NEW(s->arena, Tiling);
    *goal = split_tiling(
        s->grid, r, split_extended(s->grid, r, REPLICATED, r->operand_count, wanted, -1), operand);
    return goal;
}

/* Whether it is better to reshard its operand than its result. That is smaller, for a broadcast;
 * and for a transpose, another user may need the same. */
static bool follows_operand(const Instr *in, Value **operands)
{
    if ((in->op != OP_BROADCAST && in->op != OP_TRANSPOSE) || instr_has_control_edges(in))
        return false;
    const Value *x = operands[0];
    if (in->op == OP_BROADCAST)
        return x->made != MADE_FROM_OPERAND;
    return x->made == MADE_ONCE && !instr_only_user(in->operands[0]) &&
           tiling_equal(x->versions.at->tiling, tiling_of_dims(x->home));
}

static Instr *emit_by_rule(Partitioner *p, const Rule *r)
{
    Spmd *s = &p->s;
    const Instr *in = r->in;
    Value **results = values_of(p, in),
          **operands = NEW_ARRAY(s->arena, Value *, in->operand_count);
    for (int i = 0; i < in->operand_count; i++) {
        const Instr *slice = concatenated_slice(in, i);
        operands[i] = *values_of(p, slice ? slice->operands[0] : in->operands[i]);
    }
    bool is_free = instr_is_free(in, p->depths);
    if (is_free || follows_operand(in, operands)) {
        (*results)->made = is_free ? MADE_FREELY : MADE_FROM_OPERAND;
        (*results)->rule = r;
        return NULL;
    }
    if (p->goals[in->id])
        (*results)->home = *p->goals[in->id];
    return run_split(s, r, choose_split(s, r, operands, results), operands, results);
}

static Instr *emit(Partitioner *p, const Instr *in)
{
    bool is_tuple_op = in->op == OP_TUPLE || in->op == OP_GET_TUPLE_ELEMENT;
    if (is_tuple_op && !instr_has_control_edges(in)) {
        p->s.values[in->id] = forwarded_values(p, in);
        return NULL;
    }
    const Instr *start = op_has(in->op, TRAIT_FINISHES) ? in->operands[0] : in;
    int64_t device = placement_of(p, start);
    if (device >= 0 && op_has(in->op, TRAIT_STARTS))
        return NULL;
    p->s.values[in->id] = new_values(&p->s, in);
    if (device >= 0)
        return emit_placed(p, start, in, device);
    if (in->op == OP_PARAMETER)
        return emit_copy(p, in, NULL, homes_of(&p->s, in));
    if (is_tuple_op || instr_forwards(in) || instr_is_constraint(in))
        return emit_forward(p, in);
    if (instr_runs_computations(in))
        return emit_control_flow(p, in);
    if (instr_bounds_manual(in))
        return emit_manual_boundary(p, in, instr_calls_target(in, TO_MANUAL_TARGET));
    const Rule *r = rule_of(p->s.arena, in);
    if (!op_has(in->op, TRAIT_TRANSFER) && (!r || (in->op == OP_CUSTOM_CALL && !r->factors.count)))
        warn_of_gathering(p, in);
    if (r)
        return emit_by_rule(p, r);
    return emit_copy(p, in, whole_operands(p, in), NULL);
}

static void partition_instr(Partitioner *p, Instr *in)
{
    Spmd *s = &p->s;
    s->b.origin = in;
    Instr *made = p->made[in->id] = emit(p, in);
    if (made && pass_has_effect(s->cx, in))
        map_put(&p->kept, made, made);
    if (made && in->op == OP_PARAMETER)
        in->parent->parameters.at[attr_int(in, ATTR_NUMBER)] = made;
    Value *v = shape_is_array(in->shape) ? *values_of(p, in) : NULL;
    if (v && v->origin == in && v->made == MADE_ONCE && !s->b.error && !instr_only_user(in))
        value_as(s, v, v->home);
}

static void copy_control_edges(Partitioner *p, const Instr *in)
{
    Instrs predecessors = instr_predecessors(in);
    FOR_EACH(first, predecessors) {
        Instr *before = p->made[(*first)->id], *after = p->made[in->id];
        if (before && after && before != after)
            instr_add_control_edge(before, after);
    }
}

static void sweep(Partitioner *p, Computation *c)
{
    InstrVec pending = {0};
    FOR_EACH_INSTR(in, c)
        VEC_PUSH(p->s.arena, &pending, in);
    while (pending.count) {
        Instr *in = VEC_POP(&pending);
        if (in->removed || in->use_count || in->op == OP_PARAMETER || instr_is_root(in) ||
            instr_has_control_edges(in) || map_get(&p->kept, in))
            continue;
        instr_remove(in);
        for (int i = 0; i < in->operand_count; i++)
            VEC_PUSH(p->s.arena, &pending, in->operands[i]);
    }
}

static bool partition_computation(Partitioner *p, Computation *c)
{
    Spmd *s = &p->s;
    Instr *last = c->last, *in = NULL;
    s->b = builder_at_end(c, s->arena);
    s->values = NEW_ARRAY(s->arena, Value **, c->id_limit);
    s->tables = (Map){.arena = s->arena};
    p->made = NEW_ARRAY(s->arena, Instr *, c->id_limit);
    p->depths = NEW_ARRAY(s->arena, int, c->id_limit);
    p->goals = NEW_ARRAY(s->arena, Tiling *, c->id_limit);
    FOR_EACH_INSTR_REVERSE(old, c)
        p->goals[old->id] = find_goal(p, old);
    while (in != last && !s->b.error)
        partition_instr(p, in = in ? in->next : c->first);
    if (!s->b.error)
        s->b.origin = c->root;
    Instr *root =
        s->b.error ? NULL : assemble(s, c->root->shape, values_of(p, c->root), p->results[c->id]);
    if (s->b.error)
        return diag_error(s->cx->diags, instr_place(in), "cannot partition '%s': %s", in->name,
                          s->b.error);
    computation_set_root(c, root);
    for (in = last; in; in = instr_previous(in)) {
        copy_control_edges(p, in);
        instr_remove(in);
    }
    sweep(p, c);
    return true;
}

bool pass_spmd_partitioning(PassContext *cx, Module *m)
{
    Partitioner *p = NEW(cx->scratch, Partitioner);
    Spmd *s = &p->s;
    int64_t errors = cx->diags->errors;
    if (!partitioning_begin(cx, &s->annotations))
        return false;
    s->cx = cx;
    s->routes.known.arena = p->kept.arena = s->arena = cx->scratch;
    s->routes.grid = s->grid = &s->annotations.grid;
    spmd_prepare(s);
    Signature whole = module_entry_layout(m);
    VEC(Tiling) boundary = {0};
    for (int64_t i = 0; i <= m->entry->parameters.count; i++) {
        const Instr *in =
            i < m->entry->parameters.count ? m->entry->parameters.at[i] : m->entry->root;
        Tiling *homes = homes_of(s, in);
        for (int64_t leaf = 0; leaf < in->shape->leaf_count; leaf++)
            VEC_PUSH(s->arena, &boundary, homes[leaf]);
    }
    p->results = NEW_ARRAY(s->arena, Tiling *, m->id_limit);
    p->results[m->entry->id] = homes_of(s, m->entry->root);
    for (Computation *c = m->last; c && cx->diags->errors == errors; c = c->previous)
        if (p->results[c->id])
            partition_computation(p, c);
    if (cx->diags->errors > errors)
        return false;
    const Shape *both = shape_tuple(m->shapes, SHAPES(whole.parameters, whole.result));
    spmd_finish(s, both, shape_as(s, both, boundary.at), boundary.at);
    return true;
}
