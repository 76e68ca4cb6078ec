/* A scan is a loop whose state is its inputs, its carries, and its outputs so far. */
#include "passes/expand/expand.h"

static Instr *build_as_shape(Builder *b, Instr *x, const Shape *shape)
{
    return shape_is_array(shape) ? build_as(b, x, shape->type) : x;
}

static ShapeList parts_of(const Shape *const *shape)
{
    return shape_is_tuple(*shape) ? (*shape)->elements : (ShapeList){shape, 1};
}

typedef struct {
    Computation *step;
    ShapeList results;
    int64_t axis, inputs, carries, outputs;
} Scan;

static void build_iteration(CountedLoop *loop, const Instr *in, Scan scan)
{
    Builder *b = &loop->body;
    Instr *index = loop->index, **arguments = NEW_ARRAY(b->arena, Instr *, in->operand_count);
    if (attr_int(in, ATTR_IS_REVERSE))
        index = build_with_int(b, OP_ADD, build_unary(b, OP_NEGATE, index), loop->trips - 1);
    for (int i = 0; i < in->operand_count; i++) {
        Instr *x = loop->state[i];
        x = i < scan.inputs ? build_slice_without_axis(b, x, scan.axis, index) : x;
        arguments[i] = build_as_shape(b, x, scan.step->parameters.at[i]->shape);
    }
    Instr *call = build_call(b, scan.step, (Instrs){arguments, in->operand_count});
    for (int64_t i = 0; i < scan.results.count; i++) {
        Instr *x =
            shape_is_tuple(scan.step->root->shape) ? build_get_tuple_element(b, call, i) : call;
        x = build_as_shape(b, x, scan.results.at[i]);
        Instr **place =
            &loop->state[i < scan.outputs ? in->operand_count + i : scan.inputs + i - scan.outputs];
        *place = i < scan.outputs ? build_update_at(b, *place, scan.axis, index, x) : x;
    }
}

static Instr *expand_scan(Builder *b, Instr *in)
{
    if (in->op != OP_SCAN || instr_is_dynamic(in))
        return NULL;
    Scan scan = {.step = attr_computation(in, ATTR_TO_APPLY),
                 .results = parts_of(&in->shape),
                 .axis = attr_ints(in, ATTR_DIMENSIONS).at[0],
                 .carries = attr_int(in, ATTR_NUM_CARRIES)};
    scan.inputs = in->operand_count - scan.carries;
    scan.outputs = scan.results.count - scan.carries;
    int64_t length =
        (scan.inputs ? in->operands[0]->shape : scan.results.at[0])->dims.at[scan.axis];

    InstrVec initial = {0}, results = {0};
    for (int i = 0; i < in->operand_count; i++) {
        Instr *x = in->operands[i];
        x = i < scan.inputs ? x
                            : build_as_shape(b, x, scan.results.at[scan.outputs + i - scan.inputs]);
        VEC_PUSH(b->arena, &initial, x);
    }
    for (int64_t i = 0; i < scan.outputs; i++)
        VEC_PUSH(b->arena, &initial, build_zeros(b, scan.results.at[i]));
    Instr **final = initial.at;
    if (length > 0) {
        CountedLoop loop = loop_begin(b, length, instrs_of(initial));
        build_iteration(&loop, in, scan);
        final = loop_end(b, &loop);
    }
    for (int64_t i = 0; i < scan.outputs; i++)
        VEC_PUSH(b->arena, &results, final[in->operand_count + i]);
    for (int64_t i = 0; i < scan.carries; i++)
        VEC_PUSH(b->arena, &results, final[scan.inputs + i]);
    return shape_is_tuple(in->shape) ? build_tuple(b, instrs_of(results)) : results.at[0];
}

bool pass_scan_expander(PassContext *cx, Computation *c)
{
    return expand_each(cx, c, expand_scan);
}
