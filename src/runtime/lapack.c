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
#define LETTER ((size_t)1)

/* Room for a number of any of the four types. */
typedef union {
    float single[2];
    double twice[2];
} Number;

/* One matrix of the batch, with the column-major copies that LAPACK works on. */
typedef struct {
    const LapackCall *call;
    Fortran *routine;
    const void *const *operands;
    void *const *results;
    int64_t item; /* In the batch. */
    bool is_complex;
    int size, real_size; /* Of an element, and of its real part. */
    int m, n, r, info;
    char *a;
    void *blocks[8]; /* Freed after each matrix. */
    int block_count;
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

static void transpose(char *to, const char *from, int64_t rows, int64_t columns, int size)
{
    for (int64_t i = 0; i < rows; i++)
        for (int64_t k = 0; k < columns; k++)
            memcpy(to + (k * rows + i) * size, from + (i * columns + k) * size, size);
}

static char *read_matrix(Job *j, int operand, int64_t rows, int64_t columns)
{
    char *copy = reserve(j, rows * columns, j->size);
    const char *from = (const char *)j->operands[operand] + j->item * rows * columns * j->size;
    if (copy)
        transpose(copy, from, rows, columns, j->size);
    return copy;
}

static void *result_at(const Job *j, int result, int64_t count, int size)
{
    return (char *)j->results[result] + j->item * count * size;
}

static void write_matrix(const Job *j, int result, const char *matrix, int64_t height,
                         int64_t width)
{
    transpose(result_at(j, result, height * width, j->size), matrix, width, height, j->size);
}

static void write_info(const Job *j, int result)
{
    *(int *)result_at(j, result, 1, sizeof(int)) = j->info;
}

static double real_part(const Job *j, const void *numbers, int64_t i)
{
    return j->real_size == 4 ? ((const float *)numbers)[i] : ((const double *)numbers)[i];
}

/* The iterative routines may end the process over a NaN or an infinity, so they never see one. */
static bool is_finite(const Job *j, char triangle)
{
    int parts = j->size / j->real_size;
    for (int64_t i = 0; i < (int64_t)j->m * j->n * parts; i++) {
        int64_t row = i / parts % j->m, column = i / parts / j->m;
        bool read = triangle == 'L' ? row >= column : triangle != 'U' || row <= column;
        if (read && !isfinite(real_part(j, j->a, i)))
            return false;
    }
    return true;
}

/* A workspace, which is one number long while LAPACK is being asked for the size. */
typedef struct {
    Number answer;
    void *at;
    int count;
} Work;

#define WORK_QUERY(name) Work name = {.at = &name.answer, .count = -1}

/* In single precision the answer may have been rounded down. */
static bool work_allocate(Job *j, Work *w, int size)
{
    double count = ceil(real_part(j, &w->answer, 0) * (1 + 0x1p-22));
    w->at = reserve(j, (int64_t)count, size);
    w->count = (int)fmin(count, INT32_MAX);
    return !j->out_of_memory;
}

static void potrf(Job *j)
{
    j->routine(&j->call->uplo, &j->n, j->a, &j->n, &j->info, LETTER);
}

static void trsm(Job *j)
{
    const LapackCall *c = j->call;
    int order = c->side == 'L' ? j->m : j->n;
    Number one = j->real_size == 4 ? (Number){.single = {1, 0}} : (Number){.twice = {1, 0}};
    char *triangle = read_matrix(j, 0, order, order);
    if (triangle)
        j->routine(&c->side, &c->uplo, &c->trans, &c->diag, &j->m, &j->n,
                   c->k ? j->operands[2] : &one, triangle, &order, j->a, &j->m, LETTER, LETTER,
                   LETTER, LETTER);
}

static void getrf(Job *j)
{
    j->routine(&j->m, &j->n, j->a, &j->m, result_at(j, 1, j->r, sizeof(int)), &j->info);
}

static void geqrf(Job *j)
{
    WORK_QUERY(work);
    do
        j->routine(&j->m, &j->n, j->a, &j->m, result_at(j, 1, j->r, j->size), work.at, &work.count,
                   &j->info);
    while (work.count < 0 && work_allocate(j, &work, j->size));
}

static void orgqr(Job *j)
{
    const char *tau = (const char *)j->operands[1] + j->item * j->call->k * j->size;
    WORK_QUERY(work);
    do
        j->routine(&j->m, &j->n, &j->call->k, j->a, &j->m, tau, work.at, &work.count, &j->info);
    while (work.count < 0 && work_allocate(j, &work, j->size));
}

/* The sizes of the workspaces are the least that LAPACK documents for computing eigenvectors. */
static void syevd(Job *j)
{
    const LapackCall *c = j->call;
    int64_t n = j->n, long_count = 1 + 6 * n + 2 * n * n;
    void *values = memset(result_at(j, 1, n, j->real_size), 0, n * j->real_size);
    void *work = reserve(j, long_count, j->size), *reals = reserve(j, long_count, j->real_size);
    void *integers = reserve(j, 3 + 5 * n, sizeof(int));
    if (j->out_of_memory)
        return;
    int count = (int)long_count, integer_count = 3 + 5 * j->n;
    if (!is_finite(j, c->uplo))
        j->info = -4;
    else if (j->is_complex)
        j->routine(&c->mode, &c->uplo, &j->n, j->a, &j->n, values, work, &count, reals, &count,
                   integers, &integer_count, &j->info, LETTER, LETTER);
    else
        j->routine(&c->mode, &c->uplo, &j->n, j->a, &j->n, values, work, &count, integers,
                   &integer_count, &j->info, LETTER, LETTER);
}

static void gesdd(Job *j)
{
    const LapackCall *c = j->call;
    int64_t m = j->m, n = j->n, r = j->r;
    int vt_rows = c->mode == 'S' || c->mode == 'n' ? j->r : j->n;
    void *values = memset(result_at(j, 1, r, j->real_size), 0, r * j->real_size);
    char *u = reserve(j, m * c->k, j->size), *vt = reserve(j, vt_rows * n, j->size);
    void *reals = reserve(j, j->is_complex ? r * (3 * r + 2 * (m + n) + 7) : 0, j->real_size);
    void *integers = reserve(j, 8 * r, sizeof(int));
    if (j->out_of_memory)
        return;
    j->info = is_finite(j, 0) ? 0 : -4;
    WORK_QUERY(work);
    for (bool again = j->info == 0; again;
         again = work.count < 0 && work_allocate(j, &work, j->size))
        if (j->is_complex)
            j->routine(&c->mode, &j->m, &j->n, j->a, &j->m, values, u, &j->m, vt, &vt_rows, work.at,
                       &work.count, reals, integers, &j->info, LETTER);
        else
            j->routine(&c->mode, &j->m, &j->n, j->a, &j->m, values, u, &j->m, vt, &vt_rows, work.at,
                       &work.count, integers, &j->info, LETTER);
    write_matrix(j, 2, u, m, c->k);
    write_matrix(j, 3, vt, vt_rows, n);
}

static const struct {
    const char *real_name, *complex_name;
    void (*run)(Job *j);
    int info; /* Which result that is, if any. */
} routines[] = {
    [LAPACK_POTRF] = {"potrf", "potrf", potrf, 1}, [LAPACK_TRSM] = {"trsm", "trsm", trsm, 0},
    [LAPACK_GETRF] = {"getrf", "getrf", getrf, 2}, [LAPACK_GEQRF] = {"geqrf", "geqrf", geqrf, 0},
    [LAPACK_ORGQR] = {"orgqr", "ungqr", orgqr, 0}, [LAPACK_SYEVD] = {"syevd", "heevd", syevd, 2},
    [LAPACK_GESDD] = {"gesdd", "gesdd", gesdd, 4},
};

/* Every routine overwrites one matrix, which becomes the first result. */
static void run_item(Job *j)
{
    LapackRoutine routine = j->call->routine;
    j->info = 0;
    j->a = read_matrix(j, routine == LAPACK_TRSM, j->m, j->n);
    if (j->a && j->r > 0) {
        routines[routine].run(j);
        write_matrix(j, 0, j->a, j->m, j->n);
    }
    if (routines[routine].info)
        write_info(j, routines[routine].info);
    while (j->block_count > 0)
        free(j->blocks[--j->block_count]);
}

LapackStatus lapack_run(const LapackCall *call, const void *const *operands, void *const *results)
{
    Job j = {.call = call, .operands = operands, .results = results, .m = call->m, .n = call->n};
    j.r = j.m < j.n ? j.m : j.n;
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
        run_item(&j);
    dlclose(library);
    return !j.routine ? LAPACK_MISSING : j.out_of_memory ? LAPACK_NO_MEMORY : LAPACK_DONE;
}
