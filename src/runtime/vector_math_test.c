/* Compiles the vector functions as emitted code does, and measures them against libm's. */
#include "base/test.h"
#include "cpu/compile.h"
#include "cpu/prelude.h"
#include "ir/type.h"
#include "runtime/host.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef long double Exact;

static Exact logistic(Exact x)
{
    return 1 / (1 + expl(-x));
}

static Exact rsqrt(Exact x)
{
    return 1 / sqrtl(x);
}

static Exact maximum(Exact a, Exact b)
{
    return isnan(a) || a > b || (a == b && !signbit(a)) ? a : b;
}

static Exact minimum(Exact a, Exact b)
{
    return -maximum(-a, -b);
}

typedef struct {
    const char *name;
    double ulps;
    Exact (*unary)(Exact), (*binary)(Exact, Exact);
    bool flushes; /* It may round what is below the smallest normal number to 0. */
} Function;

static const Function functions[] = {
    {"exponential", 1.5, expl, .flushes = true},
    {"exponential_minus_one", 2.5, .unary = expm1l},
    {"logistic", 3, logistic, .flushes = true},
    {"tanh", 3, .unary = tanhl},
    {"log", 1.5, .unary = logl},
    {"log_plus_one", 1.5, .unary = log1pl},
    {"rsqrt", 1.5, .unary = rsqrt},
    {"cbrt", 1.5, .unary = cbrtl},
    {"sine", 2, .unary = sinl},
    {"cosine", 2, .unary = cosl},
    {"tan", 4, .unary = tanl},
    {"erf", 1.5, .unary = erfl},
    {"power", 3, .binary = powl, .flushes = true},
    {"atan2", 3, .binary = atan2l},
    {"sqrt", 0.501, .unary = sqrtl},
    {"floor", 0, .unary = floorl},
    {"ceil", 0, .unary = ceill},
    {"round_nearest_even", 0, .unary = rintl},
    {"round_nearest_afz", 0, .unary = roundl},
    {"remainder", 0, .binary = fmodl},
    {"maximum", 0, .binary = maximum},
    {"minimum", 0, .binary = minimum},
};

static const double specials[] = {
    0,    -0.0, 1,   -1,    0.5,  -0.5, 2,       -2,      3,     -3,   2.5,      1e-40,     1e-310,
    88.7, 88.8, -87, 709.7, -708, 1e38, FLT_MAX, DBL_MAX, -1e30, M_PI, INFINITY, -INFINITY, NAN};

static double sample(int64_t i, bool second, Type type)
{
    int64_t count = COUNT_OF(specials);
    if (i < count * count)
        return specials[second ? i / count : i % count];
    double x = 2 * drand48() - 1, range = type == TYPE_F32 ? 150 : 1075;
    switch (lrand48() % 4) {
    case 0:
        return x * 2;
    case 1:
        return x * range * 0.7;
    case 2:
        return copysign(exp2(24 * (2 * drand48() - 1)), x);
    default:
        return copysign(exp2(range * (2 * drand48() - 1)), x);
    }
}

static double error_in_ulps(const Function *f, Type type, double got, Exact want)
{
    bool single = type == TYPE_F32;
    Exact rounded = single ? (float)want : (double)want, smallest = single ? FLT_MIN : DBL_MIN;
    if (isnan(want) || isnan(got))
        return isnan(want) && isnan(got) ? 0 : INFINITY;
    if (!signbit(got) != !signbit(want))
        return INFINITY;
    if (got == rounded && (isinf(got) || f->ulps == 0))
        return 0;
    if (f->flushes && got == 0 && fabsl(want) < smallest)
        return 0;
    Exact ulp = ldexpl(single ? FLT_EPSILON : DBL_EPSILON, ilogbl(fmaxl(fabsl(want), smallest)));
    double error = (double)(fabsl(got - want) / ulp);
    return f->binary == powl && fabsl(log2l(fabsl(want))) > 100 ? error * 3 / 12 : error;
}

static void measure(const Compiled *code, const Function *f, Type type)
{
    const char *more = getenv("HLO_MATH_SAMPLES"); /* For a closer look, which prints the errors. */
    int64_t count = more ? strtol(more, NULL, 10) / 16 * 16 : 4096;
    double *x = aligned_alloc(64, 3 * count * sizeof *x), *y = x + count, *z = y + count;
    for (int64_t i = 0; i < count; i++) {
        element_set_real(type, x, i, sample(i, false, type));
        element_set_real(type, y, i, sample(i, true, type));
    }
    char name[64];
    snprintf(name, sizeof name, "apply_%s", f->name);
    void (*apply)(void *, void *, void *, int64_t) = compiled_symbol(code, name);
    apply(x, y, z, count);
    double worst = 0;
    int64_t at = 0;
    for (int64_t i = 0; i < count; i++) {
        Exact a = element_real(type, x, i), b = element_real(type, y, i);
        double error = error_in_ulps(f, type, element_real(type, z, i),
                                     f->unary ? f->unary(a) : f->binary(a, b));
        at = error > worst ? i : at;
        worst = fmax(worst, error);
    }
    if (more)
        printf("%s %s: %.2f ulp\n", type_name(type), f->name, worst);
    ck_assert_msg(worst <= f->ulps, "%s %s(%a, %a) = %a is off by %g ulp", type_name(type), f->name,
                  element_real(type, x, at), element_real(type, y, at), element_real(type, z, at),
                  worst);
    free(x);
}

static void measure_all(Type type, int lanes, const char *flags)
{
    Buf text = {0}, whole = {0};
    buf_printf(&text, "typedef %sx%d V;\n", type_name(type), lanes);
    for (const Function *f = functions; f != functions + COUNT_OF(functions); f++)
        buf_printf(&text,
                   "void apply_%s(V *x, V *y, V *z, long n) { for (; n; n -= %d) *z++ = "
                   "%s_%sx%d(*x++%s); }\n",
                   f->name, lanes, f->name, type_name(type), lanes, f->binary ? ", *y++" : "");
    prelude_append(&whole, buf_view(&text));
    buf_str(&whole, buf_view(&text));
    Str unit = buf_view(&whole);
    Diags diags = {0};
    Compiled *code =
        compile_units(&(CompileJob){.units = &unit, .unit_count = 1, .flags = flags}, &diags);
    ck_assert_msg(code, "%s", diags.list.at[diags.list.count - 1].message);
    for (int i = 0; i < COUNT_OF(functions); i++)
        measure(code, &functions[i], type);
    compiled_free(code);
    diags_free(&diags);
    buf_free(&text);
    buf_free(&whole);
}

static const char contracting[] = "-O1 -fexpensive-optimizations -ffp-contract=fast";

TEST(vectors_of_this_machine_keep_their_bounds)
{
    for (int bytes = (int)min64(32, runtime_vector_bytes()); bytes <= runtime_vector_bytes();
         bytes *= 2) {
        measure_all(TYPE_F32, bytes / 4, contracting);
        measure_all(TYPE_F64, bytes / 8, contracting);
    }
}

TEST(two_lanes_keep_their_bounds)
{
    measure_all(TYPE_F32, 2, contracting);
    measure_all(TYPE_F64, 2, contracting);
}

#ifdef __x86_64__
TEST(vectors_without_fma_keep_their_bounds)
{
    measure_all(TYPE_F32, 4, "-O1 -march=x86-64");
    measure_all(TYPE_F64, 2, "-O1 -march=x86-64");
}
#endif
