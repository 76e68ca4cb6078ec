/* The thread's floating-point control register, which says among other things whether subnormal
 * numbers are flushed to zero. The header includes nothing. */
#pragma once

#if defined(__x86_64__)
enum { FLOAT_MODE_FLUSH = 0x8040, FLOAT_MODE_STATUS = 0x3f };
#elif defined(__aarch64__)
enum { FLOAT_MODE_FLUSH = 1 << 24 };
#else
enum { FLOAT_MODE_FLUSH = 0 };
#endif

static inline unsigned float_mode_get(void)
{
    unsigned long mode = 0;
#if defined(__x86_64__)
    mode = __builtin_ia32_stmxcsr() & ~FLOAT_MODE_STATUS;
#elif defined(__aarch64__)
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
#endif
    return (unsigned)mode;
}

/* Writing the register is slow, and reading it is not. */
static inline void float_mode_set(unsigned mode)
{
    if (mode == float_mode_get())
        return;
#if defined(__x86_64__)
    __builtin_ia32_ldmxcsr(mode);
#elif defined(__aarch64__)
    __asm__ volatile("msr fpcr, %0" : : "r"((unsigned long)mode));
#endif
}
