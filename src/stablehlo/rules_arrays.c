/* The rules of operations on arrays whose attributes HLO holds in another form. */
#include "stablehlo/translator.h"

#include "text/cursor.h"

Instr *translate_plain(Translator *t, Operation *op)
{
    return emit_declared(t, op, operands_of(t, op), NO_ATTRIBUTES);
}

Instr *translate_identity(Translator *t, Operation *op)
{
    return operand_of(t, op, 0);
}

static Instrs first_operands(Translator *t, const Operation *op, int count)
{
    return (Instrs){operands_of(t, op).at, count};
}

static const Shape *operand_shape(const Operation *op, int index)
{
    return op->operands.at[index]->shape;
}

/* A complex number becomes its real part, even on its way to a boolean. */
Instr *translate_convert(Translator *t, Operation *op)
{
    Instr *x = operand_of(t, op, 0);
    if (type_is(operand_shape(op, 0)->type, CLASS_COMPLEX) &&
        !type_is(declared_shape(t, op)->type, CLASS_COMPLEX))
        x = emit(t, OP_REAL, NULL, INSTRS(x), NO_ATTRIBUTES);
    return emit_declared(t, op, INSTRS(x), NO_ATTRIBUTES);
}

/* HLO names the order only if it is not the type's own, and orders integers by their type alone. */
Instr *translate_compare(Translator *t, Operation *op)
{
    Type type = operand_shape(op, 0)->type;
    CompareOrder natural = type_is(type, CLASS_INEXACT)  ? ORDER_FLOAT
                           : type_is(type, CLASS_SIGNED) ? ORDER_SIGNED
                                                         : ORDER_UNSIGNED;
    const Entry *given = FIELD_OF(op, "compare_type");
    int64_t order = given ? entry_value(t, given, ATTR_COMPARE_ORDER).number : ORDER_NATURAL;
    Instr *operands[] = {operand_of(t, op, 0), operand_of(t, op, 1)};
    if (type_is(type, CLASS_INTEGER) && order >= ORDER_SIGNED && order != natural &&
        operand_shape(op, 1)->type == type) {
        natural = order;
        for (int i = 0; i < 2; i++)
            operands[i] =
                emit_convert(t, operands[i],
                             type_integer(order == ORDER_SIGNED ? CLASS_SIGNED : CLASS_UNSIGNED,
                                          type_bits(type)));
    }
    if (order == ORDER_TOTAL && !type_is(type, CLASS_INEXACT))
        order = natural;
    Instr *in =
        emit_declared(t, op, (Instrs){operands, 2}, ATTRS(WITH(COMPARE_ORDER, .number = order)));
    if (in && in->op == OP_COMPARE && attr_int(in, ATTR_COMPARE_ORDER) == natural)
        attr_clear(in, ATTR_COMPARE_ORDER);
    return in;
}

Instr *translate_broadcast(Translator *t, Operation *op)
{
    Ints sizes = entry_ints(t, FIELD_OF(op, "broadcast_sizes")), dims = operand_shape(op, 0)->dims;
    if (!ints_equal(ints_concat(t->arena, sizes, dims), declared_shape(t, op)->dims))
        return FAIL(t, "the result's sizes must be these, and then the operand's");
    Ints axes = ints_range(t->arena, sizes.count, sizes.count + dims.count);
    return emit_declared(t, op, operands_of(t, op), ATTRS(WITH(DIMENSIONS, .ints = axes)));
}

/* An operand that holds sizes, which HLO needs to know. */
static Entry sizes_in(Translator *t, const Operation *op, int index)
{
    const Value *value = op->operands.at[index];
    const Literal *literal = constant_of(value->instr);
    if (!literal)
        FAIL(t,
             "HLO needs operand %d to be a constant; stablehlo-opt --stablehlo-refine-shapes "
             "may make it one",
             index);
    return (Entry){.key = str_of(arena_printf(t->arena, "operand %d", index)),
                   .value = literal
                                ? TERM(t->tree, DENSE, .literal = literal, .shape = value->shape)
                                : TERM(t->tree, LIST)};
}

/* A number for each axis: the attribute, or in the dynamic form of an operation, an operand. */
static Ints per_axis(Translator *t, const Operation *op, const char *name, int index, int rank)
{
    Entry entry = index < op->operands.count ? sizes_in(t, op, index) : *FIELD_OF(op, name);
    Ints ints = entry_ints(t, &entry);
    if (ints.count != rank)
        entry_fail(t, &entry, "must have an entry for each of %d dimensions", rank);
    return failed(t) ? ints_repeat(t->arena, 0, rank) : ints;
}

/* Element i of a vector, for each i. */
static void push_elements(Translator *t, InstrVec *scalars, Instr *vector, int count)
{
    for (int i = 0; i < count; i++) {
        Instr *one = count == 1 ? vector : build_slice_axis(&t->b, vector, 0, i, i + 1);
        VEC_PUSH(t->arena, scalars, build_reshape(&t->b, one, NO_INTS));
    }
}

/* Starts that are not constants. The result's type then tells the limits. */
static Instr *moving_slice(Translator *t, Operation *op, int rank)
{
    const Shape *shape = declared_shape(t, op);
    if (shape->dynamic || !ints_equal(operand_shape(op, 1)->dims, INTS(rank)) ||
        !ints_equal(per_axis(t, op, "", 3, rank), ints_repeat(t->arena, 1, rank)))
        return FAIL(t, "HLO needs constant starts, or else strides of 1 and a static result");
    InstrVec operands = {0};
    VEC_PUSH(t->arena, &operands, operand_of(t, op, 0));
    push_elements(t, &operands, operand_of(t, op, 1), rank);
    return emit(t, OP_DYNAMIC_SLICE, shape, instrs_of(operands),
                ATTRS(WITH(DYNAMIC_SLICE_SIZES, .ints = shape->dims)));
}

Instr *translate_slice(Translator *t, Operation *op)
{
    int rank = operand_shape(op, 0)->rank;
    if (op->operands.count > 1 && !constant_of(op->operands.at[1]->instr))
        return moving_slice(t, op, rank);
    Ints starts = per_axis(t, op, "start_indices", 1, rank);
    Ints limits = per_axis(t, op, "limit_indices", 2, rank);
    Ints strides = per_axis(t, op, "strides", 3, rank);
    SliceDim dims[MAX_RANK];
    for (int i = 0; i < rank; i++)
        dims[i] = (SliceDim){starts.at[i], limits.at[i], strides.at[i]};
    return emit_declared(t, op, first_operands(t, op, 1),
                         ATTRS(WITH(SLICE, .slice = {dims, rank})));
}

Instr *translate_pad(Translator *t, Operation *op)
{
    int rank = operand_shape(op, 0)->rank;
    Ints low = per_axis(t, op, "edge_padding_low", 2, rank);
    Ints high = per_axis(t, op, "edge_padding_high", 3, rank);
    Ints interior = per_axis(t, op, "interior_padding", 4, rank);
    PadDim dims[MAX_RANK];
    for (int i = 0; i < rank; i++)
        dims[i] = (PadDim){low.at[i], high.at[i], interior.at[i]};
    if (!rank && shape_same(operand_shape(op, 0), operand_shape(op, 1)))
        return operand_of(t, op, 0);
    return emit_declared(t, op, first_operands(t, op, 2),
                         ATTRS(WITH(PADDING, .padding = {dims, rank})));
}

Instr *translate_dynamic_gather(Translator *t, Operation *op)
{
    Ints sizes = per_axis(t, op, "", 2, operand_shape(op, 0)->rank);
    return emit_declared(t, op, first_operands(t, op, 2), ATTRS(WITH(SLICE_SIZES, .ints = sizes)));
}

/* The last operand repeats the sizes of the result. */
static bool check_sizes(Translator *t, const Operation *op)
{
    int index = (int)op->operands.count - 1;
    const Shape *sizes = operand_shape(op, index), *result = declared_shape(t, op);
    if (!type_is(sizes->type, CLASS_INTEGER) || !ints_equal(sizes->dims, INTS(result->rank)))
        return FAIL(t, "its last operand must hold an integer for each dimension of the result");
    if (!result->dynamic && constant_of(op->operands.at[index]->instr) &&
        !ints_equal(per_axis(t, op, "", index, result->rank), result->dims))
        return FAIL(t, "its last operand does not hold the sizes of %s", TYPE_TEXT(t, result));
    return !failed(t);
}

Instr *translate_sized(Translator *t, Operation *op)
{
    if (declared_shape(t, op)->dynamic)
        return FAIL(t, "HLO needs the sizes of its result to be static");
    Instrs operands = first_operands(t, op, (int)op->operands.count - 1);
    return check_sizes(t, op) ? emit_declared(t, op, operands, NO_ATTRIBUTES) : NULL;
}

Instr *translate_dynamic_reshape(Translator *t, Operation *op)
{
    const Shape *shape = declared_shape(t, op);
    if (!check_sizes(t, op))
        return NULL;
    if (!shape->dynamic)
        return emit(t, OP_RESHAPE, shape, first_operands(t, op, 1), NO_ATTRIBUTES);
    Instr *sizes = emit_convert(t, operand_of(t, op, 1), TYPE_S32);
    InstrVec operands = {0};
    VEC_PUSH(t->arena, &operands, operand_of(t, op, 0));
    push_elements(t, &operands, sizes, shape->rank);
    return emit_declared(t, op, instrs_of(operands), NO_ATTRIBUTES);
}

/* A gather of whole slices along `dim`, in which the leading axes are batches. */
Instr *translate_index_select(Translator *t, Operation *op)
{
    const Shape *x = operand_shape(op, 0), *indices = operand_shape(op, 1);
    int64_t axis = entry_int(t, FIELD_OF(op, "dim"), 0),
            batches = entry_int(t, FIELD_OF(op, "batch_dims"), 0);
    axis += axis < 0 ? x->rank : 0;
    batches += batches < 0 ? indices->rank : 0;
    if (batches < 0 || batches > min64(axis, indices->rank) || axis >= x->rank)
        return FAIL(t, "'dim' must be a dimension of the operand that follows the batches");
    int64_t *sizes = COPY_ARRAY(t->arena, x->dims.at, x->rank),
            after = axis + indices->rank - batches;
    for (int i = 0; i < x->rank; i++)
        sizes[i] = i < batches || i == axis ? min64(sizes[i], 1) : sizes[i];
    Ints leading = ints_range(t->arena, 0, batches);
    GatherSpec spec = {ints_concat(t->arena, ints_range(t->arena, batches, axis),
                                   ints_range(t->arena, after, after + x->rank - axis - 1)),
                       INTS(axis),
                       INTS(axis),
                       leading,
                       leading,
                       indices->rank,
                       {sizes, x->rank}};
    return build_gather(&t->b, operand_of(t, op, 0), operand_of(t, op, 1), spec);
}

Instr *translate_sort(Translator *t, Operation *op)
{
    int64_t axis = entry_int(t, FIELD_OF(op, "dimension"), -1);
    axis += axis < 0 ? operand_shape(op, 0)->rank : 0;
    return emit_declared(t, op, operands_of(t, op), ATTRS(WITH(DIMENSIONS, .ints = INTS(axis))));
}

/* The operands after the first segment are carried. */
Instr *translate_scan(Translator *t, Operation *op)
{
    Ints segments = entry_ints(t, FIELD_OF(op, "operandSegmentSizes"));
    if (segments.count != 2)
        return FAIL(t, "it needs the numbers of its inputs and its carries");
    return emit_declared(t, op, operands_of(t, op),
                         ATTRS(WITH(NUM_CARRIES, .number = segments.at[1])));
}

/* Windows. */

static Ints window_field(Translator *t, const Operation *op, const char *name, int64_t count,
                         int64_t fallback)
{
    const Entry *entry = FIELD_OF(op, name);
    Ints ints = entry_ints(t, entry);
    if (ints.count && ints.count != count)
        entry_fail(t, entry, "must have an entry for each of the window's %d dimensions",
                   (int)count);
    return ints.count && !failed(t) ? ints : ints_repeat(t->arena, fallback, count);
}

static Attr window_of(Translator *t, const Operation *op, Ints sizes, const Entry *pads)
{
    bool is_convolution = op->info->opcode == OP_CONVOLUTION;
    int64_t count = min64(sizes.count, MAX_RANK + 1);
    Ints strides = window_field(t, op, "window_strides", count, 1);
    Ints base = window_field(t, op, is_convolution ? "lhs_dilation" : "base_dilations", count, 1);
    Ints dilation =
        window_field(t, op, is_convolution ? "rhs_dilation" : "window_dilations", count, 1);
    Ints reversed = window_field(t, op, "window_reversal", count, 0);
    IntLists padding = entry_table(t, pads);
    WindowDim *dims = NEW_ARRAY(t->arena, WindowDim, count);
    for (int64_t i = 0; i < count; i++) {
        Ints pair = padding.count == count ? padding.at[i] : INTS(0, 0);
        if (pair.count != 2 || (padding.count && padding.count != count))
            entry_fail(t, pads, "must have a pair for each of the window's %d dimensions",
                       (int)count);
        else
            dims[i] = (WindowDim){sizes.at[i], strides.at[i],  pair.at[0],         pair.at[1],
                                  base.at[i],  dilation.at[i], reversed.at[i] != 0};
    }
    return WITH(WINDOW, .window = {dims, count});
}

Instr *translate_windowed(Translator *t, Operation *op)
{
    Ints sizes = entry_ints(t, FIELD_OF(op, "window_dimensions"));
    return emit_declared(t, op, operands_of(t, op),
                         ATTRS(window_of(t, op, sizes, FIELD_OF(op, "padding"))));
}

Instr *translate_convolution(Translator *t, Operation *op)
{
    DimLabels labels = {0};
    ConvAxes *arrays[] = {&labels.input, &labels.kernel, &labels.output};
    for (int i = 0; i < COUNT_OF(arrays); i++) {
        arrays[i]->batch = entry_int(t, FIELD_OF(op, label_fields[i][0]), 0);
        arrays[i]->feature = entry_int(t, FIELD_OF(op, label_fields[i][1]), 0);
        Ints spatial = entry_ints(t, FIELD_OF(op, label_fields[i][2]));
        Ints all = ints_concat(t->arena, INTS(arrays[i]->batch, arrays[i]->feature), spatial);
        if (spatial.count > MAX_SPATIAL || !ints_is_permutation(all, operand_shape(op, 1)->rank))
            return FAIL(t, "its dimension numbers must name each dimension of each tensor once");
        labels.spatial_count = spatial.count;
        for (int j = 0; j < spatial.count; j++)
            arrays[i]->spatial[j] = spatial.at[j];
    }
    Ints sizes = ints_select(t->arena, operand_shape(op, 1)->dims,
                             (Ints){labels.kernel.spatial, labels.spatial_count});
    Entry given = op->operands.count > 2 ? sizes_in(t, op, 2) : (Entry){0};
    Attr window = window_of(t, op, sizes, given.value ? &given : FIELD_OF(op, "padding"));
    return emit_declared(t, op, first_operands(t, op, 2),
                         ATTRS(window, WITH(DIM_LABELS, .labels = &labels)));
}

/* Products. */

static const char *algorithm_type(const Term *type)
{
    Str name = type ? type->text : STR("");
    return str_starts_with(name, "f8")         ? "any_f8"
           : str_is(name, "tf32")              ? "tf32"
           : element_named(name) == TYPE_COUNT ? ""
                                               : type_name(element_named(name));
}

/* HLO has a name for each algorithm, which spells out its fields. VHLO has `none` for no algorithm.
 */
static int64_t dot_algorithm(Translator *t, const Operation *op)
{
    const Term *lhs = operation_get(op, "lhs_precision_type");
    if (!lhs || str_is(lhs->text, "none"))
        return 0;
    int64_t steps = entry_int(t, FIELD_OF(op, "num_primitive_operations"), 1);
    if (entry_int(t, FIELD_OF(op, "lhs_component_count"), 1) < 1 ||
        entry_int(t, FIELD_OF(op, "rhs_component_count"), 1) < 1)
        FAIL(t, "an algorithm's counts of components must be positive");
    const char *name = arena_printf(
        t->arena, "dot_%s_%s_%s%s%s", algorithm_type(lhs),
        algorithm_type(operation_get(op, "rhs_precision_type")),
        algorithm_type(operation_get(op, "accumulation_type")),
        steps == 1 ? "" : arena_printf(t->arena, "_x%lld", (long long)steps),
        entry_int(t, FIELD_OF(op, "allow_imprecise_accumulation"), 0) ? "_fast_accum" : "");
    const char *const *names = attr_table[ATTR_DOT_ALGORITHM].names;
    for (int64_t i = 0; names[i]; i++)
        if (strcmp(names[i], name) == 0)
            return i;
    FAIL(t, "HLO has no algorithm %s", name);
    return 0;
}

Instr *translate_dot_general(Translator *t, Operation *op)
{
    return emit_declared(t, op, operands_of(t, op),
                         ATTRS(WITH(DOT_ALGORITHM, .number = dot_algorithm(t, op))));
}

Instr *translate_dot(Translator *t, Operation *op)
{
    return emit_declared(
        t, op, operands_of(t, op),
        ATTRS(WITH(LHS_CONTRACTING_DIMS, .ints = INTS(operand_shape(op, 0)->rank - 1)),
              WITH(RHS_CONTRACTING_DIMS, .ints = INTS(0))));
}

/* The letters of one tensor of an einsum, up to `end`, each of which must be there once. The axes
 * that `...` stands for get the numbers up to -1. */
static Ints einsum_letters(Translator *t, Str *config, const char *end, int rank)
{
    const char *stop =
        *end ? memmem(config->at, config->count, end, strlen(end)) : config->at + config->count;
    Str own = {config->at, stop ? stop - config->at : 0};
    const char *dots = memmem(own.at, own.count, "...", 3);
    IntVec letters = {0};
    bool is_valid = stop && own.count <= rank + 3;
    for (const char *at = own.at; is_valid && at < stop; at += at == dots ? 3 : 1) {
        is_valid = at == dots || (is_letter(*at) && !ints_contain(ints_of(letters), *at));
        for (int64_t axis = own.count - 3 - rank; at == dots && axis < 0; axis++)
            VEC_PUSH(t->arena, &letters, axis);
        if (at != dots)
            VEC_PUSH(t->arena, &letters, (unsigned char)*at);
    }
    if (!is_valid || letters.count != rank)
        FAIL(t, "its config must give each dimension of each tensor a letter of its own, as in "
                "ab,bc->ac");
    else
        *config = (Str){stop + strlen(end), config->count - own.count - (int64_t)strlen(end)};
    return ints_of(letters);
}

/* Sums over the letters that neither of the other tensors has. */
static Instr *einsum_summed(Translator *t, Instr *x, Ints *letters, Ints other, Ints result)
{
    IntVec axes = {0};
    for (int i = 0; i < letters->count; i++)
        if (!ints_contain(other, letters->at[i]) && !ints_contain(result, letters->at[i]))
            VEC_PUSH(t->arena, &axes, i);
    *letters = ints_without(t->arena, *letters, ints_of(axes));
    return axes.count ? build_sum(&t->b, x, ints_of(axes)) : x;
}

/* A dot, and a transpose. With one operand, the other is the scalar 1. */
Instr *translate_einsum(Translator *t, Operation *op)
{
    Str config = entry_term(t, FIELD_OF(op, "einsum_config"), TERM_STRING)->text;
    const Shape *shape = declared_shape(t, op);
    bool is_unary = op->operands.count == 1;
    if (!shape_is_array(shape))
        return FAIL(t, "its result must be a tensor");
    Ints a = einsum_letters(t, &config, is_unary ? "->" : ",", operand_shape(op, 0)->rank);
    Ints b = is_unary ? NO_INTS : einsum_letters(t, &config, "->", operand_shape(op, 1)->rank);
    Ints result = einsum_letters(t, &config, "", shape->rank);
    Instr *x = einsum_summed(t, operand_of(t, op, 0), &a, b, result);
    Instr *y = is_unary ? build_scalar(&t->b, shape->type, 1)
                        : einsum_summed(t, operand_of(t, op, 1), &b, a, result);
    IntVec axes[2][2] = {0}, made = {0}, order = {0}; /* By whether contracted, and by side. */
    for (int i = 0; i < a.count; i++) {
        bool is_contracted = !ints_contain(result, a.at[i]);
        if (!ints_contain(b, a.at[i]))
            continue;
        VEC_PUSH(t->arena, &axes[is_contracted][0], i);
        VEC_PUSH(t->arena, &axes[is_contracted][1], ints_find(b, a.at[i]));
        if (!is_contracted)
            VEC_PUSH(t->arena, &made, a.at[i]);
    }
    Ints both = ints_concat(t->arena, a, b);
    FOR_EACH(letter, both)
        if (ints_contain(a, *letter) != ints_contain(b, *letter))
            VEC_PUSH(t->arena, &made, *letter);
    FOR_EACH(letter, result)
        VEC_PUSH(t->arena, &order, ints_find(ints_of(made), *letter));
    DotSpec spec = {ints_of(axes[0][0]), ints_of(axes[1][0]), ints_of(axes[0][1]),
                    ints_of(axes[1][1])};
    Instr *dot =
        build_dot(&t->b, emit_convert(t, x, shape->type), emit_convert(t, y, shape->type), spec);
    return build_transpose(&t->b, dot, ints_of(order));
}
