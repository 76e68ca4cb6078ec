/* What bench-devices compares with. Its last argument is a size in MiB, and it prints the median
 * milliseconds of an MPI_Allreduce and of a memcpy; for size 0, of one hop of a number. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    int rank, count;
    float *in, *out;
} Work;

enum { TRIPS = 1000 };

static void bounce(const Work *w)
{
    for (int hop = 0, number = 0; hop < 2 * TRIPS; hop++) {
        if (hop % 2 == w->rank)
            MPI_Send(&number, 1, MPI_INT, !w->rank, 0, MPI_COMM_WORLD);
        else
            MPI_Recv(&number, 1, MPI_INT, !w->rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
}

static void reduce(const Work *w)
{
    MPI_Allreduce(w->in, w->out, w->count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
}

static void copy(const Work *w)
{
    memcpy(w->out, w->in, w->count * sizeof *w->in);
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median_ms(void (*task)(const Work *), const Work *w)
{
    enum { RUNS = 21 };
    double times[RUNS];
    for (int i = 0; i < RUNS; i++) {
        MPI_Barrier(MPI_COMM_WORLD);
        double start = MPI_Wtime();
        task(w);
        times[i] = (MPI_Wtime() - start) * 1000;
    }
    qsort(times, RUNS, sizeof *times, compare);
    return times[RUNS / 2];
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    Work w = {.count = (int)strtol(argv[argc - 1], NULL, 10) << 18};
    MPI_Comm_rank(MPI_COMM_WORLD, &w.rank);
    w.in = calloc(w.count + 1, sizeof *w.in);
    w.out = calloc(w.count + 1, sizeof *w.out);
    if (!w.in || !w.out)
        return MPI_Abort(MPI_COMM_WORLD, 1);
    for (int i = 0; i < w.count; i++)
        w.in[i] = (float)(i % 100);
    double first = w.count ? median_ms(reduce, &w) : median_ms(bounce, &w) / (2 * TRIPS);
    double second = median_ms(copy, &w);
    if (w.rank == 0)
        printf("%g %g\n", first, second);
    free(w.in);
    free(w.out);
    return MPI_Finalize();
}
