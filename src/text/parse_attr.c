/* The grammar's actions for attribute lists. */
#include "base/suggest.h"
#include "text/parser.h"
#include "text/runs.h"

Draft *parser_push_draft(Parser *p, int kind)
{
    static const Draft blank = {.spelling = {.op = OP_COUNT, .wrapped = OP_COUNT}};
    Draft *d = memcpy(VEC_EXTEND(parser_scratch(p), &p->drafts), &blank, sizeof blank);
    d->kind = kind;
    d->first_operand = p->operands.count;
    d->first_attr = p->attrs.count;
    d->first_callee = p->callees.count;
    return d;
}

void parser_pop_draft(Parser *p)
{
    const Draft *d = &VEC_POP(&p->drafts);
    p->operands.count = d->first_operand;
    p->attrs.count = d->first_attr;
}

/* Keeps the draft's attributes sorted by id. */
void parser_add_attr(Parser *p, Attr attr)
{
    int64_t i = p->attrs.count, first = parser_draft(p)->first_attr;
    VEC_PUSH(parser_scratch(p), &p->attrs, attr);
    for (; i > first && p->attrs.at[i - 1].id > attr.id; i--)
        p->attrs.at[i] = p->attrs.at[i - 1];
    p->attrs.at[i] = attr;
}

enum { MOST_ROWS = 4 };

/* The rows in which a draft's attributes are looked up; the list ends with NULL. The later steps of
 * an asynchronous operation may repeat the attributes of its start. */
static void list_rows(const Draft *d, const AttrSlot *rows[MOST_ROWS])
{
    Opcode op = d->spelling.op;
    if (d->kind == DRAFT_MODULE)
        *rows++ = module_attrs;
    if (d->kind == DRAFT_INSTR) {
        if (d->spelling.wrapped != OP_COUNT)
            *rows++ = op_table[d->spelling.wrapped].attrs;
        *rows++ =
            op_table[op == OP_ASYNC_UPDATE || op == OP_ASYNC_DONE ? OP_ASYNC_START : op].attrs;
        *rows++ = common_attrs;
    }
    *rows = NULL;
}

static bool is_written_by_name(const AttrSlot *slot)
{
    return slot->id != ATTR_NUMBER && slot->id != ATTR_VALUE && slot->id != ATTR_UNKNOWN;
}

static AttrId find_attr(const Draft *d, Str name)
{
    const AttrSlot *rows[MOST_ROWS];
    list_rows(d, rows);
    for (int i = 0; rows[i]; i++)
        for (const AttrSlot *slot = rows[i]; slot->id; slot++)
            if (str_equal(attr_table[slot->id].name, name) && is_written_by_name(slot))
                return slot->id;
    bool names_thread = str_is(name, "execution_thread") || str_is(name, "thread_name");
    return d->kind == DRAFT_COMPUTATION && names_thread ? ATTR_ASYNC_THREAD : ATTR_NONE;
}

static bool unknown_attr(Parser *p, const Draft *d, Str name, Span span)
{
    Suggestion near = {.word = name};
    const AttrSlot *rows[MOST_ROWS];
    list_rows(d, rows);
    for (int i = 0; rows[i]; i++)
        for (const AttrSlot *slot = rows[i]; slot->id; slot++)
            if (is_written_by_name(slot))
                suggest_consider(&near, attr_table[slot->id].name.at);
    if (d->kind != DRAFT_MODULE)
        suggest_consider(&near,
                         d->kind == DRAFT_INSTR ? "control-predecessors" : "execution_thread");
    Str owner = {p->text.source->text + d->opcode_span.begin,
                 d->opcode_span.end - d->opcode_span.begin};
    if (d->kind != DRAFT_INSTR)
        owner = d->kind == DRAFT_MODULE ? STR("a module") : STR("a computation");
    cursor_fail_at(&p->text, span, "%.*s has no attribute '%.*s'%s", STR_ARGS(owner),
                   STR_ARGS(name), suggest_text(&near));
    return unknown_advise(&p->text, &near);
}

/* One attribute holds all the unknown ones of a draft. */
static void keep_unknown_attr(Parser *p, Draft *d, Str name, Span span)
{
    unknown_keep(&p->text, &d->unknown, name, ", ");
    if (!attrs_find(draft_attrs(p, d), ATTR_UNKNOWN))
        parser_add_attr(p, (Attr){.id = ATTR_UNKNOWN, .span = span});
    ((Attr *)attrs_find(draft_attrs(p, d), ATTR_UNKNOWN))->value.text =
        (Str){d->unknown.at, d->unknown.count};
}

static void read_predecessors(Parser *p, Draft *d)
{
    Cursor *c = &p->text;
    FOR_EACH_ITEM(c, '{', '}') {
        const char *start = cursor_mark(c);
        Str name = cursor_name(c, "an instruction's name");
        Instr *first = c->failed ? NULL : parser_find_instr(p, name, cursor_span(c, start, c->at));
        VEC_PUSH(parser_scratch(p), &d->predecessors, first);
    }
}

/* `{%f}` is a list of one, not an inline computation. */
static bool braced_name_is_next(Cursor *c)
{
    const char *start = c->at;
    bool found = false;
    if (cursor_eat(c, '{') && (cursor_peek(c) == '%' || is_letter(*c->at))) {
        cursor_name(c, "a name");
        found = cursor_peek(c) == '}';
    }
    c->at = start;
    return found;
}

/* Reads the value, or tells the grammar that computations come next. */
static void read_value(Parser *p, Draft *d, AttrId id)
{
    AttrKind kind = attr_table[id].kind;
    d->current = (Attr){.id = id};
    if (kind == KIND_COMPUTATIONS)
        p->next = cursor_peek(&p->text) == '{' ? NEXT_CALLEES : NEXT_CALLEE;
    else if (kind == KIND_COMPUTATION)
        p->next = braced_name_is_next(&p->text) ? NEXT_CALLEES : NEXT_CALLEE;
    else
        d->current.value = attr_read(&p->text, id);
}

static void read_old_value(Parser *p, Draft *d, const OldAttr *old, Span span)
{
    if (old->read)
        d->current = (Attr){.id = old->id, .value = old->read(&p->text)};
    else
        read_value(p, d, old->id);
    if (old->id == ATTR_NONE)
        cursor_warn(&p->text, span, "XLA no longer has %s, so it is dropped", old->name);
}

bool parse_attribute(Parser *p, Str name, Span span)
{
    Draft *d = parser_draft(p);
    AttrId id = find_attr(d, name);
    const OldAttr *old = NULL;
    d->current.id = ATTR_NONE;
    if (id)
        read_value(p, d, id);
    else if (d->kind == DRAFT_INSTR && str_is(name, "control-predecessors"))
        read_predecessors(p, d);
    else if (d->kind == DRAFT_INSTR && ((old = spelling_of_old_attr(d->spelling.op, name)) ||
                                        (old = spelling_of_old_attr(d->spelling.wrapped, name))))
        read_old_value(p, d, old, span);
    else if (p->text.allow_unknown)
        keep_unknown_attr(p, d, name, span);
    else
        return unknown_attr(p, d, name, span);
    if (p->text.failed) {
        diag_note(p->text.diags, (Place){p->text.source, span}, "in the value of %.*s",
                  STR_ARGS(name));
        return false;
    }
    d->current.span = span;
    return p->next != NEXT_SCANNED || parse_attribute_end(p, p->text.at - p->text.source->text);
}

/* Reads an instruction's attributes for as long as they start as a printer's do, with ", name=". */
bool parse_printed_attributes(Parser *p)
{
    while (parser_draft(p)->kind == DRAFT_INSTR && p->next == NEXT_SCANNED) {
        const char *at = p->text.at;
        if (at[0] != ',' || at[1] != ' ' || !is_lower(at[2]))
            break;
        const char *end = run_end(at + 2, p->end, name_stops);
        if (*end != '=')
            break;
        Span name = parser_advance(p, at + 2, end);
        p->text.at++;
        if (!parse_attribute(p, parser_name(p, name), name))
            return false;
    }
    return true;
}

bool parse_attribute_end(Parser *p, uint32_t end)
{
    Draft *d = parser_draft(p);
    Attr attr = d->current;
    attr.span.end = end;
    int64_t callee_count = p->callees.count - d->first_callee;
    if (callee_count) {
        Computation **callees = p->callees.at + d->first_callee;
        if (attr_table[attr.id].kind == KIND_COMPUTATION)
            attr.value.computation = callees[0];
        else
            attr.value.computations = (Computations){
                COPY_ARRAY(cursor_arena(&p->text), callees, callee_count), callee_count};
        p->callees.count = d->first_callee;
    }
    if (attr.id == ATTR_NONE)
        return true;
    const Attr *earlier = attrs_find(draft_attrs(p, d), attr.id);
    if (earlier) {
        cursor_fail_at(&p->text, attr.span, "this attribute is given twice");
        if (earlier->span.end)
            diag_note(p->text.diags, (Place){p->text.source, earlier->span}, "the first is here");
        return false;
    }
    parser_add_attr(p, attr);
    return true;
}

Attrs parser_take_attrs(Parser *p, const AttrSlot *row, const AttrSlot *more, const char *owner)
{
    const Draft *d = parser_draft(p);
    Attrs given = draft_attrs(p, d);
    for (const AttrSlot *slot = row; slot->id; slot++)
        if (slot->mode == MODE_NEEDED && !attrs_find(given, slot->id))
            cursor_fail_at(&p->text, d->opcode_span, "%s needs the attribute %s", owner,
                           attr_table[slot->id].name.at);
    if (given.count == 0)
        return (Attrs){0};
    Attr *kept = NEW_ARRAY(cursor_arena(&p->text), Attr, given.count);
    int64_t count = 0;
    FOR_EACH(attr, given) {
        const AttrSlot *slot = attr_slot(row, attr->id);
        slot = slot || !more ? slot : attr_slot(more, attr->id);
        if (slot && !attr_is_redundant(*slot, attr->value))
            kept[count++] = *attr;
    }
    return (Attrs){kept, count};
}
