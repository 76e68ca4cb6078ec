/* Bringing constants to their users. */
#include "passes/pass.h"

/* The first user keeps the original. */
bool pass_constant_splitter(PassContext *cx, Computation *c)
{
    int known = c->id_limit;
    Instr **owners = NEW_ARRAY(cx->scratch, Instr *, known);
    Instr **copies = NEW_ARRAY(cx->scratch, Instr *, known); /* The latest owner's. */
    FOR_EACH_INSTR(in, c) {
        for (int i = 0; i < in->operand_count; i++) {
            Instr *x = in->operands[i];
            if (x->op != OP_CONSTANT || instr_has_control_edges(x))
                continue;
            if (owners[x->id] != in)
                copies[x->id] = owners[x->id] ? instr_clone(c, in, x, NO_INSTRS) : x;
            owners[x->id] = in;
            if (copies[x->id] != x)
                instr_set_operand(in, i, copies[x->id]);
        }
    }
    return c->id_limit > known;
}

/* A custom fusion takes only what was marked for it. */
static bool accepts(const Instr *fusion, const Instr *constant)
{
    FusionKind kind = attr_int(fusion, ATTR_FUSION_KIND);
    Str mark = pairs_get(attr(fusion, ATTR_FRONTEND_ATTRIBUTES).pairs, "MUST_FUSE");
    Str wish = pairs_get(attr(constant, ATTR_FRONTEND_ATTRIBUTES).pairs, "MUST_FUSE");
    return kind == FUSION_CUSTOM ? mark.count && str_equal(mark, wish) : kind != FUSION_INPUT;
}

/* No fusion is left with constants alone, here or further in. */
static bool can_sink(const Instr *fusion, const Instr *operand, const Instr *parameter)
{
    if (operand->op != OP_CONSTANT || !shape_is_scalar(operand->shape) ||
        !shape_same(operand->shape, parameter->shape) || instr_has_control_edges(operand) ||
        instr_has_control_edges(parameter) || !accepts(fusion, operand))
        return false;
    FOR_EACH_USE(use, parameter)
        if (use->user->op == OP_FUSION && use->user->operand_count == 1)
            return false;
    return true;
}

static bool sink_constants(PassContext *cx, Instr *fusion)
{
    Computation *fused = attr_computation(fusion, ATTR_CALLS);
    Instrs given = {COPY_ARRAY(cx->scratch, fusion->operands, fusion->operand_count),
                    fusion->operand_count};
    InstrVec kept = {0};
    for (int i = 0; i < given.count; i++) {
        Instr *parameter = fused->parameters.at[i];
        if ((!kept.count && i == given.count - 1) || !can_sink(fusion, given.at[i], parameter)) {
            VEC_PUSH(cx->scratch, &kept, given.at[i]);
            continue;
        }
        instr_replace_uses(parameter, instr_clone(fused, parameter, given.at[i], NO_INSTRS));
        instr_remove(parameter);
    }
    if (kept.count == given.count)
        return false;
    computation_renumber_parameters(fused);
    instr_set_operands(fusion, instrs_of(kept));
    FOR_EACH(operand, given)
        pass_remove_if_dead(cx, *operand);
    return true;
}

/* Callers first, so that a constant goes on into nested fusions. */
bool pass_fusion_constant_sinking(PassContext *cx, Module *m)
{
    bool changed = false;
    for (Computation *c = m->last; c; c = c->previous)
        FOR_EACH_INSTR(in, c)
            if (in->op == OP_FUSION && !attr_present(in, ATTR_OUTPUT_ALIASING) &&
                !(c->caller && c->caller->op == OP_ASYNC_START))
                changed |= sink_constants(cx, in);
    return changed;
}
