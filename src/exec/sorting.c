/* A comparator that orders by keys in a standard way is recognized, and never runs. */
#include "exec/sorting.h"

#include "custom/custom_call.h"
#include "runtime/sort.h"

#include <math.h>

enum { MAX_KEYS = 16 };

typedef struct {
    RtKey at[MAX_KEYS];
    int count;
} Keys;

bool sort_takes_type(Type type)
{
    return type_is(type, CLASS_PRED | CLASS_INTEGER) ||
           (type_is(type, CLASS_FLOAT) && type_table[type].format.specials == FLOAT_IEEE);
}

bool is_top_k(const Instr *in)
{
    return in->op == OP_TOPK ||
           (in->op == OP_CUSTOM_CALL && str_is(attr(in, ATTR_CUSTOM_CALL_TARGET).text, "TopK"));
}

static RtKey key_of_type(Type type, bool total, bool descending)
{
    RtKey key = {.order = type_is(type, CLASS_SIGNED) ? RT_SIGNED : RT_UNSIGNED,
                 .bits = type_bits(type),
                 .descending = descending};
    if (type_is(type, CLASS_FLOAT)) {
        FloatFormat f = type_table[type].format;
        key.order = total ? RT_FLOAT_TOTAL : RT_FLOAT_CANONICAL;
        key.infinity = ((1ULL << f.exponent_bits) - 1) << f.mantissa_bits;
    }
    return key;
}

static bool is_comparison(const Instr *in, Direction direction)
{
    return in->op == OP_COMPARE && attr_int(in, ATTR_DIRECTION) == direction;
}

static bool is_float_comparison(const Instr *in, Direction direction, const Instr *x)
{
    return is_comparison(in, direction) && attr_int(in, ATTR_COMPARE_ORDER) != ORDER_TOTAL &&
           in->operands[0] == x;
}

/* The value of a floating-point constant; 1 for anything else. */
static double constant_value(const Instr *in)
{
    const Literal *literal = in->op == OP_CONSTANT ? attr(in, ATTR_VALUE).literal : NULL;
    bool known = literal && literal->data && shape_is_scalar(in->shape) &&
                 type_is(in->shape->type, CLASS_FLOAT);
    return known ? element_real(in->shape->type, literal->data, 0) : 1;
}

/* x, if `in` is select(x != x, NaN, select(x == 0, 0, x)), as JAX writes; otherwise NULL. */
static const Instr *canonicalized(const Instr *in)
{
    if (in->op != OP_SELECT || in->operands[2]->op != OP_SELECT)
        return NULL;
    const Instr *inner = in->operands[2], *x = inner->operands[2];
    const Instr *is_nan = in->operands[0], *is_zero = inner->operands[0];
    double nan = constant_value(in->operands[1]);
    bool matches = is_float_comparison(is_nan, COMPARE_NE, x) && is_nan->operands[1] == x &&
                   isnan(nan) && !signbit(nan) && is_float_comparison(is_zero, COMPARE_EQ, x) &&
                   constant_value(is_zero->operands[1]) == 0 &&
                   constant_value(inner->operands[1]) == 0;
    return matches ? x : NULL;
}

/* Whether `in` compares the two elements of one operand, and if so how it orders them. */
static bool match_key(const Instr *in, RtKey *key)
{
    const Instr *a = in->operands[0], *b = in->operands[1];
    CompareOrder order = attr_int(in, ATTR_COMPARE_ORDER);
    bool total = order == ORDER_TOTAL;
    if (canonicalized(a) && canonicalized(b)) {
        a = canonicalized(a);
        b = canonicalized(b);
        total = false;
    }
    if (a->op != OP_PARAMETER || b->op != OP_PARAMETER || !sort_takes_type(a->shape->type))
        return false;
    int64_t first = attr_int(a, ATTR_NUMBER);
    *key = key_of_type(a->shape->type, total, is_comparison(in, COMPARE_GT) != first % 2);
    key->operand = (int)(first / 2);
    return (first ^ attr_int(b, ATTR_NUMBER)) == 1;
}

static bool match_strict(const Instr *in, RtKey *key)
{
    return (is_comparison(in, COMPARE_LT) || is_comparison(in, COMPARE_GT)) && match_key(in, key);
}

/* `rest`, if `in` is (a == b) & rest on this key; otherwise NULL. */
static const Instr *match_tie(const Instr *in, RtKey key)
{
    for (int side = 0; in->op == OP_AND && side < 2; side++) {
        RtKey tie;
        if (is_comparison(in->operands[side], COMPARE_EQ) && match_key(in->operands[side], &tie) &&
            tie.operand == key.operand && tie.order == key.order)
            return in->operands[!side];
    }
    return NULL;
}

/* The keys of a comparator of the form a < b, or a < b | (a == b & another such); else none. A
 * comparison of floats that is not a total order leaves the place of NaN open, and gets one. */
static Keys keys_of(const Instr *sort)
{
    Keys keys = {0};
    const Instr *in = attr_computation(sort, ATTR_TO_APPLY)->root;
    int64_t length = sort->operands[0]->shape->dims.at[attr_ints(sort, ATTR_DIMENSIONS).at[0]];
    while (in && keys.count < MAX_KEYS && length <= SORT_KEYED_LIMIT) {
        RtKey *key = &keys.at[keys.count++];
        if (match_strict(in, key))
            return keys;
        if (in->op != OP_OR)
            break;
        in = match_strict(in->operands[0], key)   ? match_tie(in->operands[1], *key)
             : match_strict(in->operands[1], key) ? match_tie(in->operands[0], *key)
                                                  : NULL;
    }
    return (Keys){0};
}

const RtSort *sort_describe(Arena *arena, const Instr *sort)
{
    const Shape *shape = sort->operands[0]->shape;
    int64_t axis = attr_ints(sort, ATTR_DIMENSIONS).at[0];
    int *element_bytes = NEW_ARRAY(arena, int, sort->operand_count);
    for (int i = 0; i < sort->operand_count; i++)
        element_bytes[i] = type_bytes(sort->operands[i]->shape->type);
    Keys keys = keys_of(sort);
    RtSort s = {.operand_count = sort->operand_count,
                .key_count = keys.count,
                .element_bytes = element_bytes,
                .keys = COPY_ARRAY(arena, keys.at, keys.count)};
    if (shape->element_count > 0) {
        s.outer = ints_product((Ints){shape->dims.at, axis});
        s.length = shape->dims.at[axis];
        s.inner = shape->element_count / s.outer / s.length;
    }
    return COPY_ARRAY(arena, &s, 1);
}

const RtTopK *top_k_describe(Arena *arena, const Instr *in, Diags *diags)
{
    CustomCall checked; /* The verifier knows nothing of a custom call's shapes. */
    if (in->op == OP_CUSTOM_CALL && !custom_call_describe(arena, in, NULL, &checked, diags))
        return NULL;
    const Shape *x = in->operands[0]->shape, *values = in->shape->elements.at[0];
    int64_t length = x->dims.at[x->rank - 1], k = values->dims.at[x->rank - 1];
    if (!sort_takes_type(x->type) || length > INT32_MAX) {
        diag_error(diags, instr_place(in), "the cpu backend cannot select the top k of %.*s",
                   STR_ARGS(x->text));
        return NULL;
    }
    bool largest = in->op != OP_TOPK || attr_int(in, ATTR_LARGEST);
    RtTopK t = {k ? values->element_count / k : 0, length, k, key_of_type(x->type, true, largest)};
    return COPY_ARRAY(arena, &t, 1);
}
