/* All the expanders, in an order in which none leaves work for an earlier one. */
#include "passes/plan.h"

static const PipelineStep steps[] = {
    /* First, while bitcasts still have the layouts that they were written for. */
    STEP(layout_assignment, .settings = {{"keep-pinned", false}}),
    STEP(sharding_remover),
    STEP(async_to_sync),
    STEP(defuser),
    STEP(call_inliner, .settings = {{"late", true}}),
    STEP(dce),
    STEP(mixed_precision_removal),
    STEP(dynamic_padder),
    STEP(scalar_operand_expander),
    STEP(conditional_to_select),
    STEP(batchnorm_expander),
    STEP(cholesky_expander),
    STEP(triangular_solve_expander),
    STEP(reduce_window_rewriter),
    STEP(scatter_expander),
    STEP(select_and_scatter_expander),
    STEP(ragged_dot_rewriter),
    STEP(scaled_dot_rewriter),
    STEP(scan_expander),
    STEP(stochastic_convert_decomposer),
    STEP(bitcast_dtypes_expander),
    STEP(rng_expander),
    STEP(rng_bit_generator_expander),
    STEP(map_inliner),
    STEP(dce),
};

const PipelineStep expand_for_cpu_steps = ONCE("expand-for-cpu", steps);

/* What comes before the steps. A schedule that was made for other instructions would mean nothing
 * after them, nor would a donation once dynamic sizes have become arrays of their own. */
bool pass_expand_for_cpu(UNUSED PassContext *cx, Module *m)
{
    int64_t attributes = m->attrs.count;
    module_set_attr(m, ATTR_IS_SCHEDULED, (AttrValue){.number = false});
    Signature signature = computation_signature(m->entry);
    if (signature.parameters->has_dynamic || signature.result->has_dynamic) {
        module_set_attr(m, ATTR_INPUT_OUTPUT_ALIAS, (AttrValue){0});
        module_set_attr(m, ATTR_BUFFER_DONOR, (AttrValue){0});
    }
    return m->attrs.count < attributes;
}
