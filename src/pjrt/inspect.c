/* jax.debug.inspect_array_sharding: a custom call whose config is the address of a function of the
 * client, which is told at compile time how the operand is sharded. */
#include "passes/partition/annotation.h"
#include "passes/partition/partition.h"
#include "pjrt/plugin.h"

static Instrs find_inspections(Arena *arena, const Module *m)
{
    InstrVec found = {0};
    FOR_EACH_COMPUTATION(c, m)
        FOR_EACH_INSTR(in, c)
            if (instr_calls_target(in, "InspectSharding") && in->operand_count == 1 &&
                !in->use_count && !instr_is_root(in))
                VEC_PUSH(arena, &found, in);
    return instrs_of(found);
}

static bool tell_client(Arena *arena, const Instr *in, Diags *diags)
{
    Str config = attr(in, ATTR_BACKEND_CONFIG).text;
    PjrtInspector inspector;
    if (config.count != sizeof inspector)
        return diag_error(diags, NOWHERE, "the config of '%s' is no function of JAX", in->name);
    memcpy(&inspector, config.at, sizeof inspector);
    const Sharding *sharding = attr(in->operands[0], ATTR_SHARDING).sharding;
    PjrtInspection inspection = {.sharding = sharding_write(arena, sharding, diags)};
    inspector.call(inspector.context, &inspection);
    if (!inspection.error)
        return true;
    diag_error(diags, NOWHERE, "the callback of inspect_array_sharding failed: %s",
               inspection.error);
    inspection.release_error(&inspection);
    return false;
}

static bool tell_all(Arena *arena, const Module *m, Diags *diags)
{
    Module *copy = module_clone(m);
    bool ok = module_propagate_shardings(copy, diags);
    Instrs inspections = find_inspections(arena, copy);
    FOR_EACH(in, inspections)
        ok = ok && tell_client(arena, *in, diags);
    module_free(copy);
    return ok;
}

bool inspections_answer(Module *m, bool is_live, Diags *diags)
{
    Arena arena = {0};
    Instrs inspections = find_inspections(&arena, m);
    bool ok = !inspections.count || !is_live || tell_all(&arena, m, diags);
    FOR_EACH(in, inspections)
        instr_remove(*in);
    if (inspections.count)
        module_normalize(m);
    arena_free(&arena);
    return ok;
}
