/* A prepared module as C: a function for each distinct kernel, and one for each computation that
 * calls them in order. */
#pragma once

#include "device/device.h"
#include "exec/buffers.h"
#include "kernel/lower.h"

typedef struct {
    const char *macro, *name; /* It is declared as macro(name). */
    Str body;
    bool is_inline; /* It is so short that a call would show. */
} Function;

/* An array that is in a variable for the length of a loop. */
typedef struct {
    Location home;
    int64_t bytes;
} Local;

typedef struct {
    Arena *arena;
    Diags *diags;
    int vector_bytes;
    bool profile;
    bool self_contained; /* Constants are named `constant_N`, and there are no other devices. */

    /* The results: */
    const BufferPlan *plan;
    VEC(Function *) functions;
    Buf program; /* `static int computation_N(Run *run)` for each that needs a function. */
    const Literal **constants; /* By Location.at; NULL for one that is never read from memory. */
    VEC(const Exchange *) exchanges;
    VEC(const Instr *) steps; /* What a profile times. */
    unsigned uses;            /* RuntimeUses */

    /* While emitting: */
    Map functions_by_body;
    Buf statements;
    const Computation *computation;
    int parts, indent;
    VEC(Local) locals;
    bool in_loop, communicates;
} Emitter;

/* The caller fills in the first fields, and afterwards frees `program`. Returns false after adding
 * an error. */
bool emit_module(Emitter *e, const Module *m);

/* Scratch memory for buffers_assign. */
int64_t emit_scratch_bytes(const Instr *in, void *context);

/* Between the files of the emitter: */

typedef VEC(const char *) Addresses;

void emit_line(Emitter *e, const char *format, ...) PRINTF_LIKE(2);
bool emit_statements(Emitter *e, const Computation *c);

/* A compiler's time grows faster than a function's length, so a long one may end here. */
void emit_may_break(Emitter *e);

const char *emit_address(Emitter *e, Location location);

/* The same, but minding that small loop state may have moved into a variable. */
const char *emit_array_address(Emitter *e, Location location, int64_t bytes);

/* Those of the operands, then those of the result's leaves. */
Addresses emit_addresses_of(Emitter *e, const Instr *in);

/* A C array of them, as `void *[]`. */
const char *emit_address_list(Emitter *e, const char *const *addresses, int64_t count);

/* Makes the region's function, or finds an equal one. NULL after adding an error. */
const Function *emit_function(Emitter *e, const Region *region, bool in_place, int64_t *tasks);

/* A statement that runs a region on these arrays. */
bool emit_kernel_call(Emitter *e, const Region *region, Addresses arrays, bool in_place);

/* An instruction for the runtime, or a fusion around one. */
const Instr *library_core(const Instr *in); /* NULL if it is neither. */
bool emit_library_call(Emitter *e, const Instr *in);

bool emit_while(Emitter *e, const Instr *in);
bool emit_conditional(Emitter *e, const Instr *in);
bool emit_call(Emitter *e, const Instr *in);

/* Whether it is a short loop of kernels alone, which is written out where it stands. */
bool is_tight_loop(const Instr *in);
