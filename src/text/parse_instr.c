/* The grammar's actions for instructions and their operands. */
#include "infer/infer.h"
#include "ir/async.h"
#include "text/parser.h"
#include "text/runs.h"

/* An omitted shape can double with each line, so it has a limit of its own. */
enum { LARGEST_INFERRED_TUPLE = 1 << 20 };

/* A parameter's number or a constant's value stands where others have operands. */
static void read_immediate(Parser *p, const Draft *d, AttrId id)
{
    Cursor *c = &p->text;
    const char *start = cursor_mark(c);
    Attr attr = {.id = id};
    if (!d->shape)
        cursor_fail_at(c, d->opcode_span, "a %s needs its shape", op_name(d->spelling.op));
    else if (id == ATTR_NUMBER)
        attr.value.number = cursor_int(c);
    else
        attr.value.literal = literal_read_bare(c, d->shape);
    attr.span = cursor_span(c, start, c->at);
    parser_add_attr(p, attr);
    if (cursor_peek(c) != ')')
        cursor_expected(c, "')'");
}

static Marks blank_stops(Bytes b)
{
    return (Marks)(b <= ' ');
}

/* An operand as a printer writes it: a known name, perhaps after its array shape's own text.
 * Returns where it ends, or NULL. A bare name in upper case could be a keyword. */
static const char *take_printed_operand(Parser *p, const char *at)
{
    Str shape = {at, 0};
    const char *end = run_end(at + (*at == '%'), p->end, name_stops);
    if (*end == '[' && *(end = run_end(end, p->end, blank_stops)) == ' ') {
        shape.count = end - at;
        at = end + 1;
        end = run_end(at + (*at == '%'), p->end, name_stops);
    }
    if (*at != '%' && !is_lower(*at))
        return NULL;
    Span span = parser_advance(p, at, end);
    Instr *in = parser_lookup_instr(p, parser_name(p, span));
    if (!in || (shape.count && !str_equal(shape, in->shape->text)))
        return NULL;
    VEC_PUSH(parser_scratch(p), &p->operands, {in, span});
    return end;
}

/* Moves to the ')' if all the operands are such, which saves the grammar a third of its steps. Any
 * other list, and so any error, is left to it whole. */
static void take_printed_operands(Parser *p, const Draft *d)
{
    const char *start = p->text.at, *end = take_printed_operand(p, start);
    while (end && end[0] == ',' && end[1] == ' ')
        end = take_printed_operand(p, end + 2);
    if (!end || *end != ')') {
        p->text.at = start;
        p->operands.count = d->first_operand;
    }
}

bool parse_opening(Parser *p, const Shape *shape, Span shape_span, Str opcode, Span span)
{
    const Spelling *spelling = spelling_of_opcode(p, opcode, span);
    if (!spelling)
        return false;
    if (p->drafts.count - (p->scopes.count - 1) >= MAX_NESTING)
        return cursor_fail_at(&p->text, span, "operands nest deeper than the limit of %d",
                              MAX_NESTING);
    Draft *d = parser_push_draft(p, DRAFT_INSTR);
    d->spelling = *spelling;
    d->shape = shape;
    d->shape_span = shape_span;
    d->opcode_span = span;
    if (spelling->implied.id)
        parser_add_attr(p, spelling->implied);
    AttrId first = op_table[spelling->op].attrs[0].id;
    if (first == ATTR_NUMBER || first == ATTR_VALUE)
        read_immediate(p, d, first);
    else
        take_printed_operands(p, d);
    return !p->text.failed;
}

bool parse_operand(Parser *p, Str name, Span span)
{
    Instr *in = parser_find_instr(p, name, span);
    VEC_PUSH(parser_scratch(p), &p->operands, {in, span});
    return in;
}

/* `t#1` is a get-tuple-element named t_1, which all such operands share. */
bool parse_operand_element(Parser *p, Span whole)
{
    enum { LONGEST_STEM = 200 }; /* Or the names of t#0#0#0... would grow with the square. */
    Cursor *c = &p->text;
    Instr *tuple = VEC_LAST(&p->operands).in;
    int64_t index = cursor_int(c);
    whole = cursor_span(c, c->source->text + whole.begin, c->at);
    if (!shape_is_tuple(tuple->shape) || index < 0 || index >= tuple->shape->elements.count)
        return cursor_fail_at(c, whole, "%s has no element %lld",
                              shape_text(parser_scratch(p), tuple->shape), (long long)index);
    const int64_t *key = ints_copy(parser_scratch(p), INTS((intptr_t)tuple, index)).at;
    void **slot = map_str_slot(&p->picked, (Str){(const char *)key, 2 * sizeof *key});
    if (!*slot) {
        Instr *in = *slot = instr_new(tuple->parent, NULL, OP_GET_TUPLE_ELEMENT,
                                      tuple->shape->elements.at[index], INSTRS(tuple));
        attr_set_int(in, ATTR_INDEX, index);
        instr_rename(in, arena_printf(parser_scratch(p), "%.*s_%lld", LONGEST_STEM, tuple->name,
                                      (long long)index));
        in->span = in->operand_uses[0].span = whole;
    }
    VEC_LAST(&p->operands) = (Operand){*slot, whole};
    return !c->failed;
}

bool parse_operand_shape(Parser *p, const Shape *shape, Span whole)
{
    const Operand *operand = &VEC_LAST(&p->operands);
    whole.end = operand->span.end;
    return shape == operand->in->shape || shapes_agree(shape, operand->in->shape) ||
           parse_mismatch(p, whole, "the operand's", shape, operand->in->shape);
}

static bool check_operand_count(Parser *p, const Draft *d)
{
    int64_t count = p->operands.count - d->first_operand;
    Opcode op = d->spelling.op;
    return op_takes_operands(op, count) ||
           cursor_fail_at(&p->text, d->opcode_span, "%s takes %d operand%s, not %lld", op_name(op),
                          op_table[op].arity, op_table[op].arity == 1 ? "" : "s", (long long)count);
}

static Instr *add_with_operands(Parser *p, const Draft *d)
{
    p->operand_instrs.count = 0;
    for (int64_t i = d->first_operand; i < p->operands.count; i++)
        VEC_PUSH(parser_scratch(p), &p->operand_instrs, p->operands.at[i].in);
    Instr *in = instr_new(VEC_LAST(&p->scopes).c, NULL, d->spelling.op, d->shape,
                          instrs_of(p->operand_instrs));
    for (int i = 0; i < in->operand_count; i++)
        in->operand_uses[i].span = p->operands.at[d->first_operand + i].span;
    in->provisional = false;
    if (in->op == OP_PARAMETER)
        VEC_PUSH(cursor_arena(&p->text), &in->parent->parameters, in);
    return in;
}

static bool derive_shape(Parser *p, Instr *in)
{
    in->shape = infer_shape(in, p->text.diags);
    if (!in->shape)
        p->text.failed = true;
    else if (in->shape->depth > MAX_NESTING || in->shape->node_count > LARGEST_INFERRED_TUPLE)
        cursor_fail_at(&p->text, in->span,
                       "this tuple is too large or nests too deep to be inferred");
    return !p->text.failed;
}

/* Turns the top draft into an instruction. */
static Instr *finish(Parser *p, const char *name, Span span)
{
    Draft *d = parser_draft(p);
    if (!check_operand_count(p, d))
        return NULL;
    fixup_attrs(p);
    Instr *in = add_with_operands(p, d);
    in->name = name;
    in->span = span;
    if (in->op == OP_ASYNC_START && d->spelling.wrapped != OP_COUNT && !async_wrap(p, in))
        return NULL;
    if ((in->op == OP_ASYNC_UPDATE || in->op == OP_ASYNC_DONE) && !async_check_repeats(p, in))
        return NULL;
    in->attrs = parser_take_attrs(p, op_table[in->op].attrs, common_attrs, op_name(in->op));
    if (p->text.failed || (!in->shape && !derive_shape(p, in)))
        return NULL;
    fixup_instr(p, in);
    if (async_is_step(in->op))
        async_hand_down(p, in);
    FOR_EACH(first, d->predecessors)
        instr_add_control_edge(*first, in);
    parser_pop_draft(p);
    return p->text.failed ? NULL : in;
}

bool parse_nested_operand(Parser *p, Span span)
{
    const char *opcode = op_name(parser_draft(p)->spelling.op);
    Instr *in = finish(p, arena_printf(cursor_arena(&p->text), "%s.anon", opcode), span);
    VEC_PUSH(parser_scratch(p), &p->operands, {in, span});
    p->names_clash = true;
    return in;
}

bool parse_instruction(Parser *p, bool is_root, Span root_span, Str name, Span span)
{
    Instr *in = finish(p, str_copy(cursor_arena(&p->text), name), span);
    if (!in || !parser_define_instr(p, in, name))
        return false;
    Scope *scope = &VEC_LAST(&p->scopes);
    if (is_root && scope->c->root) {
        cursor_fail_at(&p->text, root_span, "a computation has only one ROOT");
        diag_note(p->text.diags, (Place){p->text.source, scope->root_span}, "the first is here");
        return false;
    }
    if (is_root) {
        scope->c->root = in;
        scope->root_span = root_span;
    }
    return true;
}
