/* Compares each variant's contractions with plain loops. Elements are small integers, so every
 * order of summation gives the same result. */
#include "base/test.h"
#include "ir/type.h"
#include "runtime/axes.h"
#include "runtime/host.h"

#include <stdlib.h>

#define AXES(...)                                                                                  \
    {                                                                                              \
        COUNT_OF(((RtAxis[]){__VA_ARGS__})), (RtAxis[])                                            \
        {                                                                                          \
            __VA_ARGS__                                                                            \
        }                                                                                          \
    }

/* An array of exactly the size that the loops reach, so that a sanitizer sees any step past it. */
static int64_t reach(const RtContraction *c, int array)
{
    const RtAxes groups[] = {c->batch, c->rows, c->columns, c->depth};
    int64_t size = 1;
    for (int g = 0; g < COUNT_OF(groups); g++)
        FOR_EACH(a, groups[g])
            size += max64(a->size - 1, 0) * (array == 0 ? a->lhs : array == 1 ? a->rhs : a->out);
    return size;
}

static int *integers(int64_t count, int least, int most)
{
    int *values = malloc(count * sizeof *values);
    for (int64_t i = 0; i < count; i++)
        values[i] = (int)(lrand48() % (most - least + 1)) + least;
    return values;
}

static void *array_of(Type type, const int *values, int64_t count)
{
    void *data = malloc(count * type_bytes(type));
    for (int64_t i = 0; i < count; i++)
        element_set_int(type, data, i, values[i]);
    return data;
}

static void contract_plainly(const RtContraction *c, const int *lhs, const int *rhs, int *out)
{
    int64_t depth = axes_size(c->depth);
    RtPoint *depths = malloc((depth + 1) * sizeof *depths);
    for (int64_t k = 0; k < depth; k++)
        depths[k] = axes_point(c->depth, k);
    for (int64_t b = 0; b < axes_size(c->batch); b++)
        for (int64_t i = 0; i < axes_size(c->rows); i++)
            for (int64_t j = 0; j < axes_size(c->columns); j++) {
                RtPoint p = axes_point(c->batch, b), row = axes_point(c->rows, i),
                        column = axes_point(c->columns, j);
                int sum = 0;
                for (int64_t k = 0; k < depth; k++)
                    sum += lhs[p.lhs + row.lhs + depths[k].lhs] *
                           rhs[p.rhs + column.rhs + depths[k].rhs];
                out[p.out + row.out + column.out] = sum;
            }
    free(depths);
}

/* The types of the operands and of their sum, and the values that each operand takes. */
typedef struct {
    Type types[3];
    int least[2], most[2];
} Types;

static const Types every_types[] = {
    {{TYPE_F32, TYPE_F32, TYPE_F32}, {-4, -4}, {4, 4}},
    {{TYPE_F64, TYPE_F64, TYPE_F64}, {-4, -4}, {4, 4}},
    {{TYPE_S32, TYPE_S32, TYPE_S32}, {-4, -4}, {4, 4}},
    {{TYPE_S64, TYPE_S64, TYPE_S64}, {-4, -4}, {4, 4}},
    {{TYPE_BF16, TYPE_BF16, TYPE_F32}, {-256, -4}, {256, 4}},
    {{TYPE_F16, TYPE_BF16, TYPE_F32}, {-999, -4}, {999, 4}},
    {{TYPE_F32, TYPE_S4, TYPE_F32}, {-99, -8}, {99, 7}},
    {{TYPE_BF16, TYPE_S8, TYPE_F32}, {-4, -128}, {4, 127}},
    {{TYPE_F32, TYPE_F16, TYPE_F32}, {-4, -999}, {4, 999}},
    {{TYPE_U8, TYPE_F32, TYPE_F32}, {0, -4}, {255, 4}},
    {{TYPE_S8, TYPE_S8, TYPE_S32}, {-128, -128}, {127, 127}},
    {{TYPE_U8, TYPE_S8, TYPE_S32}, {0, -128}, {255, 127}},
    {{TYPE_S4, TYPE_U8, TYPE_S32}, {-8, 0}, {7, 255}},
    {{TYPE_S8, TYPE_S4, TYPE_S32}, {-128, -8}, {127, 7}},
};

static void contract(Runtime *rt, Type sum, const RtContraction *c, void *const *arrays)
{
    RtContract *by_type[2][3] = {{rt->contract_narrow_u32, rt->contract_u32, rt->contract_u64},
                                 {rt->contract_narrow_f32, rt->contract_f32, rt->contract_f64}};
    by_type[type_is(sum, CLASS_FLOAT)][c->lhs_format || c->rhs_format ? 0 : type_bits(sum) / 32](
        rt, c, arrays[0], arrays[1], arrays[2], NULL, NULL);
}

/* NULL if the rhs is not one to copy beforehand. */
static void *prepack(Runtime *rt, Type sum, const RtContraction *c, const void *rhs)
{
    RtPrepack *pack = sum == TYPE_F32 ? rt->prepack_f32 : rt->prepack_u32;
    bool may = c->rhs_format && axes_size(c->batch) == 1 && axes_size(c->depth);
    int64_t bytes = may ? pack(rt, c, rhs, NULL) : 0;
    void *packed = bytes ? malloc(bytes) : NULL;
    if (packed)
        pack(rt, c, rhs, packed);
    return packed;
}

static void check_types(RtContraction c, const Types *t)
{
    static const RtFormat formats[TYPE_COUNT] = {[TYPE_BF16] = RT_BF16,
                                                 [TYPE_F16] = RT_F16,
                                                 [TYPE_S8] = RT_S8,
                                                 [TYPE_U8] = RT_U8,
                                                 [TYPE_S4] = RT_S4};
    c.lhs_format = formats[t->types[0]];
    c.rhs_format = formats[t->types[1]];
    int *values[3];
    void *arrays[3];
    for (int i = 0; i < 3; i++) {
        values[i] = integers(reach(&c, i), t->least[i % 2], t->most[i % 2]);
        arrays[i] = array_of(t->types[i], values[i], reach(&c, i));
    }
    Type sum = t->types[2];
    int64_t size = reach(&c, 2), bytes = size * type_bytes(sum);
    void *before = memcpy(malloc(bytes), arrays[2], bytes);
    contract_plainly(&c, values[0], values[1], values[2]);
    for (int way = 0; way <= 2 * (int)runtime_best_variant() + 1; way++) {
        /* Each variant, with the instructions for dot products that this CPU has, and without. */
        unsigned instructions = way % 2 ? runtime_dot_instructions(way / 2) : 0;
        if (way % 2 && !(instructions && c.lhs_format && c.rhs_format))
            continue;
        Runtime *rt = runtime_new_variant(1 + (int)(lrand48() % 3), way / 2);
        rt->dot_instructions = instructions;
        memcpy(arrays[2], before, bytes);
        void *packed = lrand48() % 2 ? prepack(rt, sum, &c, arrays[1]) : NULL;
        c.packed_rhs = packed;
        contract(rt, sum, &c, arrays);
        free(packed);
        for (int64_t i = 0; i < size; i++)
            if ((type_is(sum, CLASS_FLOAT)
                     ? element_real(sum, arrays[2], i)
                     : (double)element_int(sum, arrays[2], i)) != values[2][i])
                ck_abort_msg("%s by %s, way %d, %ld x %ld x %ld: element %ld",
                             type_name(t->types[0]), type_name(t->types[1]), way,
                             (long)axes_size(c.rows), (long)axes_size(c.columns),
                             (long)axes_size(c.depth), (long)i);
        runtime_free(rt);
    }
    for (int i = 0; i < 3; i++) {
        free(values[i]);
        free(arrays[i]);
    }
    free(before);
}

static void check(RtContraction c)
{
    for (int i = 0; i < COUNT_OF(every_types); i++)
        check_types(c, &every_types[i]);
}

TEST(matrices_in_every_orientation)
{
    static const int64_t shapes[][4] = {
        {1, 2, 2, 1},    {3, 7, 17, 9},     {1, 50, 70, 33},   {1, 5, 130, 150}, {1, 21, 35, 530},
        {2, 1, 131, 70}, {2, 67, 1, 41},    {5, 1, 1, 4200},   {1, 3, 5, 0},     {1, 4, 1100, 3},
        {1, 37, 3, 261}, {1, 7, 34, 256},   {1, 19, 17, 2101}, {1, 1, 25, 100},  {1, 1, 51, 131},
        {1, 8, 64, 70},  {1, 17, 576, 470}, {1, 19, 64, 20},   {1, 40, 50, 140}};
    for (int i = 0; i < COUNT_OF(shapes); i++)
        for (int flips = 0; flips < 5; flips++) {
            int64_t b = shapes[i][0], m = shapes[i][1], n = shapes[i][2], k = shapes[i][3];
            bool lhs = flips & 1, rhs = flips & 2, out = flips & 4;
            check((RtContraction){AXES({b, m * k, k * n, m * n}),
                                  AXES({m, lhs ? 1 : k, 0, out ? 1 : n}),
                                  AXES({n, 0, rhs ? k : 1, out ? m : 1}),
                                  .depth = AXES({k, lhs ? m : 1, rhs ? 1 : n, 0})});
        }
}

/* Windows of 3 x 3 over images of `side` x `side`. */
TEST(convolutions)
{
    for (int64_t stride = 1; stride <= 3; stride++)
        for (int64_t n = 5; n < 40; n += 15) {
            int64_t side = (n - 1) * stride + 3, area = side * side, c = 41 - n, o = 7;
            /* Features last, and features first. */
            check((RtContraction){.rows =
                                      AXES({n, stride * side * c, 0, n * o}, {n, stride * c, 0, o}),
                                  .columns = AXES({o, 0, 1, 1}),
                                  .depth = AXES({3, side * c, 3 * c * o, 0}, {3 * c, 1, o, 0})});
            check((RtContraction){.rows = AXES({o, 9 * c, 0, n * n}),
                                  .columns = AXES({n, 0, stride * side, n}, {n, 0, stride, 1}),
                                  .depth = AXES({c, 9, area, 0}, {3, 3, side, 0}, {3, 1, 1, 0})});
            /* Depthwise, likewise, the second with gaps in its result. */
            check((RtContraction){AXES({c, 1, 1, 1}),
                                  AXES({n, stride * side * c, 0, n * c}, {n, stride * c, 0, c}),
                                  .depth = AXES({3, side * c, 3 * c, 0}, {3, c, c, 0})});
            check((RtContraction){AXES({c, area, 9, n * n * stride}),
                                  AXES({n, stride * side, 0, n * stride}, {n, stride, 0, stride}),
                                  .depth = AXES({3, side, 3, 0}, {3, 1, 1, 0})});
            /* The gradients of their kernels. */
            check((RtContraction){
                AXES({c, 1, 1, 1}), AXES({3, side * c, 0, 3 * c}, {3, c, 0, c}),
                .depth = AXES({n, stride * side * c, n * c, 0}, {n, stride * c, c, 0})});
            check((RtContraction){AXES({c, area, n * n, 1}),
                                  AXES({3, side, 0, 3 * c}, {3, 1, 0, c}),
                                  .depth = AXES({n, stride * side, n, 0}, {n, stride, 1, 0})});
        }
}

/* vdpbf16ps alone would flush these products, which are subnormal, to zero. */
TEST(tiny_bf16_numbers_count)
{
    enum { N = 20 };
    uint16_t x[N * N];
    float out[N * N];
    for (int i = 0; i < N * N; i++)
        element_set_real(TYPE_BF16, x, i, 0x1p-70);
    RtContraction c = {.rows = AXES({N, N, 0, N}),
                       .columns = AXES({N, 0, 1, 1}),
                       .depth = AXES({N, 1, N, 0}),
                       RT_BF16,
                       RT_BF16};
    for (RuntimeVariant v = 0; v <= runtime_best_variant(); v++) {
        Runtime *rt = runtime_new_variant(1, v);
        rt->dot_instructions = runtime_dot_instructions(v);
        rt->contract_narrow_f32(rt, &c, x, x, out, NULL, NULL);
        for (int i = 0; i < N * N; i++)
            ck_assert(out[i] == N * 0x1p-140F);
        runtime_free(rt);
    }
}

enum { SIDE = 200 };

static void negate_block(void *env, int64_t row, int64_t row_end, int64_t column,
                         int64_t column_end)
{
    for (float *out = env; row < row_end; row++)
        for (int64_t j = column; j < column_end; j++)
            out[row * SIDE + j] *= column % 16 ? 0 : -1;
}

TEST(threads_change_no_bit_and_an_epilogue_sees_each_element_once)
{
    static float x[SIDE * 700], alone[2 * SIDE * SIDE], shared[2 * SIDE * SIDE];
    for (int i = 0; i < COUNT_OF(x); i++)
        x[i] = (float)drand48();
    for (int64_t rows = 1; rows <= SIDE; rows *= 13) {
        RtContraction c = {AXES({2, 1, 1, rows * SIDE}), AXES({rows, 650, 0, SIDE}),
                           AXES({SIDE, 0, 1, 1}), .depth = AXES({650, 1, SIDE, 0})};
        for (int threads = 1; threads < 8; threads += 2) {
            Runtime *rt = runtime_new(threads);
            rt->contract_f32(rt, &c, x, x, threads > 1 ? shared : alone,
                             threads > 1 ? negate_block : NULL, shared);
            for (int64_t i = 0; threads > 1 && i < 2 * rows * SIDE; i++)
                if (shared[i] != -alone[i])
                    ck_abort_msg("%d threads, %ld rows: element %ld", threads, (long)rows, (long)i);
            runtime_free(rt);
        }
    }
}
