#include "interp/tensor.h"

#include "interp/view.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* Elements are aligned for a c128, or from LARGE bytes up for the widest vector. Asking the system
 * about its memory takes microseconds, so only HUGE arrays do. */
enum { SMALL_ALIGNMENT = 16, LARGE_ALIGNMENT = 64, LARGE = 64, HUGE = 4 << 20 };

/* Large pages, where the system has them, are quicker to get and to use. Touching the pages makes
 * it provide them now, so that the next array is held against the memory that is really left. */
static void claim_pages(char *data, int64_t bytes)
{
    int64_t page = sysconf(_SC_PAGESIZE), skipped = (int64_t)(-(uintptr_t)data % page);
    (void)madvise(data + skipped, bytes - skipped, MADV_HUGEPAGE);
    for (int64_t i = 0; i < bytes; i += page)
        ((volatile char *)data)[i] = 0;
}

/* One block holds the struct, the dimensions and `bytes` of zeros. */
static Tensor *allocate(Type type, Ints dims, int64_t count, int64_t bytes)
{
    if (bytes > INT64_MAX / 2 || (bytes >= HUGE && !memory_has_room(bytes)))
        return NULL;
    int64_t head = sizeof(Tensor) + dims.count * sizeof(int64_t);
    int64_t alignment = bytes >= LARGE ? LARGE_ALIGNMENT : SMALL_ALIGNMENT;
    Tensor *t = calloc(1, head + alignment + bytes);
    if (!t)
        return NULL;
    int64_t *own_dims = (int64_t *)(t + 1);
    for (int64_t i = 0; i < dims.count; i++)
        own_dims[i] = dims.at[i];
    char *end = (char *)t + head;
    *t = (Tensor){.type = type, .dims = {own_dims, dims.count}, .count = count, .references = 1};
    t->data = end + (-(uintptr_t)end & (alignment - 1));
    if (bytes >= HUGE)
        claim_pages(t->data, bytes);
    return t;
}

Tensor *tensor_new(Type type, Ints dims)
{
    int64_t count = type_is(type, CLASS_ANY) ? ints_product(dims) : 0, bytes;
    if (count < 0 || !checked_multiply(count, type_bytes(type), &bytes))
        return NULL;
    return allocate(type, dims, count, bytes);
}

Tensor *tensor_new_tuple(int64_t count)
{
    return allocate(TYPE_TUPLE, NO_INTS, count, count * (int64_t)sizeof(Tensor *));
}

/* The tuple, unless an element of it could not be made. */
static Tensor *complete(Tensor *tuple)
{
    for (int64_t i = 0; tuple && i < tuple->count; i++) {
        if (!tuple->elements[i]) {
            tensor_release(tuple);
            return NULL;
        }
    }
    return tuple;
}

Tensor *tensor_of_shape(const Shape *shape)
{
    if (shape->type == TYPE_BUFFER)
        return tensor_of_shape(shape->elements.at[0]);
    if (!shape_is_tuple(shape))
        return tensor_new(shape->type, shape->dims);
    Tensor *tuple = tensor_new_tuple(shape->elements.count);
    for (int64_t i = 0; tuple && i < tuple->count; i++)
        tuple->elements[i] = tensor_of_shape(shape->elements.at[i]);
    return complete(tuple);
}

Tensor *tensor_copy(const Tensor *array)
{
    Tensor *copy = tensor_new(array->type, array->dims);
    if (copy && copy->count)
        memcpy(copy->data, array->data, tensor_bytes(array));
    return copy;
}

Tensor *tensor_resize(const Tensor *array, Ints dims)
{
    Tensor *resized = tensor_new(array->type, dims);
    if (!resized)
        return NULL;
    View to = view_of(resized), from = view_of(array);
    for (int axis = 0; axis < to.rank; axis++)
        to.dims[axis] = from.dims[axis] = min64(to.dims[axis], from.dims[axis]);
    view_copy(&to, &from);
    return resized;
}

Tensor *tensor_borrow(Type type, Ints dims, const void *data)
{
    Tensor *t = allocate(type, dims, ints_product(dims), 0);
    if (t && t->count) {
        t->data = (char *)data;
        t->borrowed = true;
    }
    return t;
}

Tensor *tensor_borrow_literal(const Literal *known)
{
    const Shape *shape = known->shape;
    if (shape_is_array(shape))
        return tensor_borrow(shape->type, shape->dims, known->data);
    if (!shape_is_tuple(shape))
        return tensor_of_shape(shape);
    Tensor *tuple = tensor_new_tuple(shape->elements.count);
    for (int64_t i = 0; tuple && i < tuple->count; i++)
        tuple->elements[i] = tensor_borrow_literal(&known->elements[i]);
    return complete(tuple);
}

void tensor_release(Tensor *t)
{
    if (!t || --t->references > 0)
        return;
    if (t->type == TYPE_TUPLE)
        tensors_release(t->elements, t->count);
    free(t);
}

void tensors_release(Tensor **tensors, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        tensor_release(tensors[i]);
        tensors[i] = NULL;
    }
}

typedef VEC(Tensor *) TensorVec;

static void collect_arrays(Arena *arena, Tensor *value, TensorVec *arrays)
{
    if (type_is(value->type, CLASS_ANY))
        VEC_PUSH(arena, arrays, value);
    for (int64_t i = 0; value->type == TYPE_TUPLE && i < value->count; i++)
        collect_arrays(arena, value->elements[i], arrays);
}

Tensors tensor_arrays(Arena *arena, Tensor *value)
{
    TensorVec arrays = {0};
    collect_arrays(arena, value, &arrays);
    return (Tensors){arrays.at, arrays.count};
}

Tensor *tensor_assemble(const Shape *shape, Tensor *const **next)
{
    if (shape_is_array(shape) || shape->type == TYPE_BUFFER)
        return tensor_retain(*(*next)++);
    if (!shape_is_tuple(shape))
        return tensor_of_shape(shape);
    Tensor *tuple = tensor_new_tuple(shape->elements.count);
    for (int64_t i = 0; tuple && i < tuple->count; i++)
        tuple->elements[i] = tensor_assemble(shape->elements.at[i], next);
    return complete(tuple);
}

bool tensor_fits(const Tensor *array, const Shape *shape)
{
    if (array->type != shape->type || array->dims.count != shape->rank)
        return false;
    for (int axis = 0; axis < shape->rank; axis++) {
        int64_t size = array->dims.at[axis], bound = shape->dims.at[axis];
        if (shape_is_dynamic_dim(shape, axis) ? size > bound : size != bound)
            return false;
    }
    return true;
}

Literal tensor_as_literal(Shapes *table, const Tensor *t)
{
    if (t->type != TYPE_TUPLE)
        return (Literal){.shape = shape_array(table, t->type, t->dims),
                         .data = type_is(t->type, CLASS_ANY) ? t->data : NULL};
    Literal *elements = NEW_ARRAY(table->arena, Literal, t->count);
    const Shape **shapes = NEW_ARRAY(table->arena, const Shape *, t->count);
    for (int64_t i = 0; i < t->count; i++) {
        elements[i] = tensor_as_literal(table, t->elements[i]);
        shapes[i] = elements[i].shape;
    }
    return (Literal){.shape = shape_tuple(table, (ShapeList){shapes, t->count}),
                     .elements = elements};
}

const char *tensor_shape_text(Arena *arena, const Tensor *array)
{
    Buf text = {0};
    buf_printf(&text, "%s[", type_name(array->type));
    ints_print(&text, array->dims);
    buf_char(&text, ']');
    return buf_finish(&text, arena);
}

const char *tensor_index_text(Arena *arena, const Tensor *array, int64_t position)
{
    View v = view_of(array);
    Buf text = {0};
    for (int axis = 0; axis < v.rank; axis++)
        buf_printf(&text, "%s%lld", axis ? "," : "",
                   (long long)(position / v.strides[axis] % v.dims[axis]));
    return arena_printf(arena, "[%s]", buf_finish(&text, arena));
}
