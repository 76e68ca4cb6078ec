/* Modules and computations as text. */
#include "ir/async.h"
#include "text/printing.h"

/* The canonical style repeats a computation at each call, which can grow without end. Past this
 * much output, or past the nesting limit, it names them like the other styles. */
enum { MOST_INLINED_BYTES = 1 << 28 };

enum { DRAINED_BYTES = 1 << 15 };

static bool is_keyword(const char *name)
{
    static const char *const keywords[] = {"HloModule", "FileNames", "ENTRY", "ROOT"};
    for (int i = 0; i < COUNT_OF(keywords); i++)
        if (name[0] == keywords[i][0] && strcmp(name, keywords[i]) == 0)
            return true;
    return false;
}

void name_print(Buf *out, const char *name, bool marked)
{
    if (marked || !is_letter(name[0]) || is_keyword(name))
        buf_char(out, '%');
    buf_text(out, name);
}

void unknown_print(Buf *out, Str attributes)
{
    if (attributes.count)
        buf_text(out, ", ");
    buf_str(out, attributes);
}

static void print_signature(Printer *p, const Computation *c)
{
    buf_char(p->out, '(');
    FOR_EACH(parameter, c->parameters) {
        buf_text(p->out, parameter == c->parameters.at ? "" : ", ");
        name_print(p->out, (*parameter)->name, false);
        buf_text(p->out, ": ");
        shape_print(p->out, (*parameter)->shape, false);
    }
    buf_text(p->out, ") -> ");
    shape_print(p->out, c->root->shape, false);
    buf_char(p->out, ' ');
}

static void print_line(Printer *p, const Instr *in)
{
    buf_repeat(p->out, ' ', 2 * p->depth);
    buf_text(p->out, "  ");
    if (instr_is_root(in))
        buf_text(p->out, "ROOT ");
    printer_instr(p, in);
    buf_char(p->out, '\n');
    if (p->options.drain && p->out->count >= DRAINED_BYTES && !printer_is(p, STYLE_CANONICAL)) {
        writer_put(p->options.drain, buf_view(p->out));
        p->out->count = 0;
    }
}

/* A computation that is printed inline does not show its schedule. */
static void print_inline_lines(Printer p, const Computation *c)
{
    Arena scratch = {0};
    Instrs order = computation_post_order(&scratch, c);
    int *positions = NEW_ARRAY(&scratch, int, c->id_limit);
    p.positions = positions;
    for (int i = 0; i < order.count; i++) {
        positions[order.at[i]->id] = i;
        print_line(&p, order.at[i]);
    }
    arena_free(&scratch);
}

static void print_body(Printer *p, const Computation *c)
{
    buf_text(p->out, "{\n");
    if (p->depth)
        print_inline_lines(*p, c);
    else
        FOR_EACH_INSTR(in, c)
            print_line(p, in);
    buf_repeat(p->out, ' ', 2 * p->depth);
    buf_char(p->out, '}');
    if (c->thread.count) {
        buf_text(p->out, ", execution_thread=");
        string_print(p->out, c->thread);
    }
    unknown_print(p->out, c->unknown);
}

void printer_callee(Printer *p, const Computation *c)
{
    if (!printer_is(p, STYLE_CANONICAL) || p->depth == MAX_NESTING ||
        p->out->count > MOST_INLINED_BYTES) {
        name_print(p->out, c->name, printer_is_full(p));
        return;
    }
    p->depth++;
    buf_char(p->out, '\n');
    buf_repeat(p->out, ' ', 2 * p->depth);
    print_body(p, c);
    p->depth--;
}

/* 2018 had no entry_computation_layout, so that style shows one only if it adds something. */
static bool shows_entry_layout(const Printer *p, const Module *m)
{
    Signature given = module_entry_layout(m), own = computation_signature(m->entry);
    return !printer_is(p, STYLE_2018) || given.parameters != own.parameters ||
           given.result != own.result;
}

static void print_header(Printer *p, const Module *m)
{
    buf_text(p->out, "HloModule ");
    name_print(p->out, m->name, false);
    for (const AttrSlot *slot = module_attrs; slot->id != ATTR_UNKNOWN; slot++) {
        bool is_layout = slot->id == ATTR_ENTRY_LAYOUT;
        if (is_layout ? !shows_entry_layout(p, m) : !attrs_find(m->attrs, slot->id))
            continue;
        buf_text(p->out, slot->id == ATTR_DEBUG_TABLE ? ",\n" : ", ");
        buf_str(p->out, attr_table[slot->id].name);
        buf_char(p->out, '=');
        attr_print(p->out, slot->id,
                   is_layout ? (AttrValue){.signature = module_entry_layout(m)}
                             : module_attr(m, slot->id));
    }
    unknown_print(p->out, module_attr(m, ATTR_UNKNOWN).text);
    buf_text(p->out, "\n\n");
}

/* A computation is left out if it is only ever printed as the shorthand of its async-start. */
static bool *find_hidden(Arena *arena, const Module *m)
{
    bool *hidden = NEW_ARRAY(arena, bool, m->id_limit), any = false;
    FOR_EACH_COMPUTATION(c, m)
        any |= hidden[c->id] = c != m->entry && c->caller && c->caller->op == OP_ASYNC_START;
    for (const Computation *c = any ? m->first : NULL; c; c = c->next)
        FOR_EACH_INSTR(in, c)
            for (int i = instr_callee_count(in); i-- > 0;)
                hidden[instr_callee(in, i)->id] &=
                    in->op == OP_ASYNC_START && async_abbreviated(in);
    return hidden;
}

void module_print(Buf *out, const Module *m, PrintOptions options)
{
    Arena scratch = {0};
    const bool *hidden = find_hidden(&scratch, m);
    LiveFrames frames = live_frames(&scratch, m, hidden);
    Map starts = {.arena = &scratch};
    Printer p = {.out = out, .options = options, .frames = &frames, .starts = &starts};
    print_header(&p, m);
    if (printer_is_full(&p) && !options.omit_metadata)
        stack_frames_print(out, &frames.tables);
    FOR_EACH_COMPUTATION(c, m) {
        if (hidden[c->id])
            continue;
        buf_text(out, c == m->entry ? "ENTRY " : "");
        name_print(out, c->name, printer_is_full(&p));
        buf_char(out, ' ');
        if (printer_is_full(&p))
            print_signature(&p, c);
        print_body(&p, c);
        buf_text(out, "\n\n");
    }
    arena_free(&scratch);
}
