#include "inspect/describe.h"

#include "base/suggest.h"
#include "ir/trail.h"
#include "text/printer.h"

#include <ctype.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>

enum { LONGEST_PART = 60 };

Instr *module_find(const Module *m, const char *name, const Computation **named, Diags *diags)
{
    name += name[0] == '%';
    FOR_EACH_COMPUTATION(c, m) {
        FOR_EACH_INSTR(in, c)
            if (strcmp(in->name, name) == 0)
                return in;
        if (named && strcmp(c->name, name) == 0)
            return (*named = c)->root;
    }
    Suggestion near = {.word = str_of(name)};
    FOR_EACH_COMPUTATION(c, m) {
        FOR_EACH_INSTR(in, c)
            suggest_consider(&near, in->name);
        if (named)
            suggest_consider(&near, c->name);
    }
    diag_error(diags, NOWHERE, "no instruction %snamed '%s'%s", named ? "or computation " : "",
               name, suggest_text(&near));
    return NULL;
}

void describe_cut(Buf *out, int64_t start, int64_t limit)
{
    if (out->count - start <= limit + 3)
        return;
    out->count = start + limit;
    while (out->count > start && (out->at[out->count] & 0xc0) == 0x80)
        out->count--;
    buf_text(out, "...");
}

static void describe_arguments(Buf *out, const Instr *in)
{
    int64_t start = out->count;
    if (in->op == OP_PARAMETER)
        buf_int(out, attr_int(in, ATTR_NUMBER));
    const Literal *value = in->op == OP_CONSTANT ? attr(in, ATTR_VALUE).literal : NULL;
    if (value && value->data && shape_is_scalar(value->shape))
        element_print(out, value->shape->type, value->data, 0);
    else if (value)
        buf_text(out, "...");
    for (int i = 0; i < in->operand_count && out->count - start <= LONGEST_PART + 3; i++)
        buf_printf(out, "%s%s", i ? ", " : "", in->operands[i]->name);
    describe_cut(out, start, LONGEST_PART);
}

/* Its opcodes, each once, from the root up. */
static void describe_fusion(Buf *out, const Computation *fused)
{
    bool told[OP_COUNT] = {[OP_PARAMETER] = true, [OP_CONSTANT] = true};
    int64_t start = out->count;
    FOR_EACH_INSTR_REVERSE(in, fused) {
        if (!told[in->op])
            buf_printf(out, "%s%s", out->count == start ? " of " : ", ", op_name(in->op));
        told[in->op] = true;
    }
    describe_cut(out, start, LONGEST_PART);
}

void describe_instr(Buf *out, const Instr *in)
{
    static const AttrId telling[] = {ATTR_CUSTOM_CALL_TARGET, ATTR_DIRECTION, ATTR_INDEX};
    buf_printf(out, "%s = ", in->name);
    int64_t start = out->count;
    Arena scratch = {0};
    buf_text(out, shape_text(&scratch, in->shape));
    arena_free(&scratch);
    describe_cut(out, start, LONGEST_PART);
    buf_printf(out, " %s(", op_name(in->op));
    describe_arguments(out, in);
    buf_char(out, ')');
    if (in->op == OP_FUSION)
        describe_fusion(out, attr_computation(in, ATTR_CALLS));
    for (int i = 0; i < COUNT_OF(telling); i++) {
        if (!attr_present(in, telling[i]))
            continue;
        buf_printf(out, ", %s=", attr_table[telling[i]].name.at);
        start = out->count;
        attr_print(out, telling[i], attr(in, telling[i]));
        describe_cut(out, start, LONGEST_PART);
    }
}

void describe_user_line(Buf *out, const Instr *in, bool full)
{
    UserLine where = instr_user_line(in);
    if (!where.line || !where.file.count)
        return;
    const char *slash = full ? NULL : memrchr(where.file.at, '/', where.file.count);
    const char *from = slash ? slash + 1 : where.file.at;
    buf_bytes(out, from, where.file.at + where.file.count - from);
    buf_printf(out, ":%lld", (long long)where.line);
}

void describe_origin(Buf *out, const Instr *in)
{
    Str name = parameter_user_name(in);
    if (!name.count && !instr_user_line(in).line)
        return;
    buf_text(out, "  [");
    if (name.count)
        buf_str(out, name);
    else
        describe_user_line(out, in, false);
    buf_char(out, ']');
}

void describe_value(Buf *out, const Value *v)
{
    Str name = parameter_user_name(v->instr);
    buf_str(out, name.count ? name : str_of(v->instr->name));
    if (v->index.count) {
        buf_char(out, '{');
        ints_print(out, v->index);
        buf_char(out, '}');
    }
}

static const char *describe_scaled(Arena *arena, double value, double step,
                                   const char *const units[7])
{
    if (value > DBL_MAX)
        return "inf";
    int unit = 0;
    for (; unit < 6 && value >= step - 0.5; unit++)
        value /= step;
    return arena_printf(arena, value >= 999.5 && value < 1e4 ? "%.0f%s" : "%.3g%s", value,
                        units[unit]);
}

const char *describe_count(Arena *arena, double count)
{
    return describe_scaled(arena, count, 1000,
                           (const char *[]){"", " k", " M", " G", " T", " P", " E"});
}

const char *describe_bytes(Arena *arena, double bytes)
{
    return describe_scaled(arena, bytes, 1024,
                           (const char *[]){" B", " KiB", " MiB", " GiB", " TiB", " PiB", " EiB"});
}

const char *describe_seconds(Arena *arena, double seconds)
{
    if (seconds >= 1000)
        return arena_printf(arena, "%.3g s", seconds);
    return describe_scaled(arena, fmin(seconds, 999) * 1e9, 1000,
                           (const char *[]){" ns", " us", " ms", " s", "", "", ""});
}

const char *describe_change(Arena *arena, double old, double new)
{
    double percent = 100 * (new - old) / old;
    return old ? arena_printf(arena, fabs(percent) < 10 ? "%+.2g%%" : "%+.0f%%", percent) : "new";
}

const char *quantity_parse(const char *text, double *value)
{
    static const char prefixes[] = "KMGTPE";
    if (!isdigit((unsigned char)*text) && *text != '.')
        return NULL;
    char *at;
    *value = strtod(text, &at);
    at += strspn(at, " \t\n");
    const char *prefix = *at ? strchr(prefixes, *at == 'k' ? 'K' : *at) : NULL;
    if (prefix) {
        bool binary = *++at == 'i';
        at += binary;
        *value *= pow(binary ? 1024 : 1000, (double)(prefix - prefixes + 1));
    }
    at += *at == 'B';
    return at + strspn(at, " \t\n");
}
