/* A user's hlo_pass as a pass of the manager. */
#pragma once

#include "hlo.h"
#include "passes/pipeline.h"

typedef VEC(struct Pass) PassList;

static inline OwnPasses own_passes(PassList list)
{
    return (OwnPasses){list.at, list.count};
}

/* Adds a copy. False after adding an error, if its name is unfit or taken. */
bool own_pass_add(Arena *arena, PassList *list, const hlo_pass *pass, Diags *diags);
