/* Dropping and making orders: control edges and schedules. */
#include "passes/plan.h"

bool pass_control_dep_remover(UNUSED PassContext *cx, Computation *c)
{
    bool changed = false;
    FOR_EACH_INSTR(in, c) {
        changed |= instr_has_control_edges(in);
        instr_drop_control_edges(in);
    }
    return changed;
}

bool pass_descheduler(UNUSED PassContext *cx, Module *m)
{
    if (!module_is_scheduled(m))
        return false;
    module_set_attr(m, ATTR_IS_SCHEDULED, (AttrValue){.number = false});
    FOR_EACH_COMPUTATION(c, m)
        c->edited = true;
    return true;
}

static const PipelineStep steps[] = {STEP(control_dep_remover), STEP(defuser),
                                     STEP(mixed_precision_removal)};
const PipelineStep despecializer_steps = ONCE("despecializer", steps);

bool pass_despecializer(PassContext *cx, Module *m)
{
    return pass_descheduler(cx, m);
}

/* The schedule is the post-order, which a module without one is in already. */
bool pass_trivial_scheduler(PassContext *cx, Module *m)
{
    bool changed = !module_is_scheduled(m);
    FOR_EACH_COMPUTATION(c, m) {
        Instrs order = computation_post_order(cx->scratch, c);
        bool is_in_order = true;
        for (int64_t i = 0; i < order.count; i++)
            is_in_order &= order.at[i]->id == i;
        for (int64_t i = 0; !is_in_order && i < order.count; i++)
            instr_move_before(order.at[i], NULL);
        c->edited |= !is_in_order;
        changed |= !is_in_order;
    }
    module_set_attr(m, ATTR_IS_SCHEDULED, (AttrValue){.number = true});
    return changed;
}

/* An instruction that costs nothing and has the same value; NULL if there is none. */
static Instr *build_echo(Builder *b, Instr *x)
{
    const Shape *shape = x->shape;
    if (shape_is_token(shape))
        return build_after_all(b, INSTRS(x));
    if (shape_is_array(shape))
        return build(b, shape->has_dynamic ? OP_COPY : OP_BITCAST, shape, INSTRS(x), NO_ATTRIBUTES);
    if (!shape_is_tuple(shape) || op_has(x->op, TRAIT_STARTS))
        return NULL;
    InstrVec elements = {0};
    for (int64_t i = 0; i < shape->elements.count; i++)
        VEC_PUSH(b->arena, &elements, build_get_tuple_element(b, x, i));
    return build_tuple(b, instrs_of(elements));
}

bool pass_root_sinker(PassContext *cx, Computation *c)
{
    if (!module_is_scheduled(cx->module) || c->root == c->last)
        return false;
    Builder b = builder_at_end(c, cx->scratch);
    b.origin = c->root;
    Instr *root = build_echo(&b, c->root);
    if (root && attr_present(c->root, ATTR_SHARDING))
        attr_set(root, ATTR_SHARDING, attr(c->root, ATTR_SHARDING));
    return root && builder_finish(&b, root, cx->diags);
}
