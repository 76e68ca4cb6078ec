#include "ir/literal.h"

static void fill_with_zeros(Arena *arena, Literal *l, const Shape *shape)
{
    l->shape = shape;
    if (shape_is_array(shape))
        l->data = arena_alloc(arena, shape->element_count, type_bytes(shape->type));
    if (!shape_is_tuple(shape))
        return;
    l->elements = NEW_ARRAY(arena, Literal, shape->elements.count);
    for (int64_t i = 0; i < shape->elements.count; i++)
        fill_with_zeros(arena, &l->elements[i], shape->elements.at[i]);
}

Literal *literal_new(Arena *arena, const Shape *shape)
{
    Literal *l = NEW(arena, Literal);
    fill_with_zeros(arena, l, shape);
    return l;
}

static int64_t part_count(const Literal *l)
{
    return l->elements ? l->shape->elements.count : 0;
}

bool literal_is_known(const Literal *l)
{
    for (int64_t i = 0; i < part_count(l); i++)
        if (!literal_is_known(&l->elements[i]))
            return false;
    return l->data || !shape_is_array(l->shape);
}

bool literal_is_splat(const Literal *l)
{
    if (!l->data || l->shape->element_count == 0)
        return false;
    int size = type_bytes(l->shape->type);
    return memcmp(l->data, (const char *)l->data + size, shape_bytes(l->shape) - size) == 0;
}

bool literal_equal(const Literal *a, const Literal *b)
{
    if (a == b)
        return true;
    const Shape *x = a->shape, *y = b->shape;
    if (x->type != y->type || !ints_equal(x->dims, y->dims) || part_count(a) != part_count(b))
        return false;
    for (int64_t i = 0; i < part_count(a); i++)
        if (!literal_equal(&a->elements[i], &b->elements[i]))
            return false;
    return !shape_is_array(x) ||
           (a->data && b->data && memcmp(a->data, b->data, shape_bytes(x)) == 0);
}

uint64_t literal_hash(const Literal *l)
{
    uint64_t hash = hash_bytes(l->shape->type, l->data, l->data ? shape_bytes(l->shape) : 0);
    for (int64_t i = 0; i < part_count(l); i++)
        hash = hash_word(hash, literal_hash(&l->elements[i]));
    return hash;
}
