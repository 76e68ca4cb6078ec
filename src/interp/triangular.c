/* cholesky and triangular-solve, on the matrices in the last two axes, in c128. Each is brought to
 * its lower-triangular case by looking at the arrays transposed or reversed. */
#include "interp/element.h"
#include "interp/eval.h"

#include <math.h>

static void transpose_matrices(View *v)
{
    int64_t order[MAX_RANK];
    for (int axis = 0; axis < v->rank; axis++)
        order[axis] = axis < v->rank - 2 ? axis : 2 * v->rank - 3 - axis;
    view_select(v, (Ints){order, v->rank});
}

static void reverse_axis(View *v, int axis)
{
    view_slice(v, axis, v->dims[axis] - 1, v->dims[axis], -1);
}

/* Reads only the lower triangle. Returns false unless the matrix is positive definite. */
static bool factor(ScalarComplex *a, int64_t n)
{
    for (int64_t i = 0; i < n; i++) {
        for (int64_t j = 0; j <= i; j++) {
            ScalarComplex rest = a[i * n + j];
            for (int64_t k = 0; k < j; k++)
                rest -= scalar_multiply_complex(a[i * n + k], __builtin_conj(a[j * n + k]));
            if (j == i && !(__real__ rest > 0))
                return false;
            a[i * n + j] = j == i ? sqrt(__real__ rest) : rest / __real__ a[j * n + j];
        }
        for (int64_t j = i + 1; j < n; j++)
            a[i * n + j] = 0;
    }
    return true;
}

/* The other triangle of the result is zero. A matrix that has no factor gives all NaNs. */
bool eval_cholesky(Step *s)
{
    View operand = view_of(s->operands[0]), result = view_of(s->result);
    if (!attr_int(s->in, ATTR_LOWER)) {
        transpose_matrices(&operand);
        transpose_matrices(&result);
    }
    int64_t n = result.dims[result.rank - 1];
    Tensor *work =
        step_spend(s, s->result->count, n) ? step_materialize(s, &operand, TYPE_C128) : NULL;
    if (!work)
        return false;
    for (int64_t start = 0; start < work->count; start += n * n) {
        ScalarComplex *a = (ScalarComplex *)tensor_at(work, start);
        if (!factor(a, n))
            for (int64_t i = 0; i < n * n; i++)
                a[i] = scalar_complex(NAN, NAN);
    }
    View factors = view_of(work);
    view_copy(&result, &factors);
    return true;
}

typedef struct {
    int64_t n, columns;
    bool conjugate, unit_diagonal;
    bool real; /* So that an infinity does not meet an imaginary zero, and turn into NaN. */
} System;

/* Replaces b by the solution of a x = b, for lower-triangular a. */
static void substitute(System system, const ScalarComplex *a, ScalarComplex *b)
{
    for (int64_t i = 0; i < system.n; i++) {
        ScalarComplex *row = b + i * system.columns;
        for (int64_t k = 0; k < i + !system.unit_diagonal; k++) {
            ScalarComplex c = a[i * system.n + k], *solved = b + k * system.columns;
            c = system.conjugate ? __builtin_conj(c) : c;
            for (int64_t j = 0; j < system.columns; j++) {
                if (k < i)
                    row[j] -= system.real ? __real__ c * __real__ solved[j] : c * solved[j];
                else
                    row[j] = system.real ? __real__ row[j] / __real__ c : row[j] / c;
            }
        }
    }
}

/* Solves op(a) x = b, or x op(a) = b, which is op(a)^T x^T = b^T. */
bool eval_triangular_solve(Step *s)
{
    View a = view_of(s->operands[0]), b = view_of(s->operands[1]), x = view_of(s->result);
    SolveTranspose op = attr_int(s->in, ATTR_TRANSPOSE_A);
    bool left = attr_int(s->in, ATTR_LEFT_SIDE), transposed = (op != SOLVE_NO_TRANSPOSE) == left;
    int rows = a.rank - 2;
    if (!left) {
        transpose_matrices(&b);
        transpose_matrices(&x);
    }
    if (transposed)
        transpose_matrices(&a);
    if (transposed == (bool)attr_int(s->in, ATTR_LOWER)) {
        reverse_axis(&a, rows);
        reverse_axis(&a, rows + 1);
        reverse_axis(&b, rows);
        reverse_axis(&x, rows);
    }
    System system = {b.dims[rows], b.dims[rows + 1], op == SOLVE_ADJOINT,
                     attr_int(s->in, ATTR_UNIT_DIAGONAL), type_is(a.type, CLASS_FLOAT)};
    Tensor *matrices, *work;
    if (!step_spend(s, s->result->count, system.n) ||
        !(matrices = step_materialize(s, &a, TYPE_C128)) ||
        !(work = step_materialize(s, &b, TYPE_C128)))
        return false;
    for (int64_t i = 0; i < work->count / (system.n * system.columns); i++)
        substitute(system, (ScalarComplex *)tensor_at(matrices, i * system.n * system.n),
                   (ScalarComplex *)tensor_at(work, i * system.n * system.columns));
    View solutions = view_of(work);
    view_copy(&x, &solutions);
    return true;
}
