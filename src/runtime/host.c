#include "runtime/host.h"

#include "runtime/container.h"
#include "runtime/sort.h"

#include <math.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

void variant_install_portable(Runtime *rt);
void variant_install_avx2(Runtime *rt);
void variant_install_avx512(Runtime *rt);

RuntimeVariant runtime_best_variant(void)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl"))
        return VARIANT_AVX512;
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return VARIANT_AVX2;
#endif
    return VARIANT_PORTABLE;
}

unsigned runtime_dot_instructions(RuntimeVariant variant)
{
#if defined(__x86_64__)
    if (variant == VARIANT_AVX512)
        return (__builtin_cpu_supports("avx512vnni") ? RT_DOT_BYTES : 0) |
               (__builtin_cpu_supports("avx512bf16") ? RT_DOT_BF16 : 0);
    unsigned a, b, c, d;
    bool has_bytes =
        variant == VARIANT_AVX2 && __get_cpuid_count(7, 1, &a, &b, &c, &d) && a & bit_AVXVNNI;
    return has_bytes ? RT_DOT_BYTES : 0;
#elif defined(__aarch64__)
    (void)variant;
    return getauxval(AT_HWCAP) & HWCAP_ASIMDDP ? RT_DOT_BYTES : 0;
#else
    (void)variant;
    return 0;
#endif
}

int runtime_vector_bytes(void)
{
    return 16 << runtime_best_variant();
}

int runtime_cpu_count(void)
{
    cpu_set_t allowed;
    int count = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
    return (int)fmin(count, ceil(container_cpus("")));
}

Runtime *runtime_new_variant(int threads, RuntimeVariant variant)
{
    threads = threads ? threads : runtime_cpu_count();
    /* Within a huge page, a block of a matrix fills the cache's sets evenly. */
    enum { HUGE_PAGE = 2 << 20 };
    int64_t bytes = rt_round_up(pool_bytes(threads, RT_THREAD_SCRATCH_BYTES), HUGE_PAGE);
    void *memory = aligned_alloc(HUGE_PAGE, bytes);
    if (!memory)
        return NULL;
    madvise(memory, bytes, MADV_HUGEPAGE);
    Runtime *rt = pool_start(memory, threads, RT_THREAD_SCRATCH_BYTES);
    rt->sort = sort_rows;
    rt->top_k = top_k_rows;
    rt->lapack = lapack_run;
    variant_install_portable(rt);
    rt->dot_instructions = runtime_dot_instructions(variant);
#ifdef __x86_64__
    /* Intel's vdpbf16ps does half as many products in a cycle as its multiply-add of f32. */
    if (!__builtin_cpu_is("amd"))
        rt->dot_instructions &= ~RT_DOT_BF16;
    if (variant == VARIANT_AVX2)
        variant_install_avx2(rt);
    if (variant == VARIANT_AVX512)
        variant_install_avx512(rt);
#endif
    return rt;
}

Runtime *runtime_new(int threads)
{
    return runtime_new_variant(threads, runtime_best_variant());
}

void runtime_free(Runtime *rt)
{
    if (rt)
        pool_stop(rt);
    free(rt);
}
