/* Cuts parts out of a module. Unlike a pass, it changes what the module computes; the result is
 * usually valid, and the verifier has the last word. */
#pragma once

#include "ir/module.h"

typedef struct {
    Module *module;
    Arena arena;
    InstrVec suspects;           /* They may have lost their last use. */
    VEC(Computation *) uncalled; /* These had no caller to begin with, and stay. */
    Signature signature;         /* Of the entry, to begin with. */
} Surgery;

/* The module must be normal. */
Surgery surgery_begin(Module *m);

/* Removes what the edits left unused, and makes the module normal again. */
void surgery_finish(Surgery *s);

/* Redirects the uses of an instruction, which goes unless it is a parameter that a caller fills. */
void surgery_replace(Surgery *s, Instr *in, Instr *replacement);

void surgery_set_root(Surgery *s, Computation *c, Instr *root);

/* Makes a computation the entry. Whatever it does not call goes. */
void surgery_promote(Surgery *s, Computation *c);

/* Something of the instruction's shape and name that needs no operands: zeros, or a new parameter
 * of the entry (but a fresh token for a token). Zeros are NULL for a shape that has none. */
Instr *surgery_zeros(Surgery *s, Instr *like);
Instr *surgery_parameter(Surgery *s, Instr *like);

/* Whether its users cannot do without it, as a done needs its start. */
bool instr_is_irreplaceable(const Instr *in);

/* Reduces the module to one instruction, and its operands to a depth; those beyond become
 * parameters. Returns false after adding an error. */
bool module_extract(Module *m, const char *name, int64_t depth, Diags *diags);
