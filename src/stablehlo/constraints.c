/* What StableHLO asks of an operation beyond what HLO asks of its instruction. */
#include "stablehlo/translator.h"

/* HLO lets these mix floating-point types. */
static void check_one_type(Translator *t, const Instr *in)
{
    int first = in->op == OP_SELECT;
    for (int i = first; i < in->operand_count; i++)
        if (in->operands[i]->shape->type != in->operands[first]->shape->type)
            FAIL(t, "its operands must have one element type, but are %s and %s",
                 TYPE_TEXT(t, in->operands[first]->shape), TYPE_TEXT(t, in->operands[i]->shape));
}

static void check_reducer(Translator *t, const Instr *in)
{
    Signature own = computation_signature(attr_computation(in, ATTR_TO_APPLY));
    const Shape *scalar = shape_scalar(t->module->shapes, in->operands[0]->shape->type);
    if (own.result->plain != scalar ||
        own.parameters->plain != shape_tuple(t->module->shapes, SHAPES(scalar, scalar)))
        FAIL(t, "its region must take two of %s, and return one", TYPE_TEXT(t, scalar));
}

static void check_map(Translator *t, const Instr *in)
{
    Ints axes = attr_ints(in, ATTR_DIMENSIONS);
    if (axes.count != in->shape->rank || !ints_are_iota(axes))
        FAIL(t, "'dimensions' must name all dimensions, in order");
}

static void check_product(Translator *t, const Instr *in)
{
    Type lhs = in->operands[0]->shape->type, rhs = in->operands[1]->shape->type;
    if (attr_present(in, ATTR_DOT_ALGORITHM) && attr_present(in, ATTR_OPERAND_PRECISION))
        FAIL(t, "with an algorithm, its precision must be DEFAULT");
    if (in->op == OP_CONVOLUTION && lhs != rhs &&
        !(type_is(lhs, CLASS_FLOAT) && type_is(rhs, CLASS_FLOAT)))
        check_one_type(t, in);
}

static void check_batches(Translator *t, const Instr *in)
{
    bool is_gather = in->op == OP_GATHER;
    const Shape *x = in->operands[0]->shape, *indices = in->operands[in->operand_count / 2]->shape;
    Ints own = attr_ints(in, is_gather ? ATTR_OPERAND_BATCHING_DIMS : ATTR_INPUT_BATCHING_DIMS);
    Ints paired = attr_ints(in, is_gather ? ATTR_START_BATCHING_DIMS : ATTR_SCATTER_BATCHING_DIMS);
    Ints indexed = attr_ints(in, is_gather ? ATTR_START_INDEX_MAP : ATTR_SCATTER_INDEX_MAP);
    if (!ints_are_sorted(own) || !ints_are_axes(ints_concat(t->arena, own, indexed), x->rank))
        FAIL(t, "its operand's batching dimensions must be in order, and not be indexed");
    else if (!ints_are_axes(paired, indices->rank) ||
             !ints_equal(ints_select(t->arena, x->dims, own),
                         ints_select(t->arena, indices->dims, paired)))
        FAIL(t, "the batching dimensions of its operand and its indices must have the same sizes");
}

static void check_aliases(Translator *t, const Instr *in)
{
    Aliases aliases = attr(in, ATTR_OUTPUT_ALIASING).aliases;
    FOR_EACH(alias, aliases) {
        bool has_operand = alias->operand >= 0 && alias->operand < in->operand_count;
        const Shape *part =
            has_operand ? shape_at(in->operands[alias->operand]->shape, alias->index) : NULL;
        const Shape *output = shape_at(in->shape, alias->output);
        if (!part || !output || !shape_same(part, output))
            FAIL(t, "an alias must pair a result and an operand of the same type");
    }
}

void check_constraints(Translator *t, const Instr *in)
{
    static void (*const checks[OP_COUNT])(Translator * t, const Instr *in) = {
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
    };
    if (op_has(in->op, TRAIT_ELEMENTWISE))
        check_one_type(t, in);
    else if (checks[in->op])
        checks[in->op](t, in);
}
