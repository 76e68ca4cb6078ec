/* The verifier: declared against inferred shapes, and the structural rules. Every later stage
 * trusts a module that passed. docs/verifier.md lists the rules. */
#pragma once

#include "ir/module.h"

typedef enum {
    VERIFY_SHAPES,
    VERIFY_LAYOUTS,  /* Also: layouts agree wherever no copy is made. */
    VERIFY_RUNNABLE, /* Shapes, and what XLA lets pass though it cannot be run is refused too. */
} VerifyLevel;

/* Returns false after adding every independent error, up to DIAG_LIMIT. The module must be normal,
 * as any that the reader returns is. It is not changed, but its shape table may grow. */
bool module_verify(const Module *m, VerifyLevel level, Diags *diags);

/* Makes an invalid module safe to analyse, though not to run. Each instruction that breaks a rule
 * on which analyses rely becomes a custom-call whose target is its opcode, and gets a warning. */
void module_disarm(Module *m, Diags *diags);

/* The opcode that an instruction had before that. */
Opcode instr_stated_op(const Instr *in);
