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
        copy->shape = shard_shapes(s, in->shape, tilings);
    if (copy && (in->op != OP_PARAMETER || in->parent != s->cx->module->entry))
        attr_clear(copy, ATTR_SHARDING);
    values_take_apart(s, copy, in->shape, values_of(s, in), tilings);
    return copy;
}

static void warn_of_gathering(Partitioner *p, const Instr *in)
{
    for (int i = 0; i < in->operand_count; i++) {
        Value **leaves = values_of(&p->s, in->operands[i]);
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
    Tiling *homes = values_homes(s, in);
    Instr *x = values_assemble(s, in->shape, values_forwarded(s, in), homes);
    if (instr_forwards(in) && in->op != OP_DOMAIN) {
        Instr *operands[] = {x, in->operand_count > 1 ? operand_as(s, in, 1, NULL) : NULL};
        return emit_copy(p, in, operands, homes);
    }
    if (instr_has_control_edges(in))
        x = build_unary(&s->b, OP_OPT_BARRIER, x);
    values_take_apart(s, x, in->shape, values_of(s, in), homes);
    return instr_has_control_edges(in) ? x : NULL;
}

static Instr *emit_control_flow(Partitioner *p, const Instr *in)
{
    Spmd *s = &p->s;
    Instr **operands = NEW_ARRAY(s->arena, Instr *, in->operand_count);
    Tiling *homes = values_homes(s, in);
    for (int i = 0; i < instr_callee_count(in); i++) {
        Computation *callee = instr_callee(in, i);
        bool is_condition = in->op == OP_WHILE && callee == attr_computation(in, ATTR_CONDITION);
        p->results[callee->id] = is_condition ? NEW(s->arena, Tiling) : homes;
        for (int k = 0; k < callee->parameters.count; k++) {
            Instr *parameter = callee->parameters.at[k];
            int operand = in->op == OP_CONDITIONAL ? i + 1 : k;
            if (in->op == OP_WHILE)
                attr_set(parameter, ATTR_SHARDING, attr(in, ATTR_SHARDING));
            operands[operand] = operand_as(s, in, operand, values_homes(s, parameter));
        }
    }
    if (in->op == OP_CONDITIONAL)
        operands[0] = operand_as(s, in, 0, NULL);
    return emit_copy(p, in, operands, homes);
}

/* Inside and outside a manual region, a device holds the same elements. Outside, the major axes of
 * a dimension account for its greater size; those after them carry over if they can. */
static Instr *emit_manual_boundary(Partitioner *p, const Instr *in, bool enters)
{
    Spmd *s = &p->s;
    Value *operand = *values_of(s, in->operands[0]), *result = *values_of(s, in);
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
        return values_homes(s, user);
    bool maps = op_has(user->op, TRAIT_ELEMENTWISE) || user->op == OP_TRANSPOSE ||
                user->op == OP_RESHAPE || user->op == OP_COPY;
    const Rule *r = maps ? rule_of(s->arena, user) : NULL;
    if (!r)
        return NULL;
    Tiling wanted = p->goals[user->id] ? *p->goals[user->id] : *values_homes(s, user);
    Tiling split = split_extended(s->grid, r, REPLICATED, r->operand_count, wanted, -1);
    Tiling goal = split_tiling(s->grid, r, split, operand);
    return goal.count == tiling_of_dims(wanted).count ? COPY_ARRAY(s->arena, &goal, 1) : NULL;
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
    Value **results = values_of(s, in),
          **operands = NEW_ARRAY(s->arena, Value *, in->operand_count);
    for (int i = 0; i < in->operand_count; i++) {
        const Instr *slice = concatenated_slice(in, i);
        operands[i] = *values_of(s, slice ? slice->operands[0] : in->operands[i]);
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
        p->s.values[in->id] = values_forwarded(&p->s, in);
        return NULL;
    }
    const Instr *start = op_has(in->op, TRAIT_FINISHES) ? in->operands[0] : in;
    int64_t device = effect_device(&p->s, start);
    if (device >= 0 && op_has(in->op, TRAIT_STARTS))
        return NULL;
    p->s.values[in->id] = values_new(&p->s, in);
    if (device >= 0)
        return p->made[start->id] = build_on_one_device(&p->s, start, in, device);
    if (in->op == OP_PARAMETER)
        return emit_copy(p, in, NULL, values_homes(&p->s, in));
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
    return emit_copy(p, in, operands_whole(&p->s, in), NULL);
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
    Value *v = shape_is_array(in->shape) ? *values_of(s, in) : NULL;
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
        s->b.error ? NULL
                   : values_assemble(s, c->root->shape, values_of(s, c->root), p->results[c->id]);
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
        Tiling *homes = values_homes(s, in);
        for (int64_t leaf = 0; leaf < in->shape->leaf_count; leaf++)
            VEC_PUSH(s->arena, &boundary, homes[leaf]);
    }
    p->results = NEW_ARRAY(s->arena, Tiling *, m->id_limit);
    p->results[m->entry->id] = values_homes(s, m->entry->root);
    for (Computation *c = m->last; c && cx->diags->errors == errors; c = c->previous)
        if (p->results[c->id])
            partition_computation(p, c);
    if (cx->diags->errors > errors)
        return false;
    const Shape *both = shape_tuple(m->shapes, SHAPES(whole.parameters, whole.result));
    spmd_finish(s, both, shard_shapes(s, both, boundary.at), boundary.at);
    return true;
}
