/* Computing with single elements in memory. A load widens to 64 bits, the functions of
 * runtime/scalar_*.h compute there, and a store rounds or wraps to the element's type. */
#pragma once

#include "ir/instr.h"
#include "runtime/scalar_complex.h"
#include "runtime/scalar_int.h"
#include "runtime/scalar_real.h"

/* Room for an element of any type. */
typedef struct {
    _Alignas(double) char bytes[16];
} Cell;

/* memcpy, but quick for the common sizes. */
static inline void element_copy(char *to, const char *from, int size)
{
    if (size == 4)
        memcpy(to, from, 4);
    else if (size == 8)
        memcpy(to, from, 8);
    else if (size == 1)
        *to = *from;
    else
        memcpy(to, from, size);
}

ScalarInt load_int(Type type, const char *element);         /* Of a pred or an integer. */
double load_real(Type type, const char *element);           /* Of a float. */
ScalarComplex load_complex(Type type, const char *element); /* Of a float or a complex number. */

/* An integer as an index: a u64 saturates. */
int64_t load_index(Type type, const char *element);

/* Each stores in any type, as `convert` does. */
void store_int(Type type, char *element, ScalarInt value, bool is_signed);
void store_real(Type type, char *element, double value);
void store_complex(Type type, char *element, ScalarComplex value);

void element_convert(Type to, char *result, Type from, const char *element);

/* The type that sums of products of a type are kept in: s64, f64 or c128. */
Type type_widest(Type type);

enum { MAX_ELEMENT_OPERANDS = 3 };

typedef struct Operation Operation;
typedef struct Functions Functions;

/* What an elementwise instruction does at one index. The result overlaps no operand. */
struct Operation {
    void (*apply)(const Operation *op, char *result, char *const *operands);
    const Functions *functions;
    Type type, second_type, third_type; /* Of the operands. */
    Type result_type;
    Direction direction;
    bool total_order;
    int exponent_bits, mantissa_bits;
};

/* `apply` is NULL if the instruction is not elementwise, or has no meaning for its types. */
Operation operation_of(const Instr *in);
