/* What the reader fills in or replaces, as XLA's does or once did. */
#include "ir/tiling.h"
#include "text/parser.h"

static const Shape *first_operand_shape(const Parser *p, const Draft *d)
{
    return d->first_operand < p->operands.count ? p->operands.at[d->first_operand].in->shape : NULL;
}

static void default_to(Parser *p, AttrId id, AttrValue value)
{
    if (!attrs_find(draft_attrs(p, parser_draft(p)), id))
        parser_add_attr(p, (Attr){.id = id, .value = value});
}

/* true_computation and false_computation were read under the ids of a loop's two computations. */
static void join_branches(Parser *p, const Draft *d, const Shape *selector)
{
    Attrs given = draft_attrs(p, d);
    const Attr *yes = attrs_find(given, ATTR_CONDITION), *no = attrs_find(given, ATTR_BODY);
    if (!yes && !no)
        return;
    if (!yes || !no || attrs_find(given, ATTR_BRANCHES) || !selector ||
        selector->type != TYPE_PRED) {
        cursor_fail_at(&p->text, d->opcode_span,
                       "a conditional on a pred has true_computation and false_computation; one on "
                       "an index has branch_computations");
        return;
    }
    Computation *both[] = {yes->value.computation, no->value.computation};
    parser_add_attr(p, (Attr){ATTR_BRANCHES,
                              {yes->span.begin, no->span.end},
                              {.computations = {COPY_ARRAY(cursor_arena(&p->text), both, 2), 2}}});
}

void fixup_attrs(Parser *p)
{
    const Draft *d = parser_draft(p);
    const Shape *operand = first_operand_shape(p, d);
    Opcode op = d->spelling.wrapped == OP_COUNT ? d->spelling.op : d->spelling.wrapped;
    if (op == OP_CONDITIONAL)
        join_branches(p, d, operand);
    else if (op == OP_BROADCAST && operand && operand->rank == 0)
        default_to(p, ATTR_DIMENSIONS, (AttrValue){0});
    else if (op == OP_SORT && operand && operand->rank == 1) /* The first sort took only vectors, */
        default_to(p, ATTR_DIMENSIONS,
                   (AttrValue){.ints = ints_range(cursor_arena(&p->text), 0, 1)});
    else if (op == OP_IOTA && d->shape &&
             d->shape->rank == 1) /* and the first iota made only those. */
        default_to(p, ATTR_IOTA_DIMENSION, (AttrValue){0});
    for (int64_t i = d->first_attr; i < p->attrs.count; i++)
        if (p->attrs.at[i].id == ATTR_ASYNC_THREAD && str_is(p->attrs.at[i].value.text, "main"))
            p->attrs.at[i].value = (AttrValue){0};
}

static const Shape *first_element(const Shape *s)
{
    return shape_is_tuple(s) && s->elements.count ? s->elements.at[0] : NULL;
}

/* The shape of a send or a recv, whose data is `data`. */
static const Shape *start_shape(const Instr *in, const Shape *data)
{
    Shapes *table = data->table;
    const Shape *parts[] = {data, shape_scalar(table, TYPE_U32), shape_scalar(table, TYPE_TOKEN)};
    TransferForm form = instr_transfer_form(in);
    bool is_old = form == FORM_BEFORE_TOKENS ||
                  (form == FORM_2018 && shape_same(first_element(in->shape), data));
    return shape_tuple(table, (ShapeList){parts, is_old ? 2 : 3});
}

/* The shape that a transfer has whatever the text says, or NULL if the text must say. */
static const Shape *transfer_shape(const Instr *in)
{
    Shapes *table = in->shape->table;
    const Shape *token = shape_scalar(table, TYPE_TOKEN),
                *nothing = shape_tuple(table, (ShapeList){0});
    bool is_old = instr_transfer_form(in) != FORM_TODAY;
    if (in->op == OP_SEND)
        return start_shape(in, in->operands[0]->shape);
    if (in->op == OP_SEND_DONE)
        return is_old ? nothing : token;
    if (in->op == OP_OUTFEED)
        return is_old && in->shape == nothing ? nothing : token;
    const Shape *data = first_element(in->op == OP_RECV_DONE ? in->operands[0]->shape : in->shape);
    if (!data || (in->op == OP_INFEED && is_old))
        return NULL;
    if (in->op == OP_RECV)
        return start_shape(in, data);
    return is_old ? data : shape_tuple(table, SHAPES(data, token));
}

/* A constant is static, and is stored a byte an element whatever its layout asks. */
static const Shape *constant_shape(const Shape *s)
{
    if (!shape_is_array(s) || (!s->dynamic && !s->layout.details))
        return s;
    LayoutDetails details = s->layout.details ? *s->layout.details : (LayoutDetails){0};
    details.element_bits = 0;
    return shape_with_layout(shape_with_dynamic(s, 0),
                             (Layout){s->layout.minor_to_major, &details});
}

static const Shape *fixed_shape(const Instr *in)
{
    if (op_has(in->op, TRAIT_TRANSFER))
        return transfer_shape(in);
    if (in->op == OP_AFTER_ALL)
        return shape_scalar(in->shape->table, TYPE_TOKEN);
    if (in->op == OP_ADD_DEPENDENCY)
        return in->operands[0]->shape;
    return in->op == OP_CONSTANT ? constant_shape(in->shape) : NULL;
}

static void replace_shape(Parser *p, Instr *in)
{
    const Shape *shape = fixed_shape(in);
    if (!shape || shape == in->shape)
        return;
    if (!shape_same(shape, in->shape))
        cursor_warn(&p->text, parser_draft(p)->shape_span, "this %s has the shape %s, not %s",
                    op_name(in->op), shape_text(parser_scratch(p), shape),
                    shape_text(parser_scratch(p), in->shape));
    in->shape = shape;
    if (in->op == OP_CONSTANT)
        ((Literal *)attr(in, ATTR_VALUE).literal)->shape = shape;
}

void fixup_instr(Parser *p, Instr *in)
{
    replace_shape(p, in);
    if (in->op == OP_COMPARE)
        compare_drop_natural_order(in);
    if (in->op == OP_MAP)
        attr_set_ints(in, ATTR_DIMENSIONS, ints_range(parser_scratch(p), 0, in->shape->rank));
    if (in->op == OP_OUTFEED && in->operand_count == 2 && !attr_present(in, ATTR_OUTFEED_SHAPE))
        attr_set(in, ATTR_OUTFEED_SHAPE, (AttrValue){.shape = in->operands[0]->shape});
    Attr *sharding = (Attr *)attrs_find(in->attrs, ATTR_SHARDING);
    if (sharding && shape_is_tuple(in->shape))
        sharding->value.sharding = sharding_for_leaves(
            cursor_arena(&p->text), sharding->value.sharding, in->shape->leaf_count);
}
