/* Packing blocks with known lifetimes into one stretch of memory. */
#pragma once

#include "base/vec.h"

typedef struct {
    int64_t begin, end; /* Times, both included. */
    int64_t bytes;      /* Positive. Offsets are as aligned as all of these are. */
    int64_t offset;     /* The answer. */
} Tenant;

typedef VEC(Tenant *) Tenants;

/* Gives offsets such that tenants whose times overlap do not, and returns the bytes needed, or -1
 * if that overflows. Memory that was freed last is preferred, as it is likely to be in cache. */
int64_t workspace_pack(Arena *arena, Tenants tenants);
