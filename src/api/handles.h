/* What lies behind the handles of hlo.h. A computation's or an instruction's is the IR's own
 * pointer. */
#pragma once

#include "api/own_pass.h"
#include "ir/module.h"

struct hlo_module {
    Module *ir;
    int builders; /* Those not yet finished, whose computations have no roots. */
    bool changed; /* Since this handle was made. */
    bool spoiled; /* A pass failed half way. */
    PassList passes;
};

static inline Instr *instr_behind(const hlo_instruction *handle)
{
    return (Instr *)handle;
}

static inline hlo_instruction *instr_handle(const Instr *in)
{
    return (hlo_instruction *)in;
}

static inline Computation *computation_behind(const hlo_computation *handle)
{
    return (Computation *)handle;
}

static inline hlo_computation *computation_handle(const Computation *c)
{
    return (hlo_computation *)c;
}

/* Zeroed memory for a handle, to be released with free. */
void *api_alloc(size_t size);

/* Gives the text to the caller, who releases it with free. */
char *api_text(Buf *text);

/* A name that HLO text can hold: any other character becomes an underscore. */
const char *api_name(Arena *arena, const char *wish);

/* Ends a call: frees `diags`, after putting its messages in *error if the call failed. Returns
 * `ok`. */
bool api_return(bool ok, Diags *diags, char **error);

/* Makes the module normal, unless a builder is open, and returns it. */
Module *api_settled(hlo_module *module);

/* Makes the module normal and verifies it; false after adding an error. */
bool api_verify(hlo_module *module, Diags *diags);
