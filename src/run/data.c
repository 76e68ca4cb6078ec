#include "run/data.h"

#include "interp/element.h"

#include <math.h>

/* The output function of SplitMix64. */
static uint64_t mix(uint64_t x)
{
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9U;
    x = (x ^ x >> 27) * 0x94d049bb133111ebU;
    return x ^ x >> 31;
}

Tensor *tensor_random(const Shape *shape, uint64_t seed, uint64_t stream)
{
    Tensor *array = tensor_new(shape->type, shape->dims);
    if (!array)
        return NULL;
    Type part = type_real_part(array->type);
    bool is_unsigned_float = type_table[part].format.specials == FLOAT_POWER_OF_2;
    uint64_t state = mix(mix(seed) + stream);
    for (char *at = array->data; at < tensor_at(array, array->count); at += type_bytes(part)) {
        uint64_t bits = mix(state += 0x9e3779b97f4a7c15U);
        double unit = (double)(bits >> 11) * 0x1p-53;
        if (type_is(part, CLASS_FLOAT))
            element_set_real(part, at, 0, is_unsigned_float ? 1 - unit : 2 * unit - 1);
        else
            element_set_int(part, at, 0, bits >> (part == TYPE_PRED ? 63 : 61));
    }
    return array;
}

/* About half the digits of the wide types, and a few units in the last place of the narrow. */
Tolerance tolerance_default(Type type)
{
    if (!type_is(type, CLASS_INEXACT))
        return (Tolerance){0};
    FloatFormat format = type_table[type_real_part(type)].format;
    int digits = format.mantissa_bits;
    double relative = ldexp(1, digits > 23   ? -30
                               : digits > 10 ? -13
                               : digits > 4  ? 2 - digits
                                             : -digits);
    return (Tolerance){ldexp(1, 1 - format.bias), relative, digits > 4 ? relative : 0};
}

static double part_distance(double got, double want)
{
    if (got == want || (isnan(got) && isnan(want)))
        return 0;
    return isfinite(got) && isfinite(want) ? fabs(got - want) : INFINITY;
}

static double distance(Type type, const char *got, const char *want)
{
    if (type_is(type, CLASS_INEXACT)) {
        ScalarComplex z = element_complex(type, got, 0), w = element_complex(type, want, 0);
        return hypot(part_distance(__real__ z, __real__ w), part_distance(__imag__ z, __imag__ w));
    }
    ScalarInt a = element_int(type, got, 0), b = element_int(type, want, 0);
    bool less = type_is(type, CLASS_SIGNED) ? (int64_t)a < (int64_t)b : a < b;
    return (double)(less ? b - a : a - b);
}

/* 0 for an integer, and for what is not finite. */
static double magnitude(const Tensor *array, int64_t position)
{
    if (!type_is(array->type, CLASS_INEXACT))
        return 0;
    double size = __builtin_cabs(element_complex(array->type, array->data, position));
    return isfinite(size) ? size : 0;
}

Difference tensor_difference(const Tensor *got, const Tensor *want, Tolerance tolerance)
{
    if (!type_is(want->type, CLASS_INEXACT))
        tolerance = (Tolerance){0};
    double scale = 0;
    for (int64_t i = 0; tolerance.scaled > 0 && i < want->count; i++)
        scale = fmax(scale, magnitude(want, i));
    Difference d = {.position = -1};
    for (int64_t i = 0; i < want->count; i++) {
        double apart = distance(want->type, tensor_at(got, i), tensor_at(want, i));
        if (apart == 0)
            continue;
        bool outside = apart > tolerance.absolute + tolerance.relative * magnitude(want, i) +
                                   tolerance.scaled * scale;
        if (outside ? !d.mismatches || apart > d.largest : !d.mismatches && apart > d.largest) {
            d.position = i;
            d.largest = apart;
        }
        d.mismatches += outside;
    }
    return d;
}
