/* What a client may ask of an executable besides running it. */
#include "analysis/cost.h"
#include "pjrt/plugin.h"

static PjrtError *conclude(Diags *diags)
{
    PjrtError *error = diags->errors ? error_of_diags(PJRT_INTERNAL, diags) : NULL;
    diags_free(diags);
    return error;
}

PJRT(Executable_Serialize)
{
    const PjrtExecutable *e = a->executable;
    Arena arena = {0};
    Diags diags = {0};
    Str saved =
        saved_write(&arena, (Str){e->source.text, e->source.size}, e->options.bytes, &diags);
    if (!diags.errors)
        a->saved = hand_out(saved);
    arena_free(&arena);
    return conclude(&diags);
}

/* The client calls twice: without memory, to learn the size, and then with it. */
PJRT(Executable_OptimizedProgram)
{
    PjrtExecutable *e = a->executable;
    PjrtProgram *p = a->program;
    Diags diags = {0};
    pthread_mutex_lock(&e->lock);
    Str bytes =
        e->optimized.at ? e->optimized : module_write_with_config(&e->arena, e->prepared, &diags);
    if (!diags.errors)
        e->optimized = bytes;
    pthread_mutex_unlock(&e->lock);
    if (p->code.at && p->code.count < bytes.count)
        diag_error(&diags, NOWHERE, "the program does not fit in the memory that is given for it");
    else if (p->code.at)
        memcpy((char *)p->code.at, bytes.at, bytes.count);
    p->code.count = bytes.count;
    p->format = STR("hlo_with_config");
    return conclude(&diags);
}

static PjrtValue figure(const char *name, double value)
{
    return (PjrtValue){{.struct_size = sizeof(PjrtValue)},
                       str_of(name),
                       PJRT_FLOAT,
                       .real = (float)value,
                       .count = 1};
}

PJRT(Executable_GetCostAnalysis)
{
    PjrtExecutable *e = a->executable;
    pthread_mutex_lock(&e->lock);
    if (!e->costs.count) {
        Cost cost = costs_analyze(&e->arena, e->prepared).computations[e->prepared->entry->id];
        PjrtValue figures[] = {figure("flops", cost.flops),
                               figure("transcendentals", cost.transcendentals),
                               figure("bytes accessed", cost.bytes)};
        e->costs =
            (PjrtProperties){COUNT_OF(figures), COPY_ARRAY(&e->arena, figures, COUNT_OF(figures))};
    }
    a->costs = e->costs;
    pthread_mutex_unlock(&e->lock);
    return NULL;
}

static int64_t bytes_of(const Ports *ports)
{
    int64_t bytes = 0;
    FOR_EACH(shape, ports->shapes)
        bytes += shape_bytes(*shape);
    return bytes;
}

PJRT(Executable_GetCompiledMemoryStats)
{
    const PjrtExecutable *e = a->executable;
    PjrtBytes b = {e->code->arena.held, bytes_of(&e->parameters), bytes_of(&e->results),
                   .temporaries = e->code->workspace_bytes};
    FOR_EACH(donor, e->code->donors)
        b.aliased += donor->in_place ? donor->bytes : 0;
    a->device = b;
    a->host = (PjrtBytes){0};
    a->indefinite = b.arguments + b.outputs - b.aliased;
    a->peak = a->total = a->allocated = a->indefinite + b.temporaries;
    a->heap = b.temporaries;
    return NULL;
}
