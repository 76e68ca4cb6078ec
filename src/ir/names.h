/* Names of instructions and computations. */
#pragma once

#include "ir/module.h"

/* "add.12" is the stem "add" and the number 12; "add" alone has the number -1. */
typedef struct {
    Str stem;
    int64_t number;
} SplitName;

SplitName name_split(Str name);

/* The nearest name that XLA accepts: it refuses those of element types, and a leading "__". */
const char *name_for_xla(Arena *arena, const char *name);

/* Makes every provisional name final. It stays as wished if it is free, and otherwise gets the
 * number after the highest in use with its stem. So the outcome depends on the live names and their
 * order alone, never on what was removed before. */
void module_settle_names(Module *m);
