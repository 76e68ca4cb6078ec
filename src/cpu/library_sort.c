/* Sorts and top-k as calls to the runtime. A comparator that orders by keys in a standard way is
 * recognized, and never runs. */
#include "cpu/library_calls.h"

#include "custom/custom_call.h"
#include "runtime/sort.h"

#include <inttypes.h>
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

bool sort_has_keys(const Instr *sort)
{
    return keys_of(sort).count > 0;
}

static void emit_key(Buf *out, RtKey key)
{
    static const char *const orders[] = {"RT_UNSIGNED", "RT_SIGNED", "RT_FLOAT_TOTAL",
                                         "RT_FLOAT_CANONICAL"};
    buf_printf(out, "{%d, %s, %d, %d, %#llx}", key.operand, orders[key.order], key.bits,
               key.descending, key.infinity);
}

static RtSort sort_describe(const Instr *in)
{
    const Shape *shape = in->operands[0]->shape;
    int64_t axis = attr_ints(in, ATTR_DIMENSIONS).at[0];
    if (shape->element_count == 0)
        return (RtSort){0};
    int64_t outer = ints_product((Ints){shape->dims.at, axis}), length = shape->dims.at[axis];
    return (RtSort){
        .outer = outer, .length = length, .inner = shape->element_count / outer / length};
}

int64_t sort_call_scratch_bytes(const Instr *in)
{
    RtSort s = sort_describe(in);
    return sort_scratch_bytes(&s);
}

bool sort_emit(Buf *out, const LibraryCall *call, unsigned *uses, UNUSED Diags *diags)
{
    const Instr *in = call->in;
    RtSort s = sort_describe(in);
    Keys keys = keys_of(in);
    *uses |= USES_SORT;
    buf_text(out, "    static const int element_bytes[] = {");
    for (int i = 0; i < in->operand_count; i++)
        buf_printf(out, "%s%d", i ? ", " : "", type_bytes(in->operands[i]->shape->type));
    for (int i = 0; i < keys.count; i++) {
        buf_text(out, i ? ", " : "};\n    static const RtKey keys[] = {");
        emit_key(out, keys.at[i]);
    }
    buf_printf(out,
               "};\n    static const RtSort sort = {%" PRId64 ", %" PRId64 ", %" PRId64
               ", %d, %d, element_bytes, %s, %s};\n",
               s.outer, s.length, s.inner, in->operand_count, keys.count, keys.count ? "keys" : "0",
               keys.count ? "0" : call->comparator);
    emit_addresses(out, "unsorted", call->operands, in->operand_count);
    emit_addresses(out, "sorted", call->results, in->operand_count);
    buf_printf(out, "    rt->sort(rt, &sort, unsorted, sorted, %s);\n", call_scratch(call));
    return true;
}

/* The verifier knows nothing of a custom call's shapes. */
static bool top_k_check(const Instr *in, Diags *diags)
{
    CustomCall described;
    Arena arena = {0};
    bool ok = in->op != OP_CUSTOM_CALL || custom_call_describe(&arena, in, NULL, &described, diags);
    arena_free(&arena);
    if (!ok)
        return false;
    const Shape *x = in->operands[0]->shape;
    if (!sort_takes_type(x->type) || x->dims.at[x->rank - 1] > INT32_MAX)
        return diag_error(diags, instr_place(in), "the cpu backend cannot select the top k of %.*s",
                          STR_ARGS(x->text));
    return true;
}

static RtTopK top_k_describe(const Instr *in)
{
    const Shape *x = in->operands[0]->shape, *values = in->shape->elements.at[0];
    int64_t k = values->dims.at[x->rank - 1];
    bool largest = in->op != OP_TOPK || attr_int(in, ATTR_LARGEST);
    return (RtTopK){k ? values->element_count / k : 0, x->dims.at[x->rank - 1], k,
                    key_of_type(x->type, true, largest)};
}

int64_t top_k_call_scratch_bytes(const Instr *in)
{
    Diags ignored = {0}; /* top_k_emit will say so. */
    RtTopK t = top_k_check(in, &ignored) ? top_k_describe(in) : (RtTopK){0};
    diags_free(&ignored);
    return top_k_scratch_bytes(&t);
}

bool top_k_emit(Buf *out, const LibraryCall *call, unsigned *uses, Diags *diags)
{
    if (!top_k_check(call->in, diags))
        return false;
    RtTopK t = top_k_describe(call->in);
    *uses |= USES_TOP_K;
    buf_printf(out, "    static const RtTopK top_k = {%" PRId64 ", %" PRId64 ", %" PRId64 ", ",
               t.rows, t.length, t.k);
    emit_key(out, t.key);
    buf_printf(out, "};\n    rt->top_k(rt, &top_k, %s, %s, (int *)(%s), %s);\n",
               call->operands[0].address, call->results[0].address, call->results[1].address,
               call_scratch(call));
    return true;
}
