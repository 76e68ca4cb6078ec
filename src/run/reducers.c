/* A reduction across devices by any computation: gather the values, and fold them locally in the
 * group's order, as the runtime does for the standard reducers. */
#include "analysis/reducer.h"
#include "device/describe.h"
#include "device/roles.h"
#include "infer/builder.h"
#include "run/plan.h"

/* A collective among the same devices as `in`, along axis 0. */
static Instr *build_among(Builder *b, const Instr *in, Opcode op, Instr *x, Ints dims)
{
    if (!x)
        return NULL;
    const Shape *shape = shape_array(builder_shapes(b), x->shape->type, dims);
    Instr *made = instr_new(b->computation, b->before, op, shape, INSTRS(x));
    made->span = in->span;
    static const AttrId shared[] = {ATTR_CHANNEL_ID, ATTR_REPLICA_GROUPS,
                                    ATTR_USE_GLOBAL_DEVICE_IDS};
    for (int i = 0; i < COUNT_OF(shared); i++)
        if (attr_present(in, shared[i]))
            attr_set(made, shared[i], attr(in, shared[i]));
    attr_set_ints(made, ATTR_DIMENSIONS, INTS(0));
    instr_copy_control_edges(in, made);
    return made;
}

/* The device's position in its group is its share of 0, 1, 2, ... */
static Instr *build_position(Builder *b, const Instr *in, int64_t size)
{
    Instr *all = build_iota(b, shape_array(builder_shapes(b), TYPE_S64, INTS(size)), 0);
    Instr *mine = build_among(b, in, OP_REDUCE_SCATTER, all, INTS(1));
    Computation *maximum = build_reducer(b, OP_MAXIMUM, TYPE_S64);
    if (mine)
        attr_set(mine, ATTR_TO_APPLY, (AttrValue){.computation = maximum});
    return build_reshape(b, mine, NO_INTS);
}

static Instr *build_apply(Builder *b, Computation *reducer, Instr *x, Instr *y)
{
    if (reducer_op(reducer) != OP_COUNT)
        return build_binary(b, reducer_op(reducer), x, y);
    Type type = reducer->root->shape->type;
    Instrs both = INSTRS(build_convert(b, x, type), build_convert(b, y, type));
    return build(
        b, OP_MAP, NULL, both,
        ATTRS(WITH(DIMENSIONS, .ints = INTS(0, 1)), WITH(TO_APPLY, .computation = reducer)));
}

static Instr *build_share(Builder *b, const Instr *in, Instr *whole, const Shape *share,
                          int64_t size)
{
    int64_t axis = attr_ints(in, ATTR_DIMENSIONS).at[0];
    Instr **starts = NEW_ARRAY(b->arena, Instr *, share->rank);
    for (int i = 0; i < share->rank; i++)
        starts[i] = build_scalar_int(b, TYPE_S64, i == axis ? share->dims.at[i] : 0);
    starts[axis] = build_binary(b, OP_MULTIPLY, starts[axis], build_position(b, in, size));
    return build_dynamic_slice(b, whole, (Instrs){starts, share->rank}, share->dims);
}

static Instr *build_reduction(Builder *b, const Instr *in, Instr *x, const Shape *result,
                              int64_t size)
{
    int64_t count = x->shape->element_count;
    Instr *row = build_reshape(b, x, INTS(1, count));
    Instr *rows = build_among(b, in, OP_ALL_GATHER, row, INTS(size, count));
    Instr *value = build_slice_axis(b, rows, 0, 0, 1);
    for (int64_t i = 1; i < size; i++)
        value = build_apply(b, attr_computation(in, ATTR_TO_APPLY), value,
                            build_slice_axis(b, rows, 0, i, i + 1));
    value = build_reshape(b, build_convert(b, value, result->type), x->shape->dims);
    return in->op == OP_REDUCE_SCATTER ? build_share(b, in, value, result, size) : value;
}

/* The one size of its groups, or 0 after adding an error. */
static int group_size(Arena *arena, const Instr *in, Diags *diags)
{
    const Role *roles = roles_of(arena, in, diags);
    int size = 0;
    for (int i = 0; roles && i < module_device_count(in->parent->module); i++) {
        if (size && roles[i].group.size && roles[i].group.size != size)
            return diag_error(diags, instr_place(in),
                              "with this reducer and type, the groups must have one size");
        size = max64(size, roles[i].group.size);
    }
    return size;
}

static bool expand(Arena *arena, Instr *in, Diags *diags)
{
    int size = group_size(arena, in, diags);
    if (!size)
        return false;
    Builder b = builder_before(in, arena);
    ShapeList results = shape_leaves(arena, in->shape);
    Instr **values = NEW_ARRAY(arena, Instr *, in->operand_count);
    for (int i = 0; i < in->operand_count; i++)
        values[i] = build_reduction(&b, in, in->operands[i], results.at[i], size);
    Instr *value = shape_is_tuple(in->shape) ? build_tuple(&b, (Instrs){values, in->operand_count})
                                             : values[0];
    if (b.error)
        return diag_error(diags, instr_place(in), "cannot run this %s: %s", op_name(in->op),
                          b.error);
    instr_replace_uses(in, value);
    instr_remove(in);
    FOR_EACH_USE(use, value)
        if (use->user->op == OP_ALL_REDUCE_DONE)
            use->user->op = OP_COPY;
    return true;
}

bool reducers_expand(Module *m, Diags *diags)
{
    Arena arena = {0};
    bool ok = true;
    FOR_EACH_COMPUTATION(c, m)
        FOR_EACH_INSTR(in, c)
            if (ok && op_has(in->op, TRAIT_COLLECTIVE) && attr_present(in, ATTR_TO_APPLY) &&
                !reduction_is_standard(in))
                ok = expand(&arena, in, diags);
    arena_free(&arena);
    if (ok)
        module_normalize(m);
    return ok;
}
