/* Gives the kernels of an executable their code. */
#include "cpu/choose.h"
#include "cpu/cpu.h"
#include "cpu/units.h"
#include "runtime/host.h"

#include <stdlib.h>

/* The loops are arranged and the vectors spelt out already, so -O2 would mostly cost time. The
 * second flag lets gcc form fused multiply-adds, and the last has a short loop fetched at once. */
static const char compiler_flags[] =
    "-O1 -fexpensive-optimizations -ffp-contract=fast -falign-loops=32";

static bool read_choice(KernelChoice *choice, Diags *diags)
{
    static const char *const names[] = {[KERNELS_AUTO] = "auto",
                                        [KERNELS_COMPILED] = "compiled",
                                        [KERNELS_EVALUATED] = "evaluated"};
    const char *given = getenv("HLO_KERNELS");
    for (*choice = KERNELS_AUTO; (int)*choice < COUNT_OF(names); ++*choice)
        if (!given || !*given || strcmp(given, names[*choice]) == 0)
            return true;
    return diag_error(diags, NOWHERE, "HLO_KERNELS is auto, compiled or evaluated, not '%.100s'",
                      given);
}

static bool read_flushing(Executable *exe, Diags *diags)
{
    const char *given = getenv("HLO_SUBNORMALS");
    exe->flushes_subnormals = given && strcmp(given, "flush") == 0;
    return !given || !*given || exe->flushes_subnormals || strcmp(given, "keep") == 0 ||
           diag_error(diags, NOWHERE, "HLO_SUBNORMALS is keep or flush, not '%.100s'", given);
}

static void free_code(void *code)
{
    compiled_free(code);
}

static bool compile_steps(Arena *scratch, Executable *exe, Steps steps, CpuOptions options,
                          Diags *diags)
{
    Emitter e = {scratch, .vector_bytes = options.vector_bytes};
    FOR_EACH(s, steps) {
        if ((*s)->kernel)
            emit_kernel(&e, (*s)->kernel);
        else
            emit_tight_loop(&e, *s);
    }
    Units units = units_split(&e, runtime_cpu_count());
    emitter_free(&e);
    CompileJob job = {units.at, units.count, compiler_flags, options.progress,
                      options.progress_context};
    exe->free_code = free_code;
    if (!(exe->code = compile_units(&job, diags)))
        return false;
    void *const *addresses = compiled_symbol(exe->code, UNIT_EXPORTS);
    if (!addresses)
        return diag_error(diags, NOWHERE, "the C compiler's output lacks its entry point");
    FOR_EACH(export, e.exports)
        *export->address = *addresses++;
    return true;
}

static bool compile_what_pays(Arena *scratch, Executable *exe, CpuOptions options, Diags *diags)
{
    KernelChoice choice;
    if (!read_choice(&choice, diags))
        return false;
    Steps steps = steps_to_compile(scratch, exe, choice, !options.profile);
    const char *missing = steps.count && choice == KERNELS_AUTO ? missing_compiler(scratch) : NULL;
    if (missing)
        diag_note(diags, NOWHERE,
                  "there is no C compiler '%s', so kernels are evaluated, which is slower; install "
                  "gcc or clang, or name one in CC",
                  missing);
    return !steps.count || missing || compile_steps(scratch, exe, steps, options, diags);
}

/* A kernel that has been emitted, alone or in a loop, knows its tasks. */
static void evaluate_the_rest(Arena *scratch, Executable *exe, int vector_bytes)
{
    FOR_EACH(sequence, exe->sequences)
        FOR_EACH(s, **sequence) {
            KernelCode *k = s->kernel;
            if (k && !k->tasks) {
                Kernel kernel = evaluator_arrange(scratch, k->nest, k->role == KERNEL_TASK);
                k->evaluator = evaluator_new(&exe->arena, &kernel, vector_bytes);
                k->tasks = kernel.tasks;
            }
            if (k)
                k->nest = NULL;
        }
}

Executable *cpu_compile(const Module *m, CpuOptions options, Diags *diags)
{
    Arena scratch = {0};
    options.vector_bytes = options.vector_bytes ? options.vector_bytes : runtime_vector_bytes();
    Executable *exe = executable_build(&scratch, m, options.custom_calls, diags);
    if (exe && read_flushing(exe, diags) && compile_what_pays(&scratch, exe, options, diags)) {
        executable_pack_constants(exe, runtime_vector_bytes(), true);
        evaluate_the_rest(&scratch, exe, options.vector_bytes);
        exe->seed = options.seed;
        exe->times = options.profile ? NEW_ARRAY(&exe->arena, StepTime, exe->step_count) : NULL;
    } else {
        executable_free(exe);
        exe = NULL;
    }
    arena_free(&scratch);
    return exe;
}

bool cpu_print_buffers(Buf *out, const Module *m, Diags *diags)
{
    Arena arena = {0};
    const BufferPlan *plan = executable_assign_buffers(&arena, m, diags);
    if (plan)
        buffers_print(out, plan);
    arena_free(&arena);
    return plan;
}
