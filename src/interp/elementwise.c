/* The elementwise opcodes: what each does at one index, and the loop over all of them. */
#include "interp/element.h"
#include "interp/eval.h"

/* A row of runtime/scalar.def. The integer functions are for pred, signed and unsigned. */
struct Functions {
    struct {
        ScalarInt (*integer[3])(ScalarInt, int bits);
        double (*real)(double);
        ScalarComplex (*complex)(ScalarComplex);
    } unary;
    struct {
        ScalarInt (*integer[3])(ScalarInt, ScalarInt, int bits);
        double (*real)(double, double);
        ScalarComplex (*complex)(ScalarComplex, ScalarComplex);
    } binary;
};

#define scalar_none NULL
#define ROW(p, s, u, f, c)                                                                         \
    {                                                                                              \
        {scalar_##p, scalar_##s, scalar_##u}, scalar_##f, scalar_##c                               \
    }
#define UNARY(op, ...) [OP_##op].unary = ROW(__VA_ARGS__),
#define BINARY(op, ...) [OP_##op].binary = ROW(__VA_ARGS__),
static const Functions functions[OP_COUNT] = {
#include "runtime/scalar.def"
};

static int integer_column(Type type)
{
    return type == TYPE_PRED ? 0 : type_is(type, CLASS_SIGNED) ? 1 : 2;
}

static int integer_bits(Type type)
{
    return type == TYPE_PRED ? 1 : type_bits(type);
}

static void store_wrapped(Type type, char *result, ScalarInt value)
{
    element_set_int(type, result, 0, scalar_zero_extend(value, integer_bits(type)));
}

static void unary_integer(const Operation *op, char *result, char *const *x)
{
    Type t = op->type;
    store_wrapped(
        t, result,
        op->functions->unary.integer[integer_column(t)](element_int(t, x[0], 0), integer_bits(t)));
}

static void unary_real(const Operation *op, char *result, char *const *x)
{
    element_set_real(op->result_type, result, 0,
                     op->functions->unary.real(element_real(op->type, x[0], 0)));
}

static void unary_complex(const Operation *op, char *result, char *const *x)
{
    ScalarComplex z = element_complex(op->type, x[0], 0);
    element_set_complex(op->result_type, result, 0, op->functions->unary.complex(z));
}

static void binary_integer(const Operation *op, char *result, char *const *x)
{
    Type t = op->type;
    ScalarInt a = element_int(t, x[0], 0), b = element_int(op->second_type, x[1], 0);
    store_wrapped(op->result_type, result,
                  op->functions->binary.integer[integer_column(t)](a, b, integer_bits(t)));
}

static void binary_real(const Operation *op, char *result, char *const *x)
{
    double a = element_real(op->type, x[0], 0), b = element_real(op->second_type, x[1], 0);
    element_set_real(op->result_type, result, 0, op->functions->binary.real(a, b));
}

static void binary_complex(const Operation *op, char *result, char *const *x)
{
    ScalarComplex z = element_complex(op->type, x[0], 0),
                  w = element_complex(op->second_type, x[1], 0);
    element_set_complex(op->result_type, result, 0, op->functions->binary.complex(z, w));
}

typedef void Apply(const Operation *op, char *result, char *const *x);

static Apply *arithmetic(const Functions *f, Type type)
{
    if (type_is(type, CLASS_COMPLEX))
        return f->unary.complex ? unary_complex : f->binary.complex ? binary_complex : NULL;
    if (type_is(type, CLASS_FLOAT))
        return f->unary.real ? unary_real : f->binary.real ? binary_real : NULL;
    int column = integer_column(type);
    return f->unary.integer[column]    ? unary_integer
           : f->binary.integer[column] ? binary_integer
                                       : NULL;
}

/* At most one holds; none does if a NaN is involved. */
typedef struct {
    bool less, equal, greater;
} Order;

#define ORDER(a, b) ((Order){(a) < (b), (a) == (b), (a) > (b)})

static Order order_of(const Operation *op, char *const *x)
{
    if (type_is(op->type, CLASS_COMPLEX)) {
        ScalarComplex z = element_complex(op->type, x[0], 0),
                      w = element_complex(op->second_type, x[1], 0);
        return (Order){scalar_less_complex(z, w), z == w, scalar_less_complex(w, z)};
    }
    if (type_is(op->type, CLASS_FLOAT) && op->total_order) {
        int64_t a = element_total_order(op->type, x[0], 0);
        int64_t b = element_total_order(op->second_type, x[1], 0);
        return ORDER(a, b);
    }
    if (type_is(op->type, CLASS_FLOAT)) {
        double a = element_real(op->type, x[0], 0), b = element_real(op->second_type, x[1], 0);
        return ORDER(a, b);
    }
    ScalarInt a = element_int(op->type, x[0], 0), b = element_int(op->second_type, x[1], 0);
    return type_is(op->type, CLASS_SIGNED) ? ORDER((int64_t)a, (int64_t)b) : ORDER(a, b);
}

static void compare(const Operation *op, char *result, char *const *x)
{
    Order o = order_of(op, x);
    const bool holds[] = {
        [COMPARE_EQ] = o.equal,
        [COMPARE_NE] = !o.equal,
        [COMPARE_LT] = o.less,
        [COMPARE_GT] = o.greater,
        [COMPARE_LE] = o.less || o.equal,
        [COMPARE_GE] = o.greater || o.equal,
    };
    *result = holds[op->direction];
}

static void select_element(const Operation *op, char *result, char *const *x)
{
    if (*x[0])
        element_convert(op->result_type, result, op->second_type, x[1]);
    else
        element_convert(op->result_type, result, op->third_type, x[2]);
}

/* clamp(low, x, high) = minimum(maximum(low, x), high) */
static void clamp(const Operation *op, char *result, char *const *x)
{
    Cell raised;
    Operation half = *op;
    half.functions = &functions[OP_MAXIMUM];
    Apply *apply = arithmetic(half.functions, op->type);
    apply(&half, raised.bytes, x);
    half.functions = &functions[OP_MINIMUM];
    half.type = op->result_type;
    half.second_type = op->third_type;
    apply(&half, result, (char *[]){raised.bytes, x[2]});
}

static void make_complex(const Operation *op, char *result, char *const *x)
{
    element_set_complex(
        op->result_type, result, 0,
        scalar_complex(element_real(op->type, x[0], 0), element_real(op->second_type, x[1], 0)));
}

static void convert(const Operation *op, char *result, char *const *x)
{
    element_convert(op->result_type, result, op->type, x[0]);
}

static void reinterpret(const Operation *op, char *result, char *const *x)
{
    element_set_bits(op->result_type, result, 0, element_bits(op->type, x[0], 0));
}

/* To a float, it goes to the neighbour further from zero if the random fraction is below how far x
 * is on the way there; to an integer, likewise. */
static void stochastic_convert(const Operation *op, char *result, char *const *x)
{
    double value = element_real(op->type, x[0], 0), unit = 1;
    if (type_is(op->result_type, CLASS_FLOAT) && value != 0 && __builtin_isfinite(value)) {
        FloatFormat f = type_table[op->result_type].format;
        int exponent = (int)max64(__builtin_ilogb(value), 1 - f.bias);
        unit = __builtin_ldexp(1, exponent - f.mantissa_bits);
    }
    ScalarInt random = element_int(op->second_type, x[1], 0);
    element_set_real(op->result_type, result, 0,
                     unit *
                         scalar_round_stochastic(value / unit, random, type_bits(op->second_type)));
}

static void reduce_precision(const Operation *op, char *result, char *const *x)
{
    FloatFormat own = type_table[op->type].format;
    element_set_real(op->result_type, result, 0,
                     scalar_reduce_precision(element_real(op->type, x[0], 0), own.exponent_bits,
                                             own.bias, op->exponent_bits, op->mantissa_bits));
}

static Apply *const special[OP_COUNT] = {
    [OP_COMPARE] = compare,
    [OP_SELECT] = select_element,
    [OP_CLAMP] = clamp,
    [OP_COMPLEX] = make_complex,
    [OP_CONVERT] = convert,
    [OP_COPY] = convert,
    [OP_STOCHASTIC_CONVERT] = stochastic_convert,
    [OP_REDUCE_PRECISION] = reduce_precision,
};

static Type operand_type(const Instr *in, int index)
{
    return index < in->operand_count ? in->operands[index]->shape->type : in->shape->type;
}

void operation_resolve(Operation *op, Opcode opcode)
{
    op->functions = &functions[opcode];
    op->apply = special[opcode] ? special[opcode] : arithmetic(op->functions, op->type);
    if (opcode == OP_BITCAST_CONVERT && type_bytes(op->type) == type_bytes(op->result_type))
        op->apply = reinterpret;
}

Operation operation_of(const Instr *in)
{
    Operation op = {
        .type = operand_type(in, 0),
        .second_type = operand_type(in, 1),
        .third_type = operand_type(in, 2),
        .result_type = in->shape->type,
    };
    operation_resolve(&op, in->op);
    if (in->op == OP_BITCAST_CONVERT &&
        (type_bits(op.type) != type_bits(op.result_type) || type_bits(op.type) > 64))
        op.apply = NULL;
    if (in->op == OP_COMPARE) {
        op.direction = attr_int(in, ATTR_DIRECTION);
        op.total_order = attr_int(in, ATTR_COMPARE_ORDER) == ORDER_TOTAL;
    }
    if (in->op == OP_REDUCE_PRECISION) {
        op.exponent_bits = (int)min64(attr_int(in, ATTR_EXPONENT_BITS), 64);
        op.mantissa_bits = (int)min64(attr_int(in, ATTR_MANTISSA_BITS), 64);
    }
    return op;
}

Operation operation_accumulating(Opcode op, Type total, Type term)
{
    return (Operation){arithmetic(&functions[op], total), &functions[op], total, term,
                       .result_type = total};
}

/* A scalar operand, such as a bound of `clamp`, stands for every element. */
bool eval_elementwise(Step *s)
{
    Operation op = operation_of(s->in);
    if (!op.apply)
        return step_error(s, "%s is not defined for %s", op_name(s->in->op), type_name(op.type));
    char *x[MAX_ELEMENT_OPERANDS] = {0};
    int steps[MAX_ELEMENT_OPERANDS] = {0}, count = s->in->operand_count;
    for (int k = 0; k < count; k++) {
        x[k] = s->operands[k]->data;
        steps[k] = s->operands[k]->dims.count ? type_bytes(s->operands[k]->type) : 0;
    }
    char *result = s->result->data, *end = tensor_at(s->result, s->result->count);
    for (int size = type_bytes(op.result_type); result < end; result += size) {
        op.apply(&op, result, x);
        for (int k = 0; k < count; k++)
            x[k] += steps[k];
    }
    return true;
}
