/* What the emitter made, as translation units. They include nothing: see prelude.h. */
#pragma once

#include "cpu/emit.h"

typedef SLICE(Str) Units;

/* The one symbol of the compiled code: an array with the address of each export. */
#define UNIT_EXPORTS "hlo_exports"

/* At most `wanted` units of about equal work. */
Units units_split(const Emitter *e, int wanted);

/* One unit of a whole table and its constants, which exports nothing. It defines
 *
 *     static int run_entry(Runtime *rt, const void *const *inputs, void *const *outputs,
 *                          void *workspace);
 *
 * which returns 0 if LAPACK failed, else 1. The workspace is aligned to BUFFER_ALIGNMENT. */
Str units_whole(const Emitter *e, const Executable *exe);
