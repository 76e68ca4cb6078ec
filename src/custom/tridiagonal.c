/* tridiagonal_solve_perturbed_ffi: solves T x = b where T may be singular, as inverse iteration
 * needs. The operands are T's lower, main and upper diagonals, each as long as the main one, and b.
 *
 * The method is that of LAPACK's lagtf and lagts, which exist only for real numbers: elimination
 * with scaled partial pivoting, then substitution in which a pivot that would overflow its quotient
 * is nudged away from zero. Each value is rounded to the arrays' type, since it is that type's
 * rounding which keeps the pivots of a singular matrix near its epsilon. */
#include "custom/target.h"

#include <complex.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>

enum { LOWER, MAIN, UPPER, RIGHT_SIDES, OPERAND_COUNT };

typedef double complex Number;

/* A row of the upper triangular factor, from its diagonal on. */
typedef struct {
    Number at[3];
} Row;

/* One system of the batch. */
typedef struct {
    Type type;
    bool is_single;
    int64_t order, width;
    const char *diagonals[3];
    Row *rows;
    Number *x; /* order x width: b, which becomes the solution. */
} System;

static Number load(Type type, const char *data, int64_t i)
{
    Type real = type_real_part(type);
    Number value = element_real(type, data, i);
    if (type != real)
        __imag__ value = element_real(real, data, 2 * i + 1);
    return value;
}

static void store(Type type, char *data, int64_t i, Number value)
{
    Type real = type_real_part(type);
    element_set_real(real, data, type == real ? i : 2 * i, creal(value));
    if (type != real)
        element_set_real(real, data, 2 * i + 1, cimag(value));
}

static Number rounded(const System *s, Number value)
{
    return s->is_single ? (float complex)value : value;
}

/* Row i of T, from column i - 1 on. */
static Row matrix_row(const System *s, int64_t i)
{
    return (Row){{i > 0 ? load(s->type, s->diagonals[LOWER], i) : 0,
                  load(s->type, s->diagonals[MAIN], i),
                  i + 1 < s->order ? load(s->type, s->diagonals[UPPER], i) : 0}};
}

static double row_norm(Row row)
{
    return cabs(row.at[0]) + cabs(row.at[1]) + cabs(row.at[2]);
}

/* Of two rows, the pivot is the one whose first element is the larger share of the row. */
static void eliminate(System *s)
{
    Row first = matrix_row(s, 0), current = {{first.at[1], first.at[2], 0}};
    double scale = row_norm(current);
    for (int64_t i = 0; i + 1 < s->order; i++) {
        Row next = matrix_row(s, i + 1);
        bool swaps = next.at[0] != 0 && (current.at[0] == 0 || cabs(next.at[0]) / row_norm(next) >
                                                                   cabs(current.at[0]) / scale);
        Row pivot = swaps ? next : current, other = swaps ? current : next;
        Number factor = other.at[0] == 0 ? 0 : rounded(s, other.at[0] / pivot.at[0]);
        s->rows[i] = pivot;
        current = (Row){{rounded(s, other.at[1] - rounded(s, factor * pivot.at[1])),
                         rounded(s, other.at[2] - factor * pivot.at[2]), 0}};
        scale = row_norm(swaps ? current : next);
        for (Number *x = s->x + i * s->width, *below = x + s->width, *end = below; x < end;
             x++, below++) {
            Number kept = swaps ? *below : *x;
            *below = rounded(s, (swaps ? *x : *below) - factor * kept);
            *x = kept;
        }
    }
    s->rows[s->order - 1] = current;
}

/* Moves a pivot away from zero, in steps that double, until `largest` can be divided by it. */
static Number safe_pivot(const System *s, Number pivot, double largest, double step)
{
    double tiny = s->is_single ? FLT_MIN : DBL_MIN;
    step = copysign(fmax(step, tiny), creal(pivot));
    while (cabs(pivot) < 1 && (pivot == 0 || largest * tiny > cabs(pivot))) {
        pivot += step;
        step *= 2;
    }
    return pivot;
}

static void substitute(System *s)
{
    double step = 0;
    for (int64_t i = 0; i < 3 * s->order; i++)
        step = fmax(step, cabs(s->rows[i / 3].at[i % 3]));
    step *= s->is_single ? FLT_EPSILON : DBL_EPSILON;
    for (int64_t i = s->order - 1; i >= 0; i--) {
        Number *x = s->x + i * s->width;
        double largest = 0;
        for (int64_t j = 0; j < s->width; j++) {
            for (int64_t k = 1; k < min64(3, s->order - i); k++)
                x[j] -= s->rows[i].at[k] * x[k * s->width + j];
            largest = fmax(largest, cabs(x[j]));
        }
        Number pivot = safe_pivot(s, s->rows[i].at[0], largest, step);
        for (int64_t j = 0; j < s->width; j++)
            x[j] = rounded(s, x[j] / pivot);
    }
}

static bool solve(const CustomCall *call, void *const *operands, void *const *results, Diags *diags)
{
    const Shape *b = call->results.at[0];
    if (b->element_count == 0)
        return true;
    System s = {b->type, type_real_part(b->type) == TYPE_F32, b->dims.at[b->rank - 2],
                .width = b->dims.at[b->rank - 1]};
    int64_t count = s.order * s.width;
    s.rows = calloc(s.order, sizeof *s.rows);
    s.x = calloc(count, sizeof *s.x);
    bool ok = s.rows && s.x;
    for (int64_t item = 0; ok && item < b->element_count / count; item++) {
        for (int i = LOWER; i <= UPPER; i++)
            s.diagonals[i] = (const char *)operands[i] + item * s.order * type_bytes(s.type);
        for (int64_t i = 0; i < count; i++)
            s.x[i] = load(s.type, operands[RIGHT_SIDES], item * count + i);
        eliminate(&s);
        substitute(&s);
        for (int64_t i = 0; i < count; i++)
            store(s.type, results[0], item * count + i, s.x[i]);
    }
    free(s.rows);
    free(s.x);
    return ok || custom_call_fails(call, diags, "out of memory");
}

bool describe_perturbed_solve(Description *d)
{
    ShapeList operands = d->call->operands, results = d->call->results;
    d->call->run = solve;
    if (operands.count != OPERAND_COUNT || results.count != 1)
        return description_misfits(d);
    const Shape *b = operands.at[RIGHT_SIDES];
    Type real = type_real_part(b->type);
    bool fits = results.at[0] == b && b->rank >= 2 && (real == TYPE_F32 || real == TYPE_F64);
    for (int i = LOWER; fits && i <= UPPER; i++)
        fits = operands.at[i] == shape_with_dims(b, (Ints){b->dims.at, b->rank - 1});
    return fits || description_misfits(d);
}
