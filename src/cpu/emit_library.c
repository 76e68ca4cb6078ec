/* Calls to the runtime as C: each is a block with its descriptor, as a constant, and the call. */
#include "cpu/emit.h"
#include "cpu/print.h"

#include <inttypes.h>

/* The context of spell_start. */
typedef struct {
    Emitter *e;
    const Step *step;
} StartSpeller;

static const char *spell_start(const void *context, const Index *atom)
{
    const StartSpeller *s = context;
    const StartIndex *start = atom->value;
    const char *address = emit_address(s->e, s->step, start->array);
    const char *value = start->type == TYPE_U64
                            ? EMIT_TEXT(s->e, "*(s64 *)(%s) < 0 ? %" PRId64 " : *(s64 *)(%s)",
                                        address, atom->high, address)
                            : EMIT_TEXT(s->e, "*(%s *)(%s)", type_name(start->type), address);
    return EMIT_TEXT(s->e, "clamp(%s, %" PRId64 ", %" PRId64 ")", value, atom->low, atom->high);
}

static const char *subarray_text(Emitter *e, const Step *s, Subarray part)
{
    const char *address = emit_address(e, s, part.array);
    if (index_is_constant(part.start) && part.start->constant == 0)
        return address;
    return EMIT_TEXT(e, "(u%d *)(%s) + %s", 8 * type_bytes(part.type), address,
                     index_spell(e->arena, part.start, spell_start, &(StartSpeller){e, s}));
}

static const char *scratch_text(Emitter *e, const Step *s)
{
    return emit_address(e, s, s->arrays.count - 1);
}

static const char *axes_text(Emitter *e, RtAxes axes)
{
    Buf out = {0};
    FOR_EACH(a, axes)
        buf_printf(&out, "%s{%" PRId64 ", %" PRId64 ", %" PRId64 ", %" PRId64 "}",
                   a == axes.at ? "" : ", ", a->size, a->lhs, a->rhs, a->out);
    return buf_finish(&out, e->arena);
}

/* Returns the initializer of an RtAxes. */
static const char *emit_axes(Emitter *e, const char *name, RtAxes axes)
{
    if (!axes.count)
        return "{0, 0}";
    emit_line(e, "static const RtAxis %s[] = {%s};", name, axes_text(e, axes));
    return EMIT_TEXT(e, "{%" PRId64 ", %s}", axes.count, name);
}

static void emit_winograd(Emitter *e, const Step *s)
{
    const Contraction *c = s->contraction;
    const RtWinograd *w = c->winograd;
    const RtAxis axes[] = {w->batch, w->y, w->x, w->inputs, w->outputs};
    e->uses |= USES_CONTRACT_F32 | USES_WINOGRAD;
    emit_line(e, "static const RtWinograd winograd = {%s};",
              axes_text(e, (RtAxes){COUNT_OF(axes), axes}));
    emit_line(e, "rt->winograd_f32(rt, &winograd, %s, %s, %s, %s);",
              subarray_text(e, s, c->operands[0]), subarray_text(e, s, c->operands[1]),
              subarray_text(e, s, c->result), scratch_text(e, s));
}

static void emit_contraction(Emitter *e, const Step *s)
{
    static const char *const formats[] = {"RT_PLAIN", "RT_BF16", "RT_F16",
                                          "RT_S8",    "RT_U8",   "RT_S4"};
    static const RuntimeUses by_type[2][2] = {{USES_CONTRACT_U32, USES_CONTRACT_U64},
                                              {USES_CONTRACT_F32, USES_CONTRACT_F64}};
    const Contraction *c = s->contraction;
    if (c->winograd) {
        emit_winograd(e, s);
        return;
    }
    bool is_float = type_is(c->result.type, CLASS_FLOAT), is_narrow = contraction_is_narrow(c);
    int bits = type_bits(c->result.type);
    e->uses |= by_type[is_float][bits == 64];
    e->uses |= !is_narrow ? 0 : is_float ? USES_NARROW_F32 : USES_NARROW_U32;
    const char *batch = emit_axes(e, "batch", c->loops.batch);
    const char *rows = emit_axes(e, "rows", c->loops.rows);
    const char *columns = emit_axes(e, "columns", c->loops.columns);
    const char *depth = emit_axes(e, "depth", c->loops.depth);
    emit_line(e, "static const RtContraction product = {%s, %s, %s, %s, %s, %s, 0};", batch, rows,
              columns, depth, formats[c->loops.lhs_format], formats[c->loops.rhs_format]);
    emit_line(e, "rt->contract_%s%c%d(rt, &product, %s, %s, %s, %s, %s);",
              is_narrow ? "narrow_" : "", is_float ? 'f' : 'u', bits,
              subarray_text(e, s, c->operands[c->swapped]),
              subarray_text(e, s, c->operands[!c->swapped]), subarray_text(e, s, c->result),
              s->kernel ? emit_function(e, s->kernel)->name : "0",
              s->kernel ? emit_address_list(e, s, 0, s->arrays.count - 1) : "0");
}

static const char *key_text(Emitter *e, RtKey key)
{
    static const char *const orders[] = {"RT_UNSIGNED", "RT_SIGNED", "RT_FLOAT_TOTAL",
                                         "RT_FLOAT_CANONICAL"};
    return EMIT_TEXT(e, "{%d, %s, %d, %d, %#llx}", key.operand, orders[key.order], key.bits,
                     key.descending, key.infinity);
}

static void emit_sort(Emitter *e, const Step *s)
{
    const RtSort *sort = s->sort;
    Buf sizes = {0}, keys = {0};
    e->uses |= USES_SORT;
    for (int i = 0; i < sort->operand_count; i++)
        buf_printf(&sizes, "%s%d", i ? ", " : "", sort->element_bytes[i]);
    for (int i = 0; i < sort->key_count; i++)
        buf_printf(&keys, "%s%s", i ? ", " : "", key_text(e, sort->keys[i]));
    emit_line(e, "static const int element_bytes[] = {%s};", buf_finish(&sizes, e->arena));
    if (sort->key_count)
        emit_line(e, "static const RtKey keys[] = {%s};", buf_finish(&keys, e->arena));
    emit_line(e,
              "static const RtSort sort = {%" PRId64 ", %" PRId64 ", %" PRId64
              ", %d, %d, element_bytes, %s, %s, 0};",
              sort->outer, sort->length, sort->inner, sort->operand_count, sort->key_count,
              s->kernel ? "0" : "keys", s->kernel ? emit_function(e, s->kernel)->name : "0");
    emit_line(e, "rt->sort(rt, &sort, %s, %s, %s);", emit_address_list(e, s, 0, s->operand_count),
              emit_address_list(e, s, s->operand_count, s->arrays.count - 1), scratch_text(e, s));
}

static void emit_top_k(Emitter *e, const Step *s)
{
    const RtTopK *t = s->top_k;
    e->uses |= USES_TOP_K;
    emit_line(e, "static const RtTopK top_k = {%" PRId64 ", %" PRId64 ", %" PRId64 ", %s};",
              t->rows, t->length, t->k, key_text(e, t->key));
    emit_line(e, "rt->top_k(rt, &top_k, %s, %s, (int *)(%s), %s);", emit_address(e, s, 0),
              emit_address(e, s, 1), emit_address(e, s, 2), scratch_text(e, s));
}

static void emit_fft(Emitter *e, const Step *s)
{
    static const char *const kinds[] = {"RT_FFT", "RT_IFFT", "RT_RFFT", "RT_IRFFT"};
    const RtFft *f = s->fft;
    e->uses |= f->is_double ? USES_FFT_F64 : USES_FFT_F32;
    emit_line(e, "static const RtFft fft = {%s, %d, %d, %" PRId64 ", %s};", kinds[f->kind],
              f->is_double, f->rank, f->batch, ints_text(e->arena, (Ints){f->lengths, f->rank}));
    emit_line(e, "rt->fft_f%d(rt, &fft, %s, %s, %s);", f->is_double ? 64 : 32,
              emit_address(e, s, 0), emit_address(e, s, 1), scratch_text(e, s));
}

static void emit_lapack(Emitter *e, const Step *s)
{
    LapackCall c = s->custom_call->lapack;
    e->uses |= USES_LAPACK;
    emit_line(e,
              "static const LapackCall lapack = {%d, '%c', %d, %d, %d, %d, %d, %lld, %d, %d, %d, "
              "%d};",
              c.routine, c.type, c.uplo, c.side, c.trans, c.diag, c.mode, c.batch, c.m, c.n, c.k,
              c.l);
    emit_line(e, "if (rt->lapack(&lapack, (const void *const *)%s, %s) != LAPACK_DONE) return 0;",
              emit_address_list(e, s, 0, s->operand_count),
              emit_address_list(e, s, s->operand_count, s->arrays.count));
}

void emit_library_call(Emitter *e, const Step *s)
{
    static void (*const emitters[STEP_KIND_COUNT])(Emitter *, const Step *) = {
        [STEP_CONTRACTION] = emit_contraction,
        [STEP_SORT] = emit_sort,
        [STEP_TOP_K] = emit_top_k,
        [STEP_FFT] = emit_fft,
        [STEP_CUSTOM_CALL] = emit_lapack,
    };
    emit_line(e, "{");
    emitters[s->kind](e, s);
    emit_line(e, "}");
}
