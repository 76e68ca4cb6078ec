/* Rewrites what HLO has and StableHLO lacks, on the printer's copy of the module. Passes do most of
 * it. What is left here concerns the printer alone, and the last two leave invalid HLO. */
#include "stablehlo/printing.h"

#include "infer/infer.h"
#include "passes/expand/expand.h"
#include "passes/pipeline.h"

static const char passes[] = "upgrade,hlo-descheduler,async-to-sync,defuser,dynamic-index-splitter,"
                             "scaled-dot-rewriter,scan-expander,stochastic_convert_decomposer,"
                             "bf16-mixed-precision-removal";

/* A bitcast is a reshape between the orders that the two layouts give. */
static Instr *bitcast(Builder *b, Instr *in)
{
    const Shape *from = in->operands[0]->shape, *to = in->shape;
    if (from->layout.details || to->layout.details || from->element_count != to->element_count ||
        type_bits(from->type) != type_bits(to->type) || !shape_is_array(to))
        return NULL;
    Instr *x = build_from_memory_order(b, build_to_memory_order(b, in->operands[0]), to);
    return from->type == to->type ? x : build_bitcast_convert(b, x, to->type);
}

/* Operand i goes to device i, as block i of one array would. */
static Instr *all_to_all(Builder *b, Instr *in)
{
    if (attr_present(in, ATTR_DIMENSIONS))
        return NULL;
    Ints dims = in->operands[0]->shape->dims;
    InstrVec blocks = {0};
    for (int i = 0; i < in->operand_count; i++)
        VEC_PUSH(b->arena, &blocks,
                 build_reshape(b, in->operands[i], ints_concat(b->arena, INTS(1), dims)));
    Attrs attrs = attrs_with(b->arena, attrs_without(b->arena, in->attrs, ATTR_SHARDING),
                             WITH(DIMENSIONS, .ints = INTS(0)));
    Instr *all =
        build(b, OP_ALL_TO_ALL, NULL, INSTRS(build_concatenate(b, instrs_of(blocks), 0)), attrs);
    for (int i = 0; i < in->operand_count; i++)
        blocks.at[i] = build_reshape(b, build_slice_axis(b, all, 0, i, i + 1), dims);
    return build_tuple(b, instrs_of(blocks));
}

/* StableHLO's take one operand. */
static Instr *one_by_one(Builder *b, Instr *in)
{
    if (!shape_is_tuple(in->shape) || attr_present(in, ATTR_PERMUTE_SLICE_SIZES))
        return NULL;
    InstrVec parts = {0};
    for (int i = 0; i < min64(in->operand_count, in->shape->elements.count); i++)
        VEC_PUSH(b->arena, &parts,
                 build_like(b, in, in->shape->elements.at[i], INSTRS(in->operands[i])));
    return build_tuple(b, instrs_of(parts));
}

/* HLO lets a reducer have another precision than what it reduces. */
static Instr *in_reducers_type(Builder *b, Instr *in)
{
    Type type = attr_computation(in, ATTR_TO_APPLY)->root->shape->type;
    ShapeList results = shape_leaves(b->arena, in->shape);
    bool is_mixed = false;
    for (int i = 0;
         type_is(type, CLASS_FLOAT) && results.count == in->operand_count && i < results.count; i++)
        is_mixed |= in->operands[i]->shape->type != type || results.at[i]->type != type;
    if (!is_mixed)
        return in->op == OP_REDUCE_SCATTER ? one_by_one(b, in) : NULL;
    InstrVec parts = {0};
    for (int i = 0; i < in->operand_count; i++) {
        Instr *reduced = build_like(b, in, shape_with_type(results.at[i], type),
                                    INSTRS(build_convert(b, in->operands[i], type)));
        VEC_PUSH(b->arena, &parts, build_convert(b, reduced, results.at[i]->type));
    }
    return shape_is_tuple(in->shape) ? build_tuple(b, instrs_of(parts)) : parts.at[0];
}

/* StableHLO's would look only at the real part. */
static Instr *convert(Builder *b, Instr *in)
{
    Instr *x = in->operands[0];
    if (in->shape->type != TYPE_PRED || !type_is(x->shape->type, CLASS_COMPLEX))
        return NULL;
    return build_compare(b, COMPARE_NE, x, build_zeros(b, x->shape));
}

static Instr *dependency(Builder *b, Instr *in)
{
    return build_get_tuple_element(
        b, build_unary(b, OP_OPT_BARRIER, build_tuple(b, instr_operands(in))), 0);
}

/* A copy is its operand, but a sharding needs an operation to be on. */
static Instr *copy(Builder *b, Instr *in)
{
    if (!attr_present(in, ATTR_SHARDING) || !shape_is_array(in->shape))
        return NULL;
    return build(b, OP_RESHAPE, in->shape, instr_operands(in), in->attrs);
}

static Instr *convolution(Builder *b, Instr *in)
{
    if (attr_present(in, ATTR_SPARSITY_CONFIG))
        return builder_fail(b, "its operands are sparse");
    if (in->operands[0]->shape->type != in->operands[1]->shape->type)
        for (int i = 0; i < 2; i++)
            instr_set_operand(in, i, build_convert(b, in->operands[i], in->shape->type));
    return NULL;
}

/* StableHLO's have a vector of the result's sizes as their last operand. */
static Instr *random_numbers(Builder *b, Instr *in)
{
    if (in->operand_count == 2)
        instr_set_operands(in, INSTRS(in->operands[0], in->operands[1],
                                      build_vector(b, TYPE_S64, in->shape->dims)));
    return NULL;
}

static Instr *dynamic_reshape(Builder *b, Instr *in)
{
    InstrVec sizes = {0};
    for (int i = 1; i < in->operand_count; i++)
        VEC_PUSH(b->arena, &sizes, build_reshape(b, in->operands[i], INTS(1)));
    instr_set_operands(in, INSTRS(in->operands[0], sizes.count
                                                       ? build_concatenate(b, instrs_of(sizes), 0)
                                                       : build_vector(b, TYPE_S32, NO_INTS)));
    return NULL;
}

static Instr *(*const lowerings[OP_COUNT])(Builder *b, Instr *in) = {
    [OP_BITCAST] = bitcast,
    [OP_ALL_TO_ALL] = all_to_all,
    [OP_COLLECTIVE_PERMUTE] = one_by_one,
    [OP_COLLECTIVE_BROADCAST] = one_by_one,
    [OP_ALL_REDUCE] = in_reducers_type,
    [OP_REDUCE_SCATTER] = in_reducers_type,
    [OP_CONVERT] = convert,
    [OP_ADD_DEPENDENCY] = dependency,
    [OP_COPY] = copy,
    [OP_CONVOLUTION] = convolution,
    [OP_RNG] = random_numbers,
    [OP_DYNAMIC_RESHAPE] = dynamic_reshape,
};

/* chlo.top_k finds only the largest. */
static bool needs_sorting(const Module *m)
{
    FOR_EACH_COMPUTATION(c, m)
        FOR_EACH_INSTR(in, c)
            if (in->op == OP_TOPK && !attr_int(in, ATTR_LARGEST))
                return true;
    return false;
}

bool lower_for_stablehlo(Module *m, Diags *diags)
{
    Arena arena = {0};
    Pipeline *pipeline = pipeline_from_names(
        arena_printf(&arena, "%s%s", passes, needs_sorting(m) ? ",topk-decomposer" : ""), diags);
    bool ok = pipeline && pipeline_run(pipeline, m, (PipelineOptions){0}, diags);
    pipeline_free(pipeline);
    for (Computation *c = m->first; ok && c; c = computation_next(c))
        for (Instr *in = c->first; ok && in; in = instr_next(in)) {
            Builder b = builder_before(in, &arena);
            Instr *lowered = lowerings[in->op] ? lowerings[in->op](&b, in) : NULL;
            ok = !b.error || instr_error(diags, in, instr_place(in),
                                         "StableHLO cannot express it: %s", b.error);
            if (ok && lowered) {
                instr_replace_uses(in, lowered);
                instr_remove(in);
            }
        }
    arena_free(&arena);
    return ok;
}
