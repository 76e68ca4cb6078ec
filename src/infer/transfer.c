/* Shape rules of tokens and transfers, in each of the forms of docs/tokens.md. */
#include "infer/rules.h"

const Shape *infer_after_all(Infer *cx, UNUSED const Instr *in)
{
    return result_scalar(cx, TYPE_TOKEN);
}

/* The token is the last operand, if the form has one. */
static bool check_token(Infer *cx, const Instr *in)
{
    return instr_transfer_form(in) == FORM_BEFORE_TOKENS || expect_token(cx, in->operand_count - 1);
}

static const Shape *channel_state(Infer *cx, const Shape *data)
{
    const Shape *parts[] = {data, result_scalar(cx, TYPE_U32), result_scalar(cx, TYPE_TOKEN)};
    int64_t count = instr_transfer_form(cx->in) == FORM_TODAY ? 3 : 2;
    return shape_tuple(cx->shapes, (ShapeList){parts, count});
}

static const Shape *with_token(Infer *cx, const Shape *data)
{
    return shape_tuple(cx->shapes, SHAPES(data, result_scalar(cx, TYPE_TOKEN)));
}

/* What is received is the first element of the declared shape. */
static const Shape *expect_received(Infer *cx, const char *rest)
{
    const Shape *s = expect_declared(cx);
    if (s && (!shape_is_tuple(s) || s->elements.count == 0))
        return infer_error(cx, "the result must be a tuple of the data and %s, not %s", rest,
                           show(cx, s));
    return s ? s->elements.at[0] : NULL;
}

const Shape *infer_send(Infer *cx, const Instr *in)
{
    return check_token(cx, in) ? channel_state(cx, operand_shape(in, 0)) : NULL;
}

const Shape *infer_send_done(Infer *cx, const Instr *in)
{
    return instr_transfer_form(in) == FORM_TODAY ? result_scalar(cx, TYPE_TOKEN)
                                                 : shape_tuple(cx->shapes, (ShapeList){0});
}

const Shape *infer_recv(Infer *cx, const Instr *in)
{
    const Shape *data = check_token(cx, in) ? expect_received(cx, "a context") : NULL;
    return data ? channel_state(cx, data) : NULL;
}

const Shape *infer_recv_done(Infer *cx, const Instr *in)
{
    const Shape *data = expect_started(cx, 0);
    return data && instr_transfer_form(in) == FORM_TODAY ? with_token(cx, data) : data;
}

const Shape *infer_infeed(Infer *cx, const Instr *in)
{
    if (instr_transfer_form(in) == FORM_BEFORE_TOKENS)
        return expect_declared(cx);
    const Shape *data = check_token(cx, in) ? expect_received(cx, "a token") : NULL;
    return data ? with_token(cx, data) : NULL;
}

const Shape *infer_outfeed(Infer *cx, const Instr *in)
{
    const Shape *promised = attr(in, ATTR_OUTFEED_SHAPE).shape, *s = in->shape;
    if (!check_token(cx, in))
        return NULL;
    if (promised && !shapes_agree(promised, operand_shape(in, 0)))
        return attr_error(cx, ATTR_OUTFEED_SHAPE, "outfeed_shape is %s, but operand 0 is %s",
                          show(cx, promised), show(cx, operand_shape(in, 0)));
    bool yields_nothing = instr_transfer_form(in) == FORM_BEFORE_TOKENS && s && shape_is_tuple(s) &&
                          s->elements.count == 0;
    return yields_nothing ? s : result_scalar(cx, TYPE_TOKEN);
}
