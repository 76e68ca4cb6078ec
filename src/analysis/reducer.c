#include "analysis/reducer.h"

#include <math.h>

static bool is_pure_scalar_code(const Computation *c)
{
    FOR_EACH_INSTR(in, c) {
        bool is_leaf = in->op == OP_PARAMETER || in->op == OP_CONSTANT;
        if (!is_leaf && in->op != OP_TUPLE && !op_has(in->op, TRAIT_ELEMENTWISE))
            return false;
    }
    return true;
}

static Instrs results_of(const Computation *c)
{
    return c->root->op == OP_TUPLE ? instr_operands(c->root) : (Instrs){&c->root, 1};
}

/* f8e8m0fnu has no zero. Complex products and extrema depend on their order at infinity or NaN. */
static bool is_plain_operation(const Instr *in, const Instr *a, const Instr *b)
{
    Type type = in->shape->type;
    if (!op_has(in->op, TRAIT_COMMUTES) || in->op == OP_MULHI || type == TYPE_F8E8M0FNU ||
        (type_is(type, CLASS_COMPLEX) && in->op != OP_ADD))
        return false;
    const Instr *x = in->operands[0], *y = in->operands[1];
    return ((x == a && y == b) || (x == b && y == a)) && a->shape->type == type &&
           b->shape->type == type;
}

bool reducer_is_plain(const Computation *c)
{
    Instrs results = results_of(c);
    bool is_plain = c->parameters.count == 2 * results.count;
    for (int64_t i = 0; is_plain && i < results.count; i++)
        is_plain = is_plain_operation(results.at[i], c->parameters.at[i],
                                      c->parameters.at[results.count + i]);
    return is_plain && is_pure_scalar_code(c);
}

Opcode op_on_preds(Opcode op)
{
    if (op == OP_ADD || op == OP_MAXIMUM)
        return OP_OR;
    return op == OP_MULTIPLY || op == OP_MINIMUM ? OP_AND : op == OP_SUBTRACT ? OP_XOR : op;
}

static Opcode op_on_type(Opcode op, Type type)
{
    if (type == TYPE_PRED)
        return op_on_preds(op);
    return op == OP_MULTIPLY && type_bits(type) == 1 ? OP_AND : op;
}

Opcode reducer_operation(const Computation *c, int array)
{
    const Instr *result = results_of(c).at[array];
    return op_on_type(result->op, result->shape->type);
}

Opcode reducer_op(const Computation *c)
{
    return c->root->op != OP_TUPLE && reducer_is_plain(c) ? reducer_operation(c, 0) : OP_COUNT;
}

double op_identity(Opcode op, Type type)
{
    switch (op_on_type(op, type)) {
    case OP_ADD:
        return -0.0;
    case OP_OR:
    case OP_XOR:
        return 0;
    case OP_MULTIPLY:
        return 1;
    case OP_AND:
        return type_is(type, CLASS_SIGNED) ? -1 : INFINITY;
    case OP_MAXIMUM:
        return -INFINITY;
    case OP_MINIMUM:
        return INFINITY;
    default:
        return NAN;
    }
}

bool op_has_identity(Opcode op, Type type, const void *element)
{
    double identity = op_identity(op, type);
    if (type_is(type, CLASS_COMPLEX)) /* (1 + 0i) * inf has a NaN in it. */
        return op == OP_ADD && element_real(type, element, 0) == 0 &&
               element_real(type_real_part(type), element, 1) == 0;
    if (type_is(type, CLASS_FLOAT) || isnan(identity))
        return element_real(type, element, 0) == identity;
    uint64_t stored = 0;
    element_set_real(type, &stored, 0, identity);
    return element_bits(type, element, 0) == stored;
}

/* A reducer that only compares values with values and indices with indices, and selects among them,
 * can tell no more than how they are ordered. So trying it on one example of each order shows all
 * that it does. */

enum { LONGEST_EXTREMUM = 64 };

typedef struct {
    enum { SORT_UNKNOWN, SORT_VALUE, SORT_INDEX, SORT_TRUTH } sort;
    double number;
} Example;

static Example truth(bool holds)
{
    return (Example){SORT_TRUTH, holds};
}

static Example example_compare(const Instr *in, double x, double y)
{
    const bool holds[] = {[COMPARE_EQ] = x == y, [COMPARE_NE] = x != y, [COMPARE_GE] = x >= y,
                          [COMPARE_GT] = x > y,  [COMPARE_LE] = x <= y, [COMPARE_LT] = x < y};
    bool sees_bits = attr_int(in, ATTR_COMPARE_ORDER) == ORDER_TOTAL &&
                     type_is(in->operands[0]->shape->type, CLASS_FLOAT);
    return sees_bits ? (Example){0} : truth(holds[attr_int(in, ATTR_DIRECTION)]);
}

static Example example_result(const Instr *in, const Example *known)
{
    if (in->operand_count == 0 || in->op == OP_TUPLE)
        return (Example){0};
    int first = in->op == OP_SELECT;
    const Instr *left = in->operands[first], *right = in->operands[in->operand_count - 1];
    Example x = known[left->id], y = known[right->id];
    if (x.sort == SORT_UNKNOWN || x.sort != y.sort || left->shape->type != right->shape->type)
        return (Example){0};
    if (in->op == OP_COMPARE)
        return example_compare(in, x.number, y.number);
    if (in->shape->type != left->shape->type)
        return (Example){0};
    if (in->op == OP_SELECT && known[in->operands[0]->id].sort == SORT_TRUTH)
        return known[in->operands[0]->id].number != 0 ? x : y;
    if (in->op == OP_MAXIMUM || in->op == OP_MINIMUM)
        return isnan(x.number) || (in->op == OP_MAXIMUM ? x.number > y.number : x.number < y.number)
                   ? x
                   : y;
    if (x.sort == SORT_TRUTH && (in->op == OP_AND || in->op == OP_OR))
        return (x.number != 0) == (in->op == OP_OR) ? x : y;
    return x.sort == SORT_TRUTH && in->op == OP_NOT ? truth(x.number == 0) : (Example){0};
}

/* Narrows `claim` to what holds for the pairs (a, 0) and (b, j), where a larger `rank` wins. */
static void try_extremum(const Computation *c, int a_rank, int b_rank, int j, Extremum *claim)
{
    const double ranked[] = {claim->op == OP_MINIMUM, claim->op == OP_MAXIMUM, NAN};
    const Example arguments[] = {{SORT_VALUE, ranked[a_rank]},
                                 {SORT_INDEX, 0},
                                 {SORT_VALUE, ranked[b_rank]},
                                 {SORT_INDEX, j}};
    Example known[LONGEST_EXTREMUM];
    FOR_EACH_INSTR(in, c)
        known[in->id] = in->op == OP_PARAMETER ? arguments[attr_int(in, ATTR_NUMBER)]
                                               : example_result(in, known);
    Example value = known[c->root->operands[0]->id], index = known[c->root->operands[1]->id];
    double best = ranked[max64(a_rank, b_rank)];
    if (value.sort != SORT_VALUE || (isnan(best) ? !isnan(value.number) : value.number != best))
        claim->op = OP_COUNT;
    /* Only the initial pair can have the later index, and a tie with that may go either way. */
    bool is_open = a_rank == b_rank && j < 0;
    claim->with_index &= claim->op != OP_COUNT && index.sort == SORT_INDEX &&
                         (is_open || index.number == (b_rank > a_rank ? j : 0));
}

static Extremum check_extremum(const Computation *c, Opcode op)
{
    int ranks = type_is(c->parameters.at[0]->shape->type, CLASS_FLOAT) ? 3 : 2;
    Extremum claim = {op, type_is(c->parameters.at[1]->shape->type, CLASS_INTEGER)};
    for (int i = 0; i < ranks * ranks * 3 && claim.op == op; i++)
        try_extremum(c, i % ranks, i / ranks % ranks, i / ranks / ranks - 1, &claim);
    return claim;
}

Extremum reducer_extremum(const Computation *c)
{
    if (c->parameters.count != 4 || results_of(c).count != 2 || c->id_limit > LONGEST_EXTREMUM ||
        type_is(c->parameters.at[0]->shape->type, CLASS_COMPLEX) || !is_pure_scalar_code(c))
        return (Extremum){OP_COUNT, false};
    Extremum largest = check_extremum(c, OP_MAXIMUM);
    return largest.op != OP_COUNT ? largest : check_extremum(c, OP_MINIMUM);
}
