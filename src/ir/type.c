#include "ir/type.h"

#include "runtime/scalar_int.h"

const TypeInfo type_table[TYPE_COUNT] = {
#define TYPE(id, text, kind, width, ...)                                                           \
    [TYPE_##id] = {.name = text, .class = CLASS_##kind, .bits = width, .proto_number = __VA_ARGS__},
#include "ir/type.def"
#undef TYPE
};

Type type_named(Str name)
{
    Type type = 0;
    while (type < TYPE_COUNT &&
           !(name.count && name.at[0] == type_name(type)[0] && str_is(name, type_name(type))))
        type++;
    return type;
}

Type type_integer(TypeClass class, int bits)
{
    Type type = 0;
    while (type < TYPE_COUNT && (type_table[type].class != class || type_bits(type) != bits))
        type++;
    return type;
}

Type type_real_part(Type type)
{
    return type == TYPE_C64 ? TYPE_F32 : type == TYPE_C128 ? TYPE_F64 : type;
}

/* memcpy, but quick for the common sizes. Elements are little-endian, like every machine that XLA
 * supports. */
static void copy_bytes(void *to, const void *from, int size)
{
    if (size == 4)
        memcpy(to, from, 4);
    else if (size == 8)
        memcpy(to, from, 8);
    else if (size == 1)
        memcpy(to, from, 1);
    else
        memcpy(to, from, size);
}

/* Any byte but 0 is a true pred. */
uint64_t element_bits(Type type, const void *data, int64_t index)
{
    uint64_t bits = 0;
    copy_bytes(&bits, (const char *)data + index * type_bytes(type), type_bytes(type));
    return type == TYPE_PRED ? bits != 0 : scalar_zero_extend(bits, type_bits(type));
}

void element_set_bits(Type type, void *data, int64_t index, uint64_t bits)
{
    bits = type == TYPE_PRED ? bits != 0 : scalar_zero_extend(bits, type_bits(type));
    copy_bytes((char *)data + index * type_bytes(type), &bits, type_bytes(type));
}

int64_t element_int(Type type, const void *data, int64_t index)
{
    uint64_t bits = element_bits(type, data, index);
    return (int64_t)(type_is(type, CLASS_SIGNED) ? scalar_sign_extend(bits, type_bits(type))
                                                 : bits);
}

double element_real(Type type, const void *data, int64_t index)
{
    if (type == TYPE_F32)
        return ((const float *)data)[index];
    if (type == TYPE_F64)
        return ((const double *)data)[index];
    if (type_is(type, CLASS_COMPLEX))
        return element_real(type_real_part(type), data, 2 * index);
    if (type_is(type, CLASS_FLOAT))
        return float_decode(type_table[type].format, element_bits(type, data, index));
    if (type_is(type, CLASS_SIGNED))
        return (double)element_int(type, data, index);
    return (double)element_bits(type, data, index);
}

/* As in XLA, an integer reaches the floats narrower than f32 by way of f32. */
void element_set_int(Type type, void *data, int64_t index, int64_t value)
{
    if (type_is(type, CLASS_INEXACT))
        element_set_real(type, data, index,
                         type_real_part(type) == TYPE_F64 ? (double)value : (float)value);
    else
        element_set_bits(type, data, index, value);
}

void element_set_real(Type type, void *data, int64_t index, double value)
{
    if (type == TYPE_F32) {
        ((float *)data)[index] = (float)value;
    } else if (type == TYPE_F64) {
        ((double *)data)[index] = value;
    } else if (type_is(type, CLASS_COMPLEX)) {
        element_set_real(type_real_part(type), data, 2 * index, value);
        element_set_real(type_real_part(type), data, 2 * index + 1, 0);
    } else if (type_is(type, CLASS_FLOAT)) {
        element_set_bits(type, data, index, float_encode(type_table[type].format, value));
    } else if (type_is(type, CLASS_SIGNED)) {
        element_set_bits(type, data, index, scalar_signed_of_real(value, type_bits(type)));
    } else {
        element_set_bits(type, data, index,
                         type == TYPE_PRED ? value != 0
                                           : scalar_unsigned_of_real(value, type_bits(type)));
    }
}
