/* Packing blocks with known lifetimes into one stretch of memory. */
#pragma once

#include "base/vec.h"

typedef struct Allocation Allocation;
struct Allocation {
    int64_t begin, end; /* Times, both included. */
    int64_t bytes;      /* Positive. Offsets are as aligned as all of these are. */
    int64_t offset;     /* The answer. */
    /* For workspace_borrow: */
    int kind;           /* A borrower and its lender are of one kind. */
    Allocation *lender; /* Where it is instead of the workspace. */
    Allocation *next_borrower;
};

typedef VEC(Allocation *) Allocations;

/* Lenders have memory elsewhere, which is idle until they begin. Moves allocations into it, from
 * the times when the workspace is fullest, and returns the allocations that are left. */
Allocations workspace_borrow(Arena *arena, Allocations allocations, Allocations lenders);

/* Gives offsets such that allocations whose times overlap do not, and returns the bytes needed, or
 * -1 if that overflows. Memory that was freed last is preferred, as it is likely to be in cache. */
int64_t workspace_pack(Arena *arena, Allocations allocations);
