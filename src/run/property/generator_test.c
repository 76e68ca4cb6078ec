/* The generator's core: random choices, the pool, and the whole module. */
#include "run/property/generator.h"

#include "passes/pass.h"

#include <math.h>

static uint64_t random_word(Random *r)
{
    r->state += 0x9e3779b97f4a7c15U;
    return hash_word(hash_word(r->state, 1), 2);
}

int64_t random_below(Random *r, int64_t limit)
{
    return (int64_t)(random_word(r) % (uint64_t)limit);
}

/* No finite value is so large that the order of a sum decides whether it overflows. */
static void random_element(Random *r, Type type, void *data, int64_t i, bool edge)
{
    static const double reals[] = {0, -0.0, 1, -1, 0.5, 100, -100, 1e-3, INFINITY, -INFINITY, NAN};
    int bits = type_bits(type);
    int64_t top = (int64_t)((uint64_t)1 << (bits - 1));
    int64_t integers[] = {0, -1, top, ~top, bits, bits - 1, (int64_t)random_word(r)};
    if (type == TYPE_PRED)
        element_set_int(type, data, i, random_below(r, 2));
    else if (type_is(type, CLASS_INTEGER))
        element_set_int(type, data, i,
                        edge ? integers[random_below(r, COUNT_OF(integers))]
                             : random_below(r, 12) - (type_is(type, CLASS_SIGNED) ? 4 : 0));
    else
        element_set_real(type, data, i,
                         edge ? reals[random_below(r, COUNT_OF(reals))]
                              : (double)(random_below(r, 33) - 16) / 4);
}

void random_fill(Random *r, Type type, void *data, int64_t count)
{
    bool has_edges = random_below(r, 2) == 0 && !type_is(type, CLASS_COMPLEX);
    count *= type_is(type, CLASS_COMPLEX) ? 2 : 1;
    for (int64_t i = 0; i < count; i++)
        random_element(r, type_real_part(type), data, i,
                       has_edges && random_below(r, min64(count, 3) + count / 8) == 0);
}

int64_t gen_favoured(Generator *g, int64_t limit, uint64_t question)
{
    int64_t favourites = 2 + (int64_t)(g->taste / 4 % 3);
    if (g->taste % 4 == 0 || gen_one_in(g, 8))
        return gen_below(g, limit);
    Random liking = {hash_word(hash_word(g->taste, question), gen_below(g, favourites))};
    return random_below(&liking, limit);
}

Type gen_type(Generator *g, unsigned classes)
{
    for (;;) {
        Type type = gen_one_in(g, 4) ? ONE_OF(g, TYPE_S8, TYPE_S16, TYPE_S64, TYPE_U8, TYPE_U16,
                                              TYPE_U64, TYPE_S4, TYPE_U4, TYPE_BF16, TYPE_F16,
                                              TYPE_F64, TYPE_F64, TYPE_C64, TYPE_C128, TYPE_F8E5M2)
                                     : ONE_OF(g, TYPE_F32, TYPE_F32, TYPE_F32, TYPE_S32, TYPE_S32,
                                              TYPE_S32, TYPE_U32, TYPE_PRED);
        if (type_is(type, classes))
            return type;
    }
}

int64_t gen_size(Generator *g)
{
    return gen_one_in(g, 60) ? 0 : gen_choose(g, g->scale->sizes);
}

Ints gen_dims(Generator *g, int64_t rank)
{
    IntVec dims = {0};
    while (dims.count < rank) {
        VEC_PUSH(g->b.arena, &dims, gen_size(g));
        if (ints_product(ints_of(dims)) > g->scale->max_elements)
            VEC_LAST(&dims) = 1;
    }
    return ints_of(dims);
}

Ints gen_permutation(Generator *g, int64_t rank)
{
    int64_t *axes = NEW_ARRAY(g->b.arena, int64_t, rank);
    for (int64_t i = 0; i < rank; i++) {
        int64_t other = gen_below(g, i + 1);
        axes[i] = axes[other];
        axes[other] = i;
    }
    return (Ints){axes, rank};
}

Ints gen_axes(Generator *g, int64_t count, int64_t rank)
{
    return ints_sorted(g->b.arena, (Ints){gen_permutation(g, rank).at, count});
}

/* The text gives a constant the layout of its literal, and add-dependency that of its operand. */
static void vary_layout(Generator *g, Instr *in)
{
    if (in->op != OP_CONSTANT && in->op != OP_ADD_DEPENDENCY && in->use_count == 0 &&
        gen_one_in(g, 10))
        in->shape = shape_with_layout(in->shape, (Layout){gen_permutation(g, in->shape->rank), 0});
}

/* An empty array is as large as it would be without its empty axes, which a product can remove. */
void gen_keep(Generator *g, Instr *array)
{
    if (!array)
        return;
    double size = 1;
    FOR_EACH(dim, array->shape->dims)
        size *= (double)max64(*dim, 1);
    if (size <= (double)g->scale->max_elements)
        VEC_PUSH(g->b.arena, &g->pool, array);
}

static Literal *new_literal(Generator *g, Type type, Ints dims)
{
    return literal_new(&g->b.computation->module->arena,
                       shape_array(builder_shapes(&g->b), type, dims));
}

static Instr *random_constant(Generator *g, Type type, Ints dims)
{
    Literal *literal = new_literal(g, type, dims);
    random_fill(g->random, type, literal->data, literal->shape->element_count);
    return build_constant(&g->b, literal);
}

/* Simplifiers look for splats of a few small numbers. */
static Instr *fresh_array(Generator *g, Type type, Ints dims)
{
    enum { MAX_LITERAL = 256 };
    const Shape *s = shape_array(builder_shapes(&g->b), type, dims);
    int64_t kind = gen_below(g, 8);
    if (kind < 4 && g->depth == 0) {
        Instr *parameter = build_parameter(&g->b, s);
        vary_layout(g, parameter);
        gen_keep(g, parameter);
        return parameter;
    }
    if (kind == 0 && s->rank && type != TYPE_PRED)
        return build_iota(&g->b, s, gen_below(g, s->rank));
    if (kind % 4 == 1)
        return build_splat_int(&g->b, s, ONE_OF(g, 0, 0, 1, 1, -1, 2, 4));
    if (kind == 4 || s->element_count > MAX_LITERAL)
        return build_broadcast_scalar(&g->b, random_constant(g, type, NO_INTS), s);
    return random_constant(g, type, dims);
}

/* Recent ones are likelier, so that chains form. */
static Instr *pool_member(Generator *g)
{
    int64_t reach = min64(g->pool.count, gen_one_in(g, 2) ? 1 : gen_one_in(g, 2) ? 3 : INT32_MAX);
    return g->pool.at[g->pool.count - 1 - gen_below(g, reach)];
}

Instr *gen_array(Generator *g, unsigned classes, int min_rank)
{
    for (int tries = 0; tries < 5 && g->pool.count; tries++) {
        Instr *in = pool_member(g);
        if (type_is(in->shape->type, classes) && in->shape->rank >= min_rank)
            return in;
    }
    Type type = gen_type(g, classes);
    return fresh_array(g, type, gen_dims(g, max64(min_rank, ONE_OF(g, 0, 1, 1, 2, 2, 2, 3, 3, 4))));
}

Instr *gen_shaped(Generator *g, Type type, Ints dims)
{
    const Shape *wanted = shape_array(builder_shapes(&g->b), type, dims);
    for (int64_t tries = gen_below(g, 6); tries > 0 && g->pool.count; tries--) {
        Instr *in = pool_member(g);
        if (shape_same(in->shape, wanted))
            return in;
        if (ints_equal(in->shape->dims, dims) && !type_is(in->shape->type, CLASS_COMPLEX))
            return build_convert(&g->b, in, type);
        if (in->shape->type != type)
            continue;
        if (in->shape->element_count == wanted->element_count)
            return build_reshape(&g->b, in, dims);
        if (in->shape->rank == 0)
            return build_broadcast_scalar(&g->b, in, wanted);
        if (in->shape->rank == 1 && ints_contain(dims, in->shape->dims.at[0]))
            return build_broadcast(&g->b, in, dims, INTS(ints_find(dims, in->shape->dims.at[0])));
    }
    return fresh_array(g, type, dims);
}

Instr *gen_indices(Generator *g, Type type, Ints dims, int64_t size)
{
    if (gen_one_in(g, 2))
        return gen_shaped(g, type, dims);
    Literal *literal = new_literal(g, type, dims);
    for (int64_t i = 0; i < literal->shape->element_count; i++)
        element_set_int(type, literal->data, i, gen_between(g, -1, size + 1));
    return build_constant(&g->b, literal);
}

static const Step *choose_step(Generator *g)
{
    const Step *tables[] = {elementwise_steps, movement_steps, reduction_steps, idiom_steps,
                            control_steps,     exact_steps,    dynamic_steps};
    int64_t family =
        ONE_OF(g, 0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 4, 4, 5, 5, 6);
    const Step *table = tables[family >= 4 && gen_below(g, 4) < 2 * (int64_t)g->depth ? 0 : family];
    int64_t total = 0;
    for (const Step *step = table; step->make; step++)
        total += step->weight;
    for (int64_t at = gen_favoured(g, total, total); at >= table->weight; table++)
        at -= table->weight;
    return table;
}

void gen_steps(Generator *g, int most)
{
    const Step *step = NULL;
    for (int64_t left = gen_between(g, (most + 1) / 2, most); left > 0; left--) {
        step = step && gen_one_in(g, 6) ? step : choose_step(g); /* Many rules match a pair. */
        Instr *made = step->make(g);
        if (made)
            vary_layout(g, made);
        gen_keep(g, made);
    }
}

Generator gen_inner(Generator *g, const char *name)
{
    return (Generator){builder_inner(&g->b, name), g->random, g->scale, g->taste,
                       .depth = g->depth + 1};
}

void computation_sweep(Computation *c)
{
    FOR_EACH_INSTR_REVERSE(in, c)
        if (!in->use_count && !instr_is_root(in) && in->op != OP_PARAMETER && !instr_has_effect(in))
            instr_remove(in);
}

/* Most arrays without users, and a few with. */
static Instr *gather_results(Generator *g)
{
    InstrVec results = {0};
    FOR_EACH(in, g->pool)
        if ((*in)->use_count ? gen_one_in(g, 12) : !gen_one_in(g, 12))
            VEC_PUSH(g->b.arena, &results, *in);
    if (g->token && gen_one_in(g, 2))
        VEC_PUSH(g->b.arena, &results, g->token);
    return results.count == 1 ? results.at[0] : build_tuple(&g->b, instrs_of(results));
}

Module *module_generate(uint64_t seed, ModuleScale scale)
{
    Arena scratch = {0};
    Diags diags = {0};
    Module *m = module_new("random");
    Random random = {hash_word(seed, 0)};
    m->entry = computation_new(m, "main");
    Generator g = {.b = builder_at_end(m->entry, &scratch), .random = &random, .scale = &scale};
    g.taste = random_word(&random);
    gen_steps(&g, scale.steps);
    bool built = builder_finish(&g.b, gather_results(&g), &diags);
    assert(built);
    module_set_attr(m, ATTR_ENTRY_LAYOUT,
                    (AttrValue){.signature = computation_signature(m->entry)});
    pass_remove_uncalled(m);
    module_normalize(m);
    arena_free(&scratch);
    return m;
}
