/* Steps as C. A running program gets from here only the kernels and loops that are worth compiling;
 * stand-alone C gets the whole table, as a function for each sequence. */
#pragma once

#include "cpu/runtime_text.h"
#include "exec/executable.h"

/* That of a kernel. Equal kernels share one. */
typedef struct {
    const char *macro, *name; /* It is declared as macro(name). */
    Str body;
    bool is_inline; /* It is so short that a call would show. */
    bool weaves;    /* As its Kernel does. */
} Function;

/* A function that the table calls, and where its address goes. */
typedef struct {
    const char *name;
    void **address;
} Export;

typedef struct {
    Arena *arena;
    int vector_bytes;
    bool self_contained; /* Constants are named `constant_N`, and nothing can stop a loop. */

    /* The results: */
    VEC(Function *) functions;
    Buf program; /* The functions that call those. */
    VEC(Export) exports;
    unsigned uses; /* RuntimeUses */

    /* While emitting: */
    Map functions_by_body;
    Buf statements;
    int indent;
    VEC(BufferSlice) locals; /* Small arrays, which are in variables for the length of a loop. */
    bool in_loop;
    double cycles; /* Of what has been written so far; a loop that can be stopped counts once. */
} Emitter;

/* The caller fills in the first three fields, and afterwards calls emitter_free. */
void emitter_free(Emitter *e);

/* Whether a compiler would take seconds over it. */
bool kernel_is_too_large(const KernelCode *k);

/* Whether a step is a short loop of kernels and copies, and of a few such loops and cases. It is
 * written out in one function, so that its scalars can stay in registers. */
bool step_is_tight_loop(const Step *s);

/* Each exports a function. */
void emit_kernel(Emitter *e, KernelCode *k);
void emit_tight_loop(Emitter *e, Step *loop);

/* `static int computation_N(Run *run)` for the entry, and for what it calls. Returns false after
 * adding an error, if a step needs more than stand-alone C has. */
bool emit_table(Emitter *e, const Executable *exe, Diags *diags);

/* Between the files of the emitter: */

#define EMIT_TEXT(e, ...) arena_printf((e)->arena, __VA_ARGS__)

/* Braces at its ends set the indentation. */
void emit_line(Emitter *e, const char *format, ...) PRINTF_LIKE(2);

const char *emit_address(Emitter *e, const Step *s, int64_t array);
const char *emit_address_list(Emitter *e, const Step *s, int64_t first, int64_t end); /* void *[] */

/* Makes the kernel's function, or finds an equal one, and sets its `tasks`. */
const Function *emit_function(Emitter *e, KernelCode *k);

/* A call to the runtime or to LAPACK. */
void emit_library_call(Emitter *e, const Step *s);
