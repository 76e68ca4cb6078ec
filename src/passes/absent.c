/* The passes of upstream's hlo-opt that are not here, and why. */
#include "passes/plan.h"

static const struct {
    const char *reason;
    const char *const *names; /* Ends with NULL. */
} absences[] = {
    {"it is part of XLA's backend for GPUs",
     (const char *const[]){"all-gather-dynamic-slice-simplifier",
                           "all-gather-optimizer",
                           "all-reduce-contiguous",
                           "all-reduce-splitter",
                           "collective-quantizer",
                           "cublas-gemm-broadcast-folding-rewriter",
                           "cudnn-custom-call-converter",
                           "dot-algorithm-rewriter",
                           "dot_dimension_sorter",
                           "dot_normalizer",
                           "gpu_scatter_expander",
                           "operand_converter",
                           "reduction-degenerate-dim-remover",
                           "reduction-dimension-grouper",
                           "reduction-layout-normalizer",
                           "sanitize-constant-names",
                           "scatter-slice-simplifier",
                           "scatter_determinism_expander",
                           "topk-specializer",
                           "topk-splitter",
                           "triton-gemm-rewriter",
                           "windowed-einsum-handler",
                           NULL}},
    {"it places data in the separate memories of a GPU or a TPU",
     (const char *const[]){"convert-memory-placement-to-internal-annotations",
                           "host-memory-transfer-asyncifier", "host-offload-legalize",
                           "host-offloader", "host-offloading-prepare-elide-move-to-host",
                           "instruction-hoister", "memory-space-propagation", NULL}},
    {"it is for TPUs: XLA's pipelines for CPUs and GPUs do not run it",
     (const char *const[]){"ar-crs-combiner", "bfloat16-fold", "bfloat16-propagation",
                           "collective-transformation-reorderer", "reorder-convert-reduce-add",
                           "reorder-reduce-transpose", NULL}},
    {"it is part of XLA's own backend for CPUs, and expand-for-cpu prepares a module for ours",
     (const char *const[]){"change-op-data-type", "convolution-canonicalization",
                           "cpu-parallel-task-assigner", "literal-canonicalizer",
                           "recognize-reduce-window", "sub-byte-size-setter", NULL}},
    {"it only serves XLA's tests",
     (const char *const[]){
         "AssumeGatherIndicesInBoundRewriteToCopy", "ReduceWindowToReduceAndBroadcast",
         "sharding-format-picker", "test-only-algebraic-simplifier-with-onednn-enabled",
         "test-only-bar2hello", "test-only-foo2bar", "test-only-xla-builder", NULL}},
};

const char *pass_absence(Str name)
{
    for (int i = 0; i < COUNT_OF(absences); i++)
        for (const char *const *absent = absences[i].names; *absent; absent++)
            if (str_is(name, *absent))
                return absences[i].reason;
    return NULL;
}
