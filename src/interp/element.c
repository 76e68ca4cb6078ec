#include "interp/element.h"

ScalarInt load_int(Type type, const char *element)
{
    ScalarInt bits = 0;
    element_copy((char *)&bits, element, type_bytes(type));
    return type_is(type, CLASS_SIGNED) ? scalar_sign_extend(bits, type_bits(type)) : bits;
}

double load_real(Type type, const char *element)
{
    if (type == TYPE_F32)
        return *(const float *)element;
    if (type == TYPE_F64)
        return *(const double *)element;
    return float_decode(type_table[type].format, load_int(type, element));
}

ScalarComplex load_complex(Type type, const char *element)
{
    Type part = type_real_part(type);
    return scalar_complex(load_real(part, element),
                          part == type ? 0 : load_real(part, element + type_bytes(part)));
}

int64_t load_index(Type type, const char *element)
{
    ScalarInt value = load_int(type, element);
    return type == TYPE_U64 && scalar_is_negative(value) ? INT64_MAX : (int64_t)value;
}

static void store_bits(Type type, char *element, ScalarInt bits)
{
    bits = scalar_zero_extend(bits, type_bits(type));
    element_copy(element, (const char *)&bits, type_bytes(type));
}

/* As in XLA, an integer reaches the floats narrower than f32 by way of f32. */
void store_int(Type type, char *element, ScalarInt value, bool is_signed)
{
    if (!type_is(type, CLASS_INEXACT))
        store_bits(type, element, type == TYPE_PRED ? value != 0 : value);
    else if (type_real_part(type) == TYPE_F64)
        store_real(type, element, is_signed ? (double)(int64_t)value : (double)value);
    else
        store_real(type, element, is_signed ? (float)(int64_t)value : (float)value);
}

void store_real(Type type, char *element, double value)
{
    if (type == TYPE_F32)
        *(float *)element = (float)value;
    else if (type == TYPE_F64)
        *(double *)element = value;
    else if (type_is(type, CLASS_FLOAT))
        store_bits(type, element, float_encode(type_table[type].format, value));
    else if (type_is(type, CLASS_SIGNED))
        store_bits(type, element, scalar_signed_of_real(value, type_bits(type)));
    else if (type_is(type, CLASS_UNSIGNED))
        store_bits(type, element, scalar_unsigned_of_real(value, type_bits(type)));
    else if (type == TYPE_PRED)
        store_bits(type, element, value != 0);
    else
        store_complex(type, element, value);
}

void store_complex(Type type, char *element, ScalarComplex value)
{
    Type part = type_real_part(type);
    store_real(part, element, type == TYPE_PRED ? value != 0 : __real__ value);
    if (part != type)
        store_real(part, element + type_bytes(part), __imag__ value);
}

void element_convert(Type to, char *result, Type from, const char *element)
{
    if (to == from)
        element_copy(result, element, type_bytes(to));
    else if (type_is(from, CLASS_FLOAT))
        store_real(to, result, load_real(from, element));
    else if (type_is(from, CLASS_COMPLEX))
        store_complex(to, result, load_complex(from, element));
    else
        store_int(to, result, load_int(from, element), type_is(from, CLASS_SIGNED));
}

Type type_widest(Type type)
{
    return type_is(type, CLASS_COMPLEX) ? TYPE_C128
           : type_is(type, CLASS_FLOAT) ? TYPE_F64
                                        : TYPE_S64;
}
