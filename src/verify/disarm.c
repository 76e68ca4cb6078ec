/* For looking at a module that is not valid. No analysis looks into a custom-call. */
#include "verify/verifier.h"

static const char prefix[] = "invalid ";

static void disarm(Instr *in)
{
    Arena *arena = &in->parent->module->arena;
    Instr old = *in;
    VEC(Computation *) callees = {0};
    in->op = OP_CUSTOM_CALL;
    in->attrs = (Attrs){0};
    FOR_EACH(a, old.attrs) {
        Computations called = attr_callees(a);
        FOR_EACH(callee, called)
            VEC_PUSH(arena, &callees, *callee);
        if (attr_slot(common_attrs, a->id))
            attr_set(in, a->id, a->value);
    }
    attr_set(in, ATTR_CALLED_COMPUTATIONS,
             (AttrValue){.computations = {callees.at, callees.count}});
    attr_set(in, ATTR_CUSTOM_CALL_TARGET,
             (AttrValue){.text = str_of(arena_printf(arena, "%s%s", prefix, op_name(old.op)))});
}

void module_disarm(Module *m, Diags *diags)
{
    Diags found = {0};
    Verifier v = {.module = m, .diags = &found};
    v.host_channels.arena = v.buffer_shapes.arena = &v.arena;
    FOR_EACH_COMPUTATION(c, m) {
        FOR_EACH_INSTR(in, c) {
            if (in->op == OP_PARAMETER || (infer_check(in, &found) && verify_aliasing(&v, in)))
                continue;
            diag_warning(diags, instr_place(in), "%s; it is taken for a custom-call",
                         found.list.at->message);
            diags_free(&found);
            disarm(in);
        }
    }
    if (!verify_entry_aliasing(&v)) {
        module_set_attr(m, ATTR_INPUT_OUTPUT_ALIAS, (AttrValue){0});
        module_set_attr(m, ATTR_BUFFER_DONOR, (AttrValue){0});
    }
    diags_free(&found);
    arena_free(&v.arena);
}

Opcode instr_stated_op(const Instr *in)
{
    Str target = attr(in, ATTR_CUSTOM_CALL_TARGET).text;
    int64_t skipped = sizeof prefix - 1;
    Opcode op = str_starts_with(target, prefix)
                    ? op_named((Str){target.at + skipped, target.count - skipped})
                    : OP_COUNT;
    return op == OP_COUNT ? in->op : op;
}
