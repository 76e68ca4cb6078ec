/* The operations for a NODE_OP: a vector form on carriers where there is one, and otherwise the
 * interpreter's function, lane by lane. */
#include "kernel/eval/translator.h"

static Type subject_of(const Node *n)
{
    return n->operands.at[n->operands.count - 1]->type;
}

static Primitive *form_named(const Primitives *all, Opcode op, Type subject, int variant)
{
    for (int i = 0; i < COUNT_OF(all->forms); i++)
        FOR_EACH(form, all->forms[i])
            if (form->op == op && form->subject == subject && form->variant == variant)
                return form->run;
    return NULL;
}

/* a > b is b < a. */
static bool is_reversed(const Node *n)
{
    return n->op == OP_COMPARE && (n->number == COMPARE_GT || n->number == COMPARE_GE);
}

static Primitive *form_of(const Primitives *all, const Node *n)
{
    Type from = subject_of(n);
    if (n->op == OP_COMPARE)
        return form_named(all, n->op, carrier_of(from),
                          !is_reversed(n)           ? n->number
                          : n->number == COMPARE_GT ? COMPARE_LT
                                                    : COMPARE_LE);
    if (n->op != OP_CONVERT && n->op != OP_BITCAST_CONVERT)
        return form_named(all, n->op, carrier_of(from), 0);
    if (n->op == OP_CONVERT && type_is(from, CLASS_FLOAT) && type_is(n->type, CLASS_INTEGER))
        return form_named(all, n->op, from, n->type); /* Saturation depends on the very type. */
    return form_named(all, n->op, type_is_narrow_float(from) ? from : carrier_of(from),
                      type_is_narrow_float(n->type) ? n->type : carrier_of(n->type));
}

static bool is_integer_cast(const Node *n)
{
    return n->op == OP_CONVERT && type_is(n->type, CLASS_INTEGER) &&
           type_is(subject_of(n), CLASS_INTEGER);
}

/* Whether its result has the very bits of its operand. */
static bool changes_nothing(const Node *n)
{
    Type from = subject_of(n);
    if (n->op == OP_CONVERT)
        return type_is_narrow_float(from) && n->type == TYPE_F32;
    return n->op == OP_BITCAST_CONVERT && type_bits(from) >= 32 &&
           type_bits(from) == type_bits(n->type);
}

bool operation_has_vector_form(const Node *n)
{
    return is_integer_cast(n) || changes_nothing(n) || form_of(&primitives_portable, n);
}

static Register wrap(Translator *t, Register x, int bits, bool is_signed)
{
    return bits >= 32 ? x
                      : emit_pure(t, 4, (Op){t->primitives->wrap[is_signed], .with = {bits}},
                                  REGISTERS(x));
}

Register emit_integer_cast(Translator *t, Register x, Type from, Type to)
{
    int bytes = type_bytes(carrier_of(to));
    if (bytes != x.lane_bytes) {
        Primitive *resize = bytes == 8
                                ? form_named(t->primitives, OP_CONVERT, carrier_of(from), TYPE_S64)
                                : form_named(t->primitives, OP_CONVERT, TYPE_S64, TYPE_S32);
        x = emit_pure(t, bytes, (Op){.run = resize}, REGISTERS(x));
    }
    return wrap(t, x, type_bits(to), type_is(to, CLASS_SIGNED));
}

static Register emit_lane_by_lane(Translator *t, const Node *n, Registers operands)
{
    Type type = n->op == OP_REDUCE_PRECISION ? (Type)n->number : subject_of(n);
    Operation *operation = NEW(t->arena, Operation);
    *operation = (Operation){.type = type,
                             .second_type = type,
                             .result_type = n->type,
                             .exponent_bits = (int)n->bits[0],
                             .mantissa_bits = (int)n->bits[1]};
    operation_resolve(operation, n->op);
    assert(operation->apply);
    Op op = {primitive_lane_by_lane, .with = {carrier_of(type), operands.count},
             .operation = operation};
    return emit_pure(t, type_bytes(carrier_of(n->type)), op, operands);
}

/* Whether the result may have bits set that its type lacks. */
static bool may_overflow(const Node *n)
{
    return type_is(n->type, CLASS_INTEGER) && n->op != OP_SELECT && n->op != OP_MAXIMUM &&
           n->op != OP_MINIMUM && n->op != OP_AND && n->op != OP_OR && n->op != OP_XOR &&
           n->op != OP_BITCAST_CONVERT;
}

Register emit_operation(Translator *t, const Node *n, Registers operands)
{
    Type subject = subject_of(n);
    if (changes_nothing(n))
        return operands.at[0];
    if (is_integer_cast(n))
        return emit_integer_cast(t, operands.at[0], subject, n->type);
    Primitive *form = form_of(t->primitives, n);
    if (!form)
        return emit_lane_by_lane(t, n, operands);
    Register x[3];
    for (int64_t i = 0; i < operands.count; i++)
        x[i] = operands.at[is_reversed(n) ? 1 - i : i];
    if (n->op == OP_SELECT) /* Its mask must be as wide as its choices. */
        x[0] = emit_integer_cast(t, x[0], TYPE_S32, x[1].lane_bytes == 8 ? TYPE_S64 : TYPE_S32);
    if (n->op == OP_SHIFT_RIGHT_LOGICAL || n->op == OP_SHIFT_RIGHT_ARITHMETIC)
        x[0] = wrap(t, x[0], type_bits(subject), n->op == OP_SHIFT_RIGHT_ARITHMETIC);
    int bytes = type_bytes(carrier_of(n->op == OP_COMPARE ? subject : n->type));
    Register result = emit_pure(t, bytes, (Op){.run = form}, (Registers){x, operands.count});
    if (n->op == OP_COMPARE)
        return emit_integer_cast(t, result, TYPE_S64, TYPE_S32);
    return may_overflow(n) ? wrap(t, result, type_bits(n->type), type_is(n->type, CLASS_SIGNED))
                           : result;
}
