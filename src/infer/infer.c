/* Applies the rules, compares shapes and words errors. */
#include "infer/rules.h"

/* A shape that the text omits can double with each line; one that it spells out cannot. */
enum { MAX_DERIVED_NODES = 1 << 22 };

static ShapeRule *const rules[OP_COUNT] = {
#define OP(id, text, arity, traits, rule, ...) [OP_##id] = infer_##rule,
#include "ir/op.def"
#undef OP
};

static void note_user_line(Diags *diags, const Instr *in)
{
    UserLine at = instr_user_line(in);
    const Metadata *metadata = attr(in, ATTR_METADATA).metadata;
    Str name = metadata && metadata->op_name.count ? metadata->op_name : STR("it");
    if (at.line && at.file.count)
        diag_note(diags, NOWHERE, "%.*s comes from %.*s:%" PRId64, STR_ARGS(name),
                  STR_ARGS(at.file), at.line);
}

__attribute__((format(printf, 4, 0))) static void report(Diags *diags, const Instr *in, Place place,
                                                         const char *format, va_list args)
{
    Buf text = {0};
    buf_text(&text, op_name(in->op));
    if (strcmp(in->name, op_name(in->op)) != 0)
        buf_printf(&text, " '%.200s'", in->name);
    buf_text(&text, ": ");
    buf_vprintf(&text, format, args);
    diag_error(diags, place, "%s", buf_view(&text).at);
    buf_free(&text);
    note_user_line(diags, in);
}

#define REPORT(diags, in, place, format)                                                           \
    do {                                                                                           \
        va_list args;                                                                              \
        va_start(args, format);                                                                    \
        report(diags, in, place, format, args);                                                    \
        va_end(args);                                                                              \
    } while (0)

bool instr_error(Diags *diags, const Instr *in, Place place, const char *format, ...)
{
    REPORT(diags, in, place, format);
    return false;
}

void *infer_error(Infer *cx, const char *format, ...)
{
    REPORT(cx->diags, cx->in, instr_place(cx->in), format);
    return NULL;
}

void *operand_error(Infer *cx, int operand, const char *format, ...)
{
    REPORT(cx->diags, cx->in, operand_place(cx->in, operand), format);
    return NULL;
}

void *attr_error(Infer *cx, AttrId id, const char *format, ...)
{
    REPORT(cx->diags, cx->in, attr_place(cx->in, id), format);
    return NULL;
}

bool dims_agree(const Shape *a, const Shape *b)
{
    if (a->rank != b->rank)
        return false;
    for (int i = 0; i < a->rank; i++)
        if (!sizes_agree(a->dims.at[i], b->dims.at[i]))
            return false;
    return true;
}

static bool agree(const Shape *a, const Shape *b, bool loosely)
{
    if (shape_same(a, b))
        return true;
    if (loosely ? !types_agree_loosely(a->type, b->type) : a->type != b->type)
        return false;
    if (a->elements.count != b->elements.count)
        return false;
    for (int64_t i = 0; i < a->elements.count; i++)
        if (!agree(a->elements.at[i], b->elements.at[i], loosely))
            return false;
    return dims_agree(a, b);
}

bool shapes_agree(const Shape *a, const Shape *b)
{
    return agree(a, b, false);
}

bool shapes_agree_loosely(const Shape *a, const Shape *b)
{
    return agree(a, b, true);
}

bool op_passes_values_on(Opcode op)
{
    unsigned traits =
        TRAIT_FORWARDS | TRAIT_CONTROL_FLOW | TRAIT_TRANSFER | TRAIT_STARTS | TRAIT_FINISHES;
    return op_has(op, traits) || op == OP_TUPLE || op == OP_GET_TUPLE_ELEMENT ||
           op == OP_CONSTANT || op == OP_FUSION || op == OP_ASYNC_UPDATE;
}

/* Long tuples are cut in messages, so this names the first part in which they differ. */
static bool report_mismatch(Infer *cx, const Shape *inferred, bool loosely)
{
    const Shape *declared = cx->in->shape;
    IntVec index = {0};
    while (shape_is_tuple(declared) && shape_is_tuple(inferred) &&
           declared->elements.count == inferred->elements.count) {
        int64_t i = 0;
        while (agree(declared->elements.at[i], inferred->elements.at[i], loosely))
            i++;
        VEC_PUSH(&cx->arena, &index, i);
        declared = declared->elements.at[i];
        inferred = inferred->elements.at[i];
    }
    const char *part = index.count ? arena_printf(&cx->arena, "element %s of the result",
                                                  ints_text(&cx->arena, ints_of(index)))
                                   : "the result";
    return infer_error(cx, "%s is declared as %s, but would be %s", part, show(cx, declared),
                       show(cx, inferred));
}

static Infer infer_begin(const Instr *in, Diags *diags)
{
    return (Infer){.in = in, .diags = diags, .shapes = in->parent->module->shapes};
}

const Shape *infer_shape(const Instr *in, Diags *diags)
{
    Infer cx = infer_begin(in, diags);
    const Shape *s = rules[in->op](&cx, in);
    if (s && s->depth > MAX_NESTING)
        s = infer_error(&cx, "the result nests tuples more than %d deep", MAX_NESTING);
    else if (s && !in->shape && s->node_count > MAX_DERIVED_NODES)
        s = infer_error(&cx, "the result has more than %d parts, too many to derive",
                        MAX_DERIVED_NODES);
    arena_free(&cx.arena);
    return s;
}

static bool check(const Instr *in, bool must_run, Diags *diags)
{
    Infer cx = infer_begin(in, diags);
    cx.must_run = must_run;
    const Shape *s = rules[in->op](&cx, in);
    bool loosely = !op_passes_values_on(in->op) && in->op != OP_DYNAMIC_UPDATE_SLICE;
    bool ok = s && (agree(in->shape, s, loosely) || report_mismatch(&cx, s, loosely));
    arena_free(&cx.arena);
    return ok;
}

bool infer_check(const Instr *in, Diags *diags)
{
    return check(in, false, diags);
}

bool infer_check_runnable(const Instr *in, Diags *diags)
{
    Diags ignored = {0};
    bool ok = check(in, true, diags ? diags : &ignored);
    diags_free(&ignored);
    return ok;
}
