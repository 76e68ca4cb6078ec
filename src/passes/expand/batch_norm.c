/* Batch normalization as sums and elementwise arithmetic. */
#include "passes/expand/expand.h"

typedef struct {
    Builder *b;
    const Instr *in;
    Ints dims, other_axes;
    int64_t feature;
    Type type;
} Norm;

static Instr *operand(const Norm *n, int i)
{
    return build_as(n->b, n->in->operands[i], n->type);
}

/* Combines each element with its feature's value. */
static Instr *per_feature(const Norm *n, Opcode op, Instr *x, Instr *values)
{
    return build_binary(n->b, op, x, build_broadcast(n->b, values, n->dims, INTS(n->feature)));
}

static Instr *mean_of_sum(const Norm *n, Instr *sum)
{
    int64_t count = ints_product(ints_select(n->b->arena, n->dims, n->other_axes));
    return build_with_real(n->b, OP_DIVIDE, sum, (double)count);
}

static Instr *mean_of(const Norm *n, Instr *x)
{
    return mean_of_sum(n, build_sum(n->b, x, n->other_axes));
}

static Instr *deviation(const Norm *n, Instr *variance)
{
    double epsilon = attr(n->in, ATTR_EPSILON).real;
    return build_unary(n->b, OP_SQRT, build_with_real(n->b, OP_ADD, variance, epsilon));
}

/* centred / deviation * scale + offset */
static Instr *normalize(const Norm *n, Instr *centred, Instr *variance)
{
    Instr *normal = per_feature(n, OP_DIVIDE, centred, deviation(n, variance));
    return per_feature(n, OP_ADD, per_feature(n, OP_MULTIPLY, normal, operand(n, 1)),
                       operand(n, 2));
}

static Instr *three_results(const Norm *n, Instrs results)
{
    Instr *parts[3];
    for (int i = 0; i < 3; i++)
        parts[i] = build_as(n->b, results.at[i], n->in->shape->elements.at[i]->type);
    return build_tuple(n->b, (Instrs){parts, 3});
}

static Instr *expand_inference(const Norm *n)
{
    Instr *centred = per_feature(n, OP_SUBTRACT, operand(n, 0), operand(n, 3));
    return build_as(n->b, normalize(n, centred, operand(n, 4)), n->in->shape->type);
}

static Instr *expand_training(const Norm *n)
{
    Instr *x = operand(n, 0), *mean = mean_of(n, x);
    Instr *centred = per_feature(n, OP_SUBTRACT, x, mean);
    Instr *variance = mean_of(n, build_binary(n->b, OP_MULTIPLY, centred, centred));
    return three_results(n, INSTRS(normalize(n, centred, variance), mean, variance));
}

/* With z the normalized input and g the output's gradient:
 * dscale = sum(g z), doffset = sum(g), dx = (g - mean(g) - z mean(g z)) scale / deviation. */
static Instr *expand_grad(const Norm *n)
{
    Builder *b = n->b;
    Instr *g = operand(n, 4), *spread = deviation(n, operand(n, 3));
    Instr *centred = per_feature(n, OP_SUBTRACT, operand(n, 0), operand(n, 2));
    Instr *z = per_feature(n, OP_DIVIDE, centred, spread);
    Instr *dscale = build_sum(b, build_binary(b, OP_MULTIPLY, g, z), n->other_axes);
    Instr *doffset = build_sum(b, g, n->other_axes);
    Instr *dx = per_feature(n, OP_SUBTRACT, g, mean_of_sum(n, doffset));
    dx = build_binary(b, OP_SUBTRACT, dx, per_feature(n, OP_MULTIPLY, z, mean_of_sum(n, dscale)));
    dx = per_feature(n, OP_MULTIPLY, dx, build_binary(b, OP_DIVIDE, operand(n, 1), spread));
    return three_results(n, INSTRS(dx, dscale, doffset));
}

static Instr *expand_batch_norm(Builder *b, Instr *in)
{
    if (!attr_present(in, ATTR_FEATURE_INDEX) || instr_is_dynamic(in))
        return NULL;
    const Shape *x = in->operands[0]->shape;
    int64_t feature = attr_int(in, ATTR_FEATURE_INDEX);
    Ints others = ints_complement(b->arena, INTS(feature), x->rank);
    Norm n = {b, in, x->dims, others, feature, working_type(x->type)};
    if (in->op == OP_BATCH_NORM_INFERENCE)
        return expand_inference(&n);
    return in->op == OP_BATCH_NORM_TRAINING ? expand_training(&n) : expand_grad(&n);
}

bool pass_batchnorm_expander(PassContext *cx, Computation *c)
{
    return expand_each(cx, c, expand_batch_norm);
}
