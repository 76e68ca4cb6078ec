/* LAPACK is column-major and works in place, so it gets copies. For each matrix of the batch, a
 * routine below takes its operands and results in order, with job_input and job_output, and calls
 * LAPACK on the copies that those return. The outputs are then transposed into the results. */
#include "runtime/lapack.h"

#include <dlfcn.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Fortran takes every argument by address, and then the length of each string. */
typedef void Fortran(const void *first, ...);
enum { MOST_ARGUMENTS = 18 };

/* Room for a number of any of the four types. */
typedef union {
    float single[2];
    double twice[2];
} Number;

/* A column-major array. */
typedef struct {
    char *at;
    int64_t rows, columns;
    int size;
} Columns;

/* One matrix of the batch. */
typedef struct {
    const LapackCall *call;
    Fortran *routine;
    const void *const *operands;
    int64_t item; /* In the batch. */
    bool is_complex;
    int size, real_size; /* Of an element, and of its real part. */
    int m, n, r;
    int lead; /* The leading dimension of a matrix of m rows, which may not be 0. */
    int info, work_count;
    Number work_answer;
    Columns outputs[6];
    void *blocks[12]; /* Freed after each matrix. */
    int input_count, output_count, block_count;
    bool out_of_memory;
} Job;

static void *open_library(void)
{
    return dlopen("liblapack.so.3", RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
}

int lapack_is_installed(void)
{
    void *library = open_library();
    return library && dlclose(library) == 0;
}

/* Zeros. LAPACK counts in 32 bits. */
static void *reserve(Job *j, int64_t count, int size)
{
    void *block = count <= INT32_MAX ? calloc(count + 1, size) : NULL;
    j->out_of_memory |= !block;
    return j->blocks[j->block_count++] = block;
}

/* The `rwork` that only complex routines take. */
static void *complex_work(Job *j, int64_t count)
{
    return j->is_complex ? reserve(j, count, j->real_size) : NULL;
}

static void transpose(char *to, const char *from, int64_t rows, int64_t columns, int size)
{
    for (int64_t i = 0; i < rows; i++)
        for (int64_t k = 0; k < columns; k++)
            memcpy(to + (k * rows + i) * size, from + (i * columns + k) * size, size);
}

static char *read_operand(Job *j, char *copy, int64_t rows, int64_t columns, int size)
{
    const char *from = j->operands[j->input_count++];
    if (copy && rows * columns > 0)
        transpose(copy, from + j->item * rows * columns * size, rows, columns, size);
    return copy;
}

static char *job_input(Job *j, int64_t rows, int64_t columns)
{
    return read_operand(j, reserve(j, rows * columns, j->size), rows, columns, j->size);
}

static char *job_output(Job *j, int64_t rows, int64_t columns, int size)
{
    char *zeros = reserve(j, rows * columns, size);
    j->outputs[j->output_count++] = (Columns){zeros, rows, columns, size};
    return zeros;
}

/* The next operand, which becomes the next result. */
static char *job_update(Job *j, int64_t rows, int64_t columns, int size)
{
    return read_operand(j, job_output(j, rows, columns, size), rows, columns, size);
}

static char *job_matrix(Job *j)
{
    return job_update(j, j->m, j->n, j->size);
}

static double real_part(const Job *j, const void *numbers, int64_t i)
{
    return j->real_size == 4 ? ((const float *)numbers)[i] : ((const double *)numbers)[i];
}

static void set_real_part(const Job *j, void *numbers, int64_t i, double value)
{
    if (j->real_size == 4)
        ((float *)numbers)[i] = (float)value;
    else
        ((double *)numbers)[i] = value;
}

/* The iterative routines may end the process over a NaN or an infinity, so they never see one. */
static void require_finite(Job *j, const char *a, char triangle)
{
    int parts = j->size / j->real_size;
    for (int64_t i = 0; a && i < (int64_t)j->m * j->n * parts; i++) {
        int64_t row = i / parts % j->m, column = i / parts / j->m;
        bool read = triangle == 'L' ? row >= column : triangle != 'U' || row <= column;
        if (read && !isfinite(real_part(j, a, i)))
            j->info = -4;
    }
}

/* Calls the routine unless something has failed, leaving out the arguments that are NULL. With WORK
 * among them, it first asks the routine how large a workspace it wants. */
#define CALL(j, ...) job_call(j, (const void *[MOST_ARGUMENTS]){__VA_ARGS__})
#define WORK(j) &(j)->work_answer, &(j)->work_count

static void job_call(Job *j, const void *const *given)
{
    const void *a[MOST_ARGUMENTS], **work = NULL;
    int count = 0;
    for (int i = 0; i < MOST_ARGUMENTS; i++) {
        work = given[i] == &j->work_answer ? &a[count] : work;
        if (given[i])
            a[count++] = given[i];
    }
    while (count < MOST_ARGUMENTS)
        a[count++] = (const void *)1; /* Every string is one letter. */
    for (j->work_count = -1; !j->out_of_memory && !j->info; work = NULL) {
        j->routine(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11], a[12],
                   a[13], a[14], a[15], a[16], a[17]);
        if (!work)
            return;
        /* In single precision the answer may have been rounded down. */
        double wanted = fmax(ceil(real_part(j, &j->work_answer, 0) * (1 + 0x1p-22)), 1);
        *work = reserve(j, (int64_t)wanted, j->size);
        j->work_count = (int)fmin(wanted, INT32_MAX);
    }
}

static void potrf(Job *j)
{
    CALL(j, &j->call->uplo, &j->n, job_matrix(j), &j->lead, &j->info);
}

static void trsm(Job *j)
{
    const LapackCall *c = j->call;
    int order = c->side == 'L' ? j->m : j->n, lead = order ? order : 1;
    Number one = j->real_size == 4 ? (Number){.single = {1, 0}} : (Number){.twice = {1, 0}};
    char *triangle = job_input(j, order, order), *b = job_matrix(j);
    CALL(j, &c->side, &c->uplo, &c->trans, &c->diag, &j->m, &j->n, c->k ? j->operands[2] : &one,
         triangle, &lead, b, &j->lead);
}

static void getrf(Job *j)
{
    char *a = job_matrix(j), *pivots = job_output(j, j->r, 1, sizeof(int));
    CALL(j, &j->m, &j->n, a, &j->lead, pivots, &j->info);
}

/* The lower diagonal starts with an element that is not part of it. */
static void gtsv(Job *j)
{
    char *lower = job_update(j, j->m, 1, j->size), *middle = job_update(j, j->m, 1, j->size);
    char *upper = job_update(j, j->m, 1, j->size), *b = job_matrix(j);
    if (lower && j->r > 0) /* LAPACK writes to a first column of b even where there is none. */
        CALL(j, &j->m, &j->n, lower + j->size, middle, upper, b, &j->lead, &j->info);
}

static void geqrf(Job *j)
{
    char *a = job_matrix(j), *tau = job_output(j, j->r, 1, j->size);
    CALL(j, &j->m, &j->n, a, &j->lead, tau, WORK(j), &j->info);
}

static void geqp3(Job *j)
{
    char *a = job_matrix(j), *pivots = job_update(j, j->n, 1, sizeof(int));
    char *tau = job_output(j, j->r, 1, j->size);
    for (int i = 0; pivots && j->m == 0 && i < j->n; i++)
        ((int *)pivots)[i] = i + 1;
    if (j->r > 0) /* For no rows, LAPACK asks for less workspace than it uses. */
        CALL(j, &j->m, &j->n, a, &j->lead, pivots, tau, WORK(j), complex_work(j, 2 * j->n),
             &j->info);
}

static void orgqr(Job *j)
{
    char *a = job_matrix(j), *tau = job_input(j, j->call->k, 1);
    CALL(j, &j->m, &j->n, &j->call->k, a, &j->lead, tau, WORK(j), &j->info);
}

static void ormqr(Job *j)
{
    const LapackCall *c = j->call;
    int order = c->side == 'L' ? j->m : j->n, lead = order ? order : 1;
    char *a = job_input(j, order, c->l), *tau = job_input(j, c->k, 1), *product = job_matrix(j);
    CALL(j, &c->side, &c->trans, &j->m, &j->n, &c->k, a, &lead, tau, product, &j->lead, WORK(j),
         &j->info);
}

static void sytrd(Job *j)
{
    char *a = job_matrix(j), *diagonal = job_output(j, j->n, 1, j->real_size);
    char *next = job_output(j, j->lead - 1, 1, j->real_size);
    char *tau = job_output(j, j->lead - 1, 1, j->size);
    CALL(j, &j->call->uplo, &j->n, a, &j->lead, diagonal, next, tau, WORK(j), &j->info);
}

static void gehrd(Job *j)
{
    char *a = job_matrix(j), *tau = job_output(j, j->lead - 1, 1, j->size);
    CALL(j, &j->n, &j->call->k, &j->call->l, a, &j->lead, tau, WORK(j), &j->info);
}

/* The sizes of the workspaces are the least that LAPACK documents for computing eigenvectors. */
static void syevd(Job *j)
{
    const LapackCall *c = j->call;
    int64_t n = j->n, long_count = 1 + 6 * n + 2 * n * n;
    int count = (int)long_count, integer_count = 3 + 5 * j->n;
    char *a = job_matrix(j), *values = job_output(j, n, 1, j->real_size);
    void *work = reserve(j, long_count, j->size), *reals = complex_work(j, long_count);
    require_finite(j, a, c->uplo);
    CALL(j, &c->mode, &c->uplo, &j->n, a, &j->lead, values, work, &count, reals,
         reals ? &count : NULL, reserve(j, integer_count, sizeof(int)), &integer_count, &j->info);
}

/* A real routine gives the vectors of a conjugate pair as two real columns: their real part, and
 * the imaginary part of the first. */
static void unpack_vectors(const Job *j, char *vectors, const char *packed,
                           const char *imaginary_values)
{
    for (int64_t n = j->n, column = 0; column < n; column++) {
        bool is_pair = column + 1 < n && real_part(j, imaginary_values, column) != 0;
        for (int64_t at = column * n; at < (column + 1) * n; at++) {
            set_real_part(j, vectors, 2 * at, real_part(j, packed, at));
            if (!is_pair)
                continue;
            set_real_part(j, vectors, 2 * at + 1, real_part(j, packed, at + n));
            set_real_part(j, vectors, 2 * (at + n), real_part(j, packed, at));
            set_real_part(j, vectors, 2 * (at + n) + 1, -real_part(j, packed, at + n));
        }
        column += is_pair;
    }
}

static void geev(Job *j)
{
    const LapackCall *c = j->call;
    int64_t n = j->n;
    char *a = job_input(j, n, n), *values = job_output(j, n, 1, j->size);
    char *imaginary = j->is_complex ? NULL : job_output(j, n, 1, j->size), *vectors[2], *given[2];
    for (int side = 0; side < 2; side++) {
        vectors[side] = job_output(j, n, n, 2 * j->real_size);
        given[side] = j->is_complex ? vectors[side] : reserve(j, n * n, j->size);
    }
    require_finite(j, a, 0);
    CALL(j, &c->side, &c->mode, &j->n, a, &j->lead, values, imaginary, given[0], &j->lead, given[1],
         &j->lead, WORK(j), complex_work(j, 2 * n), &j->info);
    for (int side = 0; side < 2 && !j->is_complex && !j->out_of_memory && !j->info; side++)
        if ((side ? c->mode : c->side) == 'V')
            unpack_vectors(j, vectors[side], given[side], imaginary);
}

static void gees(Job *j)
{
    int64_t n = j->n;
    int unread = 0; /* For the arguments that only sorting uses. */
    char *a = job_matrix(j), *vectors = job_output(j, n, n, j->size);
    char *values = job_output(j, n, 1, j->size);
    char *imaginary = j->is_complex ? NULL : job_output(j, n, 1, j->size);
    char *selected = job_output(j, 1, 1, sizeof(int));
    require_finite(j, a, 0);
    CALL(j, &j->call->mode, "N", &unread, &j->n, a, &j->lead, selected, values, imaginary, vectors,
         &j->lead, WORK(j), complex_work(j, n), &unread, &j->info);
}

/* gesdd takes one mode and integers to work in; gesvd takes a mode for each of u and vt. */
static void svd(Job *j)
{
    const LapackCall *c = j->call;
    bool divides = c->routine == LAPACK_GESDD;
    int64_t m = j->m, n = j->n, r = j->r;
    char *a = job_matrix(j), *values = job_output(j, r, 1, j->real_size);
    char *u = job_output(j, m, c->k, j->size), *vt = job_output(j, c->l, n, j->size);
    require_finite(j, a, 0);
    if (r > 0)
        CALL(j, &c->mode, divides ? NULL : &c->mode, &j->m, &j->n, a, &j->lead, values, u, &j->lead,
             vt, &c->l, WORK(j), complex_work(j, divides ? r * (3 * r + 2 * (m + n) + 7) : 5 * r),
             divides ? reserve(j, 8 * r, sizeof(int)) : NULL, &j->info);
}

static const struct {
    const char *real_name, *complex_name;
    void (*run)(Job *j);
    bool has_info; /* As its last result. */
} routines[] = {
    [LAPACK_POTRF] = {"potrf", "potrf", potrf, true},
    [LAPACK_TRSM] = {"trsm", "trsm", trsm, false},
    [LAPACK_GETRF] = {"getrf", "getrf", getrf, true},
    [LAPACK_GTSV] = {"gtsv", "gtsv", gtsv, true},
    [LAPACK_GEQRF] = {"geqrf", "geqrf", geqrf, false},
    [LAPACK_GEQP3] = {"geqp3", "geqp3", geqp3, false},
    [LAPACK_ORGQR] = {"orgqr", "ungqr", orgqr, false},
    [LAPACK_ORMQR] = {"ormqr", "unmqr", ormqr, false},
    [LAPACK_SYTRD] = {"sytrd", "hetrd", sytrd, true},
    [LAPACK_GEHRD] = {"gehrd", "gehrd", gehrd, true},
    [LAPACK_SYEVD] = {"syevd", "heevd", syevd, true},
    [LAPACK_GEEV] = {"geev", "geev", geev, true},
    [LAPACK_GEES] = {"gees", "gees", gees, true},
    [LAPACK_GESDD] = {"gesdd", "gesdd", svd, true},
    [LAPACK_GESVD] = {"gesvd", "gesvd", svd, true},
};

static void run_item(Job *j, void *const *results)
{
    j->info = j->input_count = j->output_count = 0;
    routines[j->call->routine].run(j);
    if (routines[j->call->routine].has_info)
        j->outputs[j->output_count++] = (Columns){(char *)&j->info, 1, 1, sizeof(int)};
    for (int i = 0; i < j->output_count && !j->out_of_memory; i++) {
        Columns o = j->outputs[i];
        int64_t bytes = o.rows * o.columns * o.size;
        if (bytes > 0)
            transpose((char *)results[i] + j->item * bytes, o.at, o.columns, o.rows, o.size);
    }
    while (j->block_count > 0)
        free(j->blocks[--j->block_count]);
}

LapackStatus lapack_run(const LapackCall *call, const void *const *operands, void *const *results)
{
    Job j = {.call = call, .operands = operands, .m = call->m, .n = call->n};
    j.r = j.m < j.n ? j.m : j.n;
    j.lead = j.m ? j.m : 1;
    j.is_complex = call->type == 'c' || call->type == 'z';
    j.real_size = call->type == 's' || call->type == 'c' ? 4 : 8;
    j.size = j.real_size << j.is_complex;
    char name[16];
    snprintf(name, sizeof name, "%c%s_", call->type,
             j.is_complex ? routines[call->routine].complex_name
                          : routines[call->routine].real_name);
    void *library = open_library();
    if (!library)
        return LAPACK_MISSING;
    j.routine = (Fortran *)dlsym(library, name);
    for (; j.routine && j.item < call->batch && !j.out_of_memory; j.item++)
        run_item(&j, results);
    dlclose(library);
    return !j.routine ? LAPACK_MISSING : j.out_of_memory ? LAPACK_NO_MEMORY : LAPACK_DONE;
}
