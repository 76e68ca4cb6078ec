/* Where an instruction came from in the user's program: its Python stack, and the scopes of its
 * op_name.
 *
 * JAX lowers a jitted function once for all its callers, so the metadata within is relative to the
 * call, and jax.numpy's own functions have no frames at all. An instruction's whole trail is
 * therefore its own, joined to those of the instructions that call it. */
#pragma once

#include "ir/module.h"

/* A frame of a stack; or a scope, which has only a name. */
typedef struct {
    Str name, file;
    int64_t line;
} Crumb;

/* Outermost first. Of a longer one, the middle is lost. */
typedef SLICE(Crumb) Trail;
enum { LONGEST_TRAIL = 128 };

#define HOW_TO_GET_LINES                                                                           \
    "JAX gives them with lowered.as_text(dialect='hlo', debug_info=True), or under "               \
    "XLA_FLAGS=--xla_dump_to=DIR"

typedef enum { TRAIL_STACK, TRAIL_SCOPES } TrailKind;

bool crumb_equal(Crumb a, Crumb b);
uint64_t crumb_hash(uint64_t seed, Crumb crumb);

/* The trail of an instruction whose computation was reached by `callers`, fusions aside. */
Trail trail_extend(Arena *arena, Trail callers, const Instr *in, TrailKind kind);

/* That of the first instruction, given the one that called it, and so on outwards. */
Trail trail_through(Arena *arena, Instrs calls, TrailKind kind);

/* The same through Computation.caller, so a shared computation has one of its callers' trails. */
Trail instr_trail(Arena *arena, const Instr *in, TrailKind kind);

/* A stack without its frames in installed packages, unless it has no others. */
Trail trail_user_frames(Arena *arena, Trail stack);

/* What the user calls a parameter of the entry, such as params['dense']['bias']; or empty. */
Str parameter_user_name(const Instr *in);

/* Puts the call's scopes and stack before those of an instruction that was copied out of it. */
void instr_join_metadata(Instr *copy, const Instr *call);
