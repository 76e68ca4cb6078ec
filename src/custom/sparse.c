/* cpu_csr_sparse_dense_ffi: a sparse matrix in CSR form times a dense vector or matrix. The
 * operands are the matrix's values, where each of its rows starts among them, their columns, and
 * the dense array. */
#include "custom/target.h"

enum { VALUES, ROW_STARTS, COLUMNS, DENSE, OPERAND_COUNT };

/* sum += *factor * row */
typedef void AddRow(void *sum, const void *factor, const void *row, int64_t length);

#define ADD_ROW(name, Element)                                                                     \
    static void name(void *sum, const void *factor, const void *row, int64_t length)               \
    {                                                                                              \
        for (int64_t i = 0; i < length; i++)                                                       \
            ((Element *)sum)[i] += *(const Element *)factor * ((const Element *)row)[i];           \
    }

ADD_ROW(add_s32, uint32_t)
ADD_ROW(add_s64, uint64_t)
ADD_ROW(add_f32, float)
ADD_ROW(add_f64, double)
ADD_ROW(add_c64, _Complex float)
ADD_ROW(add_c128, _Complex double)

static AddRow *const adders[TYPE_COUNT] = {
    [TYPE_S32] = add_s32, [TYPE_S64] = add_s64, [TYPE_F32] = add_f32,
    [TYPE_F64] = add_f64, [TYPE_C64] = add_c64, [TYPE_C128] = add_c128,
};

static bool multiply(const CustomCall *call, void *const *operands, void *const *results,
                     Diags *diags)
{
    const Shape *const *shapes = call->operands.at, *product = call->results.at[0];
    if (product->element_count == 0)
        return true;
    Type index = shapes[COLUMNS]->type;
    int64_t rows = product->dims.at[0], width = product->element_count / rows;
    int64_t size = type_bytes(product->type);
    const char *values = operands[VALUES], *dense = operands[DENSE];
    char *sums = memset(results[0], 0, shape_bytes(product));
    for (int64_t row = 0; row < rows; row++) {
        int64_t begin = element_int(index, operands[ROW_STARTS], row);
        int64_t end = element_int(index, operands[ROW_STARTS], row + 1);
        if (begin < 0 || end > shapes[VALUES]->element_count)
            return custom_call_fails(call, diags, "a row lies outside the sparse matrix's values");
        for (int64_t i = begin; i < end; i++) {
            int64_t column = element_int(index, operands[COLUMNS], i);
            if (column >= 0 && column < shapes[DENSE]->dims.at[0]) /* JAX pads with others. */
                adders[product->type](sums + row * width * size, values + i * size,
                                      dense + column * width * size, width);
        }
    }
    return true;
}

static bool shapes_fit(const Shape *const *shapes, const Shape *product)
{
    const Shape *dense = shapes[DENSE];
    Type type = product->type, index = shapes[COLUMNS]->type;
    return adders[type] && shapes[VALUES]->type == type && dense->type == type &&
           (index == TYPE_S32 || index == TYPE_S64) && shapes[ROW_STARTS]->type == index &&
           (dense->rank == 1 || dense->rank == 2) && product->rank == dense->rank &&
           (dense->rank == 1 || product->dims.at[1] == dense->dims.at[1]) &&
           shapes[ROW_STARTS]->element_count - 1 == product->dims.at[0] &&
           shapes[COLUMNS]->element_count == shapes[VALUES]->element_count;
}

bool describe_csr_product(Description *d)
{
    CustomCall *call = d->call;
    call->run = multiply;
    return (call->operands.count == OPERAND_COUNT && call->results.count == 1 &&
            !attr_present(d->in, ATTR_OUTPUT_ALIASING) &&
            shapes_fit(call->operands.at, call->results.at[0])) ||
           description_misfits(d);
}
