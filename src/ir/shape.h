/* Shapes: immutable, and interned in a table that a module owns. Within a table, `a == b` means the
 * same in every respect, layouts included, and shape_same ignores layouts. Every array has a
 * layout, row-major unless one is given. Making a shape changes its table, so threads that share a
 * module only read shapes. */
#pragma once

#include "base/ints.h"
#include "base/map.h"
#include "ir/type.h"

enum { MAX_RANK = 64, MAX_NESTING = 1000 };

#define DIM_UNBOUNDED INT64_MIN /* The size of a `?` dimension. */

typedef struct Shape Shape;
typedef SLICE(const Shape *) ShapeList;

#define TILE_COMBINE INT64_MIN /* The `*` in a tile. */

/* What follows the colon in `{1,0:T(8,128)S(1)}`. No result depends on it; zeros mean absent. */
typedef struct {
    IntLists tiles;                /* T(8,128)(2,1) */
    int64_t tail_padding;          /* L(1024) */
    Type index_type, pointer_type; /* #(u32), *(u64); TYPE_PRED is absent. */
    int64_t element_bits;          /* E(4) */
    int64_t memory_space;          /* S(1) */
    IntLists splits;               /* SC(0:3,5): a dimension, then its split points. */
    const Shape *physical;         /* P(s32[8]{0}) */
    int64_t metadata_prefix_bytes; /* M(8) */
} LayoutDetails;

typedef struct {
    Ints minor_to_major;
    const LayoutDetails *details; /* NULL if there are none. */
} Layout;

typedef struct {
    Arena *arena;
    Map interned;
} Shapes;

struct Shape {
    Type type;
    int rank;         /* dims.count */
    Ints dims;        /* For a dynamic dimension, its bound. */
    uint64_t dynamic; /* Bit i: dimension i is `<=N` or `?`. */
    Layout layout;
    ShapeList elements; /* Of a tuple; a buffer, `b(f32[2])`, has its array here. */

    /* Derived: */
    int64_t element_count; /* Of an array, else 0. -1 if unbounded, or if its bytes overflow. */
    int64_t leaf_count;    /* Non-tuple shapes within, itself included; saturates. */
    int64_t node_count;    /* Likewise, tuples too. */
    int depth;             /* Of tuple nesting: 0 for a leaf. */
    bool has_dynamic, has_token; /* At any depth. */
    const Shape *plain;          /* The same with default layouts. */
    Str text;                    /* Of a leaf: f32[2,3]{1,0}. */
    Shapes *table;
};

/* The constructors copy what they are given. Ranks are at most MAX_RANK, sizes are not negative,
 * and a layout is a permutation of the axes. Check element_count where sizes came from input. */
const Shape *shape_array(Shapes *table, Type type, Ints dims);
const Shape *shape_scalar(Shapes *table, Type type); /* Also token[] and opaque[]. */
const Shape *shape_dynamic_array(Shapes *table, Type type, Ints dims, uint64_t dynamic);
const Shape *shape_tuple(Shapes *table, ShapeList elements);
const Shape *shape_buffer(const Shape *array);

#define SHAPES(...)                                                                                \
    ((ShapeList){(const Shape *[]){__VA_ARGS__}, COUNT_OF(((const Shape *[]){__VA_ARGS__}))})

/* Variations of an array. The first three keep everything else; the rest are row-major. */
const Shape *shape_with_type(const Shape *array, Type type);
const Shape *shape_with_dynamic(const Shape *array, uint64_t dynamic);
const Shape *shape_with_layout(const Shape *array, Layout layout);
const Shape *shape_with_dims(const Shape *array, Ints dims); /* Static. */
const Shape *shape_select(const Shape *array, Ints axes);    /* Result axis i is axes[i]. */

static inline bool shape_is_array(const Shape *s)
{
    return type_is(s->type, CLASS_ANY);
}

static inline bool shape_is_tuple(const Shape *s)
{
    return s->type == TYPE_TUPLE;
}

static inline bool shape_is_token(const Shape *s)
{
    return s->type == TYPE_TOKEN;
}

static inline bool shape_is_scalar(const Shape *s)
{
    return shape_is_array(s) && s->rank == 0;
}

static inline bool shape_is_dynamic_dim(const Shape *s, int64_t axis)
{
    return s->dynamic >> axis & 1;
}

/* Equal but for layouts. */
static inline bool shape_same(const Shape *a, const Shape *b)
{
    return a->plain == b->plain;
}

/* Whether an array's axes are in row-major order, whatever its layout's details. */
bool shape_is_row_major(const Shape *array);

/* An array's axes as its layout has them in memory, major first. */
Ints shape_memory_order(Arena *arena, const Shape *array);

/* Bytes of all leaves, dense, at their bounds; a token has none. -1 if unbounded or too large. */
int64_t shape_bytes(const Shape *s);

/* The part at an index such as {1,0}, or NULL if there is none. */
const Shape *shape_at(const Shape *s, Ints index);

/* The non-tuple parts, depth first. */
ShapeList shape_leaves(Arena *arena, const Shape *s);

/* The arrays among those, with the array of a buffer in its place. */
ShapeList shape_arrays(Arena *arena, const Shape *shape);

/* As XLA prints it. */
void shape_print(Buf *out, const Shape *s, bool with_layout);

/* For messages: cut if long, and showing layouts only if asked. */
const char *shape_text(Arena *arena, const Shape *s);
const char *shape_text_with_layout(Arena *arena, const Shape *s);

/* XLA's separator before item `i` of a tuple or operand list, which numbers every fifth. */
void print_list_separator(Buf *out, int64_t i);

/* The text of a leaf, from its fields; Shape.text remembers it. */
void shape_spell(Buf *out, const Shape *leaf);
