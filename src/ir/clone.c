/* Copies of computations and modules. */
#include "ir/module.h"

/* Copies the instructions in two sweeps, so the original need not be in order. */
static Computation *copy_computation(Module *m, const Computation *c)
{
    Arena scratch = {0};
    Computation *copy = computation_new(m, c->name);
    Instr **twin = NEW_ARRAY(&scratch, Instr *, c->id_limit);
    InstrVec operands = {0};
    FOR_EACH_INSTR(in, c)
        twin[in->id] = instr_clone(copy, NULL, in, NO_INSTRS);
    FOR_EACH_INSTR(in, c) {
        Instrs predecessors = instr_predecessors(in);
        operands.count = 0;
        for (int i = 0; i < in->operand_count; i++)
            VEC_PUSH(&scratch, &operands, twin[in->operands[i]->id]);
        instr_set_operands(twin[in->id], instrs_of(operands));
        for (int i = 0; i < in->operand_count; i++)
            twin[in->id]->operand_uses[i].span = in->operand_uses[i].span;
        FOR_EACH(first, predecessors)
            instr_add_control_edge(twin[(*first)->id], twin[in->id]);
    }
    FOR_EACH(parameter, c->parameters)
        VEC_PUSH(&m->arena, &copy->parameters, twin[(*parameter)->id]);
    copy->root = twin[c->root->id];
    copy->thread = c->thread;
    copy->unknown = c->unknown;
    copy->span = c->span;
    arena_free(&scratch);
    return copy;
}

Computation *computation_clone(const Computation *c)
{
    Computation *copy = copy_computation(c->module, c);
    for (Computation *added = copy; added; added = added->next)
        FOR_EACH_INSTR(in, added)
            if (attr_present(in, ATTR_CALLS))
                instr_set_callee(in, 0, copy_computation(c->module, instr_callee(in, 0)));
    return copy;
}

static void *copy_table(Module *m, const void *items, int64_t count, int64_t *capacity, size_t size)
{
    *capacity = count;
    return arena_copy(&m->arena, items, count, size);
}

#define UNSHARE(m, vec)                                                                            \
    ((vec).at = copy_table(m, (vec).at, (vec).count, &(vec).capacity, sizeof *(vec).at))

Module *module_clone(const Module *m)
{
    Module *copy = module_new(m->name);
    copy->shapes = m->shapes;
    copy->attrs = m->attrs;
    copy->span = m->span;
    copy->source = m->source;
    copy->stack_frames = m->stack_frames;
    UNSHARE(copy, copy->stack_frames.file_names);
    UNSHARE(copy, copy->stack_frames.function_names);
    UNSHARE(copy, copy->stack_frames.locations);
    UNSHARE(copy, copy->stack_frames.frames);

    Computation **twin = NEW_ARRAY(&copy->arena, Computation *, m->id_limit);
    FOR_EACH_COMPUTATION(c, m) {
        twin[c->id] = copy_computation(copy, c);
        twin[c->id]->provisional = false;
        FOR_EACH_INSTR(in, twin[c->id]) {
            in->provisional = false;
            instr_map_callees(in, twin);
        }
    }
    copy->entry = twin[m->entry->id];
    module_normalize(copy);
    return copy;
}
