#include "run/run.h"

#include "cpu/cpu.h"
#include "infer/infer.h"

#include <stdlib.h>

struct Program {
    Arena arena;
    RunOptions options;
    Module *module;
    ShapeList inputs, outputs;
    Module *prepared;       /* By the CPU backend's passes. */
    Executable *executable; /* NULL for the interpreter. */
    Context *own_context;
};

static bool upgrade(Module *m, Diags *diags)
{
    Pipeline *pipeline = pipeline_from_names("upgrade", diags);
    bool ok = pipeline && pipeline_run(pipeline, m, (PipelineOptions){0}, diags);
    pipeline_free(pipeline);
    return ok;
}

static bool is_runnable(Program *p, const Instr *in, Diags *diags)
{
    if (in->shape->has_dynamic && shape_bytes(in->shape) < 0)
        return diag_error(diags, instr_place(in),
                          "cannot run '%s': its shape %s has a dimension without a bound", in->name,
                          shape_text(&p->arena, in->shape));
    return infer_check_runnable(in, diags);
}

static bool all_runnable(Program *p, Diags *diags)
{
    FOR_EACH_COMPUTATION(c, p->module)
        FOR_EACH_INSTR(in, c)
            if (!is_runnable(p, in, diags))
                return false;
    return true;
}

static bool compile(Program *p, Diags *diags)
{
    CpuOptions options = {.profile = p->options.profile,
                          .seed = p->options.seed,
                          .custom_calls = p->options.custom_calls,
                          .progress = p->options.progress};
    if (!p->options.context)
        p->options.context = p->own_context = context_new(p->options.threads, 1);
    p->prepared = module_clone(p->module);
    return cpu_prepare(p->prepared, (PipelineOptions){.has_peers = p->options.has_peers}, diags) &&
           (p->executable = cpu_compile(p->prepared, options, diags));
}

Program *program_new(const Module *m, RunOptions options, Diags *diags)
{
    Program *p = calloc(1, sizeof *p);
    if (!p)
        out_of_memory();
    *p = (Program){.options = options, .module = module_clone(m)};
    if (!upgrade(p->module, diags) || !all_runnable(p, diags) ||
        (options.backend == BACKEND_CPU && !compile(p, diags))) {
        program_free(p);
        return NULL;
    }
    Signature signature = computation_signature(p->module->entry);
    p->inputs = shape_arrays(&p->arena, signature.parameters);
    p->outputs = shape_arrays(&p->arena, signature.result);
    return p;
}

void program_free(Program *p)
{
    if (!p)
        return;
    executable_free(p->executable);
    context_free(p->own_context);
    module_free(p->prepared);
    module_free(p->module);
    arena_free(&p->arena);
    free(p);
}

const Module *program_module(const Program *p)
{
    return p->module;
}

ShapeList program_inputs(const Program *p)
{
    return p->inputs;
}

ShapeList program_outputs(const Program *p)
{
    return p->outputs;
}

InstrTimes program_times(Arena *arena, const Program *p)
{
    return p->executable && p->options.profile ? executable_times(arena, p->executable)
                                               : (InstrTimes){0};
}

int64_t program_donor(const Program *p, int64_t output)
{
    const Executable *exe = p->executable;
    return exe && exe->donors.at[output].in_place ? exe->donors.at[output].input : -1;
}

/* Counts `*skip` down over the arrays in a shape. If it reaches one, `path` leads there. */
static bool find_array(Arena *arena, const Shape *shape, int64_t *skip, IntVec *path)
{
    if (!shape_is_tuple(shape))
        return shape_arrays(arena, shape).count && (*skip)-- == 0;
    for (int64_t i = 0; i < shape->elements.count; i++) {
        VEC_PUSH(arena, path, i);
        if (find_array(arena, shape->elements.at[i], skip, path))
            return true;
        path->count--;
    }
    return false;
}

/* The parameter that holds an input, and where. */
static const Instr *find_input(Arena *arena, const Program *p, int64_t input, IntVec *path)
{
    Instr **parameter = p->module->entry->parameters.at;
    while (!find_array(arena, (*parameter)->shape, &input, path))
        parameter++;
    return *parameter;
}

const char *program_input_name(Arena *arena, const Program *p, int64_t input)
{
    IntVec path = {0};
    const Instr *in = find_input(arena, p, input, &path);
    const char *name =
        arena_printf(arena, "parameter %lld (%s)", (long long)attr_int(in, ATTR_NUMBER), in->name);
    return path.count
               ? arena_printf(arena, "element %s of %s", ints_text(arena, ints_of(path)), name)
               : name;
}

bool program_check_input(const Program *p, int64_t input, const Tensor *array, const char *origin,
                         Diags *diags)
{
    return tensor_fits(array, p->inputs.at[input]) ||
           program_refuse_input(p, input, p->inputs.at[input], array, origin, diags);
}

bool program_refuse_input(const Program *p, int64_t input, const Shape *wanted, const Tensor *array,
                          const char *origin, Diags *diags)
{
    Arena arena = {0};
    diag_error(diags, instr_place(find_input(&arena, p, input, &(IntVec){0})),
               "%s wants %s, but %s is %s", program_input_name(&arena, p, input),
               shape_text(&arena, wanted), origin, tensor_shape_text(&arena, array));
    arena_free(&arena);
    return false;
}

/* One call of program_run. */
typedef struct {
    const Program *program;
    Diags *diags;
    Arena arena;
    VEC(Tensor *) held; /* Released at its end. */
} Invocation;

static bool lacks_memory(Invocation *r)
{
    const Instr *root = r->program->module->entry->root;
    return diag_error(r->diags, instr_place(root),
                      "not enough memory for the result %s, which takes %.3g GB",
                      shape_text(&r->arena, root->shape), (double)shape_bytes(root->shape) / 1e9);
}

/* Takes over a reference. NULL is reported as a lack of memory. */
static Tensor *hold(Invocation *r, Tensor *t)
{
    if (t)
        VEC_PUSH(&r->arena, &r->held, t);
    else
        lacks_memory(r);
    return t;
}

/* The inputs are borrowed, not retained, since other threads may have them too. */
static bool interpret(Invocation *r, Device *device, Tensor *const *inputs, Tensor **outputs)
{
    const Program *p = r->program;
    InstrVec parameters = p->module->entry->parameters;
    Tensor **arrays = NEW_ARRAY(&r->arena, Tensor *, p->inputs.count);
    Tensor **arguments = NEW_ARRAY(&r->arena, Tensor *, parameters.count);
    for (int64_t i = 0; i < p->inputs.count; i++)
        if (!(arrays[i] =
                  hold(r, tensor_borrow(inputs[i]->type, inputs[i]->dims, inputs[i]->data))))
            return false;
    Tensor *const *next = arrays;
    for (int64_t i = 0; i < parameters.count; i++)
        if (!(arguments[i] = hold(r, tensor_assemble(parameters.at[i]->shape, &next))))
            return false;
    tensors_release(outputs, p->outputs.count);
    InterpOptions options = {.device = device,
                             .seed = p->options.seed,
                             .trap = p->options.trap,
                             .custom_calls = p->options.custom_calls};
    Tensor *result = interp_run(p->module, arguments, options, r->diags);
    if (!result)
        return false;
    Tensors results = tensor_arrays(&r->arena, hold(r, result));
    FOR_EACH(array, results)
        if (!(*outputs++ = (*array)->borrowed ? tensor_copy(*array) : tensor_retain(*array)))
            return lacks_memory(r);
    return true;
}

/* Compiled code takes and gives an array at its bounds, and then an s32 for each dynamic size. */
typedef VEC(void *) Pointers;

static int32_t *add_array(Invocation *r, Pointers *list, const Shape *shape, const Tensor *padded)
{
    int32_t *sizes = shape->dynamic ? NEW_ARRAY(&r->arena, int32_t, shape->rank) : NULL;
    VEC_PUSH(&r->arena, list, padded->data);
    for (int axis = 0; sizes && axis < shape->rank; axis++)
        if (shape_is_dynamic_dim(shape, axis))
            VEC_PUSH(&r->arena, list, &sizes[axis]);
    return sizes;
}

static bool add_input(Invocation *r, Pointers *list, const Shape *shape, const Tensor *array)
{
    const Tensor *padded = shape->dynamic ? hold(r, tensor_resize(array, shape->dims)) : array;
    int32_t *sizes = padded ? add_array(r, list, shape, padded) : NULL;
    for (int axis = 0; sizes && axis < shape->rank; axis++)
        sizes[axis] = (int32_t)array->dims.at[axis];
    return padded;
}

static bool reserve_output(Invocation *r, const Shape *shape, Tensor **output)
{
    const Tensor *old = *output;
    if (old && old->references == 1 && !old->borrowed && old->type == shape->type &&
        ints_equal(old->dims, shape->dims))
        return true;
    tensor_release(*output);
    return (*output = tensor_new(shape->type, shape->dims)) || lacks_memory(r);
}

static bool crop_output(Invocation *r, const Shape *shape, const int32_t *sizes, Tensor **output)
{
    int64_t *dims = COPY_ARRAY(&r->arena, shape->dims.at, shape->rank);
    for (int axis = 0; axis < shape->rank; axis++) {
        if (!shape_is_dynamic_dim(shape, axis))
            continue;
        if (sizes[axis] < 0 || sizes[axis] > dims[axis])
            return diag_error(r->diags, instr_place(r->program->module->entry->root),
                              "dimension %d of the result %s has the size %d, outside its bound",
                              axis, shape_text(&r->arena, shape), sizes[axis]);
        dims[axis] = sizes[axis];
    }
    const Tensor *padded = hold(r, *output);
    return (*output = tensor_resize(padded, (Ints){dims, shape->rank})) || lacks_memory(r);
}

static bool execute(Invocation *r, Device *device, Tensor *const *inputs, Tensor **outputs)
{
    const Program *p = r->program;
    Pointers in = {0}, out = {0};
    for (int64_t i = 0; i < p->inputs.count; i++)
        if (!add_input(r, &in, p->inputs.at[i], inputs[i]))
            return false;
    int32_t **sizes = NEW_ARRAY(&r->arena, int32_t *, p->outputs.count);
    for (int64_t i = 0; i < p->outputs.count; i++) {
        int64_t donor = program_donor(p, i);
        bool is_donated = donor >= 0 && outputs[i] == inputs[donor];
        if (!is_donated && !reserve_output(r, p->outputs.at[i], &outputs[i]))
            return false;
        sizes[i] = add_array(r, &out, p->outputs.at[i], outputs[i]);
    }
    if (!executable_run(p->executable, p->options.context, device, (const void *const *)in.at,
                        out.at, r->diags))
        return false;
    for (int64_t i = 0; i < p->outputs.count; i++)
        if (sizes[i] && !crop_output(r, p->outputs.at[i], sizes[i], &outputs[i]))
            return false;
    return true;
}

bool program_run(const Program *p, Device *device, Tensor *const *inputs, Tensor **outputs,
                 Diags *diags)
{
    for (int64_t i = 0; i < p->inputs.count; i++)
        if (!program_check_input(p, i, inputs[i], "its input", diags))
            return false;
    Invocation r = {.program = p, .diags = diags};
    bool ok = (p->executable ? execute : interpret)(&r, device, inputs, outputs);
    tensors_release(r.held.at, r.held.count);
    arena_free(&r.arena);
    return ok;
}
