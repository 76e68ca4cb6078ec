/* MLIR's types as shapes, and its tensors as literals. */
#include "stablehlo/tree.h"

/* Aliases can double a tuple on each line. */
enum { MAX_TUPLE_PARTS = 1 << 20 };

static const char *const spellings[TYPE_COUNT] = {
    [TYPE_PRED] = "i1",
    [TYPE_S2] = "i2",
    [TYPE_S4] = "i4",
    [TYPE_S8] = "i8",
    [TYPE_S16] = "i16",
    [TYPE_S32] = "i32",
    [TYPE_S64] = "i64",
    [TYPE_U2] = "ui2",
    [TYPE_U4] = "ui4",
    [TYPE_U8] = "ui8",
    [TYPE_U16] = "ui16",
    [TYPE_U32] = "ui32",
    [TYPE_U64] = "ui64",
    [TYPE_F4E2M1FN] = "f4E2M1FN",
    [TYPE_F6E2M3FN] = "f6E2M3FN",
    [TYPE_F6E3M2FN] = "f6E3M2FN",
    [TYPE_F8E3M4] = "f8E3M4",
    [TYPE_F8E4M3] = "f8E4M3",
    [TYPE_F8E4M3FN] = "f8E4M3FN",
    [TYPE_F8E4M3FNUZ] = "f8E4M3FNUZ",
    [TYPE_F8E4M3B11FNUZ] = "f8E4M3B11FNUZ",
    [TYPE_F8E5M2] = "f8E5M2",
    [TYPE_F8E5M2FNUZ] = "f8E5M2FNUZ",
    [TYPE_F8E8M0FNU] = "f8E8M0FNU",
    [TYPE_BF16] = "bf16",
    [TYPE_F16] = "f16",
    [TYPE_F32] = "f32",
    [TYPE_F64] = "f64",
    [TYPE_C64] = "complex<f32>",
    [TYPE_C128] = "complex<f64>",
};

const char unranked_problem[] =
    "HLO cannot hold a tensor of unknown rank; export the program for concrete shapes";
const char quantized_problem[] =
    "HLO has no quantized types; turn them into integer arithmetic first, with "
    "stablehlo-opt --stablehlo-legalize-quant-to-math";
static const char symbolic_problem[] =
    "HLO cannot hold a symbolic size, '?' with no bound; export the program for concrete shapes, "
    "or use stablehlo-opt --stablehlo-refine-arguments and --stablehlo-refine-shapes";

const char *element_spelling(Type type)
{
    return spellings[type];
}

Type element_named(Str name)
{
    Type type = 0;
    while (type < TYPE_COUNT && !(spellings[type] && str_is(name, spellings[type])))
        type++;
    return str_is(name, "index") ? TYPE_S64 : type;
}

static const Shape *refuse(const char **problem, const char *reason)
{
    *problem = reason;
    return NULL;
}

const Shape *tensor_type(Tree *tree, Str element, Ints sizes, Ints bounds, const char **problem)
{
    Type type = element_named(element);
    if (type == TYPE_COUNT)
        return refuse(problem, arena_printf(&tree->arena, "HLO has no elements of type '%.*s'",
                                            STR_ARGS(element)));
    if (sizes.count > MAX_RANK)
        return refuse(problem, "a tensor has at most 64 dimensions");
    if (bounds.count && bounds.count != sizes.count)
        return refuse(problem, "the bounds must have one entry for each dimension");
    int64_t dims[MAX_RANK];
    uint64_t dynamic = 0;
    for (int i = 0; i < sizes.count; i++) {
        bool is_bounded = bounds.count && bounds.at[i] != DIM_UNBOUNDED;
        if (is_bounded != (sizes.at[i] == DIM_UNBOUNDED))
            return refuse(problem, is_bounded ? "only a '?' can have a bound" : symbolic_problem);
        dims[i] = is_bounded ? bounds.at[i] : sizes.at[i];
        dynamic |= (uint64_t)is_bounded << i;
        if (dims[i] < 0)
            return refuse(problem, "a size cannot be negative");
    }
    const Shape *shape =
        shape_dynamic_array(tree->module->shapes, type, (Ints){dims, sizes.count}, dynamic);
    return shape->element_count < 0 ? refuse(problem, "this tensor is too large") : shape;
}

const Shape *tuple_type(Tree *tree, ShapeList elements, const char **problem)
{
    const Shape *shape = shape_tuple(tree->module->shapes, elements);
    if (shape->depth > MAX_NESTING || shape->node_count > MAX_TUPLE_PARTS)
        return refuse(problem, "this tuple is too deep, or has too many parts");
    return shape;
}

static void print_array(Buf *out, const char *kind, const Shape *shape)
{
    buf_text(out, kind);
    for (int i = 0; i < shape->rank; i++) {
        if (shape_is_dynamic_dim(shape, i))
            buf_char(out, '?');
        else
            buf_int(out, shape->dims.at[i]);
        buf_char(out, 'x');
    }
    buf_text(out, spellings[shape->type] ? spellings[shape->type] : type_name(shape->type));
    for (int i = 0; shape->dynamic && i < shape->rank; i++) {
        buf_text(out, i ? ", " : ", #stablehlo.bounds<");
        if (shape_is_dynamic_dim(shape, i) && shape->dims.at[i] != DIM_UNBOUNDED)
            buf_int(out, shape->dims.at[i]);
        else
            buf_char(out, '?');
    }
    buf_text(out, shape->dynamic ? ">>" : ">");
}

void type_print(Buf *out, const Shape *shape)
{
    if (shape_is_token(shape)) {
        buf_text(out, "!stablehlo.token");
    } else if (shape->type == TYPE_BUFFER) {
        print_array(out, "memref<", shape->elements.at[0]);
    } else if (shape_is_tuple(shape)) {
        buf_text(out, "tuple<");
        for (int64_t i = 0; i < shape->elements.count; i++) {
            buf_text(out, i ? ", " : "");
            type_print(out, shape->elements.at[i]);
        }
        buf_char(out, '>');
    } else {
        print_array(out, "tensor<", shape);
    }
}

const char *type_text(Arena *arena, const Shape *shape)
{
    enum { LONGEST = 160 };
    Buf text = {0};
    type_print(&text, shape);
    if (text.count > LONGEST) {
        text.count = LONGEST;
        buf_text(&text, "...");
    }
    return buf_finish(&text, arena);
}

/* Booleans take a byte each or, from older writers and in VHLO, a bit each. */
const Literal *dense_from_bytes(Arena *arena, const Shape *shape, Str bytes)
{
    Type type = shape->type;
    int64_t count = shape->element_count, size = type_bytes(type);
    bool is_splat = bytes.count == size && count != 1;
    bool is_packed = type == TYPE_PRED && bytes.count != count && bytes.count == (count + 7) / 8;
    if (!is_splat && !is_packed && bytes.count != count * size)
        return NULL;
    if (is_splat && !is_packed)
        shape = shape_scalar(shape->table, type);
    Literal *l = literal_new(arena, shape);
    uint8_t *data = l->data;
    if (type == TYPE_PRED)
        for (int64_t i = 0; i < shape->element_count; i++)
            data[i] = is_packed ? (uint8_t)bytes.at[i / 8] >> i % 8 & 1 : bytes.at[i] != 0;
    else if (type_bits(type) < 8)
        for (int64_t i = 0; i < bytes.count; i++)
            data[i] = bytes.at[i] & ((1 << type_bits(type)) - 1);
    else if (bytes.count)
        memcpy(data, bytes.at, bytes.count);
    return l;
}
