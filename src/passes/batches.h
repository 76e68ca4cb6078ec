/* Finding instructions that one larger instruction can do at once. */
#pragma once

#include "ir/module.h"

/* Whether two instructions have the same attributes, but for notes and the `ignored` AttrIds. */
bool attrs_agree(const Instr *a, const Instr *b, Ints ignored);

typedef VEC(Instrs) Batches;

/* Sorts the candidates of a normal computation into batches. `kinds`, by id, is NULL for an
 * instruction that is no candidate, and otherwise one candidate that stands for all of its kind.
 * The members of a batch are of one kind and in the computation's order. Merging each batch, or any
 * part of one, into one instruction makes no cycle. */
Batches find_batches(Arena *arena, const Computation *c, Instr *const *kinds);
