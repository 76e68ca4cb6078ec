#include "ir/type.h"

#include <math.h>

const TypeInfo type_table[TYPE_COUNT] = {
#define TYPE(id, text, kind, width, ...)                                                           \
    [TYPE_##id] = {.name = text, .class = CLASS_##kind, .bits = width, .proto_number = __VA_ARGS__},
#include "ir/type.def"
#undef TYPE
};

Type type_named(Str name)
{
    Type type = 0;
    while (type < TYPE_COUNT && !str_is(name, type_name(type)))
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

/* Elements are little-endian, like every machine that XLA supports. */
uint64_t element_bits(Type type, const void *data, int64_t index)
{
    uint64_t bits = 0;
    memcpy(&bits, (const char *)data + index * type_bytes(type), type_bytes(type));
    return bits;
}

void element_set_bits(Type type, void *data, int64_t index, uint64_t bits)
{
    bits &= UINT64_MAX >> (64 - type_bits(type));
    memcpy((char *)data + index * type_bytes(type), &bits, type_bytes(type));
}

int64_t element_int(Type type, const void *data, int64_t index)
{
    uint64_t sign = type_is(type, CLASS_SIGNED) ? (uint64_t)1 << (type_bits(type) - 1) : 0;
    return (int64_t)((element_bits(type, data, index) ^ sign) - sign);
}

double element_real(Type type, const void *data, int64_t index)
{
    if (type_is(type, CLASS_COMPLEX))
        return element_real(type_real_part(type), data, 2 * index);
    if (type == TYPE_F64)
        return ((const double *)data)[index];
    if (type == TYPE_F32)
        return ((const float *)data)[index];
    if (type_is(type, CLASS_FLOAT))
        return float_decode(type_table[type].format, element_bits(type, data, index));
    if (type_is(type, CLASS_SIGNED))
        return (double)element_int(type, data, index);
    return (double)element_bits(type, data, index);
}

void element_set_int(Type type, void *data, int64_t index, int64_t value)
{
    if (type == TYPE_F32) /* Through a double it would round twice. */
        ((float *)data)[index] = (float)value;
    else if (type_is(type, CLASS_INEXACT))
        element_set_real(type, data, index, (double)value);
    else
        element_set_bits(type, data, index, type == TYPE_PRED ? value != 0 : value);
}

static uint64_t saturate(Type type, double value)
{
    bool is_signed = type_is(type, CLASS_SIGNED);
    int bits = type_bits(type) - is_signed;
    uint64_t largest = bits ? UINT64_MAX >> (64 - bits) : 0;
    double limit = ldexp(1, bits);
    if (value >= limit)
        return largest;
    if (value > 0)
        return (uint64_t)value;
    if (isnan(value) || !is_signed)
        return 0;
    return value <= -limit ? ~largest : (uint64_t)(int64_t)value;
}

void element_set_real(Type type, void *data, int64_t index, double value)
{
    if (type_is(type, CLASS_COMPLEX)) {
        element_set_real(type_real_part(type), data, 2 * index, value);
        element_set_real(type_real_part(type), data, 2 * index + 1, 0);
    } else if (type == TYPE_F64) {
        ((double *)data)[index] = value;
    } else if (type == TYPE_F32) {
        ((float *)data)[index] = (float)value;
    } else if (type_is(type, CLASS_FLOAT)) {
        element_set_bits(type, data, index, float_encode(type_table[type].format, value));
    } else {
        element_set_bits(type, data, index, type == TYPE_PRED ? value != 0 : saturate(type, value));
    }
}
