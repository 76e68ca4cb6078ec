/* The backend's passes: two pipelines, and between them the rewrites that the runtime asks for. */
#include "base/embed.h"
#include "cpu/cpu.h"
#include "cpu/library.h"

EMBED(simplify_yaml, "src/cpu/simplify.yaml");
EMBED(fuse_yaml, "src/cpu/fuse.yaml");

static bool run(const char *name, const char *yaml, Module *m, PipelineOptions options,
                Diags *diags)
{
    Pipeline *pipeline = pipeline_from_text(name, str_of(yaml), diags);
    bool ok = pipeline && pipeline_run(pipeline, m, options, diags);
    pipeline_free(pipeline);
    return ok;
}

bool cpu_prepare(Module *m, PipelineOptions options, Diags *diags)
{
    if (!module_verify(m, VERIFY_RUNNABLE, diags) ||
        !run("simplify.yaml", simplify_yaml, m, options, diags))
        return false;
    if (library_prepare(m))
        module_normalize(m);
    return run("fuse.yaml", fuse_yaml, m, options, diags);
}
