/* Constants, iotas and empty arrays. */
#include "passes/algsimp/rule.h"
#include "passes/simplify/fold.h"

static Instr *build_tuple_of_constants(Builder *b, const Literal *literal)
{
    int64_t count = literal->shape->elements.count;
    Instr **elements = NEW_ARRAY(b->arena, Instr *, count);
    for (int64_t i = 0; i < count; i++)
        elements[i] = build_constant(b, &literal->elements[i]);
    return build_tuple(b, (Instrs){elements, count});
}

Instr *build_folded(Site *s, Instr *in)
{
    const Literal *value = in ? fold_instr(s->cx, in, s->budget) : NULL;
    if (!value)
        return NULL;
    return value->elements ? build_tuple_of_constants(s->b, value) : build_constant(s->b, value);
}

/* An array without elements needs no computing. */
static Instr *empty_array(Site *s)
{
    return is_empty(s->in) && empty_is_replaceable(s->cx, s->in) ? build_empty(s->b, s->in->shape)
                                                                 : NULL;
}

/* f(c, d) is a constant. Larger arrays and loops are left to constant_folding. */
static Instr *small_constants(Site *s)
{
    if (!s->x || s->x->shape->element_count > SMALL_ARRAY || !shape_is_array(s->in->shape) ||
        s->in->shape->element_count > SMALL_ARRAY || op_has(s->in->op, TRAIT_CONTROL_FLOW))
        return NULL;
    const Literal *value = fold_if_worthwhile(s->cx, s->in, SMALL_ARRAY, s->budget);
    return value ? build_constant(s->b, value) : NULL;
}

static Instr *build_first_element(Builder *b, const Literal *literal)
{
    const Shape *scalar = shape_scalar(builder_shapes(b), literal->shape->type);
    Literal *first = NEW(&b->computation->module->arena, Literal);
    *first = (Literal){.shape = scalar, .data = literal->data};
    return build_constant(b, first);
}

/* {c, c, c} = broadcast(c) */
static Instr *repeated_constant(Site *s)
{
    const Literal *literal = attr(s->in, ATTR_VALUE).literal;
    if (s->in->shape->element_count < 2 || !literal_is_splat(literal))
        return NULL;
    return build_broadcast_scalar(s->b, build_first_element(s->b, literal), s->in->shape);
}

/* broadcast({c}) = broadcast(c), or {c} if that is all. */
static Instr *broadcast_element(Site *s)
{
    if (!is(s->x, OP_CONSTANT) || !splat_element(s->x))
        return NULL;
    if (s->in->shape->element_count == 1)
        return build_folded(s, s->in);
    if (s->x->shape->rank == 0)
        return NULL;
    Instr *scalar = build_first_element(s->b, attr(s->x, ATTR_VALUE).literal);
    return build_broadcast_scalar(s->b, scalar, s->in->shape);
}

/* {0, 1, 2} = iota */
static Instr *counting_constant(Site *s)
{
    const Shape *shape = s->in->shape;
    const void *data = attr(s->in, ATTR_VALUE).literal->data;
    if (shape->rank != 1 || shape->element_count < 2 || !data)
        return NULL;
    for (int64_t i = 0; i < shape->element_count; i++)
        if (element_real(shape->type, data, i) != (double)i)
            return NULL;
    return element_bits(shape->type, data, 0) == 0 ? build_iota(s->b, shape, 0) : NULL;
}

/* get-tuple-element((c, d), 1) = d */
static Instr *element_of_constant(Site *s)
{
    if (!is(s->x, OP_CONSTANT))
        return NULL;
    const Literal *tuple = attr(s->x, ATTR_VALUE).literal;
    const Literal *element = tuple->elements ? &tuple->elements[attr_int(s->in, ATTR_INDEX)] : NULL;
    return element && literal_is_known(element) && !element->shape->has_token
               ? build_constant(s->b, element)
               : NULL;
}

/* An iota along an axis of size 1 is 0. */
static Instr *short_iota(Site *s)
{
    bool is_short = dim(s->in, attr_int(s->in, ATTR_IOTA_DIMENSION)) == 1;
    if (!is_short || is_empty(s->in))
        return NULL;
    return build_zeros(s->b, s->in->shape);
}

/* A static dimension's size is a constant. */
static Instr *static_size(Site *s)
{
    return build_scalar_int(s->b, s->in->shape->type, dim(s->x, axes_of(s->in).at[0]));
}

const Rule constant_rules[] = {
    RULE(ANY, empty_array),
    RULE(ANY, small_constants),
    RULE(CONSTANT, repeated_constant),
    RULE_FOR(CONSTANT, counting_constant, CLASS_INTEGER | CLASS_FLOAT),
    RULE(BROADCAST, broadcast_element),
    RULE(GET_TUPLE_ELEMENT, element_of_constant),
    RULE(IOTA, short_iota),
    RULE(GET_DIMENSION_SIZE, static_size),
    {0},
};
