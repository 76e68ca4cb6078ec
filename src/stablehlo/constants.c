/* Constants, and the folding that XLA does as it translates. A computation holds each value once.
 */
#include "stablehlo/translator.h"

#include "interp/interp.h"

#include <math.h>

enum { MAX_FOLDED = 1 << 16 /* Elements. */, MAX_EMPTY_ROWS = 1 << 8 };

const Literal *constant_of(const Instr *in)
{
    if (in->op == OP_BROADCAST && !in->operands[0]->shape->rank && !in->shape->dynamic)
        in = in->operands[0];
    const Literal *l = in->op == OP_CONSTANT ? attr(in, ATTR_VALUE).literal : NULL;
    return l && literal_is_known(l) ? l : NULL;
}

const Literal *splat_of(const Instr *in)
{
    const Literal *l = constant_of(in);
    return l && l->shape->element_count == 1 ? l : NULL;
}

typedef struct {
    const Shape *shape;
    const Literal *literal;
} Constant;

static bool is_constant(const void *item, const void *key)
{
    const Constant *wanted = key;
    return ((const Instr *)item)->shape == wanted->shape &&
           literal_equal(constant_of(item), wanted->literal);
}

const Literal *literal_spread(Translator *t, const Literal *literal, const Shape *shape)
{
    int64_t size = type_bytes(shape->type);
    if (literal->shape->element_count == shape->element_count) {
        Literal *same = NEW(&t->module->arena, Literal);
        *same = (Literal){.shape = shape, .data = literal->data};
        return same;
    }
    Literal *l = literal_new(&t->module->arena, shape);
    for (int64_t i = 0; i < shape->element_count; i++)
        memcpy((char *)l->data + i * size, literal->data, size);
    return l;
}

/* HLO's text has braces for each row of a constant, even of an empty one. */
static bool has_many_empty_rows(const Shape *shape)
{
    int64_t rows = ints_product((Ints){shape->dims.at, max64(ints_find(shape->dims, 0), 0)});
    return rows < 0 || rows > MAX_EMPTY_ROWS;
}

Instr *emit_literal(Translator *t, const Shape *shape, const Literal *literal)
{
    if (failed(t))
        return NULL;
    shape = shape->plain;
    bool is_hollow = has_many_empty_rows(shape);
    bool is_splat = is_hollow || (shape->element_count > 1 && literal_is_splat(literal));
    const Shape *held = is_splat ? shape_scalar(shape->table, shape->type) : shape;
    if (is_hollow)
        literal = literal_new(&t->module->arena, held);
    else if (literal->shape != held)
        literal = literal_spread(t, literal, held);
    void *unshared = NULL;
    void **slot =
        t->is_annotated || !literal_is_known(literal)
            ? &unshared
            : map_slot(&t->scope->constants, hash_word(literal_hash(literal), (uintptr_t)shape),
                       is_constant, &(Constant){shape, literal});
    if (!*slot) {
        Instr *in = build_constant(&t->b, literal);
        *slot = is_splat ? build_broadcast(&t->b, in, shape->dims, NO_INTS) : in;
    }
    return *slot;
}

Instr *emit_splat(Translator *t, const Shape *shape, double value)
{
    Literal *l = literal_new(&t->module->arena, shape_scalar(shape->table, shape->type));
    element_set_real(shape->type, l->data, 0, value);
    if (!shape->dynamic)
        return emit_literal(t, shape, l);
    return emit_broadcast(t, emit_literal(t, l->shape, l), shape->dims, NO_INTS);
}

static const Literal *resource_literal(Translator *t, const Entry *value)
{
    const Term *term = value->value;
    if (!shape_is_array(term->shape) || term->shape->dynamic)
        return entry_fail(t, value, "must be a tensor of static shape");
    if (str_is(term->text, "__elided__")) {
        Literal *unknown = NEW(&t->module->arena, Literal);
        unknown->shape = term->shape;
        return unknown;
    }
    const Str *bytes = map_str_get(&t->tree->resources, term->text);
    if (!bytes)
        return entry_fail(t, value, "names a resource that the file does not hold");
    const Literal *l =
        spend(t, bytes->count) ? dense_from_bytes(&t->module->arena, term->shape, *bytes) : NULL;
    return l ? l : entry_fail(t, value, "names a resource of another size");
}

Instr *translate_constant(Translator *t, Operation *op)
{
    const Entry *value = FIELD_OF(op, "value");
    const Term *term = value->value;
    const Shape *shape = declared_shape(t, op);
    if (op->operands.count && shape_is_array(shape) &&
        (term->kind == TERM_REAL || term->kind == TERM_INT))
        return emit_splat(t, shape, term->kind == TERM_REAL ? term->real : (double)term->number);
    const Literal *literal = term->kind == TERM_RESOURCE
                                 ? resource_literal(t, value)
                                 : entry_term(t, value, TERM_DENSE)->literal;
    return literal ? emit_literal(t, term->shape, literal) : NULL;
}

enum {
    FOLDS = 1 << 0,
    MOVES = 1 << 1,     /* A splat stays one. */
    IF_FINITE = 1 << 2, /* XLA leaves what is outside the function's domain. */
};

static const uint8_t folding[OP_COUNT] = {
    [OP_ABS] = FOLDS,
    [OP_ADD] = FOLDS,
    [OP_AND] = FOLDS,
    [OP_CLAMP] = FOLDS,
    [OP_COMPARE] = FOLDS,
    [OP_CONCATENATE] = FOLDS,
    [OP_CONVERT] = FOLDS,
    [OP_COS] = FOLDS,
    [OP_DIVIDE] = FOLDS,
    [OP_EXP] = FOLDS,
    [OP_LOGISTIC] = FOLDS,
    [OP_MAXIMUM] = FOLDS,
    [OP_MINIMUM] = FOLDS,
    [OP_MULTIPLY] = FOLDS,
    [OP_NEGATE] = FOLDS,
    [OP_NOT] = FOLDS,
    [OP_OR] = FOLDS,
    [OP_REMAINDER] = FOLDS,
    [OP_ROUND_NEAREST_AFZ] = FOLDS,
    [OP_ROUND_NEAREST_EVEN] = FOLDS,
    [OP_SELECT] = FOLDS,
    [OP_SIN] = FOLDS,
    [OP_SUBTRACT] = FOLDS,
    [OP_TAN] = FOLDS,
    [OP_TANH] = FOLDS,
    [OP_XOR] = FOLDS,
    [OP_LOG] = FOLDS | IF_FINITE,
    [OP_RSQRT] = FOLDS | IF_FINITE,
    [OP_SIGN] = FOLDS | IF_FINITE,
    [OP_SQRT] = FOLDS | IF_FINITE,
    [OP_RESHAPE] = FOLDS | MOVES,
    [OP_REVERSE] = FOLDS | MOVES,
    [OP_SLICE] = FOLDS | MOVES,
    [OP_TRANSPOSE] = FOLDS | MOVES,
    [OP_BROADCAST] = MOVES,
    [OP_DYNAMIC_SLICE] = MOVES,
};

static bool is_finite(const Literal *l)
{
    for (int64_t i = 0; i < l->shape->element_count; i++)
        if (!isfinite(element_real(l->shape->type, l->data, i)))
            return false;
    return true;
}

/* Elementwise work on splats is done once, by an instruction on scalars that is left dead. */
static const Literal *evaluate(Translator *t, Instr *in, bool on_scalars)
{
    const Literal **literals = NEW_ARRAY(t->arena, const Literal *, in->operand_count);
    InstrVec scalars = {0};
    for (int i = 0; i < in->operand_count; i++) {
        const Shape *shape = in->operands[i]->shape->plain;
        if (on_scalars)
            shape = shape_scalar(shape->table, shape->type);
        if (shape->element_count > t->folding)
            return NULL;
        t->folding -= shape->element_count;
        literals[i] = literal_spread(t, constant_of(in->operands[i]), shape);
        if (on_scalars)
            VEC_PUSH(t->arena, &scalars, build_constant(&t->b, literals[i]));
    }
    if (on_scalars)
        in = build_like(&t->b, in, shape_scalar(in->shape->table, in->shape->type),
                        instrs_of(scalars));
    return in ? interp_fold(in, literals, &t->folding) : NULL;
}

Instr *emit_folded(Translator *t, Instr *in)
{
    unsigned how = folding[in->op];
    if (how & MOVES && splat_of(in->operands[0]))
        return emit_literal(t, in->shape, splat_of(in->operands[0]));
    if (!(how & FOLDS))
        return NULL;
    bool on_scalars = op_has(in->op, TRAIT_ELEMENTWISE);
    bool is_complex = type_is(in->shape->type, CLASS_COMPLEX);
    for (int i = 0; i < in->operand_count; i++) {
        if (!constant_of(in->operands[i]))
            return NULL;
        on_scalars &= splat_of(in->operands[i]) != NULL;
        is_complex |= type_is(in->operands[i]->shape->type, CLASS_COMPLEX);
    }
    if (in->op == OP_RESHAPE)
        return emit_literal(t, in->shape, constant_of(in->operands[0]));
    if (is_complex || (!on_scalars && in->shape->element_count > MAX_FOLDED))
        return NULL;
    const Literal *l = evaluate(t, in, on_scalars);
    return l && (!(how & IF_FINITE) || is_finite(l)) ? emit_literal(t, in->shape, l) : NULL;
}
