/* Between tilings of arrays and splits of factors. */
#include "passes/partition/factors.h"

enum { DEEPEST_FREE = 12 };

static bool is_cut_fully(const Grid *g, const Rule *r, Tiling split, int factor)
{
    return tiles_along(g, split, factor) == r->factors.at[factor].size;
}

bool split_add(Grid *g, const Rule *r, Tiling *split, int factor, int axis)
{
    const Factor *f = &r->factors.at[factor];
    if (f->even && f->size % (tiles_along(g, *split, factor) * (int64_t)axis_size(g, axis)))
        return false;
    for (int term = 0; f->even && term < r->term_count; term++)
        FOR_EACH(link, r->terms[term].links)
            if (link->factor == factor && link->major >= 0 &&
                !is_cut_fully(g, r, *split, link->major))
                return false;
    if (!tiling_admits(g, *split, axis))
        return false;
    tiling_add(g, split, axis, factor);
    return true;
}

static bool has_factor(const Term *term, int factor)
{
    FOR_EACH(link, term->links)
        if (link->factor == factor)
            return true;
    return false;
}

Tiling split_extended(Grid *g, const Rule *r, Tiling split, int term, Tiling tiling, int within)
{
    Tiling left = {0}; /* Of the dimension's axes. */
    FOR_EACH(link, r->terms[term].links) {
        if (link->major < 0)
            left = tiling_only(tiling, link->dim);
        Tiling taken = tiling_only(split, link->factor);
        if (!left.count || !tiling_starts_with(left, taken)) {
            left.count = 0;
            continue;
        }
        bool is_wanted = within < 0 || has_factor(&r->terms[within], link->factor);
        for (int i = taken.count; is_wanted && i < left.count; i++)
            is_wanted = split_add(g, r, &split, link->factor, left.at[i].axis);
        left = tiling_minus(left, tiling_only(split, link->factor));
    }
    return split;
}

Tiling split_tiling(const Grid *g, const Rule *r, Tiling split, int term)
{
    Tiling t = {0};
    FOR_EACH(link, r->terms[term].links)
        FOR_EACH(cut, split)
            if (cut->dim == link->factor)
                tiling_add(g, &t, cut->axis, link->dim);
    return t;
}

Tiling split_reduced(const Grid *g, const Rule *r, Tiling split)
{
    Tiling t = {0};
    FOR_EACH(cut, split)
        if (cut->dim >= 0 && r->factors.at[cut->dim].kind == FACTOR_REDUCED)
            tiling_add(g, &t, cut->axis, UNREDUCED);
    return t;
}

bool instr_is_free(const Instr *in, int *depths)
{
    bool is_cheap = op_has(in->op, TRAIT_ELEMENTWISE) || in->op == OP_CONSTANT ||
                    in->op == OP_IOTA || in->op == OP_BROADCAST || in->op == OP_RESHAPE ||
                    in->op == OP_TRANSPOSE;
    if (!is_cheap || !shape_is_array(in->shape) || in->shape->rank == 0 || in->shape->dynamic ||
        instr_has_control_edges(in))
        return false;
    int deepest = 0;
    for (int i = 0; i < in->operand_count; i++) {
        const Instr *x = in->operands[i];
        if (!shape_is_scalar(x->shape))
            deepest = max64(deepest, depths[x->id] ? depths[x->id] : DEEPEST_FREE);
    }
    depths[in->id] = deepest < DEEPEST_FREE ? deepest + 1 : 0;
    return depths[in->id];
}
