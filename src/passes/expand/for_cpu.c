/* All the expanders, in an order in which none leaves work for an earlier one. */
#include "base/embed.h"
#include "passes/pass.h"
#include "passes/pipeline.h"

EMBED(for_cpu_yaml, "src/passes/expand/for_cpu.yaml");

static bool note_change(void *changed, UNUSED const char *pass, UNUSED const Module *m,
                        UNUSED Diags *diags)
{
    return *(bool *)changed = true;
}

bool pass_expand_for_cpu(PassContext *cx, Module *m)
{
    int64_t attributes = m->attrs.count;
    /* A schedule or a donation made for other instructions and layouts means nothing afterwards. */
    module_set_attr(m, ATTR_IS_SCHEDULED, (AttrValue){.number = false});
    module_set_attr(m, ATTR_INPUT_OUTPUT_ALIAS, (AttrValue){0});
    module_set_attr(m, ATTR_BUFFER_DONOR, (AttrValue){0});
    module_normalize(m);
    bool changed = m->attrs.count < attributes;
    Pipeline *pipeline = pipeline_from_text("expand-for-cpu", str_of(for_cpu_yaml), cx->diags);
    if (pipeline)
        pipeline_run(pipeline, m,
                     (PipelineOptions){
                         .has_peers = cx->has_peers, .after_pass = note_change, .user = &changed},
                     cx->diags);
    pipeline_free(pipeline);
    return changed;
}
