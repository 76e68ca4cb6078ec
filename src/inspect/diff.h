/* What differs between two modules, but for names, order and metadata. */
#pragma once

#include "inspect/match.h"

typedef enum { CHANGE_REMOVED, CHANGE_ADDED, CHANGE_EDITED, CHANGE_KINDS } ChangeKind;

typedef struct {
    ChangeKind kind;
    /* Where it is: on the new side, unless it was removed. */
    const Instr *instr; /* NULL for a change to a module or a whole computation. */
    Span span;
    const char *text; /* "add.1: opcode add -> multiply" */
    /* Of an edited instruction, else NULL: its old self, and the part of `text` on attributes. */
    const Instr *was;
    const char *attrs;
} Change;

typedef struct {
    const Module *modules[SIDES];
    VEC(Change) changes; /* None if the modules are the same. */
} Diff;

/* The modules must be normal, and need not be valid. */
Diff modules_diff(Arena *arena, const Module *old, const Module *new, const Blindness *blind);

/* A line for each of the first `limit` changes. `paths` name the two files. */
void diff_print(Buf *out, const Diff *diff, const char *const paths[SIDES], int64_t limit,
                bool colour);
