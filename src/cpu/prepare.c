/* The backend's passes. */
#include "cpu/cpu.h"
#include "cpu/runtime_calls.h"
#include "passes/plan.h"

static bool verify_runnable(PassContext *cx, Module *m)
{
    module_verify(m, VERIFY_RUNNABLE, cx->diags);
    return false;
}

static bool prepare_runtime_calls(UNUSED PassContext *cx, Module *m)
{
    return runtime_calls_prepare(m);
}

static const Pass verifier = {"cpu-verifier", .on_module = verify_runnable};
static const Pass runtime_calls = {"cpu-runtime-calls", .on_module = prepare_runtime_calls};

static const PipelineStep steps[] = {
    /* Few opcodes, static shapes, row-major arrays. */
    {.pass = &verifier},
    STEP(upgrade),
    STEP(expand_for_cpu),
    INCLUDE(default_steps),
    STEP(flatten_call_graph),
    STEP(loop_constant_sinking),
    STEP(loop_hoisting),
    STEP(elementwise_loop_unroller),
    INCLUDE(default_steps),
    STEP(applied_loop_expander),
    {.pass = &runtime_calls},

    /* Kernels, their order, and the copies between them. */
    STEP(dce),
    STEP(product_tiler),
    STEP(flatten_call_graph),
    STEP(scatter_splitter),
    STEP(reduction_splitter),
    STEP(fusion),
    STEP(while_double_buffering),
    STEP(donated_argument_copier),
    STEP(memory_scheduler),
    STEP(copy_insertion),
};

const Pipeline cpu_pipeline = {.top = ONCE("cpu", steps)};

bool cpu_prepare(Module *m, PipelineOptions options, Diags *diags)
{
    return pipeline_run(&cpu_pipeline, m, options, diags);
}
