/* Words for how an instruction, or a module's header, was edited: "shape f32[2] -> f32[3]; ...". */
#pragma once

#include "inspect/match.h"

typedef struct {
    Fingerprints *const *prints;
    Buf text; /* Empty until an edit is found. */
} Edits;

/* Starts a further item. */
void edits_add(Edits *e, const char *format, ...) PRINTF_LIKE(2);

/* All but the computations that they name. */
void edits_add_attrs(Edits *e, Attrs old, Attrs new);

/* All but what the two call. */
void edits_add_instr(Edits *e, const Matching *matching, const Instr *old, const Instr *new);
