/* The HLO files of a dump folder, in the order in which they were written. XLA names them
 *
 *     module_0007.jit_f.before_optimizations.txt
 *     module_0007.jit_f.0012.PIPELINE.after_PASS.before_NEXT.txt
 *     module_0007.jit_f.cpu_after_optimizations.txt
 *
 * Files named otherwise are taken for the steps of one module, in the order of their names. */
#pragma once

#include "base/diag.h"

typedef struct {
    const char *path;
    const char *module; /* module_0007.jit_f */
    const char *step;   /* 0012 PASS */
    int phase;
} DumpFile;

typedef VEC(DumpFile) DumpFiles;

/* Only modules whose names hold `wanted`, unless that is NULL. Finding none is an error. */
bool dump_files_find(Arena *arena, const char *folder, const char *wanted, DumpFiles *files,
                     Diags *diags);
