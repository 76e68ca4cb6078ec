/* The peak of this machine for a type of product, in billions of operations a second: every CPU
 * repeats the best multiply-add that it has, on twelve independent sums in registers. For x86-64;
 * build it with -march=native -fopenmp. */
#include <omp.h>
#include <stdio.h>
#include <string.h>

#ifdef __AVX512F__
#define V "zmm"
enum { LANES = 16 };
#else
#define V "ymm"
enum { LANES = 8 };
#endif

enum { SUMS = 12, ROUNDS = 1 << 20, TRIES = 200 };

#define OPERANDS " %%" V "14, %%" V "15, %%" V
#define REPEAT(instruction)                                                                        \
    __asm__ volatile("vzeroall\n.p2align 6\n1:\n.irp sum, 0,1,2,3,4,5,6,7,8,9,10,11\n" instruction \
                     "\n.endr\ndec %0\njnz 1b"                                                     \
                     : "+r"(rounds)                                                                \
                     :                                                                             \
                     : "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8",     \
                       "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15")

/* Returns how many products each lane did in a step. */
static int work(const char *type, long rounds)
{
    if (strcmp(type, "s8") == 0) {
#if defined(__AVX512VNNI__)
        REPEAT("vpdpbusd" OPERANDS "\\sum");
        return 4;
#elif defined(__AVXVNNI__)
        REPEAT("%{vex%} vpdpbusd" OPERANDS "\\sum");
        return 4;
#else
        REPEAT("vpmaddwd" OPERANDS "13\nvpaddd %%" V "13, %%" V "\\sum, %%" V "\\sum");
        return 2;
#endif
    }
#if defined(__AVX512BF16__) && defined(__SSE4A__) /* On Intel's it is slower than f32. */
    if (strcmp(type, "bf16") == 0) {
        REPEAT("vdpbf16ps" OPERANDS "\\sum");
        return 2;
    }
#endif
    REPEAT("vfmadd231ps" OPERANDS "\\sum");
    return 1;
}

int main(int argc, char **argv)
{
    double best = 0;
    for (int i = 0; i < TRIES; i++) {
        double start = omp_get_wtime();
        int products = 0;
#pragma omp parallel reduction(+ : products)
        products += work(argc > 1 ? argv[1] : "f32", ROUNDS);
        double rate = 2e-9 * products * LANES * SUMS * ROUNDS / (omp_get_wtime() - start);
        best = rate > best ? rate : best;
    }
    printf("%.1f\n", best);
    return 0;
}
