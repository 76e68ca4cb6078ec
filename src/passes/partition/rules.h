/* What factor rules are written with. Terms are numbered as in a Rule. */
#pragma once

#include "analysis/reducer.h"
#include "passes/partition/factors.h"

#include <stdlib.h>

/* Adds an instruction's factors to a rule that has its terms. */
typedef void Describe(Rule *r, const Instr *in);

/* rules_reducing.c */
Describe factors_of_dot, factors_of_convolution, factors_of_reduce, factors_of_reduce_window,
    factors_of_select_and_scatter;

static inline int add_factor(Rule *r, FactorKind kind, int64_t size)
{
    VEC_PUSH(r->arena, &r->factors, {kind, .size = size});
    return r->factors.count - 1;
}

static inline int64_t size_of(const Rule *r, int term, int64_t dim)
{
    assert(dim < r->terms[term].shape->rank);
    return r->terms[term].shape->dims.at[dim];
}

static inline int rank_of(const Rule *r, int term)
{
    return r->terms[term].shape->rank;
}

static inline void link_dim(Rule *r, int factor, int term, int64_t dim)
{
    VEC_PUSH(r->arena, &r->terms[term].links, {dim, factor, -1});
}

/* The factor is a part of the dimension, after those that were linked just before. */
static inline void link_part(Rule *r, int factor, int term, int64_t dim)
{
    Term *t = &r->terms[term];
    int major = t->links.count && VEC_LAST(&t->links).dim == dim ? VEC_LAST(&t->links).factor : -1;
    VEC_PUSH(r->arena, &t->links, {dim, factor, major});
    r->factors.at[factor].even |= r->factors.at[factor].size != size_of(r, term, dim);
}

/* A new factor that is one dimension of each of two terms. */
static inline int join(Rule *r, FactorKind kind, int a, int64_t dim_a, int b, int64_t dim_b)
{
    int factor = add_factor(r, kind, size_of(r, a, dim_a));
    link_dim(r, factor, a, dim_a);
    link_dim(r, factor, b, dim_b);
    return factor;
}

/* A new factor that is the same dimension of all terms that have it. */
static inline Factor *join_all(Rule *r, FactorKind kind, int64_t dim)
{
    int factor = add_factor(r, kind, 0);
    for (int term = 0; term < r->term_count; term++) {
        if (dim < rank_of(r, term)) {
            link_dim(r, factor, term, dim);
            r->factors.at[factor].size = max64(r->factors.at[factor].size, size_of(r, term, dim));
        }
    }
    return &r->factors.at[factor];
}

/* A dimension of one term alone. */
static inline Factor *add_reduced(Rule *r, int term, int64_t dim)
{
    link_dim(r, add_factor(r, FACTOR_REDUCED, size_of(r, term, dim)), term, dim);
    return &VEC_LAST(&r->factors);
}

static inline void join_leading(Rule *r, int64_t count, bool even)
{
    for (int dim = 0; dim < count; dim++)
        join_all(r, FACTOR_PARALLEL, dim)->even = even;
}

static inline void set_halo(Factor *f, int64_t halo, int64_t read, int64_t held)
{
    f->halo = halo;
    f->drift = llabs(read - held);
}

/* Rounding each device's sum to fewer than 16 bits would leave little of the whole. */
static inline bool holds_partial_sums(const Shape *array)
{
    return !type_is(array->type, CLASS_FLOAT) || type_bits(array->type) >= 16;
}

/* Links the same dimension of `count` terms in a row. */
static inline void link_each(Rule *r, int factor, int first, int count, int64_t dim)
{
    for (int term = first; term < first + count; term++)
        link_dim(r, factor, term, dim);
}

/* The opcode of a reducer of one array, if devices can fold their results with it. */
static inline Opcode fold_of(const Rule *r, AttrId id)
{
    const Computation *reducer = attr_computation(r->in, id);
    Opcode op = reducer_op(reducer);
    bool fits = reducer->root->shape->type == r->in->shape->type &&
                (op_is_idempotent(op) || holds_partial_sums(r->in->shape));
    return fits ? op : OP_COUNT;
}
