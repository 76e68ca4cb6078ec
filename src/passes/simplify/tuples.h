/* Adding and dropping elements of the tuples that loops, conditionals, sorts and fusions pass. */
#pragma once

#include "passes/pass.h"

/* Whether it is a tuple that only get-tuple-element uses, and is not a root. */
bool tuple_is_only_read(const Instr *tuple);

/* Sets the flag of each element that a get-tuple-element reads. */
void tuple_mark_reads(const Instr *tuple, bool *flags);

/* Its get-tuple-element users, in a repeatable order. */
Instrs tuple_reads(Arena *arena, const Instr *tuple);

/* The positions of the flags that are set. */
Ints flagged(Arena *arena, const bool *flags, int64_t count);

/* Leaves only the `kept` elements, ascending, in the shape and the sharding of a tuple-shaped
 * instruction, and in its operands if it is a `tuple`. Renumbers its get-tuple-element users, none
 * of which may read another element. */
void tuple_narrow(PassContext *cx, Instr *tuple, Ints kept);

/* Makes a parameter, a loop or a conditional yield a tuple: its elements, or its value if that is
 * no tuple, and then one of the shape `extra` unless that is NULL. Its users see what they saw. */
void tuple_extend(PassContext *cx, Instr *in, const Shape *extra);

/* A value in that form. */
Instr *build_extended(Builder *b, Instr *value, Instr *extra);

/* One element of a value: an operand of a `tuple`, or else a new get-tuple-element. */
Instr *build_element(Builder *b, Instr *tuple, int64_t index);

/* Builds a `tuple` of the `kept` elements of a value. */
Instr *build_subtuple(Builder *b, Instr *tuple, Ints kept);

/* Gives the users that take a tuple whole, and the root, a `tuple` of its elements in its place,
 * and returns that. Afterwards the tuple is only read. */
Instr *tuple_spell_out(PassContext *cx, Instr *tuple);

/* Where each computation of a fusion or a conditional yields one value twice, makes reads of the
 * second read the first. Returns whether there were any. */
bool tuple_merge_equal_results(PassContext *cx, Instr *in);

/* Whether a user has control predecessors. */
bool tuple_reads_wait(const Instr *tuple);

/* Makes an instruction yield the one element of its tuple, and take the place of the reads. None
 * may wait, or the instruction would have to, perhaps for its own user. */
void tuple_unwrap(PassContext *cx, Instr *tuple);

/* Replaces the root, and removes what only the old one needed. */
void replace_root(PassContext *cx, Computation *c, Instr *root);
