/* From a client's program to an executable: read, verify, partition, plan, prepare and compile. */
#include "cpu/cpu.h"
#include "load/load.h"
#include "passes/partition/partition.h"
#include "pjrt/plugin.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    PjrtClient *client;
    Str program, options;
    bool was_saved;
    PjrtExecutable *executable;
    Diags diags;
} Job;

static bool read_module(PjrtExecutable *e, Str program, Diags *diags)
{
    if (program.count >= UINT32_MAX)
        return diag_error(diags, NOWHERE, "a program must be under 4 GiB");
    e->source = (Source){"program", arena_alloc(&e->arena, program.count + 2, 1), program.count};
    memcpy(e->source.text, program.at, program.count);
    Module *m = e->module = module_from_source(&e->source, (LoadOptions){0}, diags);
    if (!m)
        return false;
    const CompileOptions *o = &e->options;
    module_set_attr(m, ATTR_REPLICA_COUNT, (AttrValue){.number = o->replicas});
    module_set_attr(m, ATTR_NUM_PARTITIONS, (AttrValue){.number = o->partitions});
    if (o->open_parameters.count)
        module_set_attr(m, ATTR_PROPAGATE_TO_PARAMETERS, (AttrValue){.ints = o->open_parameters});
    if (o->open_results.count)
        module_set_attr(m, ATTR_PROPAGATE_TO_OUTPUT, (AttrValue){.ints = o->open_results});
    return module_verify(m, VERIFY_SHAPES, diags);
}

/* JAX says which memory it wants a result in by a marker just before the root. */
static MemoryKind placement_of(const Instr *in)
{
    if (in->op == OP_GET_TUPLE_ELEMENT && in->operands[0]->op == OP_TUPLE)
        in = in->operands[0]->operands[attr_int(in, ATTR_INDEX)];
    for (; custom_call_is_marker(in) && in->operand_count == 1; in = in->operands[0]) {
        Str name = pairs_get(attr(in, ATTR_FRONTEND_ATTRIBUTES).pairs, "_xla_buffer_placement");
        for (MemoryKind kind = 0; kind < MEMORY_KINDS; kind++)
            if (str_is(name, memory_kind_names[kind]))
                return kind;
    }
    return MEMORY_DEVICE;
}

static PjrtTexts texts_new(Arena *arena, int64_t count)
{
    return (PjrtTexts){count, NEW_ARRAY(arena, const char *, count),
                       NEW_ARRAY(arena, int64_t, count)};
}

static void texts_set(PjrtTexts texts, int64_t i, Str text)
{
    texts.at[i] = text.at;
    texts.sizes[i] = text.count;
}

static void place_results(PjrtExecutable *e)
{
    const Instr *root = e->module->entry->root;
    int64_t count = shape_leaves(&e->arena, root->shape).count;
    bool is_flat = root->op == OP_TUPLE && root->shape->depth == 1;
    MemoryKind *kinds = NEW_ARRAY(&e->arena, MemoryKind, count);
    e->result_kinds = kinds;
    e->result_kind_names = texts_new(&e->arena, count);
    for (int64_t i = 0; i < count; i++) {
        kinds[i] = placement_of(is_flat ? root->operands[i] : root);
        texts_set(e->result_kind_names, i, str_of(memory_kind_names[kinds[i]]));
    }
}

static bool describe_ports(Arena *arena, const Shape *shape, Ports *ports, Diags *diags)
{
    ShapeList shapes = shape_leaves(arena, shape);
    PjrtType *types = NEW_ARRAY(arena, PjrtType, shapes.count);
    const PjrtLayout **layouts = NEW_ARRAY(arena, const PjrtLayout *, shapes.count);
    int64_t *ranks = NEW_ARRAY(arena, int64_t, shapes.count);
    IntVec dims = {0}, leaves = {0};
    for (int64_t i = 0; i < shapes.count; i++) {
        const Shape *s = shapes.at[i];
        if (!(types[i] = pjrt_type(s->type)) || s->has_dynamic)
            return diag_error(diags, NOWHERE, "a parameter or result cannot have the shape %s",
                              shape_text(arena, s));
        layouts[i] = row_major(ranks[i] = s->rank);
        FOR_EACH(size, s->dims)
            VEC_PUSH(arena, &dims, *size);
        if (shape_is_array(s))
            VEC_PUSH(arena, &leaves, i);
    }
    *ports = (Ports){shapes,
                     {types, shapes.count},
                     {shapes.count, dims.at, ranks},
                     {shapes.count, layouts},
                     .leaves = ints_of(leaves)};
    return true;
}

static void describe_shardings(Arena *arena, WholeArrays arrays, Ports *ports, Diags *diags)
{
    const WholeArray *next = arrays.at;
    if (ports->shapes.count)
        ports->shardings = texts_new(arena, ports->shapes.count);
    for (int64_t i = 0; i < ports->shapes.count; i++) {
        const Sharding *s = shape_is_array(ports->shapes.at[i]) ? next++->sharding : NULL;
        texts_set(ports->shardings, i, sharding_write(arena, s, diags));
    }
}

static bool describe_boundary(PjrtExecutable *e, Diags *diags)
{
    Signature local = computation_signature(e->module->entry);
    Boundary whole;
    if (!describe_ports(&e->arena, local.parameters, &e->parameters, diags) ||
        !describe_ports(&e->arena, local.result, &e->results, diags))
        return false;
    if (module_boundary(e->module, e->module, &whole)) {
        describe_shardings(&e->arena, whole.inputs, &e->parameters, diags);
        describe_shardings(&e->arena, whole.outputs, &e->results, diags);
    }
    return true;
}

/* As in XLA, a run takes only the donations that it has a use for, and empty arrays that are
 * aliased. */
static void list_donations(PjrtExecutable *e)
{
    IntVec donated = {0};
    FOR_EACH(donor, e->code->donors)
        if (donor->input >= 0)
            VEC_PUSH(&e->arena, &donated, e->parameters.leaves.at[donor->input]);
    Aliases aliases = module_attr(e->module, ATTR_INPUT_OUTPUT_ALIAS).aliases;
    bool is_flat = computation_signature(e->module->entry).parameters->depth == 1;
    FOR_EACH(alias, aliases)
        if (is_flat && !e->parameters.shapes.at[alias->operand]->element_count)
            VEC_PUSH(&e->arena, &donated, alias->operand);
    e->donated = ints_of(donated);
}

/* Each run of a pipeline has its own number among the dumps. */
static PipelineOptions pipeline_options(const CompileOptions *o)
{
    static atomic_int runs;
    return (PipelineOptions){.dump_to = o->dump_to,
                             .dump_pass_re = o->dump_to ? o->dump_pass_re : NULL,
                             .module_number = runs++};
}

static bool generate_code(PjrtExecutable *e, Diags *diags)
{
    const Module *m = e->module;
    if (!plan_make(&e->plan, (Modules){&m, 1}, e->options.replicas * e->options.partitions, diags))
        return false;
    e->prepared = module_clone(e->plan.modules.at[0]);
    return cpu_prepare(e->prepared, pipeline_options(&e->options), diags) &&
           (e->code = cpu_compile(e->prepared, (CpuOptions){0}, diags));
}

static bool translate(PjrtExecutable *e, Str program, bool was_saved, Diags *diags)
{
    if (!read_module(e, program, diags) || !inspections_answer(e->module, !was_saved, diags))
        return false;
    place_results(e);
    bool is_per_device = e->options.partitions > 1 && !e->options.wants_partitioning;
    if ((!is_per_device && !module_partition(e->module, pipeline_options(&e->options), diags)) ||
        !describe_boundary(e, diags) || !generate_code(e, diags))
        return false;
    list_donations(e);
    e->assignment = assignment_write(&e->arena, &e->options, diags);
    uint64_t hash = hash_str(hash_str(0, program), e->options.bytes);
    e->fingerprint = str_of(arena_printf(&e->arena, "%016" PRIx64, hash));
    return true;
}

static PjrtError *assign_devices(PjrtExecutable *e)
{
    Ints ids = e->options.device_ids;
    PjrtDevice **devices = NEW_ARRAY(&e->arena, PjrtDevice *, ids.count);
    PjrtSeat *seats = NEW_ARRAY(&e->arena, PjrtSeat, ids.count);
    PjrtError *error = NULL;
    for (int i = 0, partitions = e->options.partitions; !error && i < ids.count; i++) {
        seats[i] = (PjrtSeat){i / partitions, i % partitions};
        error = ints_find(ids, ids.at[i]) < i
                    ? error_printf(PJRT_INVALID_ARGUMENT, "the assignment has a device twice")
                    : client_device(e->client, ids.at[i], &devices[i]);
    }
    e->devices = (PjrtDevices){devices, ids.count};
    e->seats = (PjrtSeats){seats, ids.count};
    return error;
}

static void executable_release(PjrtExecutable *e)
{
    if (!e || --e->references)
        return;
    executable_free(e->code);
    module_free(e->prepared);
    plan_free(&e->plan);
    module_free(e->module);
    arena_free(&e->arena);
    free(e);
}

/* PJRT has no way to return a warning. One that every program gets, such as that there is no C
 * compiler, is shown once. */
static void show_warnings(const Diags *diags)
{
    static _Atomic uint64_t last;
    Buf text = {0};
    diags_print(&text, diags, "hlo-tools", false);
    uint64_t hash = hash_str(0, buf_view(&text));
    if (text.count && atomic_exchange(&last, hash) != hash)
        fputs(text.at, stderr);
    buf_free(&text);
}

static PjrtError *run_job(void *job)
{
    Job *j = job;
    PjrtExecutable *e = small_alloc(sizeof *e);
    *e = (PjrtExecutable){.references = 1, .client = j->client, .lock = PTHREAD_MUTEX_INITIALIZER};
    PjrtError *error = NULL;
    if (options_read(&e->arena, j->options, &e->options, &j->diags) &&
        !(error = assign_devices(e)) && translate(e, j->program, j->was_saved, &j->diags)) {
        show_warnings(&j->diags);
        j->executable = e;
        return NULL;
    }
    executable_release(e);
    return error ? error : error_of_diags(PJRT_INVALID_ARGUMENT, &j->diags);
}

static PjrtError *compile(Job job, PjrtExecutable **result)
{
    PjrtError *error = guarded(run_job, &job);
    diags_free(&job.diags);
    *result = job.executable;
    return error;
}

PJRT(Client_Compile)
{
    Str format = a->program->format;
    if (!str_is(format, "mlir") && !str_is(format, "hlo"))
        return error_printf(PJRT_UNIMPLEMENTED, "a program's format is mlir or hlo, not '%.*s'",
                            STR_ARGS(format));
    return compile((Job){a->client, a->program->code, a->options, .was_saved = false},
                   &a->executable);
}

PJRT(Executable_DeserializeAndLoad)
{
    Arena arena = {0};
    Diags diags = {0};
    Str program, options;
    PjrtError *error =
        saved_read(&arena, a->saved, &program, &options, &diags)
            ? compile((Job){a->client, program, a->options.count ? a->options : options,
                            .was_saved = true},
                      &a->executable)
            : error_of_diags(PJRT_INVALID_ARGUMENT, &diags);
    diags_free(&diags);
    arena_free(&arena);
    return error;
}

PJRT(LoadedExecutable_GetExecutable)
{
    a->executable = a->loaded;
    a->loaded->references++;
    return NULL;
}

PJRT(Executable_Destroy)
{
    executable_release(a->executable);
    return NULL;
}

PJRT(LoadedExecutable_Destroy)
{
    executable_release(a->executable);
    return NULL;
}

PJRT(LoadedExecutable_Delete)
{
    a->executable->is_deleted = true;
    return NULL;
}
