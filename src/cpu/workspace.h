/* Packing blocks with known lifetimes into one stretch of memory. */
#pragma once

#include "base/vec.h"

typedef struct Tenant Tenant;
struct Tenant {
    int64_t begin, end; /* Times, both included. */
    int64_t bytes;      /* Positive. Offsets are as aligned as all of these are. */
    int64_t offset;     /* The answer. */
    /* For workspace_lodge: */
    int kind;     /* A guest and its host are of one kind. */
    Tenant *host; /* Where it is instead of the workspace. */
    Tenant *next_guest;
};

typedef VEC(Tenant *) Tenants;

/* Hosts have memory elsewhere, which is idle until they begin. Moves tenants into it, from the
 * times when the workspace is fullest, and returns the tenants that are left. */
Tenants workspace_lodge(Arena *arena, Tenants tenants, Tenants hosts);

/* Gives offsets such that tenants whose times overlap do not, and returns the bytes needed, or -1
 * if that overflows. Memory that was freed last is preferred, as it is likely to be in cache. */
int64_t workspace_pack(Arena *arena, Tenants tenants);
