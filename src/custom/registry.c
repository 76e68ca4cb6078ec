#include "custom/registry.h"

#include "base/plugin.h"
#include "custom/target.h"

#include <stdlib.h>

struct UserTarget {
    hlo_custom_function *function;
    void *data;
};

struct CustomCalls {
    Arena arena;
    Map by_name;
};

CustomCalls *custom_calls_new(void)
{
    CustomCalls *registry = calloc(1, sizeof *registry);
    if (!registry)
        out_of_memory();
    registry->by_name.arena = &registry->arena;
    return registry;
}

void custom_calls_free(CustomCalls *registry)
{
    if (registry)
        arena_free(&registry->arena);
    free(registry);
}

bool custom_calls_add(CustomCalls *registry, hlo_custom_target target, Diags *diags)
{
    if (!target.name || !target.function)
        return diag_error(diags, NOWHERE, "a custom-call target needs a name and a function");
    if (target_is_reserved(str_of(target.name)))
        return diag_error(diags, NOWHERE, "the custom-call target %s cannot be redefined",
                          target.name);
    Arena *arena = &registry->arena;
    UserTarget *own = NEW(arena, UserTarget);
    *own = (UserTarget){target.function, target.data};
    *map_str_slot(&registry->by_name, str_of(str_copy(arena, str_of(target.name)))) = own;
    return true;
}

bool custom_calls_load(CustomCalls *registry, const char *path, Diags *diags)
{
    const hlo_custom_target *target =
        plugin_symbol(path, "hlo_custom_targets", "custom calls", diags);
    if (!target)
        return false;
    while (target->name && custom_calls_add(registry, *target, diags))
        target++;
    return !target->name;
}

const UserTarget *user_target_find(const CustomCalls *registry, Str name)
{
    return registry ? map_str_get(&registry->by_name, name) : NULL;
}

typedef struct {
    hlo_custom_function *function;
    hlo_custom_call call;
    int64_t *sources; /* For each result, the operand that it starts as, or -1. */
} UserCall;

static bool run_user_call(const CustomCall *call, void *const *operands, void *const *results,
                          Diags *diags)
{
    const UserCall *u = call->details;
    for (size_t i = 0; i < u->call.result_count; i++)
        if (u->sources[i] >= 0 && results[i] != operands[u->sources[i]] && u->call.results[i].size)
            memcpy(results[i], operands[u->sources[i]], u->call.results[i].size);
    char *error = NULL;
    bool ok = u->function(&u->call, (const void *const *)operands, results, &error) ||
              custom_call_fails(call, diags, error ? error : "it gave no reason");
    free(error);
    return ok;
}

static const hlo_array_shape *public_shapes(Arena *arena, ShapeList shapes)
{
    hlo_array_shape *arrays = NEW_ARRAY(arena, hlo_array_shape, shapes.count);
    for (int64_t i = 0; i < shapes.count; i++) {
        const Shape *s = shapes.at[i];
        arrays[i] = (hlo_array_shape){type_name(s->type), s->rank, s->dims.at, shape_bytes(s)};
    }
    return arrays;
}

/* How many arrays come before the part of a shape at an index. */
static int64_t arrays_before(Arena *arena, const Shape *shape, Ints index)
{
    int64_t count = 0;
    FOR_EACH(step, index) {
        for (int64_t i = 0; i < *step; i++)
            count += shape_arrays(arena, shape->elements.at[i]).count;
        shape = shape->elements.at[*step];
    }
    return count;
}

static bool find_sources(Description *d, int64_t *sources)
{
    const Instr *in = d->in;
    ShapeList operands = d->call->operands, results = d->call->results;
    for (int64_t i = 0; i < results.count; i++)
        sources[i] = -1;
    Aliases aliases = attr(in, ATTR_OUTPUT_ALIASING).aliases;
    FOR_EACH(alias, aliases) {
        int64_t to = arrays_before(d->arena, in->shape, alias->output);
        int64_t from = arrays_before(d->arena, in->operands[alias->operand]->shape, alias->index);
        for (int64_t i = 0; i < alias->operand; i++)
            from += shape_arrays(d->arena, in->operands[i]->shape).count;
        for (int64_t left = shape_arrays(d->arena, shape_at(in->shape, alias->output)).count;
             left > 0; left--, to++, from++) {
            if (from >= operands.count ||
                shape_bytes(operands.at[from]) != shape_bytes(results.at[to]))
                return diag_error(d->diags, attr_place(in, ATTR_OUTPUT_ALIASING),
                                  "cannot run '%s': a result aliases an operand of another size",
                                  in->name);
            sources[to] = from;
        }
    }
    return true;
}

bool describe_user_target(Description *d, const UserTarget *target)
{
    CustomCall *call = d->call;
    Str config = attr(d->in, ATTR_BACKEND_CONFIG).text;
    UserCall *u = NEW(d->arena, UserCall);
    *u = (UserCall){target->function,
                    {.data = target->data,
                     .target = call->target,
                     .config = str_copy(d->arena, config),
                     .config_size = config.count,
                     .operand_count = call->operands.count,
                     .result_count = call->results.count,
                     .operands = public_shapes(d->arena, call->operands),
                     .results = public_shapes(d->arena, call->results)},
                    NEW_ARRAY(d->arena, int64_t, call->results.count)};
    call->run = run_user_call;
    call->details = u;
    return find_sources(d, u->sources);
}
