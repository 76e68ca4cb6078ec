#include "interp/element.h"

ScalarComplex element_complex(Type type, const void *data, int64_t index)
{
    Type part = type_real_part(type);
    return scalar_complex(element_real(type, data, index),
                          part == type ? 0 : element_real(part, data, 2 * index + 1));
}

void element_set_complex(Type type, void *data, int64_t index, ScalarComplex value)
{
    element_set_real(type, data, index, type == TYPE_PRED ? value != 0 : __real__ value);
    if (type_is(type, CLASS_COMPLEX))
        element_set_real(type_real_part(type), data, 2 * index + 1, __imag__ value);
}

int64_t element_index(Type type, const void *data, int64_t index)
{
    int64_t value = element_int(type, data, index);
    return type == TYPE_U64 && value < 0 ? INT64_MAX : value;
}

/* A NaN is widened by its bits, since converting it would change its payload. */
int64_t element_total_order(Type type, const void *data, int64_t index)
{
    double value = element_real(type, data, index);
    FloatFormat f = type_table[type].format;
    if (!__builtin_isnan(value) || !type_is(type, CLASS_FLOAT) || f.specials != FLOAT_IEEE)
        return scalar_total_order(value);
    uint64_t bits = element_bits(type, data, index);
    int64_t size = (int64_t)(0x7ffULL << 52 | bits << (64 - f.mantissa_bits) >> 12);
    return bits >> (type_bits(type) - 1) ? ~size : size;
}

void element_convert(Type to, char *result, Type from, const char *element)
{
    if (to == from) {
        element_copy(result, element, type_bytes(to));
    } else if (type_is(from, CLASS_COMPLEX)) {
        element_set_complex(to, result, 0, element_complex(from, element, 0));
    } else if (type_is(from, CLASS_FLOAT)) {
        element_set_real(to, result, 0, element_real(from, element, 0));
    } else if (from == TYPE_U64 && type_is(to, CLASS_INEXACT)) { /* Too large for an int64_t. */
        uint64_t value = element_bits(from, element, 0);
        element_set_real(to, result, 0,
                         type_real_part(to) == TYPE_F64 ? (double)value : (float)value);
    } else {
        element_set_int(to, result, 0, element_int(from, element, 0));
    }
}

Type type_widest(Type type)
{
    return type_is(type, CLASS_COMPLEX) ? TYPE_C128
           : type_is(type, CLASS_FLOAT) ? TYPE_F64
                                        : TYPE_S64;
}
