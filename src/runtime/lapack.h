/* JAX's lapack_*_ffi custom calls, through the system's LAPACK, which is loaded when first needed.
 * The header includes nothing. */
#pragma once

/* Beside each, its operands and results. Every array has the batch first, and is row-major. Pivots
 * and `info` are 32-bit integers; eigenvalues and singular values are real; r = min(m, n). */
typedef enum {
    LAPACK_POTRF, /* a[n,n] -> a, info */
    LAPACK_TRSM,  /* a[m,m] or, if side is R, a[n,n]; b[m,n]; and if k is 1, a scalar alpha -> b */
    LAPACK_GETRF, /* a[m,n] -> a, pivots[r], info */
    LAPACK_GEQRF, /* a[m,n] -> a, tau[r] */
    LAPACK_ORGQR, /* a[m,n], tau[k] -> a */
    LAPACK_SYEVD, /* a[n,n] -> a, eigenvalues[n], info */
    /* a[m,n] -> a, singular values[r], u[m,k], vt[n,n], info; but vt[r,n] if mode is S or n. Both N
     * and n leave u and vt zero. */
    LAPACK_GESDD,
} LapackRoutine;

typedef struct {
    LapackRoutine routine;
    char type;                          /* s, d, c or z */
    char uplo, side, trans, diag, mode; /* LAPACK's own letters. */
    long long batch;
    int m, n, k;
} LapackCall;

typedef enum { LAPACK_DONE, LAPACK_MISSING, LAPACK_NO_MEMORY } LapackStatus;

/* The call must be valid, since LAPACK ends the process otherwise. It fills every result, and none
 * may overlap an operand. Failures of the mathematics are reported in `info`. */
LapackStatus lapack_run(const LapackCall *call, const void *const *operands, void *const *results);

int lapack_is_installed(void);
