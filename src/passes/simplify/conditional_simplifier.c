/* Removes conditionals whose branch is known or cheap, and what the others pass in vain. */
#include "ir/constant.h"
#include "passes/simplify/each.h"
#include "passes/simplify/tuples.h"

static Computations branches_of(const Instr *in)
{
    return attr(in, ATTR_BRANCHES).computations;
}

/* The branch that is always taken, or -1. An index out of range takes the last. */
static int known_branch(const Instr *in)
{
    const Instr *selector = in->operands[0];
    int64_t last = branches_of(in).count - 1;
    __int128 index;
    if (!constant_integer(selector, &index))
        return last == 0 ? 0 : -1;
    if (selector->shape->type == TYPE_PRED)
        return !index;
    return (int)(index < 0 || index > last ? last : index);
}

static bool take_branch(PassContext *cx, Instr *in, int branch)
{
    Builder b = builder_before(in, cx->scratch);
    Instr *call = build_call(&b, branches_of(in).at[branch], INSTRS(in->operands[branch + 1]));
    return pass_replace_built(cx, &b, in, call);
}

static bool is_small(const Shape *shape, int64_t limit)
{
    FOR_EACH(element, shape->elements)
        if (!is_small(*element, limit))
            return false;
    return shape_is_tuple(shape) || shape_is_token(shape) ||
           (shape_is_array(shape) && !shape->has_dynamic && shape->element_count <= limit);
}

static bool is_cheap(const Computation *branch, int64_t limit)
{
    enum { MOST_INSTRS = 32 };
    static const bool moves_data[OP_COUNT] = {[OP_AFTER_ALL] = true,
                                              [OP_BROADCAST] = true,
                                              [OP_CONCATENATE] = true,
                                              [OP_CONSTANT] = true,
                                              [OP_COPY] = true,
                                              [OP_DYNAMIC_SLICE] = true,
                                              [OP_DYNAMIC_UPDATE_SLICE] = true,
                                              [OP_PAD] = true,
                                              [OP_RESHAPE] = true,
                                              [OP_SLICE] = true};
    if (branch->instr_count > MOST_INSTRS)
        return false;
    FOR_EACH_INSTR(in, branch) {
        bool is_free =
            in->op == OP_PARAMETER || in->op == OP_TUPLE || in->op == OP_GET_TUPLE_ELEMENT;
        bool is_quick = op_has(in->op, TRAIT_ELEMENTWISE) || moves_data[in->op] ||
                        (in->op == OP_REDUCE && is_small(in->operands[0]->shape, limit));
        if (!is_free && !(is_quick && is_small(in->shape, limit)))
            return false;
    }
    return true;
}

static Instr *build_choice(Builder *b, Instr *p, Instr *if_true, Instr *if_false)
{
    if (!if_true || !if_false || if_true == if_false)
        return if_true;
    if (shape_is_token(if_true->shape))
        return build_after_all(b, INSTRS(if_true, if_false));
    if (!shape_is_tuple(if_true->shape))
        return build_select(b, build_broadcast_scalar(b, p, if_true->shape), if_true, if_false);
    int64_t count = if_true->shape->elements.count;
    Instr **elements = NEW_ARRAY(b->arena, Instr *, count);
    for (int64_t i = 0; i < count; i++) {
        Instr *a = build_element(b, if_true, i);
        elements[i] = build_choice(b, p, a, build_element(b, if_false, i));
    }
    return build_tuple(b, (Instrs){elements, count});
}

/* Computing two cheap branches and selecting beats branching, and lets their code fuse. */
static bool select_between(PassContext *cx, Instr *in)
{
    int64_t limit = pass_option(cx, "max-elements");
    Computations branches = branches_of(in);
    if (in->operands[0]->shape->type != TYPE_PRED || instr_has_control_edges(in) ||
        !is_small(in->shape, limit) || !is_cheap(branches.at[0], limit) ||
        !is_cheap(branches.at[1], limit))
        return false;
    Builder b = builder_before(in, cx->scratch);
    Instr *if_true = build_inlined(&b, branches.at[0], INSTRS(in->operands[1]));
    Instr *if_false = build_inlined(&b, branches.at[1], INSTRS(in->operands[2]));
    Instr *choice = build_choice(&b, in->operands[0], if_true, if_false);
    if (!pass_replace_built(cx, &b, in, choice))
        return false;
    if (if_true != choice) {
        pass_remove_if_dead(cx, if_true);
        pass_remove_if_dead(cx, if_false);
    }
    return true;
}

static bool remove_unread_arguments(PassContext *cx, Instr *in, int branch)
{
    Instr *parameter = branches_of(in).at[branch]->parameters.at[0];
    Instr *argument = in->operands[branch + 1];
    if (argument->op != OP_TUPLE || !tuple_is_only_read(parameter))
        return false;
    bool *is_read = NEW_ARRAY(cx->scratch, bool, argument->operand_count);
    tuple_mark_reads(parameter, is_read);
    Ints kept = flagged(cx->scratch, is_read, argument->operand_count);
    if (kept.count == argument->operand_count)
        return false;
    Builder b = builder_before(in, cx->scratch);
    instr_set_operand(in, branch + 1, build_subtuple(&b, argument, kept));
    pass_remove_if_dead(cx, argument);
    tuple_narrow(cx, parameter, kept);
    return true;
}

static bool remove_unread_results(PassContext *cx, Instr *in)
{
    Computations branches = branches_of(in);
    bool *is_read = NEW_ARRAY(cx->scratch, bool, in->shape->elements.count);
    tuple_mark_reads(in, is_read);
    Ints kept = flagged(cx->scratch, is_read, in->shape->elements.count);
    if (kept.count == in->shape->elements.count)
        return false;
    FOR_EACH(branch, branches) {
        Builder b = builder_at_end(*branch, cx->scratch);
        b.origin = (*branch)->root;
        replace_root(cx, *branch, build_subtuple(&b, (*branch)->root, kept));
    }
    tuple_narrow(cx, in, kept);
    return true;
}

static bool simplify_conditional(PassContext *cx, Instr *in, bool owns_callees)
{
    unsigned traits = pass_traits(cx, in);
    if (traits & TRAIT_TRANSFER || (!in->use_count && !instr_is_root(in)))
        return false;
    bool may_go = !(traits & TRAIT_EFFECT) && !instr_mark(in, "_scheduling_group_id").at;
    int branch = known_branch(in);
    if (may_go && branch >= 0)
        return take_branch(cx, in, branch);
    bool changed = false;
    if (owns_callees && tuple_is_only_read(in)) {
        changed |= tuple_merge_equal_results(cx, in);
        changed |= remove_unread_results(cx, in);
    }
    if (may_go && select_between(cx, in))
        return true;
    for (int i = 0; owns_callees && i < branches_of(in).count; i++)
        changed |= remove_unread_arguments(cx, in, i);
    return changed;
}

bool pass_conditional_simplifier(PassContext *cx, Module *m UNUSED)
{
    return rewrite_each(cx, OP_CONDITIONAL, simplify_conditional);
}
