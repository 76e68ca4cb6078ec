/* Comparing results. A pass or a backend may round differently, and a comparison or a conversion
 * can make anything of that. So where results differ, the original is run again with noise on every
 * floating-point value, and only the elements that the noise leaves alone are held against it. */
#include "passes/expand/expand.h"
#include "run/property/trial.h"
#include "run/solo.h"
#include "run/whole.h"
#include "text/printer.h"

#include <float.h>
#include <math.h>

enum { NOISY_RUNS = 40, NOISE_ULPS = 4, MAX_ARRAYS = 1024 };

typedef struct {
    Tensor *at[MAX_ARRAYS];
    int64_t count;
} Arrays;

/* An input depends on its shape and its place, so cutting the module down leaves the others. */
static void make_inputs(const Module *m, uint64_t seed, Arrays *inputs)
{
    FOR_EACH(parameter, m->entry->parameters) {
        const Shape *s = (*parameter)->shape;
        Tensor *t = tensor_new(s->type, s->dims);
        Random random = {hash_bytes(seed, (*parameter)->name, strlen((*parameter)->name))};
        random_fill(&random, t->type, t->data, t->count);
        inputs->at[inputs->count++] = t;
    }
}

void inputs_print(Buf *out, const Module *m, uint64_t seed)
{
    Arrays inputs = {0};
    make_inputs(m, seed, &inputs);
    for (int64_t i = 0; i < inputs.count; i++) {
        Literal literal = tensor_as_literal(m->shapes, inputs.at[i]);
        buf_text(out, " --input='");
        literal_print(out, &literal);
        buf_char(out, '\'');
    }
    tensors_release(inputs.at, inputs.count);
}

typedef struct {
    const Arrays *inputs;
    Arrays *outputs;
} Wholes;

static bool run_shard(Worker *w, void *context)
{
    const Wholes *whole = context;
    Arrays inputs = {.count = whole->inputs->count};
    Arrays outputs = {.count = program_outputs(w->program).count};
    for (int64_t i = 0; i < inputs.count; i++)
        inputs.at[i] = whole_input_cut(w, i, whole->inputs->at[i], "an input");
    if (w->has_result)
        whole->outputs->count = outputs.count;
    bool ok =
        worker_run(w, inputs.at, outputs.at) && outputs_join(w, outputs.at, whole->outputs->at);
    tensors_release(inputs.at, inputs.count);
    tensors_release(outputs.at, outputs.count);
    return ok;
}

static bool run_partitioned(const Module *m, RunOptions options, Wholes whole, Diags *diags)
{
    Cluster *cluster = cluster_open(TRANSPORT_THREADS, diags);
    Buf printed = {0};
    bool ok =
        cluster_run(cluster, (Modules){&m, 1}, (ClusterOptions){options, .whole_arrays = true},
                    run_shard, &whole, &printed, diags);
    buf_free(&printed);
    cluster_close(cluster);
    return ok;
}

static bool run(const Module *m, RunOptions options, const Arrays *inputs, Arrays *outputs,
                Diags *diags)
{
    if (module_is_partitioned(m))
        return run_partitioned(m, options, (Wholes){inputs, outputs}, diags);
    Solo *solo = solo_new(m, options, diags);
    outputs->count = solo ? program_outputs(solo_program(solo)).count : 0;
    bool ok = solo && solo_run(solo, inputs->at, outputs->at, diags);
    solo_free(solo);
    return ok;
}

static Instr *uniform(Builder *b, const Shape *s, double low, double high)
{
    Instr *bounds[] = {build_scalar(b, TYPE_F64, low), build_scalar(b, TYPE_F64, high)};
    Instr *numbers = build(b, OP_RNG, shape_with_type(s, TYPE_F64), (Instrs){bounds, 2},
                           ATTRS(WITH(DISTRIBUTION, .number = RNG_UNIFORM)));
    return build_convert(b, numbers, s->type);
}

static Instr *with_any_payload(Builder *b, Instr *x)
{
    const Shape *s =
        shape_with_type(x->shape, type_integer(CLASS_UNSIGNED, type_bits(x->shape->type)));
    double limit = ldexp(1, type_table[x->shape->type].format.mantissa_bits);
    Instr *payload = uniform(b, s, -limit, limit); /* Half of these become 0. */
    Instr *bits = build_binary(b, OP_OR, build_bitcast_convert(b, x, s->type), payload);
    return build_select(b, build_compare(b, COMPARE_NE, x, x),
                        build_bitcast_convert(b, bits, x->shape->type), x);
}

/* Moves each number by up to `ulps` units in its last place, and gives zeros and NaNs any sign,
 * often all the same one, and NaNs any payload. */
static Instr *noisy(Builder *b, Instr *x, int ulps)
{
    const Shape *s = x->shape;
    if (type_is(s->type, CLASS_COMPLEX))
        return build_binary(b, OP_COMPLEX, noisy(b, build_unary(b, OP_REAL, x), ulps),
                            noisy(b, build_unary(b, OP_IMAG, x), ulps));
    double spread = ldexp(ulps, -type_table[s->type].format.mantissa_bits);
    Instr *zeros = build_zeros(b, s), *plus = build_unary(b, OP_ABS, x);
    Instr *bias = build_broadcast_scalar(b, uniform(b, shape_with_dims(s, NO_INTS), -3, 3), s);
    Instr *signed_anyhow = build_select(b, build_compare(b, COMPARE_LT, uniform(b, s, -1, 1), bias),
                                        build_unary(b, OP_NEGATE, plus), plus);
    Instr *moved = build_binary(b, OP_MULTIPLY, x, uniform(b, s, 1 - spread, 1 + spread));
    Instr *has_sign = build_compare(b, COMPARE_GT, plus, zeros);
    return build_select(b, has_sign, moved, with_any_payload(b, signed_anyhow));
}

/* The vector forms of these may give 0 for a subnormal result. */
static Instr *flushed(Builder *b, Instr *x)
{
    bool may_flush = x->op == OP_EXP || x->op == OP_LOGISTIC || x->op == OP_POWER;
    if (!may_flush || type_is(x->shape->type, CLASS_COMPLEX))
        return x;
    Instr *least = build_splat(b, x->shape, x->shape->type == TYPE_F64 ? DBL_MIN : FLT_MIN);
    Instr *is_tiny = build_compare(b, COMPARE_LT, build_unary(b, OP_ABS, x), least);
    return build_select(b, is_tiny, build_zeros(b, x->shape), x);
}

/* |x| in f64, or 0 where x is not finite. */
static Instr *magnitude(Builder *b, Instr *x)
{
    x = build_convert(b, x, TYPE_F64);
    return build_select(b, build_unary(b, OP_IS_FINITE, x), build_unary(b, OP_ABS, x),
                        build_zeros(b, x->shape));
}

/* For each element of `x`, the sum of the magnitudes of its terms, which no partial sum exceeds.
 * NULL if `x` is no sum whose order is free. */
static Instr *sum_of_magnitudes(Builder *b, const Instr *x)
{
    const Shape *wide = shape_with_type(x->shape, TYPE_F64);
    int array = x->op == OP_GET_TUPLE_ELEMENT ? (int)attr_int(x, ATTR_INDEX) : 0;
    const Instr *sum = x->op == OP_GET_TUPLE_ELEMENT ? x->operands[0] : x;
    if (instr_is_dynamic(sum))
        return NULL;
    if (sum->op == OP_DOT || sum->op == OP_CONVOLUTION)
        return build_like(b, sum, wide,
                          INSTRS(magnitude(b, sum->operands[0]), magnitude(b, sum->operands[1])));
    if (sum->op != OP_REDUCE && sum->op != OP_REDUCE_WINDOW)
        return NULL;
    const Computation *reducer = attr_computation(sum, ATTR_TO_APPLY);
    if (!reducer_is_plain(reducer) || reducer_operation(reducer, array) != OP_ADD)
        return NULL;
    Instr *terms = sum->operands[array], *initial = sum->operands[sum->operand_count / 2 + array];
    Attr add = WITH(TO_APPLY, .computation = build_reducer(b, OP_ADD, TYPE_F64));
    return build(b, sum->op, wide, INSTRS(magnitude(b, terms), magnitude(b, initial)),
                 attrs_with(b->arena, sum->attrs, add));
}

/* Where a partial sum can overflow, the order decides whether the whole is finite, infinite or NaN.
 * So each of these stands in for it. Narrower types are summed in f32, far from its limit. */
static Instr *overflowed(Builder *b, Instr *x)
{
    const Shape *s = x->shape;
    bool can_overflow = s->type == TYPE_F32 || s->type == TYPE_BF16 || s->type == TYPE_F64;
    Instr *bound = can_overflow ? sum_of_magnitudes(b, x) : NULL;
    if (!bound)
        return x;
    double near_largest = 0.99 * (s->type == TYPE_F64 ? DBL_MAX : FLT_MAX);
    Instr *any = build_binary(b, OP_DIVIDE, build_unary(b, OP_FLOOR, uniform(b, s, -1, 2)),
                              build_unary(b, OP_FLOOR, uniform(b, s, 0, 2)));
    return build_select(
        b, build_compare(b, COMPARE_GE, bound, build_filled(b, bound, near_largest)), any, x);
}

static void add_noise(Instr *in, int ulps, Arena *scratch)
{
    bool has_given_sign = in->op == OP_PARAMETER && ulps == 0;
    if (!type_is(in->shape->type, CLASS_INEXACT) || in->shape->has_dynamic || has_given_sign)
        return;
    Builder b = builder_at_end(in->parent, scratch);
    Instr *stand_in = build_zeros(&b, in->shape);
    instr_replace_uses(in, stand_in);
    Instr *result = noisy(&b, flushed(&b, overflowed(&b, in)), ulps);
    result->shape = in->shape; /* A bitcast reads its layout. */
    instr_replace_uses(stand_in, result);
}

static bool is_exact(const Computation *c)
{
    return str_starts_with(str_of(c->name), EXACT_NAME) ||
           (c->caller && is_exact(c->caller->parent));
}

/* A comparator must remain an order, and what an async-start wraps one instruction. Callers come
 * first, since noise hides what a reducer does. */
static Module *noisy_copy(const Module *original, int ulps)
{
    Arena scratch = {0};
    Module *m = module_clone(original);
    for (Computation *c = m->last; c; c = c->previous) {
        if (is_exact(c) ||
            (c->caller && (c->caller->op == OP_SORT || c->caller->op == OP_ASYNC_START)))
            continue;
        FOR_EACH_INSTR_REVERSE(in, c)
            add_noise(in, ulps, &scratch);
        computation_sweep(c);
    }
    module_normalize(m);
    arena_free(&scratch);
    return m;
}

/* `slack` widens the tolerance, which is a few dozen units in the last place. */
static bool elements_agree(const Tensor *got, const Tensor *want, int64_t i, double slack)
{
    Type part = type_real_part(want->type);
    if (!type_is(part, CLASS_FLOAT))
        return element_bits(part, got->data, i) == element_bits(part, want->data, i);
    int64_t parts = type_bytes(want->type) / type_bytes(part);
    double tolerance = slack * fmin(ldexp(64, -type_table[part].format.mantissa_bits), 0.04);
    for (int64_t at = i * parts; at < (i + 1) * parts; at++) {
        double a = element_real(part, got->data, at), b = element_real(part, want->data, at);
        bool near = isfinite(b) && fabs(a - b) <= tolerance * (fabs(b) + 1e-30);
        if (a != b && !(isnan(a) && isnan(b)) && !near)
            return false;
    }
    return true;
}

/* An element in which the results differ. */
typedef struct {
    int64_t output, position;
} Suspect;
typedef VEC(Suspect) Suspects;

/* Drops the suspects that noise sways. */
static bool acquit(const Module *original, int ulps, const Arrays *inputs, const Arrays *want,
                   Suspects *suspects, Diags *diags)
{
    Module *m = noisy_copy(original, ulps);
    Arrays swayed = {0};
    bool ok = true;
    for (int i = 0; i < NOISY_RUNS && ok && suspects->count; i++) {
        ok = run(m, (RunOptions){BACKEND_INTERPRETER, .seed = i}, inputs, &swayed, diags);
        int64_t left = 0;
        FOR_EACH(s, *suspects)
            if (ok && elements_agree(swayed.at[s->output], want->at[s->output], s->position, 1))
                suspects->at[left++] = *s;
        suspects->count = left;
    }
    tensors_release(swayed.at, swayed.count);
    module_free(m);
    return ok;
}

static bool report_suspect(Suspect s, const Tensor *got, const Tensor *want, Diags *diags)
{
    Buf text = {0};
    element_print(&text, got->type, got->data, s.position);
    buf_text(&text, ", not ");
    element_print(&text, want->type, want->data, s.position);
    diag_error(diags, NOWHERE, "element %d of output %d is %s", (int)s.position, (int)s.output,
               buf_view(&text).at);
    buf_free(&text);
    return false;
}

static bool find_suspects(Arena *arena, const Arrays *got, const Arrays *want, Suspects *suspects,
                          Diags *diags)
{
    enum { SLACK = 4 };
    if (got->count != want->count)
        return diag_error(diags, NOWHERE, "the number of outputs changed");
    for (int64_t i = 0; i < want->count; i++) {
        const Tensor *a = got->at[i], *b = want->at[i];
        if (a->type != b->type || !ints_equal(a->dims, b->dims))
            return diag_error(diags, NOWHERE, "output %d changed its shape", (int)i);
        for (int64_t at = 0; at < b->count; at++)
            if (!elements_agree(a, b, at, SLACK))
                VEC_PUSH(arena, suspects, (Suspect){i, at});
    }
    return true;
}

bool results_agree(const Module *original, const Module *changed, RunOptions options, uint64_t seed,
                   Diags *diags)
{
    Arena scratch = {0};
    Arrays inputs = {0}, want = {0}, got = {0};
    Suspects suspects = {0};
    make_inputs(original, seed, &inputs);
    bool ok = run(original, (RunOptions){.backend = BACKEND_INTERPRETER}, &inputs, &want, diags) &&
              run(changed, options, &inputs, &got, diags) &&
              find_suspects(&scratch, &got, &want, &suspects, diags);
    /* First on signs alone: moving every number can hide an effect as well as show one. */
    for (int ulps = 0; ok && suspects.count && ulps <= NOISE_ULPS; ulps += NOISE_ULPS)
        ok = acquit(original, ulps, &inputs, &want, &suspects, diags);
    if (ok && suspects.count) {
        Suspect first = suspects.at[0];
        ok = report_suspect(first, got.at[first.output], want.at[first.output], diags);
    }
    tensors_release(inputs.at, inputs.count);
    tensors_release(want.at, want.count);
    tensors_release(got.at, got.count);
    arena_free(&scratch);
    return ok;
}
