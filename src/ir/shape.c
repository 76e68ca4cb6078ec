#include "ir/shape.h"

static int64_t add_saturating(int64_t a, int64_t b)
{
    int64_t sum;
    return checked_add(a, b, &sum) ? sum : INT64_MAX;
}

static IntLists copy_lists(Arena *arena, IntLists lists)
{
    Ints *copy = NEW_ARRAY(arena, Ints, lists.count);
    for (int64_t i = 0; i < lists.count; i++)
        copy[i] = ints_copy(arena, lists.at[i]);
    return (IntLists){copy, lists.count};
}

static Layout copy_layout(Arena *arena, Layout layout)
{
    LayoutDetails *details = layout.details ? COPY_ARRAY(arena, layout.details, 1) : NULL;
    if (details) {
        details->tiles = copy_lists(arena, details->tiles);
        details->splits = copy_lists(arena, details->splits);
    }
    return (Layout){ints_copy(arena, layout.minor_to_major), details};
}

static int64_t count_elements(const Shape *leaf)
{
    int64_t count = ints_product(leaf->dims), bytes;
    if (!shape_is_array(leaf))
        return 0;
    return checked_multiply(count, type_bytes(leaf->type), &bytes) ? count : -1;
}

static bool leaf_matches(const void *item, const void *key)
{
    return str_equal(((const Shape *)item)->text, *(const Str *)key);
}

/* A leaf's text says everything about it, so the text is its key. */
static const Shape *intern_leaf(Shapes *table, Shape draft)
{
    Buf spelling = {0};
    draft.rank = (int)draft.dims.count;
    shape_spell(&spelling, &draft);
    Str text = buf_view(&spelling);
    void **slot =
        map_slot(&table->interned, hash_bytes(0, text.at, text.count), leaf_matches, &text);
    if (*slot) {
        buf_free(&spelling);
        return *slot;
    }
    if (!memchr(text.at, ':', text.count))
        draft.layout.details = NULL; /* They are all absent. */
    Shape *s = *slot = NEW(table->arena, Shape);
    *s = (Shape){.type = draft.type,
                 .rank = draft.rank,
                 .dims = ints_copy(table->arena, draft.dims),
                 .dynamic = draft.dynamic,
                 .layout = copy_layout(table->arena, draft.layout),
                 .elements = {COPY_ARRAY(table->arena, draft.elements.at, draft.elements.count),
                              draft.elements.count},
                 .element_count = count_elements(&draft),
                 .leaf_count = 1,
                 .node_count = 1,
                 .has_dynamic = draft.dynamic != 0,
                 .has_token = draft.type == TYPE_TOKEN,
                 .text = {buf_finish(&spelling, table->arena), text.count},
                 .table = table};
    s->plain = s->type == TYPE_BUFFER ? shape_buffer(s->elements.at[0]->plain)
                                      : shape_dynamic_array(table, s->type, s->dims, s->dynamic);
    return s;
}

const Shape *shape_dynamic_array(Shapes *table, Type type, Ints dims, uint64_t dynamic)
{
    int64_t order[MAX_RANK];
    assert(dims.count <= MAX_RANK);
    for (int64_t i = 0; i < dims.count; i++) {
        order[i] = dims.count - 1 - i;
        dynamic |= (uint64_t)(dims.at[i] == DIM_UNBOUNDED) << i;
    }
    Layout row_major = {{order, dims.count}, NULL};
    return intern_leaf(
        table, (Shape){.type = type, .dims = dims, .dynamic = dynamic, .layout = row_major});
}

const Shape *shape_array(Shapes *table, Type type, Ints dims)
{
    return shape_dynamic_array(table, type, dims, 0);
}

const Shape *shape_scalar(Shapes *table, Type type)
{
    return shape_array(table, type, NO_INTS);
}

const Shape *shape_buffer(const Shape *array)
{
    return intern_leaf(array->table, (Shape){.type = TYPE_BUFFER, .elements = SHAPES(array)});
}

static bool tuple_matches(const void *item, const void *key)
{
    const Shape *s = item;
    const ShapeList *elements = key;
    return shape_is_tuple(s) && s->elements.count == elements->count &&
           (elements->count == 0 ||
            memcmp(s->elements.at, elements->at, elements->count * sizeof *elements->at) == 0);
}

static const Shape *plain_tuple(const Shape *s)
{
    int64_t count = s->elements.count, first = 0;
    while (first < count && s->elements.at[first]->plain == s->elements.at[first])
        first++;
    if (first == count)
        return s;
    const Shape **plain = NEW_ARRAY(s->table->arena, const Shape *, count);
    for (int64_t i = 0; i < count; i++)
        plain[i] = s->elements.at[i]->plain;
    return shape_tuple(s->table, (ShapeList){plain, count});
}

const Shape *shape_tuple(Shapes *table, ShapeList elements)
{
    uint64_t hash = hash_bytes(1, elements.at, elements.count * sizeof *elements.at);
    void **slot = map_slot(&table->interned, hash, tuple_matches, &elements);
    if (*slot)
        return *slot;
    Shape *s = *slot = NEW(table->arena, Shape);
    *s = (Shape){.type = TYPE_TUPLE, .node_count = 1, .depth = 1, .table = table};
    s->elements =
        (ShapeList){COPY_ARRAY(table->arena, elements.at, elements.count), elements.count};
    FOR_EACH(element, elements) {
        s->leaf_count = add_saturating(s->leaf_count, (*element)->leaf_count);
        s->node_count = add_saturating(s->node_count, (*element)->node_count);
        s->depth = (int)max64(s->depth, (*element)->depth + 1);
        s->has_dynamic |= (*element)->has_dynamic;
        s->has_token |= (*element)->has_token;
    }
    s->plain = plain_tuple(s);
    return s;
}

const Shape *shape_with_type(const Shape *array, Type type)
{
    Shape draft = *array;
    draft.type = type;
    return type == array->type ? array : intern_leaf(array->table, draft);
}

const Shape *shape_with_dynamic(const Shape *array, uint64_t dynamic)
{
    Shape draft = *array;
    draft.dynamic = dynamic;
    for (int i = 0; i < array->rank; i++)
        draft.dynamic |= (uint64_t)(array->dims.at[i] == DIM_UNBOUNDED) << i;
    return draft.dynamic == array->dynamic ? array : intern_leaf(array->table, draft);
}

const Shape *shape_with_layout(const Shape *array, Layout layout)
{
    Shape draft = *array;
    draft.layout = layout;
    return shape_is_array(array) ? intern_leaf(array->table, draft) : array;
}

const Shape *shape_with_dims(const Shape *array, Ints dims)
{
    return shape_array(array->table, array->type, dims);
}

const Shape *shape_select(const Shape *array, Ints axes)
{
    int64_t dims[MAX_RANK];
    uint64_t dynamic = 0;
    assert(axes.count <= MAX_RANK);
    for (int64_t i = 0; i < axes.count; i++) {
        dims[i] = array->dims.at[axes.at[i]];
        dynamic |= (uint64_t)shape_is_dynamic_dim(array, axes.at[i]) << i;
    }
    return shape_dynamic_array(array->table, array->type, (Ints){dims, axes.count}, dynamic);
}

bool shape_is_row_major(const Shape *array)
{
    return ints_equal(array->layout.minor_to_major, array->plain->layout.minor_to_major);
}

Ints shape_memory_order(Arena *arena, const Shape *array)
{
    int64_t *axes = NEW_ARRAY(arena, int64_t, array->rank);
    for (int i = 0; i < array->rank; i++)
        axes[i] = array->layout.minor_to_major.at[array->rank - 1 - i];
    return (Ints){axes, array->rank};
}

int64_t shape_bytes(const Shape *s)
{
    int64_t total = s->element_count < 0 ? -1 : s->element_count * type_bytes(s->type);
    FOR_EACH(element, s->elements) {
        int64_t bytes = shape_bytes(*element);
        if (bytes < 0 || !checked_add(total, bytes, &total))
            return -1;
    }
    return total;
}

const Shape *shape_at(const Shape *s, Ints index)
{
    FOR_EACH(i, index) {
        if (!shape_is_tuple(s) || *i < 0 || *i >= s->elements.count)
            return NULL;
        s = s->elements.at[*i];
    }
    return s;
}

static const Shape **list_leaves(const Shape *s, const Shape **next)
{
    if (!shape_is_tuple(s)) {
        *next = s;
        return next + 1;
    }
    FOR_EACH(element, s->elements)
        next = list_leaves(*element, next);
    return next;
}

ShapeList shape_leaves(Arena *arena, const Shape *s)
{
    const Shape **leaves = NEW_ARRAY(arena, const Shape *, s->leaf_count);
    list_leaves(s, leaves);
    return (ShapeList){leaves, s->leaf_count};
}

ShapeList shape_arrays(Arena *arena, const Shape *shape)
{
    VEC(const Shape *) arrays = {0};
    ShapeList leaves = shape_leaves(arena, shape);
    FOR_EACH(leaf, leaves) {
        const Shape *array = (*leaf)->type == TYPE_BUFFER ? (*leaf)->elements.at[0] : *leaf;
        if (shape_is_array(array))
            VEC_PUSH(arena, &arrays, array);
    }
    return (ShapeList){arrays.at, arrays.count};
}
