/* Inputs to try a program on, and how far two results are apart. */
#pragma once

#include "interp/tensor.h"

/* An array at the shape's bounds that depends only on `seed` and `stream`, such as an input's
 * number. Floats are uniform in [-1, 1), integers in [0, 8) so that they serve as indices and trip
 * counts. Returns NULL if memory cannot hold it. */
Tensor *tensor_random(const Shape *shape, uint64_t seed, uint64_t stream);

/* Elements agree if |got - want| <= absolute + relative * |want| + scaled * (the largest finite
 * |want| in the array). NaN equals NaN, -0 equals 0, and infinities and integers must be equal. */
typedef struct {
    double absolute, relative, scaled;
} Tolerance;

/* Allows for another order of summation and another math library. */
Tolerance tolerance_default(Type type);

typedef struct {
    int64_t mismatches; /* Elements outside the tolerance. */
    int64_t position;   /* Of the largest difference, among those if there are any; -1 if none. */
    double largest;     /* Infinite where just one is a NaN or an infinity. */
} Difference;

/* The arrays have the same type and dimensions. */
Difference tensor_difference(const Tensor *got, const Tensor *want, Tolerance tolerance);
