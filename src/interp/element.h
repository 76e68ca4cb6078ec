/* Computing with single elements in memory. The loads of ir/type.h widen to 64 bits, the functions
 * of runtime/scalar_*.h compute there, and its stores round or wrap to the element's type. */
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

ScalarComplex element_complex(Type type, const void *data, int64_t index); /* Of any element. */

/* A real type takes the real part, and pred is value != 0. */
void element_set_complex(Type type, void *data, int64_t index, ScalarComplex value);

/* An integer as an index: a u64 saturates. */
int64_t element_index(Type type, const void *data, int64_t index);

/* A key that orders floats of any types totally: -NaN < -inf < -0 < 0 < inf < NaN, and NaNs by
 * their payloads. */
int64_t element_total_order(Type type, const void *data, int64_t index);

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

/* The same without an instruction: completes an operation whose types and attributes are set. */
void operation_resolve(Operation *op, Opcode opcode);

/* total = op(total, term), for an opcode of runtime/scalar.def. The result may be `total` itself.
 */
Operation operation_accumulating(Opcode op, Type total, Type term);
