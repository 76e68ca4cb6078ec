/* What the emitter made, as translation units. */
#pragma once

#include "cpu/emit.h"

typedef SLICE(Str) Units;

/* At most `wanted` units of about equal work. One of them exports `int run_module(Run *run)`. */
Units units_split(const Emitter *e, const Module *m, int wanted);

/* One unit with the constants in it, as cpu.h describes. */
Str units_whole(const Emitter *e, const Module *m);
