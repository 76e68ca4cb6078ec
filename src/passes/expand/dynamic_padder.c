/* Makes bounded dynamic shapes static. Wherever an f32[<=4,3] was, in parameters, tuples and loop
 * state alike, there is then a tuple (f32[4,3], s32[]): the data, and each dynamic size. Most of
 * those tuples are taken apart at once, which tuple-simplifier tidies. */
#include "analysis/dynamic_sizes.h"
#include "passes/expand/padded.h"

typedef struct {
    PassContext *cx;
    Map old_shapes; /* Of instructions whose values are packed. */
} Padder;

static const Shape *old_shape(const Padder *p, const Instr *in)
{
    const Shape *shape = map_get(&p->old_shapes, in);
    return shape ? shape : in->shape;
}

/* The shape at its bounds, with or without places for the sizes. */
static const Shape *static_shape(Arena *arena, const Shape *shape, bool with_sizes)
{
    VEC(const Shape *) parts = {0};
    if (!shape->has_dynamic)
        return shape;
    if (!shape_is_tuple(shape) && !with_sizes)
        return shape_with_dynamic(shape, 0);
    if (!shape_is_tuple(shape))
        VEC_PUSH(arena, &parts, shape_with_dynamic(shape, 0));
    for (int i = __builtin_popcountll(shape->dynamic); i > 0; i--)
        VEC_PUSH(arena, &parts, shape_scalar(shape->table, TYPE_S32));
    FOR_EACH(element, shape->elements)
        VEC_PUSH(arena, &parts, static_shape(arena, *element, with_sizes));
    return shape_tuple(shape->table, (ShapeList){parts.at, parts.count});
}

static Instr *element_of(Builder *b, Instr *tuple, int64_t i)
{
    return tuple && tuple->op == OP_TUPLE ? tuple->operands[i]
                                          : build_get_tuple_element(b, tuple, i);
}

static Padded unpack(Builder *b, Instr *x, const Shape *array)
{
    Padded padded = {array->dynamic ? element_of(b, x, 0) : x,
                     NEW_ARRAY(b->arena, Instr *, array->rank), array->dims};
    for (int axis = 0, next = 1; axis < array->rank; axis++)
        if (shape_is_dynamic_dim(array, axis))
            padded.sizes[axis] = element_of(b, x, next++);
    return padded;
}

/* Each array in `shape` gets the same sizes. */
static Instr *pack(Builder *b, Instr *data, Instr **sizes, const Shape *shape)
{
    InstrVec parts = {0};
    if (!shape->has_dynamic)
        return data;
    if (!shape_is_tuple(shape))
        VEC_PUSH(b->arena, &parts, data);
    for (int axis = 0; axis < shape->rank; axis++)
        if (shape_is_dynamic_dim(shape, axis))
            VEC_PUSH(b->arena, &parts, padded_extent(b, (Padded){data, sizes, shape->dims}, axis));
    for (int64_t i = 0; i < shape->elements.count; i++)
        VEC_PUSH(b->arena, &parts, pack(b, element_of(b, data, i), sizes, shape->elements.at[i]));
    return build_tuple(b, instrs_of(parts));
}

/* For where one side of a call has a static dimension and the other a dynamic one. */
static Instr *repack(Builder *b, Instr *x, const Shape *from, const Shape *to)
{
    if (shape_same(from, to))
        return x;
    if (!shape_is_tuple(from)) {
        Padded padded = unpack(b, x, from);
        return pack(b, padded.data, padded.sizes, to);
    }
    InstrVec parts = {0};
    for (int64_t i = 0; i < from->elements.count; i++)
        VEC_PUSH(b->arena, &parts,
                 repack(b, element_of(b, x, i), from->elements.at[i], to->elements.at[i]));
    return build_tuple(b, instrs_of(parts));
}

static void fit_operand(Padder *p, Builder *b, Instr *in, int i, const Shape *wanted)
{
    Instr *fitted = repack(b, in->operands[i], old_shape(p, in->operands[i]), wanted);
    if (fitted)
        instr_set_operand(in, i, fitted);
}

/* Puts a computation that takes and gives these shapes in front of a callee that does not. */
static Computation *fit_callee(Padder *p, Builder *b, Computation *callee, ShapeList given,
                               const Shape *wanted)
{
    bool fits = shape_same(old_shape(p, callee->root), wanted);
    for (int i = 0; i < given.count; i++)
        fits &= shape_same(old_shape(p, callee->parameters.at[i]), given.at[i]);
    if (fits)
        return callee;
    Builder inner = builder_inner(b, callee->name);
    InstrVec arguments = {0};
    for (int i = 0; i < given.count; i++) {
        Instr *parameter = build_parameter(&inner, static_shape(b->arena, given.at[i], true));
        VEC_PUSH(b->arena, &arguments,
                 repack(&inner, parameter, given.at[i], old_shape(p, callee->parameters.at[i])));
    }
    Instr *result = build_call(&inner, callee, instrs_of(arguments));
    return builder_finish_inner(b, &inner,
                                repack(&inner, result, old_shape(p, callee->root), wanted));
}

static ShapeList operand_shapes(const Padder *p, Arena *arena, const Instr *in)
{
    const Shape **shapes = NEW_ARRAY(arena, const Shape *, in->operand_count);
    for (int i = 0; i < in->operand_count; i++)
        shapes[i] = old_shape(p, in->operands[i]);
    return (ShapeList){shapes, in->operand_count};
}

static void fit_callees(Padder *p, Builder *b, Instr *in)
{
    ShapeList given = operand_shapes(p, b->arena, in);
    int count = instr_callee_count(in);
    Computation **callees = NEW_ARRAY(&p->cx->module->arena, Computation *, count);
    for (int i = 0; i < count; i++) {
        Computation *callee = instr_callee(in, i);
        const Shape *result = in->op == OP_WHILE && i == 0 ? callee->root->shape : in->shape;
        ShapeList arguments = in->op == OP_WHILE  ? (ShapeList){&in->shape, 1}
                              : in->op == OP_CALL ? given
                                                  : (ShapeList){&given.at[i + 1], 1};
        callees[i] = fit_callee(p, b, callee, arguments, result);
    }
    if (in->op == OP_WHILE)
        fit_operand(p, b, in, 0, in->shape);
    if (in->op == OP_CONDITIONAL && !b->error)
        attr_set(in, ATTR_BRANCHES, (AttrValue){.computations = {callees, count}});
    for (int i = 0; i < count && in->op != OP_CONDITIONAL && !b->error; i++)
        instr_set_callee(in, i, callees[i]);
}

/* For an instruction that only passes values around, and so keeps its place. Returns the shape
 * that its value has, or NULL if it is of another kind. */
static const Shape *pass_through(Padder *p, Builder *b, Instr *in)
{
    if (in->op == OP_WHILE || in->op == OP_CONDITIONAL || in->op == OP_CALL) {
        fit_callees(p, b, in);
    } else if (in->op == OP_TUPLE) {
        return shape_tuple(builder_shapes(b), operand_shapes(p, b->arena, in));
    } else if (in->op == OP_GET_TUPLE_ELEMENT) {
        return old_shape(p, in->operands[0])->elements.at[attr_int(in, ATTR_INDEX)];
    } else if (op_has(in->op, TRAIT_FORWARDS) || (in->op == OP_COPY && shape_is_tuple(in->shape))) {
        return old_shape(p, in->operands[0]);
    } else if (in->op != OP_PARAMETER) {
        return NULL;
    }
    return in->shape;
}

/* Where the shape rule takes its sizes from the declared shape, that may still hide one. */
static const Shape *actual_shape(const Shape *declared, Instr **sizes)
{
    uint64_t dynamic = declared->dynamic;
    for (int axis = 0; axis < declared->rank; axis++)
        dynamic |= (uint64_t)(sizes[axis] != NULL) << axis;
    return dynamic ? shape_with_dynamic(declared, dynamic) : declared;
}

static Instr *build_packed(Padder *p, Builder *b, const Instr *in)
{
    Padded *operands = NEW_ARRAY(b->arena, Padded, in->operand_count);
    for (int i = 0; i < in->operand_count; i++)
        operands[i] = unpack(b, in->operands[i], old_shape(p, in->operands[i]));
    Instr **sizes = NEW_ARRAY(b->arena, Instr *, MAX_RANK);
    Instr *data = padded_compute(b, in, static_shape(b->arena, in->shape, false), operands, sizes);
    const Shape *shape = actual_shape(in->shape, sizes);
    Instr *packed = pack(b, data, sizes, shape);
    /* The replacement must be new, to take the control edges. */
    packed = packed && packed->use_count ? build_unary(b, OP_COPY, packed) : packed;
    if (packed)
        map_put(&p->old_shapes, packed, (void *)shape);
    return packed;
}

static bool is_affected(const Padder *p, const Instr *in)
{
    bool affected = in->shape->has_dynamic || in->op == OP_GET_DIMENSION_SIZE ||
                    in->op == OP_SET_DIMENSION_SIZE || in->op == OP_DYNAMIC_RESHAPE;
    for (int i = 0; i < in->operand_count && p->old_shapes.count; i++)
        affected |= old_shape(p, in->operands[i])->has_dynamic;
    for (int i = 0, n = p->old_shapes.count ? instr_callee_count(in) : 0; i < n; i++) {
        const Computation *callee = instr_callee(in, i);
        affected |= old_shape(p, callee->root)->has_dynamic;
        FOR_EACH(parameter, callee->parameters)
            affected |= old_shape(p, *parameter)->has_dynamic;
    }
    return affected;
}

static bool pad_instr(Padder *p, Instr *in)
{
    Builder b = builder_before(in, p->cx->scratch);
    if (shape_bytes(in->shape) < 0)
        return diag_error(
            p->cx->diags, instr_place(in),
            "'%s' has a dimension without a bound, so no memory can be planned for it", in->name);
    attr_clear(in, ATTR_SHARDING);
    attr_clear(in, ATTR_ORIGIN);
    attr_clear(in, ATTR_PARAMETER_REPLICATION);
    const Shape *shape = pass_through(p, &b, in);
    if (shape && !b.error) {
        map_put(&p->old_shapes, in, (void *)shape);
        in->shape = static_shape(b.arena, shape, true);
        return true;
    }
    return pass_replace_built(p->cx, &b, in, build_packed(p, &b, in));
}

/* The result is dynamic just where it was declared to be. */
static void restate_entry(Padder *p, Module *m, const Shape *declared)
{
    Builder b = builder_at_end(m->entry, p->cx->scratch);
    Instr *root = m->entry->root;
    computation_set_root(m->entry, repack(&b, root, old_shape(p, root), declared));
    module_set_attr(m, ATTR_ENTRY_LAYOUT,
                    (AttrValue){.signature = computation_signature(m->entry)});
}

bool pass_dynamic_padder(PassContext *cx, Module *m)
{
    Padder p = {cx, {.arena = cx->scratch}};
    bool changed = false;
    int known = m->id_limit;
    const Shape *result = m->entry->root->shape;
    module_declare_sizes(cx->scratch, m);
    FOR_EACH_COMPUTATION(c, m) {
        if (c->id >= known)
            break;
        FOR_EACH_INSTR(in, c) {
            if (!is_affected(&p, in))
                continue;
            if (!pad_instr(&p, in))
                return false;
            changed = c->edited = true;
        }
    }
    if (changed)
        restate_entry(&p, m, result);
    return changed;
}
