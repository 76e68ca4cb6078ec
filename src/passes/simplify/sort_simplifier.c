/* Drops the operands of a sort that are neither compared nor read afterwards. */
#include "passes/simplify/each.h"
#include "passes/simplify/tuples.h"

enum { LARGEST_COPIED = 256 }; /* Of a comparator that other sorts share. */

static bool is_used(const Instr *parameter)
{
    return parameter->use_count || instr_is_root(parameter) || instr_has_control_edges(parameter);
}

static bool simplify_sort(PassContext *cx, Instr *sort, bool owns_comparator)
{
    Computation *comparator = attr_computation(sort, ATTR_TO_APPLY);
    if (!comparator || !sort->use_count || !tuple_is_only_read(sort) || tuple_reads_wait(sort) ||
        !(owns_comparator || comparator->instr_count <= LARGEST_COPIED))
        return false;
    Instrs before = instr_operands(sort);
    bool *is_needed = NEW_ARRAY(cx->scratch, bool, before.count);
    tuple_mark_reads(sort, is_needed);
    for (int64_t i = 0; i < 2 * before.count; i++)
        is_needed[i / 2] |= is_used(comparator->parameters.at[i]);
    Ints kept = flagged(cx->scratch, is_needed, before.count);
    if (kept.count == before.count)
        return false;

    if (!owns_comparator)
        instr_set_callee(sort, 0, comparator = computation_clone(comparator));
    for (int64_t i = 0; i < 2 * before.count; i++)
        if (!is_needed[i / 2])
            instr_remove(comparator->parameters.at[i]);
    computation_renumber_parameters(comparator);

    Instr **operands = NEW_ARRAY(cx->scratch, Instr *, kept.count);
    for (int64_t i = 0; i < kept.count; i++)
        operands[i] = before.at[kept.at[i]];
    instr_set_operands(sort, (Instrs){operands, kept.count});
    tuple_narrow(cx, sort, kept);
    FOR_EACH(operand, before)
        pass_remove_if_dead(cx, *operand);
    if (kept.count == 1)
        tuple_unwrap(cx, sort);
    return true;
}

bool pass_sort_simplifier(PassContext *cx, Module *m UNUSED)
{
    return rewrite_each(cx, OP_SORT, simplify_sort);
}
