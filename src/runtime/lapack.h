/* JAX's lapack_*_ffi custom calls, through the system's LAPACK, which is loaded when first needed.
 * The header includes nothing. */
#pragma once

/* Beside each, its operands and results. Every array has the batch first, and is row-major. Pivots
 * and `info` are 32-bit integers; r = min(m, n), and o is m or, if side is R, n. Vectors that the
 * mode does not ask for are zero. */
typedef enum {
    LAPACK_POTRF, /* a[n,n] -> a, info */
    LAPACK_TRSM,  /* a[o,o], b[m,n] and, if k is 1, a scalar alpha -> b */
    LAPACK_GETRF, /* a[m,n] -> a, pivots[r], info */
    LAPACK_GTSV,  /* lower[m], main[m], upper[m], b[m,n] -> the same, info */
    LAPACK_GEQRF, /* a[m,n] -> a, tau[r] */
    LAPACK_GEQP3, /* a[m,n], pivots[n] -> a, pivots, tau[r] */
    LAPACK_ORGQR, /* a[m,n], tau[k] -> a */
    LAPACK_ORMQR, /* a[o,l], tau[k], c[m,n] -> c */
    LAPACK_SYTRD, /* a[n,n] -> a, real main[n], real next[n-1], tau[n-1], info */
    LAPACK_GEHRD, /* a[n,n] -> a, tau[n-1], info; rows k to l are reduced */
    LAPACK_SYEVD, /* a[n,n] -> a, real eigenvalues[n], info */
    /* In these two a real call gives the eigenvalues as two arrays, of their two parts. */
    LAPACK_GEEV, /* a[n,n] -> eigenvalues[n], complex left[n,n] by side, right[n,n] by mode, info */
    LAPACK_GEES, /* a[n,n] -> a, vectors[n,n], eigenvalues[n], a zero, info */
    LAPACK_GESDD, /* a[m,n] -> a, real singular values[r], u[m,k], vt[l,n], info */
    LAPACK_GESVD, /* The same. */
} LapackRoutine;

typedef struct {
    LapackRoutine routine;
    char type;                          /* s, d, c or z */
    char uplo, side, trans, diag, mode; /* LAPACK's own letters. */
    long long batch;
    int m, n, k, l;
} LapackCall;

typedef enum { LAPACK_DONE, LAPACK_MISSING, LAPACK_NO_MEMORY } LapackStatus;

/* The call must be valid, since LAPACK ends the process otherwise. It fills every result, and each
 * may be an operand of its own shape. Failures of the mathematics are reported in `info`. */
LapackStatus lapack_run(const LapackCall *call, const void *const *operands, void *const *results);

int lapack_is_installed(void);
