#include "kernel/node.h"

#include "analysis/reducer.h"

#include <math.h>
#include <stdlib.h>

static bool same_node(const void *item, const void *key)
{
    const Node *a = item, *b = key;
    return a->kind == b->kind && a->type == b->type && a->op == b->op && a->number == b->number &&
           a->bits[0] == b->bits[0] && a->bits[1] == b->bits[1] && a->index == b->index &&
           a->loops == b->loops && a->operands.count == b->operands.count &&
           (!a->operands.count ||
            !memcmp(a->operands.at, b->operands.at, a->operands.count * sizeof(Node *)));
}

static void add_values_read(Arena *arena, const Index *index, NodeVec *operands)
{
    FOR_EACH(term, index->terms) {
        if (term->atom->kind == INDEX_VALUE)
            VEC_PUSH(arena, operands, term->atom->value);
        else if (term->atom->operand)
            add_values_read(arena, term->atom->operand, operands);
    }
}

const Node *node_new(Graph *g, Node n)
{
    NodeVec operands = {0};
    FOR_EACH(operand, n.operands)
        VEC_PUSH(g->arena, &operands, *operand);
    if (n.index) {
        add_values_read(g->arena, n.index, &operands);
        n.loops |= n.index->loops;
    }
    n.operands = nodes_of(operands);
    uint64_t hash = hash_word(hash_word(n.kind << 16 | n.type << 8 | n.op, n.number), n.bits[0]);
    hash = hash_word(hash, (uintptr_t)n.index);
    FOR_EACH(operand, n.operands) {
        n.loops |= (*operand)->loops;
        hash = hash_word(hash, (*operand)->id);
    }
    if (node_is_loop(&n))
        n.loops &= ~n.index->loops;
    void **slot = map_slot(&g->interned, hash, same_node, &n);
    if (!*slot) {
        n.id = (int)g->nodes.count;
        *slot = COPY_ARRAY(g->arena, &n, 1);
        VEC_PUSH(g->arena, &g->nodes, *slot);
    }
    return *slot;
}

static const Node *plain_op(Graph *g, Opcode op, Type type, Nodes operands)
{
    return node_new(g, (Node){NODE_OP, type, op, .operands = operands});
}

/* Complex numbers are taken apart wherever that is simple, since their parts fit in vectors. */
static const Node *node_complex(Graph *g, const Node *real, const Node *imag)
{
    return plain_op(g, OP_COMPLEX, real->type == TYPE_F64 ? TYPE_C128 : TYPE_C64,
                    NODES(real, imag));
}

static const Node *node_part(Graph *g, const Node *z, int imag)
{
    if (z->kind == NODE_OP && z->op == OP_COMPLEX)
        return z->operands.at[imag];
    return plain_op(g, imag ? OP_IMAG : OP_REAL, type_real_part(z->type), NODES(z));
}

const Node *node_constant(Graph *g, Type type, const void *element)
{
    Type part = type_real_part(type);
    if (part != type)
        return node_complex(g, node_constant(g, part, element),
                            node_constant(g, part, (const char *)element + type_bytes(part)));
    Node n = {NODE_CONSTANT, .type = type};
    memcpy(n.bits, element, type_bytes(type));
    return node_new(g, n);
}

const Node *node_number(Graph *g, Type type, double value)
{
    uint64_t element[2] = {0};
    element_set_real(type, element, 0, value);
    return node_constant(g, type, element);
}

static const Node *node_integer(Graph *g, Type type, int64_t value)
{
    uint64_t element[2] = {0};
    element_set_int(type, element, 0, value);
    return node_constant(g, type, element);
}

static bool is_truth(const Node *n, bool truth)
{
    return n->kind == NODE_CONSTANT && n->type == TYPE_PRED && !!n->bits[0] == truth;
}

Type index_type(const Index *index)
{
    return index->low >= INT32_MIN / 2 && index->high <= INT32_MAX / 2 ? TYPE_S32 : TYPE_S64;
}

const Node *node_index(Graph *g, Type type, const Index *index)
{
    if (index_is_constant(index))
        return node_convert(g, node_integer(g, index_type(index), index->constant), type);
    return node_convert(g, node_new(g, (Node){NODE_INDEX, index_type(index), .index = index}),
                        type);
}

const Node *node_guard(Graph *g, const Index *index)
{
    Term term = index->terms.at[0];
    if (index->terms.count > 1 || term.atom->kind != INDEX_VALUE || llabs(term.scale) != 1)
        return node_new(g, (Node){NODE_GUARD, TYPE_PRED, .index = index});
    /* The bound is within the value's range, so clamping cannot change the answer. */
    const Node *value = term.atom->value;
    Type type = value->type == TYPE_S32 ? index_type(term.atom) : TYPE_S64;
    return node_compare(g, term.scale > 0 ? COMPARE_GE : COMPARE_LE, node_convert(g, value, type),
                        node_integer(g, type, -term.scale * index->constant));
}

Type type_in_memory(Type type)
{
    if (type == TYPE_PRED || type_bits(type) < 8 || type_is_narrow_float(type))
        return type_bytes(type) == 1 ? TYPE_U8 : TYPE_U16;
    return type;
}

const Node *node_load(Graph *g, Type type, int array, const Index *offset, LoopSet loops)
{
    Type part = type_real_part(type);
    if (part != type)
        return node_complex(
            g, node_load(g, part, array, index_affine(g->indices, offset, 2, 0), loops),
            node_load(g, part, array, index_affine(g->indices, offset, 2, 1), loops));
    const Node *stored = node_new(g, (Node){NODE_LOAD, type_in_memory(type), .number = array,
                                            .index = offset, .loops = loops});
    return type_is_narrow_float(type) ? node_bitcast(g, stored, type)
                                      : node_convert(g, stored, type);
}

const Node *node_bounded(Graph *g, const Node *load, int64_t low, int64_t high)
{
    return node_new(g, (Node){NODE_LOAD, load->type, .number = load->number,
                              .bits = {low, (uint64_t)high + 1}, .index = load->index,
                              .loops = load->loops});
}

bool node_needs_clamp(const Node *n, int64_t low, int64_t high)
{
    return n->kind != NODE_LOAD || !n->bits[1] || (int64_t)n->bits[0] < low ||
           (int64_t)(n->bits[1] - 1) > high;
}

static const Node *bits_of(Graph *g, const Node *narrow)
{
    return node_bitcast(g, narrow, type_in_memory(narrow->type));
}

void node_store(Graph *g, NodeVec *effects, Store store)
{
    const Node *value = store.value;
    Type type = value->type;
    if (type_is(type, CLASS_COMPLEX)) {
        for (int imag = 0; imag < 2; imag++)
            node_store(g, effects,
                       (Store){store.array, index_affine(g->indices, store.offset, 2, imag),
                               node_part(g, value, imag), store.loops, store.condition});
        return;
    }
    if (type_is(type, CLASS_SIGNED) && type_bits(type) < 8)
        value = node_convert(g, value, type_integer(CLASS_UNSIGNED, type_bits(type)));
    value = type_is_narrow_float(type) ? bits_of(g, value)
                                       : node_convert(g, value, type_in_memory(type));
    const Node *condition = store.condition ? store.condition : node_number(g, TYPE_PRED, 1);
    VEC_PUSH(
        g->arena, effects,
        node_new(g, (Node){NODE_STORE, value->type, .number = store.array, .index = store.offset,
                           .loops = store.loops, .operands = NODES(value, condition)}));
}

/* Whether it is a narrow float whose bits are at hand. Widening it would change those of a NaN. */
static bool has_bits(const Node *n)
{
    return type_is_narrow_float(n->type) &&
           (n->kind == NODE_CONSTANT || (n->kind == NODE_OP && n->op == OP_BITCAST_CONVERT));
}

const Node *node_select(Graph *g, const Node *condition, const Node *x, const Node *y)
{
    if (condition->kind == NODE_CONSTANT || x == y)
        return is_truth(condition, false) ? y : x;
    if (type_is(x->type, CLASS_COMPLEX))
        return node_complex(g, node_select(g, condition, node_part(g, x, 0), node_part(g, y, 0)),
                            node_select(g, condition, node_part(g, x, 1), node_part(g, y, 1)));
    if (has_bits(x) && has_bits(y))
        return node_bitcast(g, node_select(g, condition, bits_of(g, x), bits_of(g, y)), x->type);
    if (is_truth(x, true) && is_truth(y, false))
        return condition;
    return plain_op(g, OP_SELECT, x->type, NODES(condition, x, y));
}

static const Node *logic(Graph *g, Opcode op, const Node *x, const Node *y)
{
    op = op_on_preds(op);
    if (is_truth(x, op == OP_AND))
        return y;
    return is_truth(y, op == OP_AND) ? x : plain_op(g, op, TYPE_PRED, NODES(x, y));
}

static const Node *binary(Graph *g, Opcode op, const Node *x, const Node *y)
{
    return node_op(g, op, x->type, NODES(x, y));
}

static const Node *complex_op(Graph *g, Opcode op, Type type, Nodes operands)
{
    const Node *z = operands.at[0], *w = operands.at[operands.count - 1];
    const Node *a = node_part(g, z, 0), *b = node_part(g, z, 1);
    const Node *c = node_part(g, w, 0), *d = node_part(g, w, 1);
    if (op == OP_REAL || op == OP_IMAG)
        return op == OP_REAL ? a : b;
    if (op == OP_NEGATE)
        return node_complex(g, node_op(g, op, a->type, NODES(a)),
                            node_op(g, op, b->type, NODES(b)));
    if (op == OP_ADD || op == OP_SUBTRACT)
        return node_complex(g, binary(g, op, a, c), binary(g, op, b, d));
    if (op == OP_MULTIPLY)
        return node_complex(g, binary(g, OP_SUBTRACT, binary(g, op, a, c), binary(g, op, b, d)),
                            binary(g, OP_ADD, binary(g, op, a, d), binary(g, op, b, c)));
    if (op == OP_MAXIMUM || op == OP_MINIMUM)
        return node_select(g, node_compare(g, op == OP_MAXIMUM ? COMPARE_LT : COMPARE_GT, z, w), w,
                           z);
    return plain_op(g, op, type, operands);
}

/* The high half of a 64-bit iota is mostly 0, and then spares the kernel its wide lanes. */
static bool shifts_all_out(const Node *x, const Node *amount)
{
    const Node *source = x->kind == NODE_OP && x->op == OP_CONVERT ? x->operands.at[0] : x;
    if (source->kind != NODE_INDEX || source->index->low < 0 ||
        type_bits(x->type) < type_bits(source->type) || amount->kind != NODE_CONSTANT)
        return false;
    uint64_t bits = element_int(amount->type, amount->bits, 0);
    return bits >= 63 || source->index->high >> bits == 0;
}

static bool type_holds(Type type, const Index *x)
{
    return type_is(type, CLASS_INTEGER) && type_bits(type) >= 32 && index_type(x) == TYPE_S32 &&
           (x->low >= 0 || type_is(type, CLASS_SIGNED));
}

/* The sum of loop counters that an integer is, perhaps widened; or NULL. */
static const Index *counters_of(const Node *n)
{
    const Node *source = n->kind == NODE_OP && n->op == OP_CONVERT ? n->operands.at[0] : n;
    if (source->kind != NODE_INDEX || !type_holds(n->type, source->index))
        return NULL;
    FOR_EACH(term, source->index->terms)
        if (term->atom->kind != INDEX_COUNTER)
            return NULL;
    return source->index;
}

/* Sums and multiples of counters are indices, whose ranges are known; else NULL. That is how JAX
 * numbers the elements of a random array, in 64 bits. */
static const Index *counter_arithmetic(Graph *g, Opcode op, const Node *x, const Node *y)
{
    const Index *a = counters_of(x), *b = counters_of(y);
    if (op == OP_ADD && a && b)
        return index_add(g->indices, a, b, 1);
    const Node *factor = a ? y : x;
    if (op != OP_MULTIPLY || !(a || b) || factor->kind != NODE_CONSTANT)
        return NULL;
    int64_t scale = element_int(factor->type, factor->bits, 0);
    return scale > 0 && scale <= INT32_MAX ? index_affine(g->indices, a ? a : b, scale, 0) : NULL;
}

const Node *node_op(Graph *g, Opcode op, Type type, Nodes operands)
{
    const Node *x = operands.at[0], *y = operands.at[operands.count - 1];
    if (x->type == TYPE_PRED && operands.count == 2)
        return logic(g, op, x, y);
    if (op == OP_SHIFT_RIGHT_LOGICAL && shifts_all_out(x, y))
        return node_integer(g, type, 0);
    const Index *count = type_bits(type) == 64 ? counter_arithmetic(g, op, x, y) : NULL;
    if (count && type_holds(type, count))
        return node_index(g, type, count);
    if (op == OP_IS_FINITE) {
        x = node_convert(g, x, x->type == TYPE_F64 ? TYPE_F64 : TYPE_F32);
        return node_compare(g, COMPARE_LT, node_op(g, OP_ABS, x->type, NODES(x)),
                            node_number(g, x->type, INFINITY));
    }
    if (type_is(x->type, CLASS_COMPLEX))
        return complex_op(g, op, type, operands);
    if (op == OP_REAL || op == OP_IMAG)
        return op == OP_REAL ? node_convert(g, x, type) : node_number(g, type, 0);
    if (!type_is(x->type, CLASS_FLOAT))
        return plain_op(g, op, type, operands);
    /* Floats may differ in precision, and narrow ones are rounded after each operation. */
    bool is_double = x->type == TYPE_F64 || y->type == TYPE_F64 || working_type(type) == TYPE_F64;
    Type wide = is_double ? TYPE_F64 : TYPE_F32;
    const Node *widened[] = {node_convert(g, x, wide), node_convert(g, y, wide)};
    Nodes list = {widened, operands.count};
    return op == OP_COMPLEX ? plain_op(g, op, type, list)
                            : node_convert(g, plain_op(g, op, wide, list), type);
}

/* By real part, then by imaginary part. */
static const Node *complex_compare(Graph *g, Direction direction, const Node *z, const Node *w)
{
    const Node *a = node_part(g, z, 0), *c = node_part(g, w, 0);
    return node_select(g, node_compare(g, COMPARE_EQ, a, c),
                       node_compare(g, direction, node_part(g, z, 1), node_part(g, w, 1)),
                       node_compare(g, direction, a, c));
}

const Node *node_compare(Graph *g, Direction direction, const Node *x, const Node *y)
{
    if (type_is(x->type, CLASS_COMPLEX))
        return complex_compare(g, direction, x, y);
    Type type = x->type == TYPE_PRED ? TYPE_U8 : x->type;
    if (type_is(type, CLASS_FLOAT))
        type = type == TYPE_F64 || y->type == TYPE_F64 ? TYPE_F64 : TYPE_F32;
    return node_new(g,
                    (Node){NODE_OP, TYPE_PRED, OP_COMPARE, direction,
                           .operands = NODES(node_convert(g, x, type), node_convert(g, y, type))});
}

const Node *node_total_order(Graph *g, const Node *x)
{
    if (type_table[x->type].format.specials != FLOAT_IEEE)
        x = node_convert(g, x, TYPE_F32);
    int width = type_bits(x->type);
    Type type = type_integer(CLASS_SIGNED, width);
    const Node *bits = node_bitcast(g, x, type);
    const Node *magnitude = node_integer(g, type, INT64_MAX >> (64 - width));
    return node_select(g, node_compare(g, COMPARE_LT, bits, node_integer(g, type, 0)),
                       node_op(g, OP_XOR, type, NODES(bits, magnitude)), bits);
}

/* Through s32 and a clamp, which vectors can do. */
static const Node *float_to_narrow_integer(Graph *g, const Node *x, Type type)
{
    x = node_convert(g, x, TYPE_S32);
    int64_t high = ((int64_t)1 << (type_bits(type) - type_is(type, CLASS_SIGNED))) - 1;
    int64_t low = type_is(type, CLASS_SIGNED) ? -high - 1 : 0;
    x = node_op(g, OP_MAXIMUM, TYPE_S32, NODES(x, node_integer(g, TYPE_S32, low)));
    x = node_op(g, OP_MINIMUM, TYPE_S32, NODES(x, node_integer(g, TYPE_S32, high)));
    return node_convert(g, x, type);
}

const Node *node_convert(Graph *g, const Node *x, Type type)
{
    Type from = x->type;
    if (from == type)
        return x;
    if (x->kind == NODE_CONSTANT && type_is(from, CLASS_PRED | CLASS_INTEGER) &&
        type_is(type, CLASS_PRED | CLASS_INTEGER))
        return node_integer(g, type, element_int(from, x->bits, 0));
    if (x->kind == NODE_OP && counters_of(x) && type_is(type, CLASS_INTEGER))
        return node_convert(g, x->operands.at[0], type);
    if (from == TYPE_PRED)
        return node_select(g, x, node_integer(g, type, 1), node_integer(g, type, 0));
    if (type_is_narrow_float(from) && type != TYPE_F32)
        return node_convert(g, node_convert(g, x, TYPE_F32), type);
    if (type == TYPE_PRED)
        return node_compare(g, COMPARE_NE, x, node_number(g, from, 0));
    Type part = type_real_part(type);
    if (type_is(from, CLASS_COMPLEX)) {
        const Node *real = node_convert(g, node_part(g, x, 0), part);
        return part == type ? real
                            : node_complex(g, real, node_convert(g, node_part(g, x, 1), part));
    }
    if (part != type)
        return node_complex(g, node_convert(g, x, part), node_number(g, part, 0));
    if (type_is(from, CLASS_INTEGER) && type_is_narrow_float(type))
        return node_convert(g, node_convert(g, x, TYPE_F32), type);
    if (type_is(from, CLASS_FLOAT) && type_is(type, CLASS_INTEGER) && type_bits(type) < 32)
        return float_to_narrow_integer(g, x, type);
    return plain_op(g, OP_CONVERT, type, NODES(x));
}

const Node *node_bitcast(Graph *g, const Node *x, Type type)
{
    if (x->op == OP_BITCAST_CONVERT && x->kind == NODE_OP && x->operands.at[0]->type == type)
        return x->operands.at[0];
    if (x->kind == NODE_CONSTANT && type_bits(type) >= 8 && type != TYPE_PRED)
        return node_constant(g, type, x->bits);
    if (x->type == type || (!type_is(x->type, CLASS_INEXACT) && !type_is(type, CLASS_INEXACT)))
        return node_convert(g, x, type);
    /* A narrow float is only ever taken from, or turned into, the bits that memory holds. */
    Type narrow = type_is_narrow_float(type) ? type : x->type, stored = type_in_memory(narrow);
    if (type_is_narrow_float(narrow) && x->type != stored && type != stored) {
        if (type_is(x->type, CLASS_SIGNED))
            x = node_convert(g, x, type_integer(CLASS_UNSIGNED, type_bits(x->type)));
        return node_bitcast(g, node_bitcast(g, x, stored), type);
    }
    return plain_op(g, OP_BITCAST_CONVERT, type, NODES(x));
}

const Node *node_reduce_precision(Graph *g, const Node *x, int exponent_bits, int mantissa_bits)
{
    const Node *wide = node_convert(g, x, x->type == TYPE_F64 ? TYPE_F64 : TYPE_F32);
    Node n = {NODE_OP,
              wide->type,
              OP_REDUCE_PRECISION,
              x->type,
              {exponent_bits, mantissa_bits},
              .operands = NODES(wide)};
    return node_convert(g, node_new(g, n), x->type);
}

const Index *node_as_index(Graph *g, const Node *x, int64_t low, int64_t high)
{
    if (x->kind == NODE_CONSTANT) {
        int64_t value = element_int(x->type, x->bits, 0);
        bool wrapped = x->type == TYPE_U64 && value < 0;
        return index_constant(g->indices, wrapped ? high : min64(max64(value, low), high));
    }
    if (x->kind == NODE_INDEX)
        return index_clamp(g->indices, x->index, low, high);
    if (x->type == TYPE_U64)
        x = node_op(g, OP_MINIMUM, TYPE_U64, NODES(x, node_integer(g, TYPE_U64, high)));
    return index_value(g->indices, x, x->loops, low, high);
}
