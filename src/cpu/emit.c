#include "cpu/emit.h"

#include "analysis/trip_count.h"
#include "cpu/choices.h"
#include "cpu/pack.h"
#include "cpu/print.h"
#include "cpu/tile.h"
#include "cpu/tune.h"

#include <ctype.h>
#include <inttypes.h>

enum {
    INLINE_CYCLES = 2000,
    MAX_FUNCTION_BYTES = 8000, /* A compiler's time grows faster than a function's length. */
    MAX_SINGLE_LANES = 600,
    MAX_KERNEL_NODES = 5000,
    UNCHECKED_CYCLES = 100000000, /* That a loop may take without asking whether to stop. */
    MAX_TIGHT_STEPS = 100,
    MAX_TIGHT_DEPTH = 4,
    MAX_LOCALS = 64,
    MAX_LOCAL_BYTES = 64,
};

void emitter_free(Emitter *e)
{
    buf_free(&e->program);
    buf_free(&e->statements);
}

void emit_line(Emitter *e, const char *format, ...)
{
    e->indent -= format[0] == '}';
    buf_repeat(&e->statements, ' ', 4 * (e->indent + 1));
    va_list args;
    va_start(args, format);
    buf_vprintf(&e->statements, format, args);
    va_end(args);
    e->indent += e->statements.at[e->statements.count - 1] == '{';
    buf_char(&e->statements, '\n');
}

/* A name may hold anything, and must stay a comment. */
static const char *comment_of(Emitter *e, const char *name)
{
    char *text = EMIT_TEXT(e, "%.80s", name);
    for (char *at = text; *at; at++)
        *at = isalnum((unsigned char)*at) || strchr("._-", *at) ? *at : '_';
    return EMIT_TEXT(e, "/* %s */", text);
}

static const char *location_text(Emitter *e, Location location)
{
    static const char *const formats[] = {[LOCATION_NONE] = "0",
                                          [LOCATION_PARAMETER] = "in[%" PRId64 "]",
                                          [LOCATION_RESULT] = "out[%" PRId64 "]",
                                          [LOCATION_CONSTANT] = "constants[%" PRId64 "]",
                                          [LOCATION_WORKSPACE] = "ws + %" PRId64};
    bool is_named = location.kind == LOCATION_CONSTANT && e->self_contained;
    return EMIT_TEXT(e, is_named ? "(void *)constant_%" PRId64 : formats[location.kind],
                     location.at);
}

/* The variable that an array is in, or -1. */
static int local_of(const Emitter *e, BufferSlice array)
{
    FOR_EACH(local, e->locals)
        if (location_equal(local->location, array.location) && array.bytes == local->bytes)
            return (int)(local - e->locals.at);
    return -1;
}

const char *emit_address(Emitter *e, const Step *s, int64_t array)
{
    int local = local_of(e, s->arrays.at[array]);
    return local < 0 ? location_text(e, s->arrays.at[array].location)
                     : EMIT_TEXT(e, "local%d", local);
}

const char *emit_address_list(Emitter *e, const Step *s, int64_t first, int64_t end)
{
    Buf out = {0};
    buf_text(&out, first < end ? "(void *[]){" : "(void *[]){0");
    for (int64_t i = first; i < end; i++)
        buf_printf(&out, "%s%s", i > first ? ", " : "", emit_address(e, s, i));
    buf_char(&out, '}');
    return buf_finish(&out, e->arena);
}

/* Kernels. */

bool kernel_is_too_large(const KernelCode *k)
{
    return k->nest->graph.nodes.count > MAX_KERNEL_NODES;
}

/* Vectors that are put together lane by lane can cost a compiler minutes, since the lanes' indices
 * share subexpressions by the hundred. So they get narrower until there are few such lanes. Returns
 * the kernel, without its loops. */
static Kernel print_within_budget(Buf *out, KernelCode *k, int vector_bytes)
{
    if (!k->updates)
        nest_pack(k->nest, vector_bytes);
    if (!k->updates && k->role == KERNEL_TASK)
        nest_tile(k->nest, vector_bytes, k->in_place);
    for (int64_t start = out->count;; vector_bytes = vector_bytes > 16 ? vector_bytes / 2 : 0) {
        Arena scratch = {0};
        Kernel kernel = loops_arrange(&scratch, k->nest, true);
        loops_tune(&scratch, &kernel, (Tuning){vector_bytes, k->role == KERNEL_TASK, !k->is_minor});
        loops_defer_choices(&scratch, &kernel);
        k->tasks = kernel.tasks;
        k->by_owner = kernel.by_owner;
        out->count = start;
        int64_t single_lanes = kernel_print(out, &scratch, &kernel, k->in_place);
        arena_free(&scratch);
        kernel.body = NULL;
        if (single_lanes <= MAX_SINGLE_LANES || !vector_bytes || k->nest->packed_bits)
            return kernel;
    }
}

const Function *emit_function(Emitter *e, KernelCode *k)
{
    static const char *const macros[] = {
        [KERNEL_TASK] = "TASK", [KERNEL_EPILOGUE] = "EPILOGUE", [KERNEL_COMPARATOR] = "COMPARATOR"};
    Buf text = {0};
    buf_text(&text, macros[k->role]); /* Which is part of what makes two equal. */
    int64_t body = text.count;
    Kernel kernel = print_within_budget(&text, k, e->vector_bytes);
    e->cycles += kernel.cycles;
    e->functions_by_body.arena = e->arena;
    Function *f = map_str_get(&e->functions_by_body, buf_view(&text));
    if (!f) {
        const char *kept = str_copy(e->arena, buf_view(&text));
        f = NEW(e->arena, Function);
        *f = (Function){macros[k->role], EMIT_TEXT(e, "kernel_%" PRId64, e->functions.count),
                        str_of(kept + body),
                        e->in_loop && k->role == KERNEL_TASK && kernel.cycles < INLINE_CYCLES,
                        kernel.weaves};
        *map_str_slot(&e->functions_by_body, str_of(kept)) = f;
        VEC_PUSH(e->arena, &e->functions, f);
    }
    buf_free(&text);
    return f;
}

void emit_kernel(Emitter *e, KernelCode *k)
{
    VEC_PUSH(e->arena, &e->exports, {emit_function(e, k)->name, &k->compiled});
}

static void emit_kernel_call(Emitter *e, const Step *s)
{
    const char *name = emit_function(e, s->kernel)->name;
    const char *arrays = emit_address_list(e, s, 0, s->arrays.count);
    if (s->kernel->tasks > 1)
        emit_line(e, "rt->parallel(rt, %s, %s, %" PRId64 ", %s);", name, arrays, s->kernel->tasks,
                  s->kernel->by_owner
                      ? EMIT_TEXT(e, "%" PRId64 " / rt->threads + 1", s->kernel->tasks - 1)
                      : "1");
    else
        emit_line(e, "%s(rt, %s, 0, 1);", name, arrays);
}

static void emit_copy(Emitter *e, const Step *s)
{
    const char *from = emit_address(e, s, 0), *to = emit_address(e, s, 1);
    Copy c = s->copy;
    e->cycles += (double)(c.rows * c.bytes);
    if (c.rows > 1 || c.offset)
        emit_line(
            e, "copy_rows((char *)(%s) + %" PRId64 ", %" PRId64 ", %s, %" PRId64 ", %" PRId64 ");",
            to, c.offset, c.stride, from, c.bytes, c.rows);
    else if (c.bytes <= MAX_LOCAL_BYTES) /* The two may be one. */
        emit_line(e, "__builtin_memmove(%s, %s, %" PRId64 ");", to, from, c.bytes);
    else
        emit_line(e, "copy_array(rt, %s, %s, %" PRId64 ");", to, from, c.bytes);
}

static void emit_random_state(Emitter *e, const Step *s)
{
    emit_line(e, "__builtin_memcpy(%s, run->random, %" PRId64 ");", emit_address(e, s, 0),
              min64(s->arrays.at[0].bytes, 16));
    emit_line(e, "random_advance(run->random, %" PRIu64 "ULL);", s->random_delta);
}

/* Control flow. */

static bool fits_tight_loop(const Step *s, int depth, int64_t *steps_left)
{
    if (--*steps_left < 0 || depth > MAX_TIGHT_DEPTH)
        return false;
    if (!step_is_control_flow(s))
        return s->kind == STEP_KERNEL ? !kernel_is_too_large(s->kernel) : s->kind == STEP_COPY;
    FOR_EACH(sequence, s->sequences)
        FOR_EACH(inner, **sequence)
            if (!fits_tight_loop(inner, depth + 1, steps_left))
                return false;
    return true;
}

bool step_is_tight_loop(const Step *s)
{
    return s->kind == STEP_WHILE && fits_tight_loop(s, 0, &(int64_t){MAX_TIGHT_STEPS});
}

static void emit_step(Emitter *e, const Step *s);

/* In a tight loop its steps, and elsewhere a call. */
static void emit_sequence(Emitter *e, const Sequence *sequence)
{
    if (!e->in_loop)
        emit_line(e, "if (!computation_%d(run)) return 0;", sequence->computation->id);
    for (int64_t i = 0; e->in_loop && i < sequence->count; i++)
        emit_step(e, &sequence->at[i]);
}

/* Puts the small arrays of a step, and of those that it runs, in variables. Each is read from its
 * place first, which the compiler leaves out for a temporary one. */
static void open_locals(Emitter *e, const Step *s)
{
    FOR_EACH(array, s->arrays) {
        if (!array->bytes || array->bytes > MAX_LOCAL_BYTES || e->locals.count == MAX_LOCALS ||
            local_of(e, *array) >= 0)
            continue;
        emit_line(e, "LOCAL(local%d, %s, %" PRId64 ");", (int)e->locals.count,
                  location_text(e, array->location), array->bytes);
        VEC_PUSH(e->arena, &e->locals, *array);
    }
    for (int64_t i = 0; step_is_control_flow(s) && i < s->sequences.count; i++)
        FOR_EACH(inner, *s->sequences.at[i])
            open_locals(e, inner);
}

/* Only the loop's state is needed afterwards. */
static void close_locals(Emitter *e, const Step *loop)
{
    for (int64_t i = 1; i < loop->arrays.count; i++) {
        BufferSlice state = loop->arrays.at[i];
        if (local_of(e, state) >= 0)
            emit_line(e, "__builtin_memcpy(%s, local%d, %" PRId64 ");",
                      location_text(e, state.location), local_of(e, state), state.bytes);
    }
    e->locals.count = 0;
}

static void emit_while(Emitter *e, const Step *s)
{
    bool opens = !e->in_loop && step_is_tight_loop(s);
    emit_line(e, "{");
    if (opens) {
        e->in_loop = true;
        open_locals(e, s);
    }
    double before = e->cycles, trips = (double)loop_trip_count(s->in);
    emit_line(e, "for (;;) {");
    emit_sequence(e, s->sequences.at[0]);
    emit_line(e, "if (!*(u8 *)(%s)) break;", emit_address(e, s, 0));
    emit_sequence(e, s->sequences.at[1]);
    double all = trips * (e->cycles - before + 1);
    if (trips >= 0 && all < UNCHECKED_CYCLES)
        e->cycles = before + all;
    else if (!e->self_contained)
        emit_line(e, "if (*stopped) return 0;");
    emit_line(e, "}");
    if (opens) {
        close_locals(e, s);
        e->in_loop = false;
    }
    emit_line(e, "}");
}

static void emit_case(Emitter *e, const Step *s)
{
    if (!s->arrays.count) {
        emit_sequence(e, s->sequences.at[0]);
        return;
    }
    emit_line(e,
              s->arrays.at[0].type == TYPE_PRED ? "switch ((int)!*(u8 *)(%s)) {"
                                                : "switch (*(s32 *)(%s)) {",
              emit_address(e, s, 0));
    for (int64_t i = 0; i < s->sequences.count; i++) {
        emit_line(e, i + 1 < s->sequences.count ? "case %" PRId64 ": {" : "default: {", i);
        emit_sequence(e, s->sequences.at[i]);
        emit_line(e, "} break;");
    }
    emit_line(e, "}");
}

static void emit_step(Emitter *e, const Step *s)
{
    static void (*const emitters[STEP_KIND_COUNT])(Emitter *, const Step *) = {
        [STEP_KERNEL] = emit_kernel_call,
        [STEP_COPY] = emit_copy,
        [STEP_RANDOM_STATE] = emit_random_state,
        [STEP_WHILE] = emit_while,
        [STEP_CASE] = emit_case,
    };
    emit_line(e, "%s", comment_of(e, s->in->name));
    (emitters[s->kind] ? emitters[s->kind] : emit_library_call)(e, s);
}

/* Functions. */

/* Moves the statements so far into a function. */
static void close_function(Emitter *e, const char *linkage, const char *name)
{
    buf_printf(&e->program, "%s int %s(Run *run)\n{\n    OPEN(run);\n", linkage, name);
    buf_str(&e->program, buf_view(&e->statements));
    buf_text(&e->program, "    return 1;\n}\n\n");
    e->statements.count = 0;
}

void emit_tight_loop(Emitter *e, Step *loop)
{
    const char *name = EMIT_TEXT(e, "loop_%" PRId64, e->exports.count);
    emit_while(e, loop);
    close_function(e, "static", name);
    VEC_PUSH(e->arena, &e->exports, {name, &loop->compiled_loop});
}

/* A long one is in parts. */
static void emit_computation(Emitter *e, const Sequence *sequence)
{
    const char *name = EMIT_TEXT(e, "computation_%d", sequence->computation->id);
    int parts = 0;
    FOR_EACH(s, *sequence) {
        emit_step(e, s);
        if (e->statements.count > MAX_FUNCTION_BYTES || (parts && s + 1 == s_end))
            close_function(e, "OUTLINE", EMIT_TEXT(e, "%s_part_%d", name, parts++));
    }
    for (int i = 0; i < parts; i++)
        emit_line(e, "if (!%s_part_%d(run)) return 0;", name, i);
    buf_printf(&e->program, "%s\n", comment_of(e, sequence->computation->name));
    close_function(e, "OUTLINE", name);
}

static bool check_stands_alone(const Step *s, Diags *diags)
{
    if (s->kind == STEP_EXCHANGE)
        return diag_error(diags, instr_place(s->in),
                          "stand-alone C has no other devices and no host, so it cannot run %s",
                          op_name(s->in->op));
    return s->kind != STEP_CUSTOM_CALL || s->custom_call->kind == CUSTOM_LAPACK ||
           diag_error(diags, instr_place(s->in), "stand-alone C cannot make the custom call '%s'",
                      s->custom_call->target);
}

bool emit_table(Emitter *e, const Executable *exe, Diags *diags)
{
    /* By Computation.id: whether it is called, rather than written out within a tight loop. */
    const Computation *entry = VEC_LAST(&exe->sequences)->computation;
    bool *is_called = NEW_ARRAY(e->arena, bool, entry->module->id_limit);
    is_called[entry->id] = true;
    for (int64_t i = exe->sequences.count - 1; i >= 0; i--)
        FOR_EACH(s, *exe->sequences.at[i]) {
            if (!check_stands_alone(s, diags))
                return false;
            if (is_called[s->in->parent->id] && step_is_control_flow(s) && !step_is_tight_loop(s))
                FOR_EACH(callee, s->sequences)
                    is_called[(*callee)->computation->id] = true;
        }
    FOR_EACH(sequence, exe->sequences)
        if (is_called[(*sequence)->computation->id])
            emit_computation(e, *sequence);
    return true;
}
