/* Inside src/custom: what each family of targets works with. */
#pragma once

#include "custom/custom_call.h"

/* An instruction that is being described. The call has its names and arrays already. */
typedef struct {
    Arena *arena;
    const Instr *in;
    CustomCall *call;
    Diags *diags;
} Description;

/* Checks the instruction, and sets how it runs. Returns false after adding an error. */
typedef bool Describe(Description *d);

Describe describe_lapack, describe_perturbed_solve, describe_csr_product;

bool is_lapack_target(const char *target);

/* registry.c */
typedef struct UserTarget UserTarget;
const UserTarget *user_target_find(const CustomCalls *registry, Str name); /* Or NULL. */
bool describe_user_target(Description *d, const UserTarget *target);

/* Whether passes and backends know what the target means, so that no user may redefine it. */
bool target_is_reserved(Str name);

/* Each adds an error, and returns false. */
bool description_misfits(Description *d);
bool custom_call_fails(const CustomCall *call, Diags *diags, const char *reason);
