/* The verifier, like XLA's, lets floating-point types differ where they should agree, as in
 * f16 add(f32, bf16). This makes each such conversion a convert. */
#include "passes/expand/expand.h"
#include "passes/lower/leaves.h"

static bool is_float(Type type)
{
    return type_is(type, CLASS_FLOAT);
}

/* Converts between floating-point types, and leaves any other alone. */
static Instr *build_precision(Builder *b, Instr *x, Type type)
{
    return x && is_float(x->shape->type) && is_float(type) ? build_as(b, x, type) : x;
}

Instr *build_leaves_as(Builder *b, Instr *x, const Shape *wanted)
{
    if (!x || shape_same(x->shape, wanted))
        return x;
    InstrVec leaves = build_leaves(b, x);
    ShapeList shapes = shape_leaves(b->arena, wanted);
    for (int64_t i = 0; i < leaves.count; i++)
        leaves.at[i] = build_precision(b, leaves.at[i], shapes.at[i]->type);
    return build_from_leaves(b, wanted, leaves);
}

static bool has_one_precision(const Instr *in)
{
    static const bool moves_data[OP_COUNT] = {
        [OP_BROADCAST] = true, [OP_RESHAPE] = true,     [OP_TRANSPOSE] = true,
        [OP_REVERSE] = true,   [OP_SLICE] = true,       [OP_DYNAMIC_SLICE] = true,
        [OP_PAD] = true,       [OP_CONCATENATE] = true, [OP_DYNAMIC_UPDATE_SLICE] = true,
        [OP_GATHER] = true,    [OP_COPY] = true,        [OP_RNG] = true,
    };
    return shape_is_array(in->shape) && in->op != OP_CONVERT && in->op != OP_STOCHASTIC_CONVERT &&
           (moves_data[in->op] || op_has(in->op, TRAIT_ELEMENTWISE));
}

/* The type that holds all of its floating-point values, or TYPE_COUNT if they agree already. The
 * parts of a complex number have no choice. */
static Type common_type(const Instr *in)
{
    Type first = TYPE_COUNT, widest = TYPE_F32, forced = TYPE_COUNT;
    bool differ = false;
    for (int i = 0; i <= in->operand_count; i++) {
        Type whole = i < in->operand_count ? in->operands[i]->shape->type : in->shape->type;
        Type type = type_real_part(whole);
        if (!is_float(type))
            continue;
        first = first == TYPE_COUNT ? type : first;
        differ |= type != first;
        widest = working_type(type) == TYPE_F64 ? TYPE_F64 : widest;
        forced = type != whole ? type : forced;
    }
    return !differ ? TYPE_COUNT : forced != TYPE_COUNT ? forced : widest;
}

static Instr *unify_simple(Builder *b, const Instr *in)
{
    Type type = common_type(in);
    if (type == TYPE_COUNT)
        return NULL;
    Instr **operands = NEW_ARRAY(b->arena, Instr *, in->operand_count);
    for (int i = 0; i < in->operand_count; i++)
        operands[i] = build_precision(b, in->operands[i], type);
    const Shape *shape = is_float(in->shape->type) ? shape_with_type(in->shape, type) : in->shape;
    Instr *result = build_like(b, in, shape, (Instrs){operands, in->operand_count});
    return build_precision(b, result, in->shape->type);
}

/* An instruction that applies computations to `count` arrays side by side, each with one type. */
typedef struct {
    const Instr *in;
    int count;
    Type *types;
} Lanes;

static int lane_of_operand(Lanes lanes, int i)
{
    bool is_update = lanes.in->op == OP_SCATTER && i > lanes.count; /* Past the indices. */
    return (i - is_update) % lanes.count;
}

static Type type_of_parameter(Lanes lanes, int i)
{
    return lanes.types[lanes.in->op == OP_SORT ? i / 2 : i % lanes.count];
}

/* A reduction works in the types that its reducer yields; sort and map, in their operands'. */
static Lanes find_lanes(Arena *arena, const Instr *in)
{
    bool reduces = in->op != OP_SORT && in->op != OP_MAP;
    const Computation *reducer = instr_callee(in, instr_callee_count(in) - 1);
    ShapeList results = shape_leaves(arena, reducer->root->shape);
    Lanes lanes = {in, reduces ? (int)results.count : in->operand_count, NULL};
    lanes.types = NEW_ARRAY(arena, Type, lanes.count);
    for (int i = 0; i < lanes.count; i++)
        lanes.types[i] = reduces ? results.at[i]->type : in->operands[i]->shape->type;
    return lanes;
}

static Computation *fit_callee(Builder *b, Lanes lanes, Computation *callee)
{
    bool fits = true;
    for (int i = 0; i < callee->parameters.count; i++)
        fits &= callee->parameters.at[i]->shape->type == type_of_parameter(lanes, i);
    if (fits)
        return callee;
    Builder inner = builder_inner(b, callee->name);
    InstrVec arguments = {0};
    for (int i = 0; i < callee->parameters.count; i++) {
        Instr *x =
            build_parameter(&inner, shape_scalar(builder_shapes(b), type_of_parameter(lanes, i)));
        VEC_PUSH(b->arena, &arguments,
                 build_precision(&inner, x, callee->parameters.at[i]->shape->type));
    }
    return builder_finish_inner(b, &inner, build_inlined(&inner, callee, instrs_of(arguments)));
}

static Instr *unify_applying(Builder *b, const Instr *in)
{
    Lanes lanes = find_lanes(b->arena, in);
    Instr **operands = NEW_ARRAY(b->arena, Instr *, in->operand_count);
    bool differs = false;
    for (int i = 0; i < in->operand_count; i++) {
        operands[i] = build_precision(b, in->operands[i], lanes.types[lane_of_operand(lanes, i)]);
        differs |= operands[i] != in->operands[i];
    }
    ShapeList results = shape_leaves(b->arena, in->shape);
    for (int i = 0; i < results.count; i++)
        differs |= results.at[i]->type !=
                   (in->op == OP_MAP ? instr_callee(in, 0)->root->shape->type : lanes.types[i]);
    Attrs attrs = attrs_without(b->arena, in->attrs, ATTR_SHARDING);
    FOR_EACH(a, in->attrs) {
        if (attr_table[a->id].kind != KIND_COMPUTATION)
            continue;
        Attr fitted = {a->id, a->span, {.computation = fit_callee(b, lanes, a->value.computation)}};
        differs |= fitted.value.computation != a->value.computation;
        attrs = attrs_with(b->arena, attrs, fitted);
    }
    if (!differs)
        return NULL;
    Instr *result = build(b, in->op, NULL, (Instrs){operands, in->operand_count}, attrs);
    return build_leaves_as(b, result, in->shape);
}

static Instr *unify(Builder *b, Instr *in)
{
    bool applies = in->op == OP_REDUCE || in->op == OP_REDUCE_WINDOW || in->op == OP_SCATTER ||
                   in->op == OP_SELECT_AND_SCATTER || in->op == OP_SORT || in->op == OP_MAP;
    if (applies && instr_callee_count(in))
        return unify_applying(b, in);
    return has_one_precision(in) ? unify_simple(b, in) : NULL;
}

bool pass_mixed_precision_removal(PassContext *cx, Computation *c)
{
    return expand_each(cx, c, unify);
}
