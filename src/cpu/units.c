#include "cpu/units.h"

#include "cpu/prelude.h"

#include <inttypes.h>

/* The compiler takes about as long to start as to compile this many bytes of kernels. */
enum { UNIT_BYTES = 2500 };

static void append_function(Buf *out, const Function *f, const char *linkage)
{
    buf_printf(out, "%s %s%s(%s)\n", f->is_inline ? "INLINE" : linkage, f->weaves ? "WOVEN " : "",
               f->macro, f->name);
    buf_str(out, f->body);
    buf_char(out, '\n');
}

static Str with_prelude(Arena *arena, Buf *code)
{
    Buf unit = {0};
    prelude_append(&unit, buf_view(code));
    buf_str(&unit, buf_view(code));
    buf_free(code);
    return str_of(buf_finish(&unit, arena));
}

/* The program goes in unit 0, with the kernels to inline; each other goes to the lightest unit. */
Units units_split(const Emitter *e, int wanted)
{
    int64_t movable = 0, fixed = e->program.count / 4;
    FOR_EACH(f, e->functions)
        *((*f)->is_inline ? &fixed : &movable) += (*f)->body.count;
    int64_t count = max64(min64(wanted, min64(movable + fixed, 2 * movable) / UNIT_BYTES), 1);
    Buf *code = NEW_ARRAY(e->arena, Buf, count);
    int64_t *loads = NEW_ARRAY(e->arena, int64_t, count);
    loads[0] = fixed;
    FOR_EACH(entry, e->functions) {
        const Function *f = *entry;
        int64_t unit = 0;
        for (int64_t i = 1; i < count && !f->is_inline; i++)
            unit = loads[i] <= loads[unit] ? i : unit;
        loads[unit] += f->is_inline ? 0 : f->body.count;
        append_function(&code[unit], f, "HIDDEN");
        if (unit)
            buf_printf(&code[0], "HIDDEN %s(%s);\n", f->macro, f->name);
    }
    buf_bytes(&code[0], e->program.at, e->program.count);
    buf_text(&code[0], "void *const " UNIT_EXPORTS "[] = {\n");
    FOR_EACH(export, e->exports)
        buf_printf(&code[0], "    %s,\n", export->name);
    buf_text(&code[0], "};\n");
    Str *units = NEW_ARRAY(e->arena, Str, count);
    for (int64_t i = 0; i < count; i++)
        units[i] = with_prelude(e->arena, &code[i]);
    return (Units){units, count};
}

/* As bytes in a string, which compilers read far faster than a list of numbers. */
static void append_constant(Buf *out, int64_t number, const Literal *literal)
{
    const unsigned char *bytes = literal->data;
    int64_t count = shape_bytes(literal->shape);
    buf_printf(out, "/* %s */\nstatic _Alignas(16) const char constant_%" PRId64 "[] =\n    \"",
               literal->shape->plain->text.at, number);
    for (int64_t i = 0; i < count; i++) {
        if (i && i % 24 == 0)
            buf_text(out, "\"\n    \"");
        buf_bytes(out,
                  (char[]){'\\', 'x', "0123456789abcdef"[bytes[i] >> 4],
                           "0123456789abcdef"[bytes[i] & 15]},
                  4);
    }
    buf_text(out, "\";\n\n");
}

Str units_whole(const Emitter *e, const Executable *exe)
{
    Buf code = {0};
    for (int64_t i = 0; i < exe->constants.count; i++)
        if (exe->constants.at[i])
            append_constant(&code, i, exe->constants.at[i]);
    FOR_EACH(f, e->functions)
        append_function(&code, *f, "static");
    buf_bytes(&code, e->program.at, e->program.count);
    buf_printf(
        &code,
        "static int run_entry(Runtime *rt, const void *const *inputs, void *const *outputs,\n"
        "                     void *workspace)\n{\n"
        "    Run run = {.rt = rt, .inputs = inputs, .outputs = outputs, .workspace = workspace};\n"
        "    random_seed(run.random, 0);\n"
        "    return computation_%d(&run);\n}\n",
        VEC_LAST(&exe->sequences)->computation->id);
    return with_prelude(e->arena, &code);
}
