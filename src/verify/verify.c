/* The walk over a module, and the rules about its order and its header. */
#include "verify/verifier.h"

/* Each error can cost time in proportion to the input, so the walk ends well before that adds up.
 */
enum { MOST_ERRORS = 1000 };

/* In a normal module everything that an instruction waits for comes first, unless there is a
 * cycle. */
static bool verify_order(Verifier *v, const Instr *in)
{
    for (int i = 0; i < in->operand_count; i++) {
        const Instr *operand = in->operands[i];
        if (operand->parent != in->parent || operand->removed)
            return instr_error(v->diags, in, operand_place(in, i),
                               "operand %d, '%.200s', is not in this computation", i,
                               operand->name);
        if (operand->id >= in->id)
            return instr_error(v->diags, in, operand_place(in, i),
                               "it is in a cycle: its operand '%.200s' must also come after it",
                               operand->name);
    }
    Instrs predecessors = instr_predecessors(in);
    FOR_EACH(first, predecessors)
        if ((*first)->id >= in->id || (*first)->parent != in->parent)
            return instr_error(
                v->diags, in, instr_place(in),
                "it is in a cycle: its control predecessor '%.200s' must also come after it",
                (*first)->name);
    return true;
}

static bool verify_call_order(Verifier *v, const Instr *in)
{
    FOR_EACH(a, in->attrs) {
        Computations callees = attr_callees(a);
        FOR_EACH(callee, callees) {
            Place place = attr_place(in, a->id);
            if ((*callee)->removed || !(*callee)->root)
                return instr_error(v->diags, in, place, "'%.200s' is not in the module",
                                   (*callee)->name);
            if ((*callee)->id >= in->parent->id)
                return instr_error(v->diags, in, place,
                                   "calling '%.200s' is recursive, which HLO does not allow",
                                   (*callee)->name);
        }
    }
    return true;
}

static bool origin_fits(const Origin *origin, const Shape *s)
{
    if (origin->kind != ORIGIN_TUPLE)
        return !shape_is_tuple(s) || origin->kind == ORIGIN_SYNTHETIC_CALL || s->leaf_count == 0;
    if (!shape_is_tuple(s) || origin->elements.count != s->elements.count)
        return false;
    for (int64_t i = 0; i < s->elements.count; i++)
        if (!origin_fits(&origin->elements.at[i], s->elements.at[i]))
            return false;
    return true;
}

static bool verify_origin(Verifier *v, const Instr *in)
{
    const Origin *origin = attr(in, ATTR_ORIGIN).origin;
    return !origin || origin_fits(origin, in->shape) ||
           instr_error(v->diags, in, attr_place(in, ATTR_ORIGIN),
                       "origin must have the tuple structure of %s", verifier_show(v, in->shape));
}

/* A failure in the first run of checks would make those after it misleading; the rest stand
 * alone. */
static void verify_instr(Verifier *v, const Instr *in)
{
    if (!verify_order(v, in) || !verify_call_order(v, in) || !verify_groups(v, in) ||
        !(v->level == VERIFY_RUNNABLE ? infer_check_runnable : infer_check)(in, v->diags))
        return;
    verify_sharding(v, in);
    verify_origin(v, in);
    verify_chain(v, in);
    verify_callees(v, in);
    if (verify_aliasing(v, in))
        verify_buffers(v, in);
    if (v->level == VERIFY_LAYOUTS)
        verify_layouts(v, in);
}

static bool verify_entry_part(Verifier *v, const Instr *in, const Shape *promised)
{
    return verifier_shapes_match(v, in->shape, promised) ||
           instr_error(v->diags, in, instr_place(in),
                       "it is %s, but entry_computation_layout has %s", verifier_show(v, in->shape),
                       verifier_show(v, promised));
}

static bool verify_entry_layout(Verifier *v)
{
    const Computation *entry = v->module->entry;
    Signature layout = module_entry_layout(v->module);
    ShapeList promised = layout.parameters->elements;
    if (promised.count != entry->parameters.count)
        return diag_error(v->diags, module_attr_place(v->module, ATTR_ENTRY_LAYOUT),
                          "entry_computation_layout has %" PRId64
                          " parameters, but '%.200s' has %" PRId64,
                          promised.count, entry->name, entry->parameters.count);
    bool ok = verify_entry_part(v, entry->root, layout.result);
    for (int64_t i = 0; i < promised.count && v->diags->errors < MOST_ERRORS; i++)
        ok &= verify_entry_part(v, entry->parameters.at[i], promised.at[i]);
    return ok;
}

static bool verify_device_count(Verifier *v, AttrId id)
{
    int64_t count = module_attr(v->module, id).number;
    return (count >= 1 && count <= INT32_MAX) ||
           diag_error(v->diags, module_attr_place(v->module, id), "%s must be from 1 to %d",
                      attr_table[id].name.at, INT32_MAX);
}

/* What the reader always provides, but a builder's user can leave out. */
static bool verify_complete(Verifier *v)
{
    const Module *m = v->module;
    if (!m->entry)
        return diag_error(v->diags, NOWHERE, "module '%.200s' has no entry computation", m->name);
    FOR_EACH_COMPUTATION(c, m)
        if (!c->root)
            return diag_error(v->diags, computation_place(c), "'%.200s' has no root", c->name);
    return true;
}

bool module_verify(const Module *m, VerifyLevel level, Diags *diags)
{
    int64_t errors_before = diags->errors;
    Verifier v = {.module = m, .diags = diags, .level = level};
    v.host_channels.arena = v.buffer_shapes.arena = &v.arena;
    if (verify_complete(&v) && verify_device_count(&v, ATTR_REPLICA_COUNT) &&
        verify_device_count(&v, ATTR_NUM_PARTITIONS)) {
        FOR_EACH_COMPUTATION(c, m)
            for (const Instr *in = c->first; in && diags->errors < MOST_ERRORS; in = in->next)
                verify_instr(&v, in);
        if (verify_entry_layout(&v))
            verify_entry_aliasing(&v);
    }
    arena_free(&v.arena);
    return diags->errors == errors_before;
}
