/* Bounds on the elements of arrays, from a look at the few instructions that lead to them. */
#include "passes/algsimp/rule.h"

enum { DEPTH = 4 };

typedef __int128 Wide;

static Wide lesser(Wide a, Wide b)
{
    return a < b ? a : b;
}

static Wide greater(Wide a, Wide b)
{
    return a > b ? a : b;
}

static bool only_moves_elements(Opcode op)
{
    return op == OP_BROADCAST || op == OP_RESHAPE || op == OP_TRANSPOSE || op == OP_REVERSE ||
           op == OP_SLICE || op == OP_DYNAMIC_SLICE || op == OP_GATHER;
}

Range range_of_type(Type type)
{
    Wide span = (Wide)1 << (type == TYPE_PRED ? 1 : type_bits(type));
    return type_is(type, CLASS_SIGNED) ? (Range){-span / 2, span / 2 - 1} : (Range){0, span - 1};
}

static Range range_of_binary(Opcode op, Range x, Range y, Range unknown)
{
    bool are_natural = x.least >= 0 && y.least >= 0;
    switch (op) {
    case OP_ADD:
        return (Range){x.least + y.least, x.most + y.most};
    case OP_SUBTRACT:
        return (Range){x.least - y.most, x.most - y.least};
    case OP_MAXIMUM:
        return (Range){greater(x.least, y.least), greater(x.most, y.most)};
    case OP_MINIMUM:
        return (Range){lesser(x.least, y.least), lesser(x.most, y.most)};
    case OP_MULTIPLY:
        are_natural &= x.most <= INT64_MAX && y.most <= INT64_MAX;
        return are_natural ? (Range){x.least * y.least, x.most * y.most} : unknown;
    case OP_DIVIDE:
        return are_natural && y.least > 0 ? (Range){0, x.most / y.least} : unknown;
    case OP_REMAINDER:
        return are_natural && y.least > 0 ? (Range){0, lesser(x.most, y.most - 1)} : unknown;
    case OP_AND:
        return are_natural ? (Range){0, lesser(x.most, y.most)} : unknown;
    default:
        return unknown;
    }
}

static Range range_within(const Instr *in, int depth);

/* As if nothing wrapped around. */
static Range ideal_range(const Instr *in, int depth, Range unknown)
{
    const void *element = splat_element(in);
    if (element) {
        int64_t value = element_int(in->shape->type, element, 0);
        Wide exact = in->shape->type == TYPE_U64 ? (Wide)(uint64_t)value : value;
        return (Range){exact, exact};
    }
    if (depth == 0 || !is(in, in->op))
        return unknown;
    if (in->op == OP_PARTITION_ID || in->op == OP_REPLICA_ID) {
        AttrId id = in->op == OP_REPLICA_ID ? ATTR_REPLICA_COUNT : ATTR_NUM_PARTITIONS;
        int64_t count = module_attr(in->parent->module, id).number;
        return count > 1 ? (Range){0, count - 1} : unknown; /* 1 may mean that it was not said. */
    }
    if (in->op == OP_IOTA)
        return (Range){0, max64(dim(in, attr_int(in, ATTR_IOTA_DIMENSION)) - 1, 0)};
    if (only_moves_elements(in->op) || (in->op == OP_CONVERT && has_class(lhs(in), CLASS_BITS)))
        return range_within(lhs(in), depth - 1);
    if (!op_has(in->op, TRAIT_ELEMENTWISE) || in->operand_count < 2 || in->op == OP_COMPARE ||
        !has_class(lhs(in), CLASS_BITS))
        return unknown;
    Range x = range_within(lhs(in), depth - 1), y = range_within(rhs(in), depth - 1);
    if (in->operand_count == 2)
        return range_of_binary(in->op, x, y, unknown);
    Range z = range_within(in->operands[2], depth - 1);
    if (in->op == OP_SELECT)
        return (Range){lesser(y.least, z.least), greater(y.most, z.most)};
    return range_of_binary(OP_MINIMUM, range_of_binary(OP_MAXIMUM, x, y, unknown), z, unknown);
}

static Range range_within(const Instr *in, int depth)
{
    Range all = range_of_type(in->shape->type), ideal = ideal_range(in, depth, all);
    return ideal.least >= all.least && ideal.most <= all.most ? ideal : all;
}

Range range_of(const Instr *in)
{
    return range_within(in, DEPTH);
}

static bool is_even_number(const Instr *in)
{
    const void *element = splat_element(in);
    double half = element ? element_real(in->shape->type, element, 0) / 2 : 0.5;
    return half > -1e9 && half < 1e9 && half == (double)(int64_t)half;
}

static bool nonnegative_within(const Instr *in, int depth)
{
    if (has_class(in, CLASS_BITS))
        return range_of(in).least >= 0;
    if (!has_class(in, CLASS_FLOAT) || depth-- == 0 || !is(in, in->op))
        return false;
    switch (in->op) {
    case OP_ABS:
    case OP_EXP:
    case OP_SQRT:
    case OP_LOGISTIC:
    case OP_IOTA:
        return true;
    case OP_CONSTANT:
        return splat_element(in) && element_real(in->shape->type, splat_element(in), 0) >= 0;
    case OP_POWER: /* Not just any base that is not below zero: -0 to the -1 is -inf. */
        return is_even_number(rhs(in)) || is(lhs(in), OP_ABS) || is(lhs(in), OP_EXP);
    case OP_MAXIMUM:
        return nonnegative_within(lhs(in), depth) || nonnegative_within(rhs(in), depth);
    case OP_MULTIPLY:
    case OP_ADD:
    case OP_MINIMUM:
        return (in->op == OP_MULTIPLY && lhs(in) == rhs(in)) ||
               (nonnegative_within(lhs(in), depth) && nonnegative_within(rhs(in), depth));
    case OP_SELECT:
        return nonnegative_within(rhs(in), depth) && nonnegative_within(in->operands[2], depth);
    default:
        return (only_moves_elements(in->op) || in->op == OP_CONVERT) &&
               nonnegative_within(lhs(in), depth);
    }
}

bool is_nonnegative(const Instr *in)
{
    return nonnegative_within(in, DEPTH);
}
