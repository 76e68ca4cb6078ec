/* One instruction's line. */
#include "ir/async.h"
#include "text/printing.h"

enum { LARGEST_SMALL_CONSTANT = 10 };

static void print_name(Printer *p, const Instr *in)
{
    if (printer_is(p, STYLE_CANONICAL)) {
        buf_text(p->out, "tmp_");
        buf_int(p->out, p->positions ? p->positions[in->id] : in->id);
        return;
    }
    name_print(p->out, in->name, printer_is_full(p));
}

static void print_constant(Printer *p, const Literal *l)
{
    bool is_small = shape_is_array(l->shape) && l->shape->element_count <= LARGEST_SMALL_CONSTANT;
    if (!is_small && (p->options.elide_large_constants || printer_is(p, STYLE_CANONICAL)))
        buf_text(p->out, "{...}");
    else
        literal_print_bare(p->out, l);
}

static void print_operands(Printer *p, const Instr *in)
{
    bool with_shapes = printer_is(p, STYLE_2018) || printer_is(p, STYLE_CANONICAL);
    if (in->op == OP_PARAMETER)
        buf_int(p->out, attr_int(in, ATTR_NUMBER));
    else if (in->op == OP_CONSTANT)
        print_constant(p, attr(in, ATTR_VALUE).literal);
    for (int i = 0; i < in->operand_count; i++) {
        if (printer_is(p, STYLE_DEFAULT))
            print_list_separator(p->out, i);
        else if (i)
            buf_text(p->out, ", ");
        if (with_shapes) {
            shape_print(p->out, in->operands[i]->shape, true);
            buf_char(p->out, ' ');
        }
        print_name(p, in->operands[i]);
    }
}

static void start_attr(Printer *p, Str name)
{
    buf_text(p->out, ", ");
    buf_str(p->out, name);
    buf_char(p->out, '=');
}

static void print_callee_list(Printer *p, const Instr *in, AttrId id, Computations callees)
{
    bool is_inline = printer_is(p, STYLE_CANONICAL);
    if (id == ATTR_BRANCHES && callees.count == 2 && in->operand_count &&
        in->operands[0]->shape->type == TYPE_PRED) {
        for (int i = 0; i < 2; i++) {
            start_attr(p, i ? STR("false_computation") : STR("true_computation"));
            printer_callee(p, callees.at[i]);
        }
        return;
    }
    start_attr(p, attr_table[id].name);
    buf_char(p->out, '{');
    FOR_EACH(callee, callees) {
        buf_text(p->out, callee == callees.at ? "" : is_inline ? "," : ", ");
        printer_callee(p, *callee);
    }
    buf_text(p->out, is_inline ? "\n}" : "}");
}

static void print_slot(Printer *p, const Instr *in, AttrSlot slot)
{
    const Attr *a = attrs_find(in->attrs, slot.id);
    AttrKind kind = attr_table[slot.id].kind;
    if ((!a && slot.mode != MODE_SHOWN) || slot.id == ATTR_NUMBER || slot.id == ATTR_VALUE)
        return;
    AttrValue value = a ? a->value : attr(in, slot.id);
    if (kind == KIND_COMPUTATIONS) {
        print_callee_list(p, in, slot.id, value.computations);
        return;
    }
    bool says_calls = slot.id == ATTR_TO_APPLY && printer_is(p, STYLE_CANONICAL) &&
                      (in->op == OP_SCAN || in->op == OP_REDUCE_SCATTER);
    start_attr(p, attr_table[says_calls ? ATTR_CALLS : slot.id].name);
    if (kind == KIND_COMPUTATION)
        printer_callee(p, value.computation);
    else
        attr_print(p->out, slot.id, value);
}

static void print_row(Printer *p, const Instr *in)
{
    for (const AttrSlot *slot = op_table[in->op].attrs; slot->id; slot++)
        if (slot->id != ATTR_RESULT_ACCURACY) /* XLA has it among the common attributes. */
            print_slot(p, in, *slot);
}

static void print_if_present(Printer *p, const Instr *in, AttrId id)
{
    if (attr_present(in, id))
        print_slot(p, in, (AttrSlot){id, MODE_OPTIONAL});
}

static void print_predecessors(Printer *p, Instrs predecessors)
{
    if (predecessors.count == 0 || !printer_is_full(p))
        return;
    start_attr(p, STR("control-predecessors"));
    FOR_EACH(first, predecessors) {
        buf_text(p->out, first == predecessors.at ? "{" : ", ");
        print_name(p, *first);
    }
    buf_char(p->out, '}');
}

static bool shows_metadata(const Printer *p)
{
    return printer_is_full(p) && !p->options.omit_metadata;
}

/* XLA leaves out metadata that has no name, file or frame. */
static void print_metadata(Printer *p, const Metadata *given)
{
    if (!given || !shows_metadata(p))
        return;
    Metadata m = *given;
    if (p->frames)
        m.stack_frame_id = live_frame_id(p->frames, m.stack_frame_id);
    if (m.op_type.count || m.op_name.count || m.source_file.count || m.scheduling_name.count ||
        m.payload.count || m.unknown.count || m.stack_frame_id) {
        start_attr(p, attr_table[ATTR_METADATA].name);
        metadata_print(p->out, &m);
    }
}

/* One sharding for a whole tuple, which the reader has given to each leaf. */
static const Sharding *as_written(const Sharding *s)
{
    FOR_EACH(leaf, s->elements)
        if (*leaf != s->elements.at[0])
            return s;
    return s->elements.count > 1 ? s->elements.at[0] : s;
}

static void print_common_attrs(Printer *p, const Instr *in)
{
    const Sharding *s = attr(in, ATTR_SHARDING).sharding;
    unknown_print(p->out, attr(in, ATTR_UNKNOWN).text);
    if (s) {
        start_attr(p, attr_table[ATTR_SHARDING].name);
        sharding_print(p->out, printer_is(p, STYLE_2018) ? as_written(s) : s, shows_metadata(p));
    }
    print_if_present(p, in, ATTR_FRONTEND_ATTRIBUTES);
    if (in->control)
        print_predecessors(p, instr_predecessors(in));
    print_if_present(p, in, ATTR_STATISTICS);
    print_if_present(p, in, ATTR_RESULT_ACCURACY);
    print_if_present(p, in, ATTR_ORIGIN);
    print_metadata(p, attr(in, ATTR_METADATA).metadata);
    if (!printer_is(p, STYLE_CANONICAL))
        print_if_present(p, in, ATTR_BACKEND_CONFIG);
}

/* In the shorthand, a start shows the attributes of what it wraps in place of `calls`. */
static void print_shorthand_attrs(Printer *p, const Instr *start, const Instr *wrapped)
{
    print_if_present(p, start, ATTR_ASYNC_THREAD);
    print_row(p, wrapped);
    print_if_present(p, wrapped, ATTR_RESULT_ACCURACY);
    print_if_present(p, start, ATTR_OUTPUT_ALIASING);
    if (!attr_present(start, ATTR_FRONTEND_ATTRIBUTES))
        print_if_present(p, wrapped, ATTR_FRONTEND_ATTRIBUTES);
    if (printer_is(p, STYLE_CANONICAL))
        print_if_present(p, start, ATTR_CALLS);
}

void printer_instr(Printer *p, const Instr *in)
{
    const Instr *wrapped =
        async_is_step(in->op) ? async_abbreviated(async_start_of(in, p->starts)) : NULL;
    print_name(p, in);
    buf_text(p->out, " = ");
    shape_print(p->out, in->shape, true);
    buf_char(p->out, ' ');
    buf_str(p->out, op_table[wrapped ? wrapped->op : in->op].name);
    if (wrapped)
        buf_text(p->out, async_suffix(in->op));
    buf_char(p->out, '(');
    print_operands(p, in);
    buf_char(p->out, ')');
    if (wrapped && in->op == OP_ASYNC_START)
        print_shorthand_attrs(p, in, wrapped);
    else
        print_row(p, in);
    if (in->attrs.count || in->control)
        print_common_attrs(p, in);
}

void instr_print(Buf *out, const Instr *in, PrintOptions options)
{
    printer_instr(&(Printer){.out = out, .options = options}, in);
}
