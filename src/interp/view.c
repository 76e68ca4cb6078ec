#include "interp/view.h"

#include "interp/element.h"

Coordinates index_first(Ints dims)
{
    Coordinates index; /* Clearing all of `at` would cost more than most loops do. */
    index.dims = dims;
    index.position = 0;
    index.done = false;
    for (int64_t axis = 0; axis < dims.count; axis++) {
        index.at[axis] = 0;
        index.done |= dims.at[axis] == 0;
    }
    return index;
}

void index_advance(Coordinates *index)
{
    index->position++;
    for (int64_t axis = index->dims.count - 1; axis >= 0; axis--) {
        if (++index->at[axis] < index->dims.at[axis])
            return;
        index->at[axis] = 0;
    }
    index->done = true;
}

View view_of_dense(Type type, Ints dims, char *data)
{
    View v;
    v.type = type;
    v.data = data;
    v.offset = 0;
    v.rank = (int)dims.count;
    int64_t stride = !ints_contain(dims, 0); /* An empty array's other sizes may be anything. */
    for (int axis = v.rank - 1; axis >= 0; axis--) {
        v.dims[axis] = dims.at[axis];
        v.strides[axis] = stride;
        stride *= dims.at[axis];
    }
    return v;
}

View view_of(const Tensor *array)
{
    return view_of_dense(array->type, array->dims, array->data);
}

int64_t view_position(const View *v, const int64_t *at)
{
    int64_t position = v->offset;
    for (int axis = 0; axis < v->rank; axis++)
        position += at[axis] * v->strides[axis];
    return position;
}

void view_select(View *v, Ints axes)
{
    View old = *v;
    v->rank = (int)axes.count;
    for (int axis = 0; axis < v->rank; axis++) {
        v->dims[axis] = old.dims[axes.at[axis]];
        v->strides[axis] = old.strides[axes.at[axis]];
    }
}

void view_broadcast(View *v, Ints dims, Ints axes)
{
    View old = *v;
    v->rank = (int)dims.count;
    for (int axis = 0; axis < v->rank; axis++) {
        int64_t source = ints_find(axes, axis);
        v->dims[axis] = dims.at[axis];
        v->strides[axis] = source < 0 || old.dims[source] == 1 ? 0 : old.strides[source];
    }
}

void view_slice(View *v, int64_t axis, int64_t start, int64_t count, int64_t stride)
{
    v->dims[axis] = count;
    if (count > 0)
        v->offset += start * v->strides[axis];
    if (count > 1)
        v->strides[axis] *= stride;
}

void view_crop(View *v, Ints dims)
{
    for (int axis = 0; axis < v->rank; axis++)
        v->dims[axis] = dims.at[axis];
}

void view_split(View *v, int64_t axis, int64_t groups)
{
    v->dims[axis] /= groups;
    v->dims[v->rank] = groups;
    v->strides[v->rank++] = v->dims[axis] * v->strides[axis];
}

/* Copies along the last axis, from the elements at `target` and `source`. */
static void copy_row(const View *to, char *target, const View *from, const char *source)
{
    int last = to->rank - 1, size = type_bytes(to->type);
    int64_t count = last < 0 ? 1 : to->dims[last];
    int64_t target_step = last < 0 ? 0 : to->strides[last] * size;
    int64_t source_step = last < 0 ? 0 : from->strides[last] * type_bytes(from->type);
    if (to->type != from->type)
        for (int64_t i = 0; i < count; i++)
            element_convert(to->type, target + i * target_step, from->type,
                            source + i * source_step);
    else if (target_step == size && source_step == size)
        memcpy(target, source, count * size);
    else
        for (int64_t i = 0; i < count; i++)
            element_copy(target + i * target_step, source + i * source_step, size);
}

void view_copy(const View *to, const View *from)
{
    if (ints_contain(view_dims(to), 0))
        return;
    Ints rows = {to->dims, max64(to->rank - 1, 0)};
    FOR_EACH_INDEX(row, rows)
    {
        row.at[rows.count] = 0;
        copy_row(to, to->data + view_position(to, row.at) * type_bytes(to->type), from,
                 from->data + view_position(from, row.at) * type_bytes(from->type));
    }
}
