#include "analysis/dynamic_sizes.h"

#include "infer/infer.h"
#include "ir/constant.h"

/* What the shape rule says, if that may be more dynamic than the declared shape; otherwise NULL. A
 * size that is set to its bound is static. */
static const Shape *inferred_sizes(const Instr *in)
{
    bool may_be_dynamic = false;
    for (int i = 0; i < in->operand_count; i++)
        may_be_dynamic |= in->operands[i]->shape->has_dynamic;
    if (in->op == OP_SET_DIMENSION_SIZE) {
        int64_t bound = in->shape->dims.at[attr_ints(in, ATTR_DIMENSIONS).at[0]];
        may_be_dynamic = in->shape->has_dynamic || !constant_is(in->operands[1], (double)bound);
    }
    if (!may_be_dynamic)
        return NULL;
    Diags ignored = {0};
    const Shape *shape = infer_shape(in, &ignored);
    diags_free(&ignored);
    return shape;
}

/* `shape`, and dynamic wherever `other` is too. */
static const Shape *merged(Arena *arena, const Shape *shape, const Shape *other)
{
    if (!other || !other->has_dynamic || shape->rank != other->rank ||
        shape->elements.count != other->elements.count)
        return shape;
    if (!shape_is_tuple(shape))
        return shape_with_dynamic(shape, shape->dynamic | other->dynamic);
    const Shape **elements = NEW_ARRAY(arena, const Shape *, shape->elements.count);
    for (int64_t i = 0; i < shape->elements.count; i++)
        elements[i] = merged(arena, shape->elements.at[i], other->elements.at[i]);
    return shape_tuple(shape->table, (ShapeList){elements, shape->elements.count});
}

/* Calls `flow` for each instruction that takes its sizes from a shape by way of `in`. */
typedef bool Flow(Arena *arena, Instr *to, const Shape *from);

static bool follow_sizes(Arena *arena, Instr *in, Flow *flow)
{
    if (in->op != OP_CALL && in->op != OP_WHILE && in->op != OP_CONDITIONAL)
        return flow(arena, in, inferred_sizes(in));
    bool found = in->op == OP_WHILE && flow(arena, in, in->operands[0]->shape);
    for (int i = 0; i < instr_callee_count(in); i++) {
        const Computation *callee = instr_callee(in, i);
        found |= flow(arena, in, callee->root->shape);
        for (int k = 0; k < callee->parameters.count; k++) {
            const Instr *argument = in->op == OP_WHILE  ? in
                                    : in->op == OP_CALL ? in->operands[k]
                                                        : in->operands[i + 1];
            found |= flow(arena, callee->parameters.at[k], argument->shape);
        }
    }
    return found;
}

static bool follow_all_sizes(Arena *arena, const Module *m, Flow *flow)
{
    bool found = false;
    FOR_EACH_COMPUTATION(c, m)
        FOR_EACH_INSTR(in, c)
            found |= follow_sizes(arena, in, flow);
    return found;
}

static bool hides(Arena *arena, Instr *to, const Shape *from)
{
    return merged(arena, to->shape, from) != to->shape;
}

static bool declare(Arena *arena, Instr *to, const Shape *from)
{
    const Shape *before = to->shape;
    to->shape = merged(arena, before, from);
    return to->shape != before;
}

bool module_hides_sizes(const Module *m)
{
    Arena scratch = {0};
    bool found = follow_all_sizes(&scratch, m, hides);
    arena_free(&scratch);
    return found;
}

void module_declare_sizes(Arena *scratch, Module *m)
{
    while (follow_all_sizes(scratch, m, declare))
        continue;
}
