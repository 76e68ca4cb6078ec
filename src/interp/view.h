/* Walking over arrays: indices, and views, which are arrays rearranged without moving them. */
#pragma once

#include "interp/tensor.h"

/* Counts through the indices of some dimensions in row-major order. */
typedef struct {
    Ints dims;
    int64_t position; /* How many came before. */
    bool done;
    int64_t at[MAX_RANK];
} Coordinates;

Coordinates index_first(Ints dims);
void index_advance(Coordinates *index);

#define FOR_EACH_INDEX(index, dims)                                                                \
    for (Coordinates index = index_first(dims); !index.done; index_advance(&index))

/* Element `at` is at position offset + the sum of at[i] * strides[i] in `data`. */
typedef struct {
    Type type;
    char *data;
    int64_t offset;
    int rank;
    int64_t dims[MAX_RANK], strides[MAX_RANK];
} View;

View view_of(const Tensor *array);
View view_of_dense(Type type, Ints dims, char *data);

static inline Ints view_dims(const View *v)
{
    return (Ints){v->dims, v->rank};
}

int64_t view_position(const View *v, const int64_t *at);

/* Axis i becomes what axes[i] was. An axis that is left out stays at its first index. */
void view_select(View *v, Ints axes);

/* Axis i becomes axes[i] of `dims`, and the view repeats along the others. */
void view_broadcast(View *v, Ints dims, Ints axes);

/* Keeps `count` indices of an axis, from `start` and `stride` apart. */
void view_slice(View *v, int64_t axis, int64_t start, int64_t count, int64_t stride);

/* Keeps the start of each axis. */
void view_crop(View *v, Ints dims);

/* Cuts an axis into `groups` equal parts, and adds a last axis that chooses among them. */
void view_split(View *v, int64_t axis, int64_t groups);

/* Between views of the same dimensions. It converts if their types differ. */
void view_copy(const View *to, const View *from);
