#include "cpu/library_calls.h"

#include "custom/custom_call.h"
#include "runtime/fft_plan.h"

#include <inttypes.h>

void emit_addresses(Buf *out, const char *name, const LibraryArray *arrays, int64_t count)
{
    buf_printf(out, "    void *const %s[] = {", name);
    for (int64_t i = 0; i < count; i++)
        buf_printf(out, "%s(void *)(%s)", i ? ", " : "", arrays[i].address);
    buf_text(out, "};\n");
}

static RtFft fft_describe(const Instr *in)
{
    static const RtFftKind kinds[] = {
        [FFT_FFT] = RT_FFT, [FFT_IFFT] = RT_IFFT, [FFT_RFFT] = RT_RFFT, [FFT_IRFFT] = RT_IRFFT};
    Ints lengths = attr_ints(in, ATTR_FFT_LENGTH), dims = in->shape->dims;
    RtFft f = {.kind = kinds[attr_int(in, ATTR_FFT_TYPE)],
               .is_double = type_real_part(in->shape->type) == TYPE_F64,
               .rank = (int)lengths.count};
    f.batch = ints_product((Ints){dims.at, dims.count - f.rank});
    memcpy(f.lengths, lengths.at, f.rank * sizeof *lengths.at);
    return f;
}

static int64_t fft_call_scratch_bytes(const Instr *in)
{
    RtFft f = fft_describe(in);
    return in->shape->element_count > 0 ? fft_scratch_bytes(&f) : 0;
}

static bool fft_emit(Buf *out, const LibraryCall *call, unsigned *uses, UNUSED Diags *diags)
{
    static const char *const kinds[] = {"RT_FFT", "RT_IFFT", "RT_RFFT", "RT_IRFFT"};
    if (call->in->shape->element_count == 0)
        return true;
    RtFft f = fft_describe(call->in);
    *uses |= f.is_double ? USES_FFT_F64 : USES_FFT_F32;
    buf_printf(out, "    static const RtFft fft = {%s, %d, %d, %" PRId64 ", {", kinds[f.kind],
               f.is_double, f.rank, f.batch);
    ints_print(out, (Ints){f.lengths, f.rank});
    buf_printf(out, "}};\n    rt->fft_f%d(rt, &fft, %s, %s, %s);\n", f.is_double ? 64 : 32,
               call->operands[0].address, call->results[0].address, call_scratch(call));
    return true;
}

static bool lapack_emit(Buf *out, const LibraryCall *call, unsigned *uses, Diags *diags)
{
    const Instr *in = call->in;
    CustomCall described = {0};
    Arena arena = {0};
    bool ok = custom_call_describe(&arena, in, NULL, &described, diags);
    arena_free(&arena);
    if (!ok)
        return false;
    LapackCall c = described.lapack;
    *uses |= USES_LAPACK;
    buf_printf(out,
               "    static const LapackCall lapack = {%d, '%c', %d, %d, %d, %d, %d, %lld, %d, %d, "
               "%d, %d};\n",
               c.routine, c.type, c.uplo, c.side, c.trans, c.diag, c.mode, c.batch, c.m, c.n, c.k,
               c.l);
    emit_addresses(out, "given", call->operands, in->operand_count);
    emit_addresses(out, "wanted", call->results, in->shape->leaf_count);
    buf_text(out,
             "    LapackStatus status = rt->lapack(&lapack, (const void *const *)given, wanted);\n"
             "    if (status != LAPACK_DONE)\n        rt->failure = status;\n");
    return true;
}

typedef struct {
    bool (*emit)(Buf *out, const LibraryCall *call, unsigned *uses, Diags *diags);
    int64_t (*scratch_bytes)(const Instr *in); /* NULL if it needs none. */
} Routine;

static Routine routine_for(const Instr *in)
{
    if (in->op == OP_DOT || in->op == OP_CONVOLUTION)
        return (Routine){product_emit, product_scratch_bytes};
    if (in->op == OP_SORT)
        return (Routine){sort_emit, sort_call_scratch_bytes};
    if (is_top_k(in))
        return (Routine){top_k_emit, top_k_call_scratch_bytes};
    if (in->op == OP_FFT)
        return (Routine){fft_emit, fft_call_scratch_bytes};
    if (in->op == OP_CUSTOM_CALL &&
        str_starts_with(attr(in, ATTR_CUSTOM_CALL_TARGET).text, "lapack_"))
        return (Routine){lapack_emit, NULL};
    return (Routine){NULL, NULL};
}

bool library_handles(const Instr *in)
{
    return routine_for(in).emit;
}

int64_t library_scratch_bytes(const Instr *in)
{
    Routine routine = routine_for(in);
    return routine.scratch_bytes ? routine.scratch_bytes(in) : 0;
}

bool library_needs_comparator(const Instr *in)
{
    return in->op == OP_SORT && !sort_has_keys(in);
}

int library_epilogue_axis(const Instr *in)
{
    return in->op == OP_DOT || in->op == OP_CONVOLUTION ? product_epilogue_axis(in) : -1;
}

bool library_emit(Buf *out, const LibraryCall *call, unsigned *uses, Diags *diags)
{
    buf_text(out, "{\n");
    bool ok = routine_for(call->in).emit(out, call, uses, diags);
    buf_text(out, "}\n");
    return ok;
}
