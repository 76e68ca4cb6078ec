#include "inspect/edits.h"

#include "inspect/describe.h"
#include "text/printer.h"

enum { LONGEST_VALUE = 60, LEAD_IN = 20, OPERANDS_NAMED = 3 };

void edits_add(Edits *e, const char *format, ...)
{
    buf_text(&e->text, e->text.count ? "; " : "");
    va_list args;
    va_start(args, format);
    buf_vprintf(&e->text, format, args);
    va_end(args);
}

/* Of long texts it shows the part where they begin to differ. It frees them. */
static void add_texts(Edits *e, const char *what, Buf texts[SIDES])
{
    Str old = buf_view(&texts[BEFORE]), new = buf_view(&texts[AFTER]);
    int64_t same = 0;
    while (same < min64(old.count, new.count) && old.at[same] == new.at[same])
        same++;
    int64_t from = same > LONGEST_VALUE - LEAD_IN && max64(old.count, new.count) > LONGEST_VALUE
                       ? same - LEAD_IN
                       : 0;
    edits_add(e, "%s ", what);
    for (int side = BEFORE; side < SIDES; side++) {
        buf_printf(&e->text, "%s%s", side == AFTER ? " -> " : "", from ? "..." : "");
        int64_t start = e->text.count;
        buf_bytes(&e->text, texts[side].at + from,
                  min64(texts[side].count - from, 2 * LONGEST_VALUE));
        describe_cut(&e->text, start, LONGEST_VALUE);
        buf_free(&texts[side]);
    }
}

static void print_value(Buf *out, const Attr *a)
{
    if (!a)
        buf_text(out, "(none)");
    else if (attr_table[a->id].kind == KIND_LITERAL && a->value.literal)
        literal_print(out, a->value.literal);
    else
        attr_print(out, a->id, a->value);
}

static void add_attr(Edits *e, AttrId id, const Attr *old, const Attr *new)
{
    if (fingerprint_attr(e->prints[BEFORE], old) == fingerprint_attr(e->prints[AFTER], new))
        return;
    Buf texts[SIDES] = {0};
    print_value(&texts[BEFORE], old);
    print_value(&texts[AFTER], new);
    add_texts(e, attr_table[id].name.at, texts);
}

void edits_add_attrs(Edits *e, Attrs old, Attrs new)
{
    FOR_EACH(a, old)
        add_attr(e, a->id, a, attrs_find(new, a->id));
    FOR_EACH(a, new)
        if (!attrs_find(old, a->id))
            add_attr(e, a->id, NULL, a);
}

static void add_shapes(Edits *e, const Shape *old, const Shape *new)
{
    Buf texts[SIDES] = {0};
    for (int layouts = false; layouts <= true; layouts++) {
        texts[BEFORE].count = texts[AFTER].count = 0;
        shape_print(&texts[BEFORE], old, layouts);
        shape_print(&texts[AFTER], new, layouts);
        if (layouts || !str_equal(buf_view(&texts[BEFORE]), buf_view(&texts[AFTER]))) {
            add_texts(e, layouts ? "layout" : "shape", texts);
            return;
        }
    }
}

/* That a removed operand gave way to an added one is told by those two. */
static void add_operands(Edits *e, const Matching *matching, const Instr *old, const Instr *new)
{
    if (old->operand_count != new->operand_count)
        edits_add(e, "operands %d -> %d", old->operand_count, new->operand_count);
    int changed = 0;
    for (int i = 0; i < min64(old->operand_count, new->operand_count); i++) {
        const Instr *x = old->operands[i], *y = new->operands[i];
        const Instr *became = matching->partners[BEFORE][x->id];
        if (became == y || (!became && !matching->partners[AFTER][y->id]))
            continue;
        if (changed++ < OPERANDS_NAMED)
            edits_add(e, "operand %d %s -> %s", i, x->name, y->name);
    }
    if (changed > OPERANDS_NAMED)
        edits_add(e, "%d more operands", changed - OPERANDS_NAMED);
}

static void add_control_edges(Edits *e, const Matching *matching, const Instr *const in[SIDES])
{
    Arena scratch = {0};
    Map present = {.arena = &scratch};
    Instrs before[] = {instr_predecessors(in[BEFORE]), instr_predecessors(in[AFTER])};
    for (int side = BEFORE; side < SIDES; side++)
        FOR_EACH(predecessor, before[side])
            map_put(&present, *predecessor, *predecessor);
    for (int side = BEFORE; side < SIDES; side++) {
        FOR_EACH(predecessor, before[side]) {
            const Instr *other = matching->partners[side][(*predecessor)->id];
            if (!other || !map_get(&present, other))
                edits_add(e, "%s after %s", side == BEFORE ? "no longer" : "now",
                          (*predecessor)->name);
        }
    }
    arena_free(&scratch);
}

void edits_add_instr(Edits *e, const Matching *matching, const Instr *old, const Instr *new)
{
    const Fingerprint *x = fingerprint(e->prints[BEFORE], old),
                      *y = fingerprint(e->prints[AFTER], new);
    if (old->op != new->op)
        edits_add(e, "opcode %s -> %s", op_name(old->op), op_name(new->op));
    if (x->shape != y->shape)
        add_shapes(e, old->shape, new->shape);
    add_operands(e, matching, old, new);
    if (x->label != y->label)
        edits_add_attrs(e, old->attrs, new->attrs);
    add_control_edges(e, matching, (const Instr *[]){old, new});
    if (instr_is_root(new) && !instr_is_root(old))
        edits_add(e, "now the root");
}
