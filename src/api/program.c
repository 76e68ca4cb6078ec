/* hlo.h: running. */
#include "api/handles.h"
#include "custom/registry.h"
#include "run/named.h"
#include "run/solo.h"

#include <stdlib.h>

/* The inputs, or the outputs. */
typedef struct {
    ShapeList shapes;
    const char **texts;
    Tensor **tensors;
} Arrays;

struct hlo_context {
    Context *core;
    CustomCalls *custom_calls;
};

struct hlo_program {
    Solo *solo;
    Arena arena;
    Arrays inputs, outputs;
    const char *const *input_names;
};

hlo_context *hlo_context_new(size_t threads)
{
    enum { MOST_THREADS = 1024 };
    hlo_context *context = api_alloc(sizeof *context);
    context->core = context_new(threads < MOST_THREADS ? (int)threads : MOST_THREADS, 1);
    context->custom_calls = custom_calls_new();
    return context;
}

void hlo_context_free(hlo_context *context)
{
    if (!context)
        return;
    context_free(context->core);
    custom_calls_free(context->custom_calls);
    free(context);
}

bool hlo_context_add_custom_target(hlo_context *context, const hlo_custom_target *target,
                                   char **error)
{
    Diags diags = {0};
    return api_return(custom_calls_add(context->custom_calls, *target, &diags), &diags, error);
}

/* A caller's plain memory has no place for the present size of a dynamic dimension. */
static bool describe(Arena *arena, ShapeList shapes, Arrays *arrays, Diags *diags)
{
    *arrays = (Arrays){shapes, NEW_ARRAY(arena, const char *, shapes.count),
                       NEW_ARRAY(arena, Tensor *, shapes.count)};
    for (int64_t i = 0; i < shapes.count; i++) {
        Buf text = {0};
        shape_print(&text, shapes.at[i], false);
        arrays->texts[i] = buf_finish(&text, arena);
        if (shapes.at[i]->has_dynamic)
            return diag_error(diags, NOWHERE, "inputs and outputs must have static shapes, not %s",
                              arrays->texts[i]);
    }
    return true;
}

static bool prepare(hlo_program *p, const hlo_context *context, hlo_module *module,
                    const char *backend, Diags *diags)
{
    bool interprets = strcmp(backend, "interpreter") == 0;
    if (!interprets && strcmp(backend, "cpu") != 0)
        return diag_error(diags, NOWHERE,
                          "the backend is \"cpu\" or \"interpreter\", not \"%.200s\"", backend);
    if (!api_verify(module, diags))
        return false;
    RunOptions options = {.backend = interprets ? BACKEND_INTERPRETER : BACKEND_CPU,
                          .context = context ? context->core : NULL,
                          .custom_calls = context ? context->custom_calls : NULL};
    p->solo = solo_new(module->ir, options, diags);
    const Program *core = p->solo ? solo_program(p->solo) : NULL;
    if (core)
        p->input_names = named_input_labels(&p->arena, program_module(core), program_inputs(core));
    return core && describe(&p->arena, program_inputs(core), &p->inputs, diags) &&
           describe(&p->arena, program_outputs(core), &p->outputs, diags);
}

hlo_program *hlo_program_new(hlo_module *module, const char *backend, char **error)
{
    return hlo_program_new_in(NULL, module, backend, error);
}

hlo_program *hlo_program_new_in(hlo_context *context, hlo_module *module, const char *backend,
                                char **error)
{
    Diags diags = {0};
    hlo_program *program = api_alloc(sizeof *program);
    if (api_return(prepare(program, context, module, backend, &diags), &diags, error))
        return program;
    hlo_program_free(program);
    return NULL;
}

void hlo_program_free(hlo_program *program)
{
    if (!program)
        return;
    tensors_release(program->outputs.tensors, program->outputs.shapes.count);
    solo_free(program->solo);
    arena_free(&program->arena);
    free(program);
}

static const char *array_shape(const Arrays *arrays, size_t index)
{
    return index < (size_t)arrays->shapes.count ? arrays->texts[index] : NULL;
}

static size_t array_size(const Arrays *arrays, size_t index)
{
    return index < (size_t)arrays->shapes.count ? shape_bytes(arrays->shapes.at[index]) : 0;
}

size_t hlo_program_input_count(const hlo_program *program)
{
    return program->inputs.shapes.count;
}

size_t hlo_program_output_count(const hlo_program *program)
{
    return program->outputs.shapes.count;
}

const char *hlo_program_input_name(const hlo_program *program, size_t index)
{
    return index < hlo_program_input_count(program) ? program->input_names[index] : NULL;
}

const char *hlo_program_input_shape(const hlo_program *program, size_t index)
{
    return array_shape(&program->inputs, index);
}

const char *hlo_program_output_shape(const hlo_program *program, size_t index)
{
    return array_shape(&program->outputs, index);
}

size_t hlo_program_input_size(const hlo_program *program, size_t index)
{
    return array_size(&program->inputs, index);
}

size_t hlo_program_output_size(const hlo_program *program, size_t index)
{
    return array_size(&program->outputs, index);
}

/* Whether an input's memory is no other input's too. */
static bool stands_alone(const Arrays *inputs, int64_t input)
{
    const Tensor *x = inputs->tensors[input];
    for (int64_t i = 0; i < inputs->shapes.count; i++) {
        const Tensor *y = inputs->tensors[i];
        if (i != input && (uintptr_t)x->data < (uintptr_t)y->data + tensor_bytes(y) &&
            (uintptr_t)y->data < (uintptr_t)x->data + tensor_bytes(x))
            return false;
    }
    return true;
}

/* Any other output is computed aside and then copied, so it may overlap the inputs as it likes. */
static void donate_inputs(hlo_program *program, void *const *outputs)
{
    Arrays *in = &program->inputs, *out = &program->outputs;
    for (int64_t i = 0; i < out->shapes.count; i++) {
        int64_t donor = program_donor(solo_program(program->solo), i);
        if (donor >= 0 && in->tensors[donor]->data == outputs[i] && stands_alone(in, donor)) {
            tensor_release(out->tensors[i]);
            out->tensors[i] = tensor_retain(in->tensors[donor]);
        }
    }
}

bool hlo_program_run(hlo_program *program, const void *const *inputs, void *const *outputs,
                     char **error)
{
    Diags diags = {0};
    Arrays *in = &program->inputs, *out = &program->outputs;
    for (int64_t i = 0; i < in->shapes.count; i++) {
        in->tensors[i] = tensor_borrow(in->shapes.at[i]->type, in->shapes.at[i]->dims, inputs[i]);
        if (!in->tensors[i])
            out_of_memory();
    }
    donate_inputs(program, outputs);
    bool ok = solo_run(program->solo, in->tensors, out->tensors, &diags);
    for (int64_t i = 0; i < out->shapes.count; i++) {
        if (out->tensors[i] && out->tensors[i]->borrowed)
            tensors_release(&out->tensors[i], 1);
        else if (ok && out->tensors[i]->count)
            memcpy(outputs[i], out->tensors[i]->data, tensor_bytes(out->tensors[i]));
    }
    tensors_release(in->tensors, in->shapes.count);
    return api_return(ok, &diags, error);
}
