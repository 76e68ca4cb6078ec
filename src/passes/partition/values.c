/* The versions of values, and running a split on them. */
#include "passes/partition/spmd.h"

#include <math.h>

const Shape *shard_shape(const Spmd *s, const Shape *array, Tiling t)
{
    if (!tiling_of_dims(t).count)
        return array;
    int64_t dims[MAX_RANK];
    for (int dim = 0; dim < array->rank; dim++)
        dims[dim] = shard_size(array->dims.at[dim], tiles_along(s->grid, t, dim));
    return shape_with_layout(shape_with_dims(array, (Ints){dims, array->rank}), array->layout);
}

double reshard_cost(Spmd *s, const Value *v, Tiling from, Tiling to)
{
    if (tiling_equal(from, to) || v->shape->element_count == 0)
        return 0;
    return route_between(&s->routes, v->shape, tiling_merged(s->grid, from, v->manual),
                         tiling_merged(s->grid, to, v->manual))
        ->cost;
}

static bool is_unreduced(Tiling t)
{
    return tiling_only(t, UNREDUCED).count;
}

/* Sums that were scattered may turn out to be needed in more places. Rather than gather them again,
 * the reduction is then redone for `t`, and the scattered version becomes a slice of that. Returns
 * that version, if there is one. */
static Version *superseded(Spmd *s, Value *v, Tiling t)
{
    Version *sums = v->versions.at, *reduced = sums + 1;
    bool applies = v->versions.count == 2 && is_unreduced(sums->tiling) && !is_unreduced(t) &&
                   reshard_cost(s, v, t, reduced->tiling) == 0;
    return applies ? reduced : NULL;
}

typedef struct {
    int64_t version;
    double cost;
} Supply;

static Supply cheapest_source(Spmd *s, Value *v, Tiling t)
{
    Supply best = {0, INFINITY};
    for (int64_t i = 0; i < v->versions.count; i++) {
        Tiling held = v->versions.at[i].tiling;
        if (tiling_equal(held, t))
            return (Supply){i, 0};
        double cost = reshard_cost(s, v, held, t);
        const Version *old = i == 0 ? superseded(s, v, t) : NULL;
        cost = fmax(cost - (old ? reshard_cost(s, v, held, old->tiling) : 0), cost > 0);
        if (cost < best.cost)
            best = (Supply){i, cost};
    }
    return best;
}

static Value **operands_of(Spmd *s, const Instr *in)
{
    Value **operands = NEW_ARRAY(s->arena, Value *, in->operand_count);
    for (int i = 0; i < in->operand_count; i++)
        operands[i] = *s->values[in->operands[i]->id];
    return operands;
}

/* The split that makes as much of a tiling as can be made directly. */
static Tiling split_for(Spmd *s, const Value *v, Tiling t)
{
    int result = v->rule->operand_count;
    Tiling split = split_extended(s->grid, v->rule, v->manual, result, t, -1);
    return reshard_cost(s, v, split_tiling(s->grid, v->rule, split, result), tiling_of_dims(t)) == 0
               ? split
               : REPLICATED;
}

double value_cost(Spmd *s, Value *v, Tiling t)
{
    if (v->made == MADE_ONCE)
        return cheapest_source(s, v, t).cost;
    if (v->made == MADE_FREELY)
        return 0;
    return value_cost(s, *s->values[v->origin->operands[0]->id],
                      split_tiling(s->grid, v->rule, split_for(s, v, t), 0));
}

static const Version *find_version(const Value *v, Tiling t)
{
    FOR_EACH(version, v->versions)
        if (tiling_equal(version->tiling, t))
            return version;
    return NULL;
}

static Version make_anew(Spmd *s, Value *v, Tiling t)
{
    Tiling split = split_for(s, v, t);
    Tiling made = split_tiling(s->grid, v->rule, split, v->rule->operand_count);
    if (!find_version(v, made))
        run_split(s, v->rule, split, operands_of(s, v->origin), &v);
    return *find_version(v, made);
}

Instr *value_as(Spmd *s, Value *v, Tiling t)
{
    const Version *found = find_version(v, t);
    if (found)
        return found->local;
    Version from = v->made == MADE_ONCE ? v->versions.at[cheapest_source(s, v, t).version]
                                        : make_anew(s, v, t);
    if (tiling_equal(from.tiling, t))
        return from.local;
    /* A reduction is its producer's doing; other collectives are their user's. */
    const Instr *user = s->b.origin;
    if (is_unreduced(from.tiling) || !attr_present(user, ATTR_METADATA))
        s->b.origin = v->origin;
    Version made = {reshard(s, v, from, t, OP_ADD), t};
    Version *old = is_unreduced(from.tiling) ? superseded(s, v, t) : NULL;
    if (old && old->local && old->local != from.local && made.local) {
        Instr *part = reshard(s, v, made, old->tiling, OP_ADD);
        if (part)
            instr_replace_uses(old->local, part);
        old->local = part;
    }
    s->b.origin = user;
    VEC_PUSH(s->arena, &v->versions, made);
    return made.local;
}

static const Shape *result_shape(Spmd *s, const Rule *r, const Tiling *tilings)
{
    int count = r->term_count - r->operand_count;
    const Shape **shapes = NEW_ARRAY(s->arena, const Shape *, count);
    for (int i = 0; i < count; i++)
        shapes[i] =
            shard_shape(s, r->terms[r->operand_count + i].shape, tilings[r->operand_count + i]);
    return shape_is_tuple(r->in->shape)
               ? shape_tuple(s->cx->module->shapes, (ShapeList){shapes, count})
               : shapes[0];
}

/* Only sums are left unreduced. */
static void add_result(Spmd *s, const Rule *r, Value *v, Version made)
{
    if (r->fold != OP_ADD && is_unreduced(made.tiling)) {
        Tiling reduced = tiling_of_dims(v->home);
        made = (Version){reshard(s, v, made, reduced, r->fold), reduced};
    }
    VEC_PUSH(s->arena, &v->versions, made);
}

Instr *run_split(Spmd *s, const Rule *r, Tiling split, Value **operands, Value **results)
{
    const Instr *user = s->b.origin;
    s->b.origin = r->in;
    Job j = {s,
             &s->b,
             r->in,
             r,
             operands,
             NEW_ARRAY(s->arena, Instr *, r->operand_count),
             NEW_ARRAY(s->arena, Tiling, r->term_count),
             .reduced = split_reduced(s->grid, r, split)};
    j.unreduced = tiling_merged(s->grid, j.reduced, tiling_only(split, UNREDUCED));
    for (int term = 0; term < r->term_count; term++)
        j.tilings[term] = term_tiling(s, r, split, term);
    for (int i = 0; i < r->operand_count; i++)
        j.operands[i] = value_as(s, operands[i], j.tilings[i]);
    j.shape = result_shape(s, r, j.tilings);

    Occasion outer = s->occasion;
    if (r->operand_count && r->term_count > r->operand_count)
        s->occasion =
            (Occasion){r->terms[0].shape,           results[0]->shape,          j.tilings[0],
                       j.tilings[r->operand_count], tiling_only(split, MANUAL), true};
    int first_new = s->b.computation->id_limit;
    Instr *local = s->b.error ? NULL : job_build(&j);
    if (local &&
        local->id < first_new) /* It needs an instruction for its name and control edges. */
        local = build_unary(j.b, OP_COPY, local);
    s->occasion = outer;
    if (local)
        instr_rename(local, r->in->name);
    for (int i = 0; i < r->term_count - r->operand_count; i++) {
        Instr *leaf = shape_is_tuple(j.shape) ? build_get_tuple_element(j.b, local, i) : local;
        add_result(s, r, results[i], (Version){leaf, j.tilings[r->operand_count + i]});
    }
    s->b.origin = user;
    return local;
}
