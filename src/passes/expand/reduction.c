#include "passes/expand/reduction.h"

#include "ir/constant.h"

static bool is_neutral(Opcode op, const Instr *initial)
{
    const void *value = constant_element(initial);
    return op_is_idempotent(op) || (value && op_has_identity(op, initial->shape->type, value));
}

Instr *build_neutral(Builder *b, const Computation *reducer, int array, Instr *initial)
{
    if (!initial || !reducer_is_plain(reducer))
        return NULL;
    Opcode op = reducer_operation(reducer, array);
    Type type = initial->shape->type;
    return is_neutral(op, initial) ? initial : build_scalar(b, type, op_identity(op, type));
}

Instr *build_results_like(Builder *b, const Instr *in, Instrs arrays)
{
    return shape_is_tuple(in->shape) ? build_tuple(b, arrays) : arrays.at[0];
}

static Instr *build_array_in_stages(Builder *b, const Instr *in, int array, Stages *stages)
{
    Computation *reducer = attr_computation(in, ATTR_TO_APPLY);
    Opcode op = reducer_operation(reducer, array);
    Type type = reducer->parameters.at[array]->shape->type, wide = working_type(type);
    Instr *initial = build_as(b, in->operands[in->operand_count / 2 + array], type);
    Instr *neutral = build_neutral(b, reducer, array, initial);
    Terms terms = {.array = build_as(b, build_as(b, in->operands[array], type), wide)};
    terms.neutral = build_as(b, neutral, wide);
    terms.reducer = reducer->root->shape->type == wide ? reducer : build_reducer(b, op, wide);
    Instr *total = b->error ? NULL : stages(b, in, terms);
    if (total && neutral != initial)
        total = build_binary(
            b, op, build_broadcast_scalar(b, build_as(b, initial, wide), total->shape), total);
    return build_as(b, build_as(b, total, type), shape_leaves(b->arena, in->shape).at[array]->type);
}

Instr *build_in_stages(Builder *b, const Instr *in, Stages *stages)
{
    InstrVec results = {0};
    for (int i = 0; i < in->operand_count / 2; i++)
        VEC_PUSH(b->arena, &results, build_array_in_stages(b, in, i, stages));
    return build_results_like(b, in, instrs_of(results));
}

Computation *build_optional_reducer(Builder *b, Computation *reducer)
{
    Builder inner = builder_inner(b, "if_present");
    int64_t count = reducer->parameters.count / 2;
    InstrVec values = {0}, results = {0};
    Instr *is_present[2];
    for (int side = 0; side < 2; side++) {
        for (int64_t i = 0; i < count; i++)
            VEC_PUSH(b->arena, &values,
                     build_parameter(&inner, reducer->parameters.at[side * count + i]->shape));
        is_present[side] = build_parameter(&inner, shape_scalar(builder_shapes(b), TYPE_PRED));
    }
    Instr *combined = build_inlined(&inner, reducer, instrs_of(values));
    for (int64_t i = 0; i < count; i++) {
        Type type = reducer->parameters.at[i]->shape->type;
        Instr *both = shape_is_tuple(reducer->root->shape)
                          ? build_get_tuple_element(&inner, combined, i)
                          : combined;
        Instr *with_second = build_select(&inner, is_present[0], build_as(&inner, both, type),
                                          build_as(&inner, values.at[count + i], type));
        VEC_PUSH(b->arena, &results,
                 build_select(&inner, is_present[1], with_second, values.at[i]));
    }
    VEC_PUSH(b->arena, &results, build_binary(&inner, OP_OR, is_present[0], is_present[1]));
    return builder_finish_inner(b, &inner, build_tuple(&inner, instrs_of(results)));
}

Instrs optional_operands(Arena *arena, Instrs operands, Instr *present, Instr *initial)
{
    InstrVec all = {0};
    for (int64_t i = 0; i < operands.count; i++) {
        if (2 * i == operands.count)
            VEC_PUSH(arena, &all, present);
        VEC_PUSH(arena, &all, operands.at[i]);
    }
    VEC_PUSH(arena, &all, initial);
    return instrs_of(all);
}
