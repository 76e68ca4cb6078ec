/* Chooses how to split an instruction. The tilings that its operands have and its results want are
 * *offers*. A candidate takes one offer, and then what agrees with it of a second and a third; or
 * it is a variation of that. Each is priced in bytes. */
#include "ir/constant.h"
#include "passes/partition/spmd.h"

#include <math.h>

enum { MOST_OFFERS = 6, MOST_COMBINED = 3, MOST_CANDIDATES = 96 };

/* Sending is far dearer than this on any machine. But work that is repeated on every device also
 * takes memory on each, and is what sharding was meant to avoid. */
static const double bytes_per_flop = 0.25;

typedef struct {
    int term;
    Tiling tiling;
} Offer;

typedef struct {
    Spmd *s;
    const Rule *rule;
    Value **operands, **results;
    Offer offers[MOST_OFFERS];
    Tiling tried[MOST_CANDIDATES], best;
    int offer_count, tried_count;
    double best_cost;
} Choice;

static bool is_finite_splat(const Instr *in)
{
    const void *element = constant_element(in);
    return element && !type_is(in->shape->type, CLASS_COMPLEX) &&
           isfinite(element_real(in->shape->type, element, 0)) && !constant_is(in, 0);
}

/* Whether the instruction of a sum is the sum of the instruction of its terms, for that operand and
 * all others of which this holds. */
static bool is_linear_in(const Rule *r, int operand)
{
    const Instr *in = r->in;
    switch (in->op) {
    case OP_SUBTRACT:
    case OP_NEGATE:
    case OP_ADD:
    case OP_RESHAPE:
    case OP_TRANSPOSE:
    case OP_COPY:
    case OP_SLICE:
        return true;
    case OP_REDUCE:
        return operand == 0 && r->fold == OP_ADD;
    case OP_MULTIPLY:
        return !is_finite_splat(in->operands[operand]) &&
               is_finite_splat(in->operands[1 - operand]);
    default:
        return false;
    }
}

Tiling term_tiling(const Spmd *s, const Rule *r, Tiling split, int term)
{
    Tiling t = split_tiling(s->grid, r, split, term);
    if (term >= r->operand_count || is_linear_in(r, term))
        t = tiling_with(s->grid, t, tiling_only(split, UNREDUCED), UNREDUCED);
    if (term >= r->operand_count && r->fold != OP_COUNT)
        t = tiling_with(s->grid, t, split_reduced(s->grid, r, split), UNREDUCED);
    return t;
}

/* Prices. */

static double halo_cost(const Choice *c, Tiling split)
{
    const Rule *r = c->rule;
    const Grid *g = c->s->grid;
    double shards = 0;
    for (int i = 0; i < r->factors.count; i++) {
        const Factor *f = &r->factors.at[i];
        int tiles = f->halo || f->drift ? tiles_along(g, split, i) : 1;
        double each = (double)shard_size(f->size, tiles);
        if (tiles > 1)
            shards += fmin((double)f->halo / each, tiles) + fmin((double)f->drift / each, 1);
    }
    int term = r->passes_through ? r->operand_count : 0;
    return shards ? shards * shard_bytes(g, r->terms[term].shape, split_tiling(g, r, split, term))
                  : 0;
}

static double cost_of(const Choice *c, Tiling split)
{
    const Rule *r = c->rule;
    Spmd *s = c->s;
    double cost =
        halo_cost(c, split) + bytes_per_flop * r->work / tile_count(s->grid, tiling_of_dims(split));
    for (int term = 0; term < r->operand_count; term++) {
        Tiling t = term_tiling(s, r, split, term);
        bool is_repeated = term && c->operands[term] == c->operands[term - 1] &&
                           tiling_equal(t, term_tiling(s, r, split, term - 1));
        cost += is_repeated ? 0 : value_cost(s, c->operands[term], t);
    }
    int combined = r->fold == OP_COUNT ? tile_count(s->grid, split_reduced(s->grid, r, split)) : 1;
    for (int term = r->operand_count; term < r->term_count; term++) {
        const Value *v = c->results[term - r->operand_count];
        Tiling t = term_tiling(s, r, split, term);
        cost += reshard_cost(s, v, t, v->home);
        if (combined > 1)
            cost += (r->gathers ? combined : 2) * shard_bytes(s->grid, v->shape, t);
    }
    return cost;
}

/* Candidates. Of equal ones the first wins, which is the one that puts off communication. */

static bool consider(Choice *c, Tiling split)
{
    for (int i = 0; i < c->tried_count; i++)
        if (tiling_equal(c->tried[i], split))
            return false;
    if (c->tried_count == MOST_CANDIDATES)
        return false;
    double cost = cost_of(c, split);
    if (!c->tried_count || cost < c->best_cost) {
        c->best = split;
        c->best_cost = cost;
    }
    c->tried[c->tried_count++] = split;
    return true;
}

/* Axes on a dimension that must be whole can go to another by an all-to-all, and so keep the work
 * divided. */
static Tiling with_displaced(Choice *c, Tiling split, Tiling offered)
{
    Grid *g = c->s->grid;
    Tiling displaced = tiling_minus(tiling_of_dims(offered), split);
    for (int i = 0; displaced.count && i < c->rule->factors.count; i++) {
        const Factor *f = &c->rule->factors.at[i];
        FOR_EACH(cut, displaced)
            if (f->kind == FACTOR_PARALLEL &&
                f->size % (tiles_along(g, split, i) * (int64_t)axis_size(g, cut->axis)) == 0)
                split_add(g, c->rule, &split, i, cut->axis);
    }
    return split;
}

static Tiling without_kinds(const Choice *c, Tiling split, FactorKind least)
{
    for (int i = 0; i < c->rule->factors.count; i++)
        if (c->rule->factors.at[i].kind >= least)
            split = tiling_without(split, i);
    return split;
}

static void combine(Choice *c, Tiling so_far, int depth)
{
    Grid *g = c->s->grid;
    for (const Offer *o = c->offers; o < c->offers + c->offer_count; o++) {
        Tiling split = split_extended(g, c->rule, so_far, o->term, o->tiling, -1);
        split = without_kinds(c, split, FACTOR_WHOLE);
        if (o->term < c->rule->operand_count && is_linear_in(c->rule, o->term))
            consider(c, tiling_merged(g, split, tiling_only(o->tiling, UNREDUCED)));
        consider(c, split);
        if (depth + 1 < MOST_COMBINED && !tiling_equal(split, so_far))
            combine(c, split, depth + 1);
        Tiling parallel = without_kinds(c, split, FACTOR_WINDOWED);
        consider(c, parallel);
        consider(c, with_displaced(c, split, o->tiling));
        consider(c, with_displaced(c, parallel, o->tiling));
    }
}

static void add_offer(Choice *c, int term, Tiling tiling, int room)
{
    const Rule *r = c->rule;
    Grid *g = c->s->grid;
    if (!tiling.count || c->offer_count >= room)
        return;
    Tiling split = split_extended(g, r, REPLICATED, term, tiling, -1);
    for (const Offer *o = c->offers; o < c->offers + c->offer_count; o++)
        if (tiling_equal(o->tiling, tiling) &&
            tiling_equal(split, split_extended(g, r, REPLICATED, o->term, tiling, -1)))
            return;
    c->offers[c->offer_count++] = (Offer){term, tiling};
}

Tiling choose_split(Spmd *s, const Rule *r, Value **operands, Value **results)
{
    Choice c = {s, r, operands, .results = results};
    Tiling manual = {0};
    for (int i = 0; i < r->operand_count; i++) {
        manual = tiling_merged(s->grid, manual, operands[i]->manual);
        if (operands[i]->made == MADE_FROM_OPERAND)
            add_offer(&c, i, operands[i]->home, MOST_OFFERS - 1);
        for (int64_t k = 0; operands[i]->made == MADE_ONCE && k < operands[i]->versions.count; k++)
            add_offer(&c, i, operands[i]->versions.at[k].tiling, MOST_OFFERS - 1);
    }
    for (int term = r->operand_count; term < r->term_count; term++) {
        manual = tiling_merged(s->grid, manual, results[term - r->operand_count]->manual);
        add_offer(&c, term, results[term - r->operand_count]->home, MOST_OFFERS);
    }
    combine(&c, manual, 0);
    consider(&c, manual);
    return c.best;
}
