/* Shapes and literals. */
#include "proto/mapping.h"

static Type type_numbered(int64_t number)
{
    Type type = 0;
    while (type < TYPE_COUNT && type_table[type].proto_number != number)
        type++;
    return type;
}

static const Record details_record = RECORD(
    LayoutDetails, MEMBER("element_size_in_bits", INT, LayoutDetails, element_bits),
    MEMBER("memory_space", INT, LayoutDetails, memory_space),
    MEMBER("tail_padding_alignment_in_elements", INT, LayoutDetails, tail_padding),
    MEMBER("dynamic_shape_metadata_prefix_bytes", INT, LayoutDetails, metadata_prefix_bytes));

static Type index_type_from_pb(Decoder *d, const Pb *layout, const char *path)
{
    Type type = pb_int(layout, path) ? type_numbered(pb_int(layout, path)) : TYPE_PRED;
    if (type == TYPE_PRED || (type < TYPE_COUNT && type_is(type, CLASS_INTEGER)))
        return type;
    decode_fail(d, "a layout's %s is no integer type", path);
    return TYPE_PRED;
}

static const Shape *with_layout_from_pb(Decoder *d, const Shape *array, const Pb *pb)
{
    LayoutDetails details = {.tiles = pb_int_lists(d->scratch, pb, "tiles"),
                             .index_type = index_type_from_pb(d, pb, "index_primitive_type"),
                             .pointer_type = index_type_from_pb(d, pb, "pointer_primitive_type")};
    record_from_pb(d->scratch, &details_record, pb, &details);
    details.tail_padding = details.tail_padding == 1 ? 0 : details.tail_padding;
    if (pb_has(pb, "physical_shape"))
        details.physical = shape_from_pb(d, pb_child(pb, "physical_shape"));
    Pbs given = pb_children(pb, "split_configs");
    VEC(Ints) splits = {0};
    FOR_EACH(split, given)
        VEC_PUSH(d->scratch, &splits,
                 ints_concat(d->scratch, INTS(pb_int(*split, "dimension")),
                             pb_ints(*split, "split_indices")));
    details.splits = (IntLists){splits.at, splits.count};

    Ints order = pb_ints(pb, "minor_to_major");
    if (order.count && !ints_is_permutation(order, array->rank))
        decode_fail(d, "a layout must name each axis of %s once", shape_text(d->scratch, array));
    if (details.element_bits < 0 || details.memory_space < 0 || details.tail_padding < 0)
        decode_fail(d, "a layout has a negative size or memory space");
    if (d->error)
        return array;
    return shape_with_layout(
        array, (Layout){order.count ? order : array->layout.minor_to_major, &details});
}

static const Shape *array_from_pb(Decoder *d, Type type, const Pb *pb)
{
    Ints dims = pb_ints(pb, "dimensions"),
         flags = pb_copy_ints(d->scratch, pb, "is_dynamic_dimension");
    uint64_t dynamic = 0;
    if (dims.count > MAX_RANK)
        decode_fail(d, "a shape's rank is over the limit of %d dimensions", MAX_RANK);
    for (int64_t i = 0; i < dims.count && !d->error; i++) {
        dynamic |= (uint64_t)(i < flags.count && flags.at[i]) << i;
        if (dims.at[i] < 0 && !(dims.at[i] == DIM_UNBOUNDED && dynamic >> i))
            decode_fail(d, "a shape has a negative size");
    }
    const Shape *s =
        shape_dynamic_array(d->m->shapes, type, d->error ? NO_INTS : dims, d->error ? 0 : dynamic);
    if (s->element_count < 0 && !ints_contain(dims, DIM_UNBOUNDED))
        decode_fail(d, "a shape is too large: its size in bytes overflows 64 bits");
    return pb_has(pb, "layout") ? with_layout_from_pb(d, s, pb_child(pb, "layout")) : s;
}

static const Shape *shapes_from_pb(Decoder *d, const Pb *pb, const char *path)
{
    Pbs given = pb_children(pb, path);
    const Shape **elements = NEW_ARRAY(d->scratch, const Shape *, given.count);
    for (int64_t i = 0; i < given.count; i++)
        elements[i] = shape_from_pb(d, given.at[i]);
    return shape_tuple(d->m->shapes, (ShapeList){elements, given.count});
}

const Shape *shape_from_pb(Decoder *d, const Pb *pb)
{
    Type type = type_numbered(pb_int(pb, "element_type"));
    if (type == TYPE_COUNT) {
        decode_fail(d, "a shape is missing, or has the unknown element type %lld",
                    (long long)pb_int(pb, "element_type"));
        return shape_scalar(d->m->shapes, TYPE_PRED);
    }
    if (type_is(type, CLASS_ANY))
        return array_from_pb(d, type, pb);
    if (type != TYPE_TUPLE && type != TYPE_BUFFER)
        return shape_scalar(d->m->shapes, type);
    const Shape *tuple = shapes_from_pb(d, pb, "tuple_shapes");
    if (tuple->depth > MAX_NESTING)
        decode_fail(d, "tuples nest deeper than the limit of %d", MAX_NESTING);
    if (type == TYPE_BUFFER &&
        (tuple->elements.count != 1 || !shape_is_array(tuple->elements.at[0])))
        decode_fail(d, "a buffer must hold one array");
    return type == TYPE_BUFFER && !d->error ? shape_buffer(tuple->elements.at[0]) : tuple;
}

static void details_to_pb(Encoder *e, const LayoutDetails *details, Pb *pb)
{
    record_to_pb(e->arena, &details_record, details, pb);
    pb_set_int_lists(e->arena, pb, "tiles", details->tiles);
    if (details->index_type != TYPE_PRED)
        pb_set_int(e->arena, pb, "index_primitive_type",
                   type_table[details->index_type].proto_number);
    if (details->pointer_type != TYPE_PRED)
        pb_set_int(e->arena, pb, "pointer_primitive_type",
                   type_table[details->pointer_type].proto_number);
    if (details->physical)
        shape_to_pb(e, details->physical, pb_make_child(e->arena, pb, "physical_shape"));
    Pb **next = pb_make_children(e->arena, pb, "split_configs", details->splits.count);
    FOR_EACH(split, details->splits) {
        pb_set_int(e->arena, *next, "dimension", split->at[0]);
        pb_set_ints(e->arena, *next++, "split_indices", (Ints){split->at + 1, split->count - 1});
    }
}

static void shapes_to_pb(Encoder *e, const Shape *tuple, Pb *pb, const char *path)
{
    Pb **next = pb_make_children(e->arena, pb, path, tuple->elements.count);
    FOR_EACH(element, tuple->elements)
        shape_to_pb(e, *element, *next++);
}

void shape_to_pb(Encoder *e, const Shape *s, Pb *pb)
{
    pb_set_int(e->arena, pb, "element_type", type_table[s->type].proto_number);
    if (!shape_is_array(s)) {
        shapes_to_pb(e, s, pb, "tuple_shapes");
        return;
    }
    int64_t *flags = NEW_ARRAY(e->arena, int64_t, s->rank);
    for (int i = 0; i < s->rank; i++)
        flags[i] = shape_is_dynamic_dim(s, i);
    pb_set_ints(e->arena, pb, "dimensions", s->dims);
    pb_set_ints(e->arena, pb, "is_dynamic_dimension", (Ints){flags, s->rank});
    Pb *layout = pb_make_child(e->arena, pb, "layout");
    pb_set_ints(e->arena, layout, "minor_to_major", s->layout.minor_to_major);
    if (e->as_xla_prints)
        pb_set_int(e->arena, layout, "tail_padding_alignment_in_elements", 1);
    if (s->layout.details)
        details_to_pb(e, s->layout.details, layout);
}

/* A proto's elements are in the order of the layout, and a literal's are row-major. */
static void reorder(const Shape *s, char *to, const char *from, bool to_row_major)
{
    int size = type_bytes(s->type);
    int64_t strides[MAX_RANK], index[MAX_RANK] = {0}, logical = 0;
    for (int64_t axis = s->rank - 1, stride = size; axis >= 0; stride *= s->dims.at[axis--])
        strides[axis] = stride;
    for (int64_t physical = 0; physical < s->element_count * size; physical += size) {
        memcpy(to + (to_row_major ? logical : physical), from + (to_row_major ? physical : logical),
               size);
        FOR_EACH(axis, s->layout.minor_to_major) {
            logical += strides[*axis];
            if (++index[*axis] < s->dims.at[*axis])
                break;
            logical -= strides[*axis] * index[*axis];
            index[*axis] = 0;
        }
    }
}

static bool holds_varints(Type type)
{
    return type == TYPE_PRED || (type_is(type, CLASS_INTEGER) && type_bits(type) >= 32);
}

static const char *elements_path(Arena *arena, Type type)
{
    return arena_printf(arena, "%ss", type_name(type));
}

/* Bytes are little-endian, as the supported machines are. */
void *elements_from_bytes(Decoder *d, const Shape *s, Str bytes)
{
    Type type = s->type;
    if (bytes.count != shape_bytes(s)) {
        decode_fail(d, "a literal of %s has %lld elements", shape_text(d->scratch, s),
                    (long long)(bytes.count / type_bytes(type)));
        return NULL;
    }
    uint8_t *data = arena_alloc(d->home, bytes.count, 1);
    if (shape_is_row_major(s) || !bytes.count)
        memcpy(data, bytes.at, bytes.count);
    else
        reorder(s, (char *)data, bytes.at, true);
    for (int64_t i = 0; type_bits(type) < 8 && i < bytes.count; i++)
        data[i] &= (1 << type_bits(type)) - 1;
    return data;
}

static void *elements_from_pb(Decoder *d, const Shape *s, const Pb *pb)
{
    const char *path = elements_path(d->scratch, s->type);
    if (!holds_varints(s->type))
        return elements_from_bytes(d, s, pb_str(pb, path));
    Ints numbers = s->type == TYPE_PRED ? pb_copy_ints(d->scratch, pb, path) : pb_ints(pb, path);
    char *bytes = arena_alloc(d->scratch, numbers.count, type_bytes(s->type));
    for (int64_t i = 0; i < numbers.count; i++)
        element_set_int(s->type, bytes, i, numbers.at[i]);
    return elements_from_bytes(d, s, (Str){bytes, numbers.count * type_bytes(s->type)});
}

static Literal value_from_pb(Decoder *d, const Shape *s, const Pb *pb)
{
    Literal l = {.shape = s};
    if (shape_is_array(s))
        l.data = elements_from_pb(d, s, pb);
    if (!shape_is_tuple(s))
        return l;
    Pbs given = pb_children(pb, "tuple_literals");
    if (given.count != s->elements.count)
        decode_fail(d, "a literal of %s has %lld elements", shape_text(d->scratch, s),
                    (long long)given.count);
    l.elements = NEW_ARRAY(d->home, Literal, s->elements.count);
    for (int64_t i = 0; i < given.count && !d->error; i++)
        l.elements[i] = value_from_pb(d, s->elements.at[i], given.at[i]);
    return l;
}

Literal literal_from_pb(Decoder *d, const Pb *pb)
{
    return value_from_pb(d, shape_from_pb(d, pb_child(pb, "shape")), pb);
}

static void literal_to_pb(Encoder *e, const Literal *l, Pb *pb)
{
    const Shape *s = l->shape;
    shape_to_pb(e, s, pb_make_child(e->arena, pb, "shape"));
    Pb **elements =
        pb_make_children(e->arena, pb, "tuple_literals", l->elements ? s->elements.count : 0);
    for (int64_t i = 0; l->elements && i < s->elements.count; i++)
        literal_to_pb(e, &l->elements[i], elements[i]);
    if (s->element_count <= 0)
        return;
    char *data = l->data;
    if (!shape_is_row_major(s))
        reorder(s, data = arena_alloc(e->arena, shape_bytes(s), 1), l->data, false);
    if (!holds_varints(s->type)) {
        pb_set_str(e->arena, pb, elements_path(e->arena, s->type), (Str){data, shape_bytes(s)});
        return;
    }
    int64_t *numbers = NEW_ARRAY(e->arena, int64_t, s->element_count);
    for (int64_t i = 0; i < s->element_count; i++)
        numbers[i] = element_int(s->type, data, i);
    pb_set_ints(e->arena, pb, elements_path(e->arena, s->type), (Ints){numbers, s->element_count});
}

/* As attributes. */

static bool read_shape(Decoder *d, const Binding *b, const Pb *owner, AttrValue *v)
{
    return pb_has(owner, b->path) && (v->shape = shape_from_pb(d, pb_child(owner, b->path)));
}

static void write_shape(Encoder *e, const Binding *b, AttrValue v, Pb *owner)
{
    shape_to_pb(e, v.shape, pb_make_child(e->arena, owner, b->path));
}

static bool read_constraints(Decoder *d, const Binding *b, const Pb *owner, AttrValue *v)
{
    return pb_int(owner, "constrain_layout") && (v->shape = shapes_from_pb(d, owner, b->path));
}

static void write_constraints(Encoder *e, const Binding *b, AttrValue v, Pb *owner)
{
    pb_set_int(e->arena, owner, "constrain_layout", true);
    shapes_to_pb(e, v.shape, owner, b->path);
}

static bool read_signature(Decoder *d, const Binding *b, const Pb *owner, AttrValue *v)
{
    const Pb *pb = pb_child(owner, b->path);
    if (!pb)
        return decode_fail(d, "it has no %s; the file may be cut short", b->path);
    v->signature.parameters = shapes_from_pb(d, pb, "parameters");
    v->signature.result = shape_from_pb(d, pb_child(pb, "result"));
    return true;
}

void signature_to_pb(Encoder *e, Signature s, const Computation *c, Pb *pb)
{
    int64_t count = s.parameters->elements.count;
    Str *names = NEW_ARRAY(e->arena, Str, count);
    for (int64_t i = 0; i < count; i++)
        names[i] =
            str_of(c && i < c->parameters.count ? c->parameters.at[i]->name
                                                : arena_printf(e->arena, "p%lld", (long long)i));
    shapes_to_pb(e, s.parameters, pb, "parameters");
    pb_set_strs(e->arena, pb, "parameter_names", (Strs){names, count});
    shape_to_pb(e, s.result, pb_make_child(e->arena, pb, "result"));
}

static void write_signature(Encoder *e, const Binding *b, AttrValue v, Pb *owner)
{
    signature_to_pb(e, v.signature, e->as_xla_prints ? NULL : e->m->entry,
                    pb_make_child(e->arena, owner, b->path));
}

static Literal unknown_literal(Arena *arena, const Shape *s)
{
    Literal l = {.shape = s};
    if (shape_is_tuple(s))
        l.elements = NEW_ARRAY(arena, Literal, s->elements.count);
    for (int64_t i = 0; l.elements && i < s->elements.count; i++)
        l.elements[i] = unknown_literal(arena, s->elements.at[i]);
    return l;
}

/* A constant without a literal is `{...}`. */
static bool read_literal(Decoder *d, const Binding *b, const Pb *owner, AttrValue *v)
{
    const Pb *pb = pb_child(owner, b->path);
    if (!pb && b->id != ATTR_VALUE)
        return false;
    Literal l = pb ? literal_from_pb(d, pb) : unknown_literal(d->home, d->in->shape);
    v->literal = COPY_ARRAY(d->home, &l, 1);
    return true;
}

static void write_literal(Encoder *e, const Binding *b, AttrValue v, Pb *owner)
{
    if (literal_is_known(v.literal))
        literal_to_pb(e, v.literal, pb_make_child(e->arena, owner, b->path));
}

const Converter convert_shape = {read_shape, write_shape};
const Converter convert_constraints = {read_constraints, write_constraints};
const Converter convert_signature = {read_signature, write_signature};
const Converter convert_literal = {read_literal, write_literal};
