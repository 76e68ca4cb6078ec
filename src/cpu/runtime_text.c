#include "cpu/runtime_text.h"

#include "base/embed.h"

EMBED(text_of_axes_h, "src/runtime/axes.h");
EMBED(text_of_contract_h, "src/runtime/contract.h");
EMBED(text_of_direct_h, "src/runtime/direct.h");
EMBED(text_of_fft_h, "src/runtime/fft.h");
EMBED(text_of_fft_plan_h, "src/runtime/fft_plan.h");
EMBED(text_of_float_mode_h, "src/runtime/float_mode.h");
EMBED(text_of_gemm_h, "src/runtime/gemm.h");
EMBED(text_of_lanes_h, "src/runtime/lanes.h");
EMBED(text_of_lapack_c, "src/runtime/lapack.c");
EMBED(text_of_lapack_h, "src/runtime/lapack.h");
EMBED(text_of_narrow_h, "src/runtime/narrow.h");
EMBED(text_of_pool_c, "src/runtime/pool.c");
EMBED(text_of_pool_h, "src/runtime/pool.h");
EMBED(text_of_runtime_h, "src/runtime/runtime.h");
EMBED(text_of_sort_c, "src/runtime/sort.c");
EMBED(text_of_sort_h, "src/runtime/sort.h");
EMBED(text_of_vector_convert_h, "src/runtime/vector_convert.h");
EMBED(text_of_tile_h, "src/runtime/tile.h");
EMBED(text_of_vector_h, "src/runtime/vector.h");
EMBED(text_of_winograd_h, "src/runtime/winograd.h");
EMBED(text_of_winograd_plan_h, "src/runtime/winograd_plan.h");

void runtime_text_append(Buf *out, const char *source)
{
    while (*source) {
        const char *end = strchrnul(source, '\n');
        Str line = {source, end - source + (*end != 0)};
        if (!str_starts_with(line, "#pragma once") && !str_starts_with(line, "#include \""))
            buf_str(out, line);
        source += line.count;
    }
}

void runtime_text_interface(Buf *out)
{
    runtime_text_append(out, text_of_lapack_h);
    runtime_text_append(out, text_of_runtime_h);
}

enum {
    USES_F32 = USES_CONTRACT_F32 | USES_NARROW_F32 | USES_WINOGRAD | USES_FFT_F32,
    USES_U32 = USES_CONTRACT_U32 | USES_NARROW_U32,
    USES_F64 = USES_CONTRACT_F64 | USES_FFT_F64,
    USES_CONTRACT = USES_CONTRACT_F32 | USES_CONTRACT_F64 | USES_CONTRACT_U32 | USES_CONTRACT_U64,
    USES_NARROW = USES_NARROW_F32 | USES_NARROW_U32,
    USES_FFT = USES_FFT_F32 | USES_FFT_F64,
};

/* A text, and the uses of which any calls for it. */
typedef struct {
    const char *text;
    unsigned uses;
} Part;

static void append_parts(Buf *out, const Part *parts, int count, unsigned uses)
{
    for (int i = 0; i < count; i++)
        if (parts[i].uses & uses) {
            buf_char(out, '\n');
            runtime_text_append(out, parts[i].text);
        }
}

/* The templates for one element type, of which `uses` are wanted. */
static void append_kernels(Buf *out, const char *element, unsigned uses)
{
    static const Part templates[] = {
        {text_of_lanes_h, USES_CONTRACT | USES_FFT},
        {text_of_direct_h, USES_CONTRACT},
        {text_of_tile_h, USES_CONTRACT},
        {text_of_gemm_h, USES_CONTRACT},
        {text_of_contract_h, USES_CONTRACT},
        {text_of_narrow_h, USES_NARROW},
        {text_of_winograd_h, USES_WINOGRAD},
        {text_of_fft_h, USES_FFT},
    };
    if (!uses)
        return;
    buf_printf(out, "\n#define ELEMENT %s\n", element);
    append_parts(out, templates, COUNT_OF(templates), uses);
    buf_text(out, "#undef ELEMENT\n");
}

static void append_vector_kernels(Buf *out, int bits, unsigned float_uses, unsigned integer_uses)
{
    if (!float_uses && !integer_uses)
        return;
    buf_printf(
        out,
        "\n#undef VECTOR_NAME\n"
        "#define VECTOR_NAME(name) VECTOR_PASTE(runtime_##name##_f, VECTOR_BITS, VECTOR_LANES)\n"
        "#define VECTOR_BITS %d\n"
        "#if defined(__AVX512F__)\n#define VECTOR_LANES %d\n"
        "#elif defined(__AVX2__)\n#define VECTOR_LANES %d\n"
        "#else\n#define VECTOR_LANES %d\n#endif\n\n",
        bits, 512 / bits, 256 / bits, 128 / bits);
    runtime_text_append(out, text_of_vector_h);
    if ((float_uses | integer_uses) & USES_NARROW)
        runtime_text_append(out, text_of_vector_convert_h);
    append_kernels(out, bits == 32 ? "f32" : "f64", float_uses);
    append_kernels(out, bits == 32 ? "u32" : "u64", integer_uses);
    buf_text(out, "#undef VECTOR_BITS\n#undef VECTOR_LANES\n");
}

/* lapack.h has declared its functions as external, so they get other names here. */
static const char static_lapack[] =
    "#define lapack_run model_lapack\n"
    "#define lapack_is_installed model_has_lapack\n"
    "RT_LINKAGE LapackStatus lapack_run(const LapackCall *, const void *const *, void *const *);\n"
    "RT_LINKAGE int lapack_is_installed(void);\n";

void runtime_text_implementation(Buf *out, unsigned uses)
{
    static const Part plain[] = {
        {text_of_sort_h, USES_SORT | USES_TOP_K},
        {text_of_sort_c, USES_SORT | USES_TOP_K},
        {static_lapack, USES_LAPACK},
        {text_of_lapack_c, USES_LAPACK},
        {"#undef lapack_run\n", USES_LAPACK},
        {text_of_axes_h, USES_CONTRACT},
        {text_of_winograd_plan_h, USES_WINOGRAD},
        {text_of_fft_plan_h, USES_FFT},
    };
    static const Part members[] = {
        {"contract_f32 = contract_f32", USES_CONTRACT_F32},
        {"contract_f64 = contract_f64", USES_CONTRACT_F64},
        {"contract_u32 = contract_u32", USES_CONTRACT_U32},
        {"contract_u64 = contract_u64", USES_CONTRACT_U64},
        {"contract_narrow_f32 = contract_narrow_f32", USES_NARROW_F32},
        {"contract_narrow_u32 = contract_narrow_u32", USES_NARROW_U32},
        {"dot_instructions = DOT_INSTRUCTIONS_PROMISED", USES_NARROW},
        {"winograd_f32 = winograd_f32", USES_WINOGRAD},
        {"sort = sort_rows", USES_SORT},
        {"top_k = top_k_rows", USES_TOP_K},
        {"fft_f32 = fft_f32", USES_FFT_F32},
        {"fft_f64 = fft_f64", USES_FFT_F64},
        {"lapack = model_lapack", USES_LAPACK},
    };
    buf_text(out, "\n#define RT_LINKAGE static __attribute__((unused))\n\n");
    runtime_text_append(out, text_of_float_mode_h);
    runtime_text_append(out, text_of_pool_h);
    buf_char(out, '\n');
    runtime_text_append(out, text_of_pool_c);
    append_parts(out, plain, COUNT_OF(plain), uses);
    append_vector_kernels(out, 32, uses & USES_F32, uses & USES_U32);
    append_vector_kernels(out, 64, uses & USES_F64, uses & USES_CONTRACT_U64);
    buf_text(out, "\nstatic void runtime_install(Runtime *rt)\n{\n");
    for (int i = 0; i < COUNT_OF(members); i++)
        if (members[i].uses & uses)
            buf_printf(out, "    rt->%s;\n", members[i].text);
    buf_text(out, uses ? "}\n" : "    (void)rt;\n}\n");
}
