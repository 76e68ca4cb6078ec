/* hlo.h: modules, passes and walking. */
#include "api/handles.h"
#include "load/load.h"
#include "passes/pipeline.h"
#include "text/printer.h"
#include "text/reader.h"

#include <stdlib.h>

const char *hlo_version(void)
{
    return HLO_TOOLS_VERSION;
}

void *api_alloc(size_t size)
{
    void *memory = calloc(1, size);
    if (!memory)
        out_of_memory();
    return memory;
}

char *api_text(Buf *text)
{
    buf_view(text);
    return text->at;
}

bool api_return(bool ok, Diags *diags, char **error)
{
    if (!ok && error) {
        Buf text = {0};
        diags_print(&text, diags, "libhlo", false);
        text.count -= text.count > 0; /* The last newline. */
        *error = api_text(&text);
    }
    diags_free(diags);
    return ok;
}

static hlo_module *wrap(Module *ir, Diags *diags, char **error)
{
    if (!api_return(ir, diags, error))
        return NULL;
    hlo_module *module = api_alloc(sizeof *module);
    module->ir = ir;
    return module;
}

hlo_module *hlo_module_new(const char *name)
{
    hlo_module *module = wrap(module_new(""), &(Diags){0}, NULL);
    module->ir->name = api_name(&module->ir->arena, name);
    return module;
}

hlo_module *hlo_module_parse(const char *text, char **error)
{
    Diags diags = {0};
    return wrap(module_load_bytes("<text>", str_of(text), (LoadOptions){0}, &diags), &diags, error);
}

hlo_module *hlo_module_load(const char *path, char **error)
{
    Diags diags = {0};
    return wrap(module_load(path, (LoadOptions){0}, &diags), &diags, error);
}

void hlo_module_free(hlo_module *module)
{
    if (module)
        module_free(module->ir);
    free(module);
}

Module *api_settled(hlo_module *module)
{
    Computation *c = module->builders ? NULL : module->ir->first;
    while (c && !c->edited)
        c = c->next;
    if (c) {
        module_normalize(module->ir);
        module->changed = true;
    }
    return module->ir;
}

static bool is_complete(hlo_module *module, Diags *diags)
{
    const char *lack = module->spoiled               ? "was left unusable by a pass that failed"
                       : module->builders            ? "has a builder that is not finished"
                       : !api_settled(module)->entry ? "has no entry computation"
                                                     : NULL;
    return !lack || diag_error(diags, NOWHERE, "module '%.200s' %s", module->ir->name, lack);
}

char *hlo_module_print(hlo_module *module, char **error)
{
    Diags diags = {0};
    Buf text = {0};
    if (!api_return(is_complete(module, &diags), &diags, error))
        return NULL;
    module_print(&text, module->ir, (PrintOptions){0});
    return api_text(&text);
}

bool api_verify(hlo_module *module, Diags *diags)
{
    return is_complete(module, diags) && module_verify(module->ir, VERIFY_SHAPES, diags);
}

bool hlo_module_verify(hlo_module *module, char **error)
{
    Diags diags = {0};
    return api_return(api_verify(module, &diags), &diags, error);
}

static bool note_change(void *module, UNUSED const char *pass, UNUSED const Module *m,
                        UNUSED Diags *diags)
{
    ((hlo_module *)module)->changed = true;
    return true;
}

/* Frees the pipeline. */
static bool run_pipeline(hlo_module *module, Pipeline *pipeline, unsigned flags, Diags *diags)
{
    bool ok = pipeline && api_verify(module, diags);
    if (ok && flags & ~HLO_FAST_MATH)
        ok = diag_error(diags, NOWHERE, "this version knows no flag but HLO_FAST_MATH");
    if (ok) {
        PipelineOptions options = {.fast_math = flags, .after_pass = note_change, .user = module};
        ok = pipeline_run(pipeline, module->ir, options, diags);
        module->spoiled = !ok;
    }
    pipeline_free(pipeline);
    return ok;
}

bool hlo_module_run_passes(hlo_module *module, const char *passes, unsigned flags, char **error)
{
    Diags diags = {0};
    Pipeline *pipeline = pipeline_from_names_with(passes, own_passes(module->passes), &diags);
    return api_return(run_pipeline(module, pipeline, flags, &diags), &diags, error);
}

bool hlo_module_optimize(hlo_module *module, unsigned flags, char **error)
{
    Diags diags = {0};
    Pipeline *pipeline = pipeline_default(&diags);
    return api_return(run_pipeline(module, pipeline, flags, &diags), &diags, error);
}

const char *hlo_module_name(const hlo_module *module)
{
    return module->ir->name;
}

hlo_computation *hlo_module_entry(hlo_module *module)
{
    return computation_handle(api_settled(module)->entry);
}

hlo_computation *hlo_module_first_computation(hlo_module *module)
{
    return computation_handle(api_settled(module)->first);
}

hlo_computation *hlo_computation_next(const hlo_computation *computation)
{
    return computation_handle(computation_next(computation_behind(computation)));
}

const char *hlo_computation_name(const hlo_computation *computation)
{
    return computation_behind(computation)->name;
}

hlo_instruction *hlo_computation_root(const hlo_computation *computation)
{
    return instr_handle(computation_behind(computation)->root);
}

hlo_instruction *hlo_computation_parameter(const hlo_computation *computation, size_t index)
{
    InstrVec parameters = computation_behind(computation)->parameters;
    return index < (size_t)parameters.count ? instr_handle(parameters.at[index]) : NULL;
}

hlo_instruction *hlo_computation_first_instruction(const hlo_computation *computation)
{
    return instr_handle(computation_behind(computation)->first);
}

hlo_instruction *hlo_instruction_next(const hlo_instruction *instruction)
{
    return instr_handle(instr_next(instr_behind(instruction)));
}

const char *hlo_instruction_name(const hlo_instruction *instruction)
{
    return instr_behind(instruction)->name;
}

const char *hlo_instruction_opcode(const hlo_instruction *instruction)
{
    return op_name(instr_behind(instruction)->op);
}

char *hlo_instruction_shape(const hlo_instruction *instruction)
{
    Buf text = {0};
    shape_print(&text, instr_behind(instruction)->shape, true);
    return api_text(&text);
}

hlo_instruction *hlo_instruction_operand(const hlo_instruction *instruction, size_t index)
{
    const Instr *in = instr_behind(instruction);
    return index < (size_t)in->operand_count ? instr_handle(in->operands[index]) : NULL;
}

hlo_computation *hlo_instruction_callee(const hlo_instruction *instruction, size_t index)
{
    const Instr *in = instr_behind(instruction);
    if (index >= (size_t)instr_callee_count(in))
        return NULL;
    return computation_handle(instr_callee(in, (int)index));
}

char *hlo_instruction_attribute(const hlo_instruction *instruction, const char *name)
{
    FOR_EACH(a, instr_behind(instruction)->attrs) {
        if (!str_is(attr_table[a->id].name, name))
            continue;
        Buf text = {0};
        attr_print(&text, a->id, a->value);
        return api_text(&text);
    }
    return NULL;
}
