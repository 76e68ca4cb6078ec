/* Element types, and single elements in memory. An element takes a whole number of bytes: one
 * narrower than a byte sits in the low bits of its own, with zeros above. */
#pragma once

#include "base/str.h"
#include "runtime/float_format.h"

typedef enum {
#define TYPE(id, ...) TYPE_##id,
#include "ir/type.def"
#undef TYPE
    TYPE_COUNT
} Type;

typedef enum {
    CLASS_NONE = 0, /* Not the type of an array. */
    CLASS_PRED = 1,
    CLASS_SIGNED = 2,
    CLASS_UNSIGNED = 4,
    CLASS_FLOAT = 8,
    CLASS_COMPLEX = 16,
    CLASS_INTEGER = CLASS_SIGNED | CLASS_UNSIGNED,
    CLASS_INEXACT = CLASS_FLOAT | CLASS_COMPLEX,
    CLASS_ANY = CLASS_PRED | CLASS_INTEGER | CLASS_INEXACT,
} TypeClass;

typedef struct {
    const char *name;
    TypeClass class;
    int bits;
    int proto_number;
    FloatFormat format; /* Of CLASS_FLOAT. */
} TypeInfo;

extern const TypeInfo type_table[TYPE_COUNT];

/* Whether the type is in one of the classes. */
static inline bool type_is(Type type, unsigned classes)
{
    return type_table[type].class & classes;
}

static inline const char *type_name(Type type)
{
    return type_table[type].name;
}

static inline int type_bits(Type type)
{
    return type_table[type].bits;
}

static inline int type_bytes(Type type)
{
    return (type_table[type].bits + 7) / 8;
}

Type type_named(Str name);                    /* TYPE_COUNT if there is none. */
Type type_integer(TypeClass class, int bits); /* TYPE_COUNT if there is none. */
Type type_real_part(Type type);               /* c64 gives f32; a real type, itself. */

/* The raw bits of element `index`, for any type but c128. */
uint64_t element_bits(Type type, const void *data, int64_t index);
void element_set_bits(Type type, void *data, int64_t index, uint64_t bits);

/* The value of a pred or an integer; a u64 wraps. */
int64_t element_int(Type type, const void *data, int64_t index);

/* The value of any element; of a complex one, its real part. */
double element_real(Type type, const void *data, int64_t index);

/* Stores a number in any type: floats round to nearest, integers wrap, pred is value != 0. */
void element_set_int(Type type, void *data, int64_t index, int64_t value);

/* The same, but an integer type truncates and saturates, with NaN as 0. */
void element_set_real(Type type, void *data, int64_t index, double value);
