/* Computing in f32 what was written in bf16. Values keep their type between instructions, so each
 * result is rounded as before, and signatures stay as they are. */
#include "passes/expand/expand.h"

/* These only hold or pass on values, depend on their bits, or have a form that others rely on. */
static bool keeps_its_types(const Instr *in)
{
    static const bool keeps[OP_COUNT] = {[OP_PARAMETER] = true,    [OP_CONSTANT] = true,
                                         [OP_TUPLE] = true,        [OP_GET_TUPLE_ELEMENT] = true,
                                         [OP_CONVERT] = true,      [OP_STOCHASTIC_CONVERT] = true,
                                         [OP_BITCAST] = true,      [OP_BITCAST_CONVERT] = true,
                                         [OP_FUSION] = true,       [OP_CUSTOM_CALL] = true,
                                         [OP_ASYNC_UPDATE] = true, [OP_RNG_BIT_GENERATOR] = true,
                                         [OP_SCAN] = true,         [OP_SCALED_DOT] = true,
                                         [OP_TUPLE_SELECT] = true};
    return keeps[in->op] || attr_present(in, ATTR_CONSTRAIN_LAYOUT) ||
           op_has(in->op, TRAIT_FORWARDS | TRAIT_CONTROL_FLOW | TRAIT_EFFECT | TRAIT_TRANSFER |
                              TRAIT_STARTS | TRAIT_FINISHES);
}

static const Shape *widened(Arena *arena, const Shape *shape)
{
    if (!shape_is_tuple(shape))
        return shape->type == TYPE_BF16 ? shape_with_type(shape, TYPE_F32) : shape;
    const Shape **elements = NEW_ARRAY(arena, const Shape *, shape->elements.count);
    for (int64_t i = 0; i < shape->elements.count; i++)
        elements[i] = widened(arena, shape->elements.at[i]);
    return shape_tuple(shape->table, (ShapeList){elements, shape->elements.count});
}

static Instr *build_widened(Builder *b, Instr *x)
{
    return x ? build_leaves_as(b, x, widened(b->arena, x->shape)) : NULL;
}

/* A plain reducer works in f32 already, and must not begin to round at each step. */
static Computation *widen_callee(Builder *b, Computation *callee, bool reduces)
{
    Builder inner = builder_inner(b, callee->name);
    int64_t count = callee->parameters.count;
    Instr **x = NEW_ARRAY(b->arena, Instr *, count);
    for (int64_t i = 0; i < count; i++)
        x[i] = build_parameter(&inner, widened(b->arena, callee->parameters.at[i]->shape));
    if (reduces && reducer_is_plain(callee)) {
        for (int i = 0; i < count / 2; i++)
            x[i] = build_binary(&inner, reducer_operation(callee, i), x[i], x[i + count / 2]);
        bool is_tuple = shape_is_tuple(callee->root->shape);
        return builder_finish_inner(b, &inner,
                                    is_tuple ? build_tuple(&inner, (Instrs){x, count / 2}) : x[0]);
    }
    for (int64_t i = 0; i < count; i++)
        x[i] = build_leaves_as(&inner, x[i], callee->parameters.at[i]->shape);
    Instr *root = build_inlined(&inner, callee, (Instrs){x, count});
    return builder_finish_inner(b, &inner, build_widened(&inner, root));
}

static Instr *widen(Builder *b, Instr *in)
{
    if (keeps_its_types(in))
        return NULL;
    const Shape *shape = widened(b->arena, in->shape);
    Instr **operands = NEW_ARRAY(b->arena, Instr *, in->operand_count);
    bool differs = shape != in->shape;
    for (int i = 0; i < in->operand_count; i++) {
        operands[i] = build_widened(b, in->operands[i]);
        differs |= operands[i] != in->operands[i];
    }
    if (!differs)
        return NULL;
    VEC(Attr) callees = {0};
    FOR_EACH(a, in->attrs)
        if (attr_table[a->id].kind == KIND_COMPUTATION)
            VEC_PUSH(b->arena, &callees,
                     (Attr){a->id, .value.computation =
                                       widen_callee(b, a->value.computation, in->op != OP_MAP)});
    Instr *wide = build_with(b, in, shape, (Instrs){operands, in->operand_count},
                             (Attrs){callees.at, callees.count});
    if (wide && op_has(in->op, TRAIT_COLLECTIVE))
        instr_copy_control_edges(in, wide);
    return build_leaves_as(b, wide, in->shape);
}

static Instr *widen_unless_applying(Builder *b, Instr *in)
{
    return instr_callee_count(in) ? NULL : widen(b, in);
}

/* What is applied to elements changes with its caller, if at all. The walk reaches the copies. */
static bool widen_module(PassContext *cx, Module *m, Expander *expander)
{
    bool changed = false;
    FOR_EACH_COMPUTATION(c, m)
        if (!c->caller || (op_has(c->caller->op, TRAIT_CONTROL_FLOW) && !computation_is_wrapped(c)))
            changed |= expand_each(cx, c, expander);
    if (changed)
        pass_remove_uncalled(m);
    return changed;
}

bool pass_float_normalization(PassContext *cx, Module *m)
{
    return widen_module(cx, m, widen);
}

bool pass_element_type_converter(PassContext *cx, Module *m)
{
    return widen_module(cx, m, widen_unless_applying);
}
