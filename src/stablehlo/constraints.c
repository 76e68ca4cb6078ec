/* What StableHLO asks of an operation beyond what HLO asks of its instruction. */
#include "stablehlo/operation.h"

#include "infer/builder.h"

/* HLO lets these mix floating-point types. */
static void check_one_type(Builder *b, const Instr *in)
{
    int first = in->op == OP_SELECT;
    for (int i = first; i < in->operand_count; i++)
        if (in->operands[i]->shape->type != in->operands[first]->shape->type)
            builder_fail(b, "its operands must have one element type, but are %s and %s",
                         type_text(b->arena, in->operands[first]->shape),
                         type_text(b->arena, in->operands[i]->shape));
}

static void check_reducer(Builder *b, const Instr *in)
{
    Signature own = computation_signature(attr_computation(in, ATTR_TO_APPLY));
    const Shape *scalar = shape_scalar(in->shape->table, in->operands[0]->shape->type);
    if (own.result->plain != scalar ||
        (shape_is_array(in->shape) && in->shape->type != scalar->type) ||
        own.parameters->plain != shape_tuple(in->shape->table, SHAPES(scalar, scalar)))
        builder_fail(b, "its region must take two of %s, and return one",
                     type_text(b->arena, scalar));
}

static void check_map(Builder *b, const Instr *in)
{
    Ints axes = attr_ints(in, ATTR_DIMENSIONS);
    if (axes.count != in->shape->rank || !ints_are_iota(axes))
        builder_fail(b, "'dimensions' must name all dimensions, in order");
}

static void check_product(Builder *b, const Instr *in)
{
    Type lhs = in->operands[0]->shape->type, rhs = in->operands[1]->shape->type;
    if (attr_present(in, ATTR_DOT_ALGORITHM) && attr_present(in, ATTR_OPERAND_PRECISION))
        builder_fail(b, "with an algorithm, its precision must be DEFAULT");
    if (in->op == OP_CONVOLUTION && lhs != rhs &&
        !(type_is(lhs, CLASS_FLOAT) && type_is(rhs, CLASS_FLOAT)))
        check_one_type(b, in);
}

static void check_batches(Builder *b, const Instr *in)
{
    bool is_gather = in->op == OP_GATHER;
    const Shape *x = in->operands[0]->shape, *indices = in->operands[in->operand_count / 2]->shape;
    Ints own = attr_ints(in, is_gather ? ATTR_OPERAND_BATCHING_DIMS : ATTR_INPUT_BATCHING_DIMS);
    Ints paired = attr_ints(in, is_gather ? ATTR_START_BATCHING_DIMS : ATTR_SCATTER_BATCHING_DIMS);
    Ints indexed = attr_ints(in, is_gather ? ATTR_START_INDEX_MAP : ATTR_SCATTER_INDEX_MAP);
    if (!ints_are_sorted(own) || !ints_are_axes(ints_concat(b->arena, own, indexed), x->rank))
        builder_fail(b, "its operand's batching dimensions must be in order, and not be indexed");
    else if (!ints_are_axes(paired, indices->rank) ||
             !ints_equal(ints_select(b->arena, x->dims, own),
                         ints_select(b->arena, indices->dims, paired)))
        builder_fail(
            b, "the batching dimensions of its operand and its indices must have the same sizes");
}

static void check_aliases(Builder *b, const Instr *in)
{
    Aliases aliases = attr(in, ATTR_OUTPUT_ALIASING).aliases;
    FOR_EACH(alias, aliases) {
        bool has_operand = alias->operand >= 0 && alias->operand < in->operand_count;
        const Shape *part =
            has_operand ? shape_at(in->operands[alias->operand]->shape, alias->index) : NULL;
        const Shape *output = shape_at(in->shape, alias->output);
        if (!part || !output || !shape_same(part, output))
            builder_fail(b, "an alias must pair a result and an operand of the same type");
    }
}

static void check_tokens(Builder *b, const Instr *in)
{
    for (int i = 0; i < in->operand_count; i++)
        if (!shape_is_token(in->operands[i]->shape))
            builder_fail(b, "its operands must be tokens");
}

static void check_static(Builder *b, const Instr *in)
{
    if (in->shape->has_dynamic)
        builder_fail(b, "its results must have static shapes");
}

static void check_reshape(Builder *b, const Instr *in)
{
    if (in->shape->dynamic & (in->shape->dynamic - 1))
        builder_fail(b, "its result can have only one dynamic dimension");
}

static void check_generator(Builder *b, const Instr *in)
{
    if (!shape_is_tuple(in->shape))
        builder_fail(b, "its results must be the new state and the numbers");
}

static void check_widths(Builder *b, const Instr *in)
{
    if ((in->shape->type == TYPE_PRED) != (in->operands[0]->shape->type == TYPE_PRED))
        builder_fail(
            b, "a boolean is one bit in StableHLO and eight in HLO, so its bits do not carry over");
}

const char *broken_constraint(Arena *arena, const Instr *in)
{
    static void (*const checks[OP_COUNT])(Builder * b, const Instr *in) = {
        [OP_CONCATENATE] = check_one_type,
        [OP_PAD] = check_one_type,
        [OP_ALL_REDUCE] = check_reducer,
        [OP_REDUCE_SCATTER] = check_reducer,
        [OP_MAP] = check_map,
        [OP_DOT] = check_product,
        [OP_CONVOLUTION] = check_product,
        [OP_GATHER] = check_batches,
        [OP_SCATTER] = check_batches,
        [OP_CUSTOM_CALL] = check_aliases,
        [OP_AFTER_ALL] = check_tokens,
        [OP_INFEED] = check_static,
        [OP_RESHAPE] = check_reshape,
        [OP_RNG_BIT_GENERATOR] = check_generator,
        [OP_BITCAST_CONVERT] = check_widths,
    };
    Builder b = {.arena = arena}; /* Only for its first error. */
    if (op_has(in->op, TRAIT_ELEMENTWISE) && in->op != OP_STOCHASTIC_CONVERT)
        check_one_type(&b, in);
    else if (checks[in->op])
        checks[in->op](&b, in);
    return b.error;
}
