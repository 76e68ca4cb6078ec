/* Moving conversions: into and out of products, across data movement, and over each other. */
#include "infer/infer.h"
#include "interp/element.h"
#include "ir/constant.h"
#include "passes/expand/expand.h"

static Type type_of(const Instr *in)
{
    return in->shape->type;
}

/* Packed operands hold two numbers in an element, which a conversion would run together. */
static bool is_product(const Instr *in)
{
    return (instr_is_plain(in, OP_DOT) || instr_is_plain(in, OP_CONVOLUTION)) &&
           !ints_contain(attr_ints(in, ATTR_OPERAND_PRECISION), PRECISION_PACKED) &&
           !attr_present(in, ATTR_SPARSITY_CONFIG);
}

/* The same instruction on other operands, with a result of that type. */
static Instr *build_retyped(Builder *b, const Instr *in, Type type, Instr *const *operands)
{
    return build_like(b, in, shape_with_type(in->shape, type),
                      (Instrs){operands, in->operand_count});
}

/* The low bits of a sum of products depend only on the low bits of the factors. */
static bool can_upcast(Type from, Type to)
{
    return from == to || conversion_is_lossless(from, to) ||
           (type_is(from, CLASS_INTEGER) && type_is(to, CLASS_INTEGER) &&
            type_bits(from) <= type_bits(to));
}

static Instr *upcast_operands(Builder *b, Instr *in)
{
    if (!is_product(in))
        return NULL;
    Type type = type_of(in), left = type_of(in->operands[0]), right = type_of(in->operands[1]);
    if ((left == type && right == type) || !can_upcast(left, type) || !can_upcast(right, type))
        return NULL;
    Instr *operands[2];
    for (int i = 0; i < 2; i++)
        operands[i] = build_as(b, in->operands[i], type);
    return build_retyped(b, in, type, operands);
}

static Instr *cast_result(Builder *b, Instr *in)
{
    if (!is_product(in))
        return NULL;
    Type left = type_of(in->operands[0]), right = type_of(in->operands[1]);
    Type wide = can_upcast(left, right) ? right : left, narrow = type_of(in);
    bool is_one_kind = type_is(wide, CLASS_INTEGER)
                           ? type_is(narrow, CLASS_INTEGER)
                           : type_table[wide].class == type_table[narrow].class;
    if (!is_one_kind || !can_upcast(right, wide) || !can_upcast(narrow, wide) ||
        type_bits(narrow) == type_bits(wide))
        return NULL;
    return build_convert(b, build_retyped(b, in, wide, in->operands), narrow);
}

static bool is_free_convert(const Instr *in)
{
    return instr_is_plain(in, OP_CONVERT) && !instr_has_control_edges(in);
}

/* Whether all its elements are some of its first operand's. */
static bool only_picks(const Instr *in)
{
    static const bool picks[OP_COUNT] = {[OP_RESHAPE] = true,
                                         [OP_TRANSPOSE] = true,
                                         [OP_SLICE] = true,
                                         [OP_DYNAMIC_SLICE] = true,
                                         [OP_GATHER] = true};
    return picks[in->op] && instr_is_plain(in, in->op) && !instr_has_control_edges(in);
}

/* `x` without the widening that it comes from, if there is one within a few steps. */
static Instr *build_unwidened(Builder *b, Instr *x, int steps)
{
    if (is_free_convert(x)) {
        Type from = type_of(x->operands[0]);
        return from != type_of(x) && conversion_is_lossless(from, type_of(x)) ? x->operands[0] : x;
    }
    Instr *narrow = steps && only_picks(x) ? build_unwidened(b, x->operands[0], steps - 1) : NULL;
    if (!narrow || narrow == x->operands[0])
        return x;
    Instr **operands = COPY_ARRAY(b->arena, x->operands, x->operand_count);
    operands[0] = narrow;
    return build_retyped(b, x, type_of(narrow), operands);
}

static Instr *fold_operand_converts(Builder *b, Instr *in)
{
    enum { MOST_STEPS = 16 };
    if (!is_product(in))
        return NULL;
    Instr *operands[2];
    for (int i = 0; i < 2; i++)
        operands[i] = build_unwidened(b, in->operands[i], MOST_STEPS);
    bool is_same = operands[0] == in->operands[0] && operands[1] == in->operands[1];
    return is_same ? NULL : build_retyped(b, in, type_of(in), operands);
}

/* Whether it only moves the elements of all its operands, which have its type. */
static bool commutes_with_convert(const Instr *in)
{
    static const bool moves[OP_COUNT] = {[OP_CONCATENATE] = true,
                                         [OP_PAD] = true,
                                         [OP_RESHAPE] = true,
                                         [OP_SLICE] = true,
                                         [OP_TRANSPOSE] = true};
    bool commutes = moves[in->op] && !instr_is_dynamic(in) && !instr_has_control_edges(in);
    for (int i = 0; commutes && i < in->operand_count; i++)
        commutes = type_of(in->operands[i]) == type_of(in);
    return commutes;
}

static bool is_worth_moving_in(Type narrow, Type wide)
{
    return type_bits(narrow) >= 8 && type_bits(narrow) < type_bits(wide);
}

static bool survives_in(Type narrow, const Literal *value)
{
    Type type = value->shape->type;
    ScalarComplex there, back;
    for (int64_t i = 0; i < value->shape->element_count; i++) {
        const char *element = (const char *)value->data + i * type_bytes(type);
        element_convert(narrow, (char *)&there, type, element);
        element_convert(type, (char *)&back, narrow, (char *)&there);
        if (memcmp(&back, element, type_bytes(type)) != 0)
            return false;
    }
    return true;
}

/* move(widen(x), constant) = widen(move(x, narrow(constant))) */
static Instr *move_widening_down(Builder *b, Instr *in)
{
    if (!commutes_with_convert(in))
        return NULL;
    Instrs given = instr_operands(in);
    Type narrow = type_of(in);
    FOR_EACH(x, given)
        narrow = is_free_convert(*x) ? type_of((*x)->operands[0]) : narrow;
    if (!is_worth_moving_in(narrow, type_of(in)))
        return NULL;
    FOR_EACH(x, given)
        if (is_free_convert(*x)
                ? type_of((*x)->operands[0]) != narrow || !instr_only_user(*x)
                : !constant_literal(*x) || !survives_in(narrow, constant_literal(*x)))
            return NULL;
    Instr **operands = NEW_ARRAY(b->arena, Instr *, given.count);
    for (int i = 0; i < given.count; i++)
        operands[i] = given.at[i]->op == OP_CONVERT ? given.at[i]->operands[0]
                                                    : build_convert(b, given.at[i], narrow);
    return build_convert(b, build_retyped(b, in, narrow, operands), type_of(in));
}

/* narrow(move(x, y)) = move(narrow(x), narrow(y)) */
static Instr *move_narrowing_up(Builder *b, Instr *in)
{
    const Instr *move = is_free_convert(in) ? in->operands[0] : NULL;
    if (!move || move->use_count > 1 || instr_is_root(move) || !commutes_with_convert(move) ||
        !is_worth_moving_in(type_of(in), type_of(move)))
        return NULL;
    Instr **operands = NEW_ARRAY(b->arena, Instr *, move->operand_count);
    for (int i = 0; i < move->operand_count; i++)
        operands[i] = build_convert(b, move->operands[i], type_of(in));
    return build_retyped(b, move, type_of(in), operands);
}

/* Each walk goes the way that its conversions move, and so meets them again. */
bool pass_convert_mover(PassContext *cx, Computation *c)
{
    bool changed = expand_each(cx, c, move_widening_down);
    FOR_EACH_INSTR_REVERSE(in, c) {
        Builder b = builder_before(in, cx->scratch);
        changed |= expand_replace(cx, &b, in, move_narrowing_up(&b, in));
    }
    return changed;
}

/* convert(convert(x)) = convert(x) among floats. Dropping a narrower step drops its overflow. */
static Instr *skip_float_conversion(PassContext *cx, Builder *b, Instr *in)
{
    const Instr *middle = is_free_convert(in) ? in->operands[0] : NULL;
    if (!middle || !is_free_convert(middle) || !type_is(type_of(in), CLASS_FLOAT) ||
        !type_is(type_of(middle), CLASS_FLOAT))
        return NULL;
    Instr *x = middle->operands[0];
    bool may_skip = cx->fast_math || conversion_is_lossless(type_of(x), type_of(middle));
    return may_skip ? build_as(b, x, type_of(in)) : NULL;
}

EXPANDER_PASS(operand_upcaster, upcast_operands)
EXPANDER_PASS(result_caster, cast_result)
EXPANDER_PASS(convert_operand_folding, fold_operand_converts)
CONTEXT_EXPANDER_PASS(simplify_fp_conversions, skip_float_conversion)
